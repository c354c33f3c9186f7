//! What raises the signal for a thread: a CPU timer, and events of `perf_event_open`.
//!
//! The timer needs no privilege, but fires only at the kernel's tick, as the thread next returns to
//! user mode. The events leave out the kernel, so they fire only while the thread is in user mode.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, OwnedFd};

use rocprof_sys_settings::PerfEvent;
use rustix::io::{Errno, Result};

use super::handler::SIGNAL;
use crate::helper::{errno_of, last_error};

/// Tells our timers from the program's.
pub(super) const TICK: usize = 0x726f_6370_726f_6601;
/// The same, for the timer that starts the sampling of a forked child.
pub(super) const BIRTH: usize = TICK + 1;
/// The type and config of the clock that counts a thread's time on a CPU.
pub(super) const TASK_CLOCK: (u32, u64) = (1, 1);

/// The CPU clocks of a thread.
#[derive(Clone, Copy)]
pub(super) enum CpuClock {
    /// Counted in ticks.
    UserAndKernel = 0,
    /// Counted in ticks.
    User = 1,
    Exact = 2,
}

impl CpuClock {
    /// With 0, that of the calling thread.
    fn of(self, tid: u32) -> libc::clockid_t {
        const PER_THREAD: i32 = 4;
        !tid.cast_signed() << 3 | PER_THREAD | self as i32
    }

    /// 0 for a thread that is gone.
    pub(super) fn read(self, tid: u32) -> u64 {
        crate::clock::kernel_ns(self.of(tid))
    }
}

fn checked(result: libc::c_long) -> Result<c_int> {
    if result < 0 { Err(last_error()) } else { Ok(result as c_int) }
}

/// The kernel's id of a timer, which goes on drop.
pub(super) struct Timer(pub(super) c_int);

impl Timer {
    pub(super) fn start(tid: u32, first_ns: u64, period_ns: u64, mark: usize) -> Result<Self> {
        let [it_value, it_interval] = [first_ns, period_ns].map(|ns| libc::timespec {
            tv_sec: (ns / 1_000_000_000) as i64,
            tv_nsec: (ns % 1_000_000_000) as i64,
        });
        let times = libc::itimerspec { it_interval, it_value };
        let (clock, mut id) = (CpuClock::Exact.of(tid), 0 as c_int);
        // SAFETY: all zeros is a valid event, and the calls touch only these structures.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_value.sival_ptr = std::ptr::without_provenance_mut(mark);
            (event.sigev_signo, event.sigev_notify) = (SIGNAL, libc::SIGEV_THREAD_ID);
            event.sigev_notify_thread_id = tid.cast_signed();
            checked(libc::syscall(libc::SYS_timer_create, clock, &raw const event, &raw mut id))?;
            let timer = Self(id);
            checked(libc::syscall(libc::SYS_timer_settime, id, 0, &raw const times, 0usize))?;
            Ok(timer)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}

/// How often an event raises the signal.
#[derive(Clone, Copy)]
pub(super) enum Pace {
    Events(u64),
    PerSecond(u64),
}

/// Only for the watcher, whose descriptors the program does not share.
pub(super) fn open_event(tid: u32, (kind, config): (u32, u64), pace: Pace) -> Result<OwnedFd> {
    const USER_MODE_ONLY: u64 = 1 << 5 | 1 << 6;
    const IS_FREQUENCY: u64 = 1 << 10;
    const F_SETSIG: c_int = 10;
    const F_SETOWN_EX: c_int = 15;
    const F_OWNER_TID: u32 = 0;
    let (pace, flags) = match pace {
        Pace::Events(events) => (events, USER_MODE_ONLY),
        Pace::PerSecond(rate) => (rate, USER_MODE_ONLY | IS_FREQUENCY),
    };
    let event = PerfEvent { kind, config, pace, read_format: 0, flags };
    let event = event.open(tid, 0).map_err(errno_of)?;
    let (raw, owner) = (event.as_raw_fd(), [F_OWNER_TID, tid]);
    // SAFETY: the calls only read the owner, and the descriptor is ours.
    unsafe {
        checked(libc::syscall(libc::SYS_fcntl, raw, F_SETOWN_EX, &raw const owner))?;
        checked(libc::syscall(libc::SYS_fcntl, raw, F_SETSIG, SIGNAL as usize))?;
        checked(libc::syscall(libc::SYS_fcntl, raw, libc::F_SETFL, libc::O_ASYNC as usize))?;
        Ok(event)
    }
}

/// Why [`open_event`] failed, and the remedy.
pub(super) fn explain((kind, _): (u32, u64), error: Errno) -> String {
    PerfEvent::why_refused(kind, false, &std::io::Error::from_raw_os_error(error.raw_os_error()))
}
