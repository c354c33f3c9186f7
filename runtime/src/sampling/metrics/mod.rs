//! Counters and metrics.

use rocprof_sys_recording::samples::MOST_VALUES;
use rocprof_sys_settings::Settings;

use crate::process::Process;

pub(super) fn is_wanted(_: &Settings) -> bool {
    false
}

pub(super) fn event_by_name(name: &str) -> Result<(u32, u64), String> {
    (name == "page-faults").then_some((1, 2)).ok_or_else(|| format!("{name} is not supported yet"))
}

pub(super) struct OfProcess;

impl OfProcess {
    pub(super) fn new(_: &'static Process) -> Self {
        Self
    }

    pub(super) fn tick(&mut self, _now_ns: u64) -> Option<u64> {
        None
    }

    pub(super) fn flush(&mut self) {}
}

pub(super) struct OfThread;

impl OfThread {
    pub(super) fn start(_: &'static Process, _index: u32, _tid: u32) -> Self {
        Self
    }

    pub(super) fn read(&mut self, _: &mut [u64; MOST_VALUES]) -> usize {
        0
    }

    pub(super) fn end(&mut self) {}
}
