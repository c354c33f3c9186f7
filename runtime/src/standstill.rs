//! Stops the other threads of a process that is ending. Without the export they would be gone, so
//! they must not print, write files or time out while it runs.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::Errno;
use rustix::thread::futex;
use rustix::time::Timespec;

use crate::process::Process;
use crate::signal::{self, Action};
use crate::threads;

/// glibc keeps this signal for `setuid`, and lets no program block it or wait for it.
const STOP_SIGNAL: c_int = 33;
/// If the process is still there this long after the export, its end needs a thread that stands.
const GRACE: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

const FREE: u32 = 0;
const EXPORTING: u32 = 1;
const EXPORTED: u32 = 2;

type Handler = extern "C" fn(c_int, &libc::siginfo_t, *mut c_void);

/// A program that goes on after a failed `exec` still needs it.
static LIBC_HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[derive(Default)]
pub(crate) struct Standstill {
    state: AtomicU32,
    /// The thread that goes on.
    holder: AtomicU32,
}

impl Standstill {
    /// Only inside the shelter. A thread that is inside it too stops as it leaves, holding no lock.
    pub(crate) fn begin(&self, pid: u32) {
        let own_tid = threads::own_tid();
        self.holder.store(own_tid, SeqCst);
        self.state.store(EXPORTING, SeqCst);
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let Ok(folder) = rustix::fs::open(c"/proc/self/task", flags, Mode::empty()) else { return };
        let mut buffer = Vec::with_capacity(8192);
        let mut entries = RawDir::new(folder, buffer.spare_capacity_mut());
        while let Some(Ok(entry)) = entries.next() {
            let tid = entry.file_name().to_str().ok().and_then(|name| name.parse().ok());
            if let Some(tid) = tid.filter(|&tid| tid != own_tid) {
                take_signal();
                signal::queue(pid, tid, STOP_SIGNAL);
            }
        }
    }

    /// The same, unless another thread has stopped the rest: a signal would outlast its `exec`.
    pub(crate) fn begin_if_first(&self, pid: u32) {
        let is_first = self.state.compare_exchange(FREE, EXPORTING, SeqCst, SeqCst).is_ok();
        if is_first || self.holder.load(SeqCst) == threads::own_tid() {
            self.begin(pid);
        }
    }

    /// Lets the threads that the caller has stopped go on after [`GRACE`].
    pub(crate) fn end(&self) {
        self.announce(EXPORTED);
    }

    /// Lets them go on now.
    pub(crate) fn release(&self) {
        self.announce(FREE);
    }

    fn announce(&self, state: u32) {
        if self.holder.load(SeqCst) == threads::own_tid() {
            self.state.store(state, SeqCst);
            let _ = futex::wake(&self.state, futex::Flags::PRIVATE, i32::MAX.cast_unsigned());
        }
    }

    fn stand(&self) {
        while let state @ (EXPORTING | EXPORTED) = self.state.load(SeqCst)
            && self.holder.load(SeqCst) != threads::own_tid()
        {
            let limit = (state == EXPORTED).then_some(&GRACE);
            if futex::wait(&self.state, futex::Flags::PRIVATE, state, limit) == Err(Errno::TIMEDOUT)
            {
                let _ = self.state.compare_exchange(EXPORTED, FREE, SeqCst, SeqCst);
            }
        }
    }
}

fn take_signal() {
    let (ours, current) = ((on_signal as *const ()).addr(), Action::of(STOP_SIGNAL).handler);
    if current != ours {
        LIBC_HANDLER.store(current, SeqCst);
        let flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        Action::calling(ours, flags).install(STOP_SIGNAL);
    }
}

extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) {
    if info.si_code == libc::SI_QUEUE {
        Process::of_memory().inspect(|process| process.ending.standstill.stand());
    } else if let handler @ 2.. = LIBC_HANDLER.load(SeqCst) {
        // SAFETY: it is neither `SIG_DFL` nor `SIG_IGN`, so it was installed as a handler.
        let handler = unsafe { std::mem::transmute::<usize, Handler>(handler) };
        handler(signal, info, context);
    }
}
