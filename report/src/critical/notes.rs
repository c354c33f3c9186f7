//! What a reader must know before trusting the path.

use rocprof_sys_settings::Settings;

use super::family::Party;
use super::graph::{Graph, Kind};
use super::walk::Walk;
use crate::job::Job;
use crate::wording::{counted, some_of};

pub const NOT_RECORDED: &str = "The run was not recorded with ROCPROFSYS_CRITICAL_TRACE=1. The path \
    follows what is there, such as messages, joins and devices. Waits for locks, condition variables, \
    semaphores, futures, OpenMP and child processes, and polls of MPI, may be missing, and then count \
    as work. Run the program again with that setting.";

pub fn of(job: &Job, parties: &[Party], graph: &Graph, walk: &Walk) -> Vec<String> {
    let settings =
        Vec::from_iter(parties.iter().map(|it| Settings::from_stored(&it.process.settings)));
    let mut waits = graph.iter().flat_map(|it| &it.threads).flat_map(|thread| &thread.waits);
    let unended = parties.iter().filter(|party| !party.has_ended);
    let unended = some_of(unended.map(|party| party.path.display().to_string()));
    let mut notes = job.notes.clone();
    let mut note = |applies: bool, text: &str| notes.extend(applies.then(|| text.to_owned()));
    note(settings.iter().any(|it| !it.critical_trace), NOT_RECORDED);
    note(
        !unended.is_empty(),
        &format!("These have no end, and count up to their last event: {unended}."),
    );
    note(
        waits.any(|wait| wait.kind == Some(Kind::Lost)),
        "Events are missing. The path cannot follow a wait that they held or ended, and shows that \
         time as [events missing] or as an unknown wait.",
    );
    note(
        graph.iter().any(|process| process.lacks_activities),
        "Activities of devices are missing, so a wait for one may show as unknown.",
    );
    note(
        settings.iter().any(|it| !it.periods().is_empty()),
        "Only the trace windows were recorded. Outside them the path knows no wait and no function.",
    );
    note(
        settings.iter().any(|it| it.instrumentation_interval.get() > 1),
        "Not every call was recorded (ROCPROFSYS_INSTRUMENTATION_INTERVAL). The others count for \
         their callers.",
    );
    note(
        graph.iter().all(|process| !process.has_functions && !process.has_samples),
        "The run has no instrumented function and no sample, so the path cannot name the program's \
         code. Use rocprof-sys-instrument, or ROCPROFSYS_USE_SAMPLING=1.",
    );
    note(
        walk.unknown_origins > 0,
        &format!(
            "The path met a thread, process or activity whose origin is not recorded ({}), and goes \
             on in the main thread there.",
            counted(walk.unknown_origins, "time")
        ),
    );
    notes
}
