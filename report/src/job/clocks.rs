//! Puts the ranks' clocks on one timeline.

use rocprof_sys_recording::Timebase;

/// Turns the ticks of one rank into the nanoseconds of the job, which never go back.
#[derive(Clone)]
pub struct Timeline {
    timebase: Timebase,
}

impl Timeline {
    pub fn new(timebase: Timebase) -> Self {
        Self { timebase }
    }

    pub fn timebase(&self) -> &Timebase {
        &self.timebase
    }

    #[inline]
    pub fn ns(&self, ticks: u64) -> u64 {
        self.timebase.monotonic_ns(ticks)
    }
}
