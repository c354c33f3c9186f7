//! Runs of polls that find nothing. A thread that makes them with nothing in between is waiting.

use std::cell::Cell;

use rocprof_sys_recording::facts::Fact;

use crate::wrapped;

/// A few microseconds, whichever clock counts. A longer pause between polls is work, and a shorter run
/// is no wait.
const MOMENT_TICKS: u64 = 1 << 13;
/// An interrupt is not to end a long run, so a pause may be longer by this part of it.
const TOLERATED_PART: u64 = 16;

/// The start and the end of a thread's latest run, or zeros.
pub(crate) struct Spin(Cell<(u64, u64)>);

impl Spin {
    /// A poll between these times has found nothing.
    #[inline(always)]
    pub(super) fn add(&self, start: u64, end: u64) {
        if !self.reaches(start) {
            self.end();
            self.0.set((start, end));
        }
        self.0.set((self.0.get().0, end));
    }

    /// The poll that began at `start` has found something.
    #[inline(always)]
    pub(super) fn end_at(&self, start: u64) {
        if self.reaches(start) {
            self.0.set((self.0.get().0, start));
        }
        self.end();
    }

    #[inline(always)]
    pub(super) fn end(&self) {
        if let (start @ 1.., end) = self.0.get() {
            self.0.set((0, 0));
            if end.saturating_sub(start) >= MOMENT_TICKS {
                wrapped::fact(Fact::Spun { start, end });
            }
        }
    }

    #[inline(always)]
    fn reaches(&self, time: u64) -> bool {
        let (start, end) = self.0.get();
        let longest_pause = MOMENT_TICKS + end.saturating_sub(start) / TOLERATED_PART;
        start != 0 && time.saturating_sub(end) <= longest_pause
    }
}
