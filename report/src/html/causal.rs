//! The page of a series of causal experiments.

use rocprof_sys_settings::OutputNames;
use serde_json::{Value, json};

use super::document::{self, Heading, fields};
use crate::causal::curves::{self, Curve};
use crate::causal::ranking;
use crate::causal::results::ProcessResult;
use crate::error::Error;
use crate::outputs::Outputs;
use crate::run::Run;

/// Shows those of `results` that are of `program`, as the ranking does.
pub fn export(
    run: &Run,
    names: &OutputNames,
    results: &[ProcessResult],
    program: &str,
    outputs: &mut Outputs,
) -> Result<(), Error> {
    let mut runs = Vec::from_iter(results.iter().filter(|it| it.program == program));
    if !run.settings.html_output || runs.is_empty() {
        return Ok(());
    }
    let mut notes = Vec::from_iter(ranking::keep_latest_build(&mut runs));
    notes.extend(ranking::differences(&runs));
    let charts = curves::charts(&runs);
    notes.extend(charts.is_empty().then(|| ranking::why_nothing(&runs)));
    notes.extend(charts.first().into_iter().flat_map(ranking::advice));

    let mut sections = Vec::new();
    if !charts.is_empty() {
        let charts = charts.iter().map(|chart| {
            let curves: Value = chart.curves.iter().map(curve).collect();
            json!({ "title": ranking::title(chart), "curves": curves })
        });
        fields!(&mut sections, "causal": charts.collect::<Value>());
    }
    let experiments: usize = runs.iter().map(|it| it.trials.len()).sum();
    let heading = Heading {
        title: program.to_owned(),
        command: run.recording.process().command_line.join(" "),
        facts: vec![("Runs", runs.len().to_string()), ("Experiments", experiments.to_string())],
        notes,
    };
    document::write((names, true), &heading, sections, outputs)
}

/// An infinite margin becomes null.
fn curve(curve: &Curve) -> Value {
    let steps = curve.steps.iter().map(|step| (step.speedup, step.gain.value, step.gain.margin));
    json!({
        "target": match curve.function.as_str() {
            "" => curve.target.clone(),
            function => format!("{} in {function}", curve.target),
        },
        "experiments": curve.baselines + curve.speedups,
        "verdict": curve.slope.map_or("too few data", ranking::verdict),
        "slope": curve.slope.map(|slope| (slope.value, slope.margin)),
        "steps": Vec::from_iter(steps),
    })
}
