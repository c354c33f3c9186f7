//! `functions.json`: each label with the hash that stands for it in the profile.

use std::collections::BTreeMap;

use crate::error::Error;
use crate::labels::hash_of;
use crate::outputs::{Format, Outputs};
use crate::run::Run;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let labels = run.labels.all().iter().chain(run.samples.labels.all());
    if !(run.settings.profile && run.settings.file_output) || labels.clone().next().is_none() {
        return Ok(());
    }
    let texts = labels.map(|label| label.text.as_str());
    let hashes: BTreeMap<_, _> = texts.map(|text| (text, [hash_of(text)])).collect();
    let root = BTreeMap::from([("rocprofiler-systems", BTreeMap::from([("functions", hashes)]))]);
    outputs.write(Format::Json, "functions", &run.names.file("functions", "json"), |sink| {
        Ok(serde_json::to_writer(sink, &root)?)
    })
}
