//! The list of exporters. A new one is a file with an `export` function, and a line here.

use crate::error::Error;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::{coverage, functions, metadata, muted, perfetto, profile};

/// Writes one kind of output, if the run asks for it.
type Exporter = fn(&Run, &mut Outputs) -> Result<(), Error>;

/// The small files come before the trace, for a launcher may not wait long. The metadata lists the
/// others, so it is last.
const EXPORTERS: &[Exporter] = &[
    profile::export,
    functions::export,
    coverage::export,
    muted::export,
    perfetto::export,
    metadata::export,
];

/// An export of a time window leaves the files of the whole run as they are.
const WINDOW_EXPORTERS: &[Exporter] = &[perfetto::export];

/// Runs the exporters. One that fails does not keep the others from their work.
pub fn all(run: &Run) -> (Outputs, Vec<Error>) {
    let exporters = if run.window.is_some() { WINDOW_EXPORTERS } else { EXPORTERS };
    let mut outputs = Outputs::default();
    let errors = exporters.iter().filter_map(|export| export(run, &mut outputs).err()).collect();
    (outputs, errors)
}
