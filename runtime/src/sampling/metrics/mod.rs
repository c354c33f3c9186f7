//! Metrics: those of a thread go with its samples, and the background thread reads the process's.

mod of_process;
mod of_thread;
mod sources;

use rocprof_sys_settings::{Counter, Settings};

pub(crate) use self::of_process::OfProcess;
pub(crate) use self::of_thread::OfThread;

/// Whether the background thread has metrics to read.
pub(crate) fn is_wanted(settings: &Settings) -> bool {
    settings.use_process_sampling
}

/// The `type` and `config` of `perf_event_attr`.
pub(crate) fn event_by_name(name: &str) -> Result<(u32, u64), String> {
    Counter::named(name).map(|counter| (counter.kind, counter.config))
}
