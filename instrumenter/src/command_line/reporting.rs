//! The flags that say what the user wants to be told, and where.

use std::path::{Path, PathBuf};

use rocprof_sys_settings::{Process, expand, resolve};

use super::Action;
use super::given::Given;
use crate::console::{Level, Manner};
use crate::failure::Result;
use crate::reports::{Format, List, Listing, ReportOptions};

pub fn manner(given: &Given, process: &Process) -> Result<Manner> {
    let level = given.value("verbose").or(given.number_in("VERBOSE_INSTRUMENT")?);
    let log_file = |name: String| {
        folder(given, process).join(format!("{}.log", name.trim_end_matches(".log")))
    };
    Ok(Manner {
        verbosity: if given.is_on("debug") { Level::Timing as i32 } else { level.unwrap_or(0) },
        warnings_are_fatal: given.is_on("error"),
        log_file: given.value("log-file").map(log_file),
    })
}

/// The files of a large program take longer to write than the program, so they must be asked for.
pub fn reports(
    given: &Given,
    process: &Process,
    action: &Action,
    with_coverage: bool,
) -> ReportOptions {
    let listing =
        |list: List| Some((list, given.chosen(list.flag(), &Listing::ALL, Listing::name).pop()?));
    let wants_files = matches!(action, Action::Simulate { with_reports: true })
        || given.has("print-format")
        || given.has("print-dir")
        || given.is_on("print-instructions");
    let formats = given.chosen("print-format", &Format::ALL, Format::name);
    ReportOptions {
        folder: wants_files.then(|| folder(given, process)),
        formats: if formats.is_empty() { vec![Format::Text, Format::Json] } else { formats },
        with_instructions: given.is_on("print-instructions"),
        with_coverage,
        listings: List::ALL.into_iter().filter_map(listing).collect(),
    }
}

fn folder(given: &Given, process: &Process) -> PathBuf {
    let settings = resolve(process, &[]).settings;
    let template: PathBuf = given.value("print-dir").unwrap_or(settings.output_path.clone().into());
    let expanded = template.to_str().map(|template| expand(template, process, &settings));
    expanded.as_deref().map_or(&*template, Path::new).join("instrumentation")
}
