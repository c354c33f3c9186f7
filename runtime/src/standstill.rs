//! Stops the other threads of a process that is ending. Without the export they would be gone, so
//! they must not print, write files or time out while it runs.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::thread::futex;
use rustix::time::Timespec;

use crate::process::Process;
use crate::signal::{self, Action};
use crate::threads;

/// glibc keeps this signal for `setuid`, and lets no program block it or wait for it.
const STOP_SIGNAL: c_int = 33;
/// If the process is still there this long after the export, its exit needs a thread that stands.
const GRACE: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

#[derive(Default)]
pub(crate) struct Standstill {
    is_over: AtomicU32,
}

impl Standstill {
    /// Only inside the shelter. A thread that is inside it too stops as it leaves, holding no lock.
    pub(crate) fn begin(&self, pid: u32) {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let Ok(folder) = rustix::fs::open(c"/proc/self/task", flags, Mode::empty()) else { return };
        let stop =
            Action::calling((stand as *const ()).addr(), libc::SA_RESTART | libc::SA_ONSTACK);
        let own_tid = threads::own_tid();
        let mut buffer = Vec::with_capacity(8192);
        let mut entries = RawDir::new(folder, buffer.spare_capacity_mut());
        while let Some(Ok(entry)) = entries.next() {
            let tid = entry.file_name().to_str().ok().and_then(|name| name.parse().ok());
            if let Some(tid) = tid.filter(|&tid| tid != own_tid) {
                stop.install(STOP_SIGNAL);
                signal::send(pid, tid, STOP_SIGNAL);
            }
        }
    }

    /// Lets the threads go on after [`GRACE`].
    pub(crate) fn end(&self) {
        self.is_over.store(1, Ordering::Release);
        let _ = futex::wake(&self.is_over, futex::Flags::PRIVATE, i32::MAX.cast_unsigned());
    }
}

extern "C" fn stand(_signal: c_int) {
    let Some(process) = Process::of_memory() else { return };
    let is_over = &process.ending.standstill.is_over;
    while is_over.load(Ordering::Acquire) == 0 {
        let _ = futex::wait(is_over, futex::Flags::PRIVATE, 0, None);
    }
    let _ = rustix::thread::nanosleep(&GRACE);
}
