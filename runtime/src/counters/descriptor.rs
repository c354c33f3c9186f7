//! A counter's descriptor, in a table that belongs to the program.
//!
//! It lies high up, so the program's own descriptors get the numbers that they always get. The program
//! may still close it and put a file there, so the kernel is asked for the event's id before each use.

use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};

use rustix::process::{Resource, getrlimit};

use crate::own_io;

/// Any higher, and each `fork` would copy a large table.
const HIGHEST_START: u64 = 4096;
/// `PERF_EVENT_IOC_ID`, which changes nothing, and which other files refuse.
const ASK_FOR_ID: u64 = 0x8008_2407;

pub(super) struct Descriptor {
    /// 0 for none.
    number: AtomicI32,
    /// Unique among all events since the machine started.
    id: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unread {
    /// By the program.
    Closed,
    /// It could not be opened, or has lost the hardware.
    Refused,
}

fn id_of(number: RawFd) -> Option<u64> {
    let mut id = 0u64;
    // SAFETY: the request states the size of its result, which is that of `id`.
    (unsafe { libc::syscall(libc::SYS_ioctl, number, ASK_FOR_ID, &raw mut id) } == 0).then_some(id)
}

/// `OwnedFd` would close through libc, where that is a cancellation point.
fn close(number: RawFd) {
    // SAFETY: every caller owns the descriptor, and does not use it again.
    unsafe { libc::syscall(libc::SYS_close, number) };
}

impl Descriptor {
    pub(super) const fn none() -> Self {
        Self { number: AtomicI32::new(0), id: AtomicU64::new(0) }
    }

    /// Moves `event` out of the program's way, which keeps three quarters of its limit. The earlier
    /// descriptor is forgotten.
    pub(super) fn keep(&self, event: Option<OwnedFd>) {
        self.number.store(0, Relaxed);
        let Some(event) = event else { return };
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let start = (limit / 4 * 3).clamp(3, HIGHEST_START) as RawFd;
        if let Some(id) = id_of(event.as_raw_fd())
            && let Ok(moved) = rustix::io::fcntl_dupfd_cloexec(&event, start)
        {
            self.id.store(id, Relaxed);
            self.number.store(moved.into_raw_fd(), Relaxed);
        }
        close(event.into_raw_fd());
    }

    fn checked(&self) -> Result<RawFd, Unread> {
        match self.number.load(Relaxed) {
            0 => Err(Unread::Refused),
            number if id_of(number) == Some(self.id.load(Relaxed)) => Ok(number),
            _ => Err(Unread::Closed),
        }
    }

    /// The count, and the nanoseconds for which it was wanted and was running.
    pub(super) fn read(&self) -> Result<[u64; 3], Unread> {
        // SAFETY: it has just been found to be ours, and open.
        let event = unsafe { BorrowedFd::borrow_raw(self.checked()?) };
        let mut words = [[0; 8]; 3];
        if rustix::io::read(event, words.as_flattened_mut()) != Ok(size_of_val(&words)) {
            return Err(Unread::Refused);
        }
        own_io::note_read(size_of_val(&words));
        Ok(words.map(u64::from_ne_bytes))
    }

    pub(super) fn close(&self) {
        if let Ok(number) = self.checked() {
            close(number);
        }
        self.number.store(0, Relaxed);
    }
}
