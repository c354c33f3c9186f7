//! `coverage.txt` and `coverage.json`, from the file of counters beside the recording.

mod counts;
mod files;

use std::{fs, io};

use rocprof_sys_recording::coverage::FILE_EXTENSION;

use crate::error::Error;
use crate::outputs::{Format, Outputs};
use crate::run::Run;
use counts::Counts;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let path = run.path.with_extension(FILE_EXTENSION);
    let counts = match fs::read(&path) {
        Ok(bytes) => Counts::parse(&bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(rocprof_sys_recording::OpenError::Unreadable(path, error).into()),
    };
    if counts.is_damaged {
        let file = path.display();
        outputs
            .notes
            .push(format!("{file} is damaged: the coverage leaves out what cannot be read"));
    }
    if counts.points.is_empty() {
        return Ok(());
    }

    let (order, summary) = (counts.highest_first(), counts.summary());
    let mut written = Vec::new();
    if run.settings.text_output {
        written.push(run.names.file("coverage", "txt"));
        let fill = |sink: &mut _| files::text(sink, &counts, &order);
        outputs.write(Format::Text, "coverage", &written[0], fill)?;
    }
    if run.settings.json_output {
        let path = run.names.file("coverage", "json");
        let fill = |sink: &mut _| files::json(sink, &counts, &order, &summary);
        outputs.write(Format::Json, "coverage", &path, fill)?;
        written.push(path);
    }
    let place = written.first().map(|path| format!(": {}", path.display())).unwrap_or_default();
    outputs.pointers.push(format!(
        "coverage: {} of {} points ran ({:.1}%), in {} of {} functions{place}",
        summary.covered.points,
        summary.possible.points,
        100.0 * summary.share(|set| set.points),
        summary.covered.functions.len(),
        summary.possible.functions.len(),
    ));
    Ok(())
}
