//! The list of exporters. A new one is a file with an `export` function, and a line here.

use crate::error::Error;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::{
    causal, coverage, critical, functions, html, metadata, muted, parallel, perfetto, profile,
    rocpd, samples,
};

/// Writes one kind of output, if the run asks for it.
type Exporter = fn(&Run, &mut Outputs) -> Result<(), Error>;

/// The small files come before the trace, for a launcher may not wait long.
const EXPORTERS: &[Exporter] = &[
    profile::export,
    profile::sampled::export,
    profile::devices::export,
    samples::pprof::export,
    samples::folded::export,
    functions::export,
    coverage::export,
    causal::export,
    muted::export,
    critical::export,
    html::export,
    perfetto::export,
    rocpd::export,
];

/// An export of a time window leaves the files of the whole run as they are.
const WINDOW_EXPORTERS: &[Exporter] = &[perfetto::export, rocpd::export];

/// The number of sampled frames whose export pays for a thread.
const FRAMES_WORTH_A_THREAD: u64 = 20_000;

/// Runs the exporters, side by side for a large run. One that fails does not stop the others.
pub fn all(run: &Run) -> (Outputs, Vec<Error>) {
    let exporters = if run.window.is_some() { WINDOW_EXPORTERS } else { EXPORTERS };
    let workers = run.workers.max(parallel::workers(run.samples.frames(), FRAMES_WORTH_A_THREAD));
    let results = parallel::map(exporters, workers, |export| {
        let mut outputs = Outputs::default();
        (export(run, &mut outputs), outputs)
    });
    let (mut all, mut errors) = (Outputs::default(), Vec::new());
    for (result, outputs) in results {
        errors.extend(result.err());
        all.files.extend(outputs.files);
        all.notes.extend(outputs.notes);
        all.pointers.extend(outputs.pointers);
    }
    // The metadata lists the other files and their notes.
    if run.window.is_none() {
        errors.extend(metadata::export(run, &mut all).err());
    }
    (all, errors)
}
