//! What `rocprof-sys-report` prints: a summary, a call tree, callers, and how two runs differ.
//!
//! Answers come from the recordings, and write no file.

mod choice;
pub mod diff;
mod figures;
mod findings;
pub mod freshness;
mod listings;
pub mod question;
mod screen;
mod table;

use std::path::PathBuf;

use serde_json::json;

use self::figures::Figures;
use self::findings::Findings;
use self::question::{Format, Question, Topic};
use crate::error::Error;
use crate::profile::print;

/// The rows of a text, unless the question says how many.
const FUNCTIONS_ON_A_SCREEN: usize = 10;
const ROWS_ON_A_SCREEN: usize = 40;

/// Prints the answer for the latest run among `recordings`. `fail` learns of those that cannot be read.
pub fn ask(question: &Question, recordings: &[PathBuf], fail: &dyn Fn(Error)) -> Result<(), Error> {
    let wants_figures = question.topic.is_summary() && question.format != Format::Csv;
    let findings = Findings::of(recordings, &question.filter, wants_figures, fail)?;
    let (overview, source) = (&findings.overview, findings.source(question.source)?);
    let names = question.names.as_ref();
    for pattern in names.into_iter().chain(question.topic.callees()) {
        listings::check_match(overview, source, pattern)?;
    }
    let table = match &question.topic {
        Topic::Summary => {
            listings::functions(overview, source, names, question.rows(FUNCTIONS_ON_A_SCREEN))
        }
        Topic::Tree => listings::tree(overview, source, names, question.rows(ROWS_ON_A_SCREEN)),
        Topic::Callers(callees) => {
            listings::callers(overview, source, callees, names, question.rows(ROWS_ON_A_SCREEN))
        }
    };
    let figures = wants_figures.then(|| Figures::of(&findings, source));
    print(|out| match question.format {
        Format::Text => screen::write(&findings, source, figures.as_ref(), &table, out),
        Format::Csv => table.write_csv(&findings.notes, out),
        Format::Json => {
            let mut fields = vec![("run", findings.describe()), ("source", json!(source.name()))];
            fields.extend(figures.iter().flat_map(Figures::fields));
            table.write_json(fields, &findings.notes, out)
        }
    })
}
