//! Performance counters and metrics, from the program to the profile and the trace.
//!
//! Only software events are counted. Where a machine forbids even those, a test expects the message.

mod regions;
mod tracks;

use rocprof_sys_harness::{Command, Finished, Scratch};

/// A folder with `app` and `app.inst`.
fn rewritten() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -pthread", "counters/work.c", "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

/// Runs with settings such as `A=1 B=2`.
fn run(command: Command, settings: &str) -> Finished {
    let pairs = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    command.envs(pairs.map(|(name, value)| (format!("ROCPROFSYS_{name}"), value))).succeed()
}

/// Whether the program could count page faults itself. If not, we must have said why, once.
fn has_counted(run: &Finished) -> bool {
    let is_allowed = run.stdout.starts_with("allowed");
    let messages: Vec<_> =
        run.stderr.lines().filter(|line| line.contains("cannot count")).collect();
    let of_faults: Vec<_> = messages.iter().filter(|line| line.contains("page-faults")).collect();
    assert_eq!(of_faults.len(), usize::from(!is_allowed), "{run}");
    assert!(of_faults.iter().all(|line| line.contains("perf_event_")), "{run}");
    is_allowed
}
