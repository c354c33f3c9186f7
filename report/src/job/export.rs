//! The list of a job's exporters.

use std::path::PathBuf;

use rocprof_sys_settings::Settings;

use super::Job;
use crate::error::Error;
use crate::memo;
use crate::outputs::Outputs;
use crate::perfetto;
use crate::profile;
use crate::run::Request;

/// Writes one kind of output of a whole job.
struct Exporter {
    is_wanted: fn(&Settings) -> bool,
    /// Whether it also serves a process that is alone, as a job of one.
    takes_one_process: bool,
    /// Whether it also serves a request for a time window.
    takes_window: bool,
    /// Whether it shows the times of a rank, whose clock must then be aligned.
    shows_times: fn(&Settings, u32) -> bool,
    export: fn(&Job, &mut Outputs) -> Result<(), Error>,
}

/// The small files come first, for a launcher may not wait long.
const EXPORTERS: &[Exporter] = &[
    Exporter {
        is_wanted: profile::job::is_wanted,
        takes_one_process: false,
        takes_window: false,
        shows_times: |_, _| false,
        export: profile::job::export,
    },
    Exporter {
        is_wanted: |settings| settings.critical_trace,
        takes_one_process: false,
        takes_window: false,
        shows_times: |_, _| true,
        export: crate::critical::export_job,
    },
    Exporter {
        is_wanted: crate::html::is_wanted_for_job,
        takes_one_process: false,
        takes_window: false,
        shows_times: |_, _| false,
        export: crate::html::export_job,
    },
    Exporter {
        is_wanted: |settings| settings.trace && settings.perfetto_combine_traces,
        takes_one_process: false,
        takes_window: true,
        shows_times: |settings, rank| settings.trace_ranks.contains(rank),
        export: perfetto::merged::export,
    },
    Exporter {
        is_wanted: |settings| settings.use_otf2,
        takes_one_process: true,
        takes_window: false,
        shows_times: |_, _| true,
        export: crate::otf2::export,
    },
];

/// Whether the ranks of a job with these settings have anything to export together.
pub fn is_wanted(settings: &Settings) -> bool {
    EXPORTERS.iter().any(|exporter| (exporter.is_wanted)(settings))
}

/// Runs the exporters that `settings` ask for. One that fails does not stop the others.
/// None if none applies.
pub fn all(
    members: &[(u32, PathBuf)],
    settings: &Settings,
    request: &Request,
) -> Option<(Outputs, Vec<Error>)> {
    let applies = |exporter: &&Exporter| {
        (exporter.is_wanted)(settings)
            && (exporter.takes_one_process || members.len() > 1)
            && (exporter.takes_window || request.window.is_none())
    };
    let mut outputs = Outputs::default();
    EXPORTERS.iter().find(applies)?;
    if members.len() > 1 {
        memo::expect_repetition();
    }
    let shown = |rank| EXPORTERS.iter().filter(applies).any(|it| (it.shows_times)(settings, rank));
    let errors = match Job::open(members, request, shown) {
        Ok(job) => {
            job.read_ahead(shown);
            outputs.notes.clone_from(&job.notes);
            let exporters = EXPORTERS.iter().filter(applies);
            exporters.filter_map(|exporter| (exporter.export)(&job, &mut outputs).err()).collect()
        }
        Err(error) => vec![error],
    };
    Some((outputs, errors))
}
