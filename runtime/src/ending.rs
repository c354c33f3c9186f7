//! The end of a recording: seal it first, because a launcher may kill the export, then export it.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rocprof_sys_recording::records::{End, EndCause, Record};
use rustix::fs::{Mode, OFlags};

use crate::lock::Lock;
use crate::process::Process;
use crate::standstill::Standstill;
use crate::{clock, exporter, local, session, shelter, signal, threads};

/// While an `exec` is under way, other threads may record this much before they wait for it.
const LARGEST_BACKLOG: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Recording,
    /// Sealed and exported for something that ends the program only if it succeeds.
    Suspended,
    Sealed,
}

pub(crate) struct Ending {
    /// Held until the export is done, so that no other thread ends the process before that.
    phase: Lock<Phase>,
    is_suspended: AtomicBool,
    /// The thread whose signal ends the process, or 0.
    pub(crate) dying_thread: AtomicU32,
    /// The thread whose call of `exit` or `_exit` does, or 0.
    pub(crate) exiting_thread: AtomicU32,
    pub(crate) standstill: Standstill,
}

impl Ending {
    pub(crate) fn new() -> Self {
        let (is_suspended, dying_thread, exiting_thread, standstill) = Default::default();
        let phase = Lock::new(Phase::Recording);
        Self { phase, is_suspended, dying_thread, exiting_thread, standstill }
    }

    /// Seals and exports the recording, unless that is done. `signal` is 0 for other causes.
    pub(crate) fn finish(&self, process: &Process, cause: EndCause, signal: c_int) {
        self.seal(process, cause, signal, Phase::Sealed);
    }

    /// The same, but the calling thread's next event resumes the recording.
    pub(crate) fn suspend(&self, process: &Process, cause: EndCause, signal: c_int) {
        self.seal(process, cause, signal, Phase::Suspended);
        local::current().has_suspended.set(true);
    }

    fn seal(&self, process: &Process, cause: EndCause, signal: c_int, next: Phase) {
        let mut phase = self.phase.lock();
        self.resume_from(&mut phase, process);
        if *phase == Phase::Sealed {
            return;
        }
        *phase = next;
        self.is_suspended.store(next == Phase::Suspended, Ordering::Relaxed);

        crate::sampling::flush(process);
        crate::devices::seal(process);
        crate::counters::note_gaps(process);
        process.threads.lock().flush(process.pid);
        let mut blocks = Vec::new();
        clock::read().append_block(&mut blocks);
        end_record(cause, signal).append_block(&mut blocks);
        let is_whole = {
            let mut journal = process.journal.lock();
            journal.close(&blocks, next == Phase::Suspended);
            !journal.has_failed()
        };
        process.remove_live_file();
        if is_whole {
            exporter::run(process.session, &process.recording, signal, next == Phase::Suspended);
        }
    }

    /// Goes on with a suspended recording.
    pub(crate) fn resume(&self, process: &Process) {
        self.resume_from(&mut self.phase.lock(), process);
        self.standstill.release();
    }

    fn resume_from(&self, phase: &mut Phase, process: &Process) {
        if *phase == Phase::Suspended {
            *phase = Phase::Recording;
            self.is_suspended.store(false, Ordering::Relaxed);
            let record = process.create_live_file();
            let mut journal = process.journal.lock();
            journal.reopen();
            journal.append_record(&record);
        }
    }

    /// The thread that suspended the recording may never have another event.
    pub(crate) fn limit_backlog(&self, process: &Process) {
        if self.is_suspended.load(Ordering::Relaxed)
            && process.journal.lock().held_bytes() > LARGEST_BACKLOG
        {
            self.resume(process);
        }
    }
}

/// The dynamic linker runs this after the destructors of everything that depends on the runtime.
#[cfg_attr(not(test), used, unsafe(link_section = ".fini_array"))]
#[cfg_attr(test, expect(dead_code))]
static DESTRUCTOR: extern "C" fn() = on_unload;

unsafe extern "C" {
    safe fn __cxa_atexit(handler: extern "C" fn(), argument: usize, library: usize) -> c_int;
    safe fn fcloseall() -> c_int;
}

/// The destructors of other libraries may still call instrumented code. An exit handler that is
/// registered now runs after all of them.
extern "C" fn on_unload() {
    if session::current().is_some() && __cxa_atexit(on_exit, 0, 0) != 0 {
        on_exit();
    }
}

extern "C" fn on_exit() {
    // In glibc this is the flush that `exit` is about to do, and closes nothing. The program's output
    // must not wait for the export, nor be lost with it.
    fcloseall();
    exit(EndCause::Exit);
}

/// Ends the recording of a process that is about to exit.
pub(crate) fn exit(cause: EndCause) {
    if session::current().is_none() {
        return;
    }
    crate::devices::flush(cause);
    crate::api::lifetime::close_root();
    let is_overtaken = shelter::run(|| {
        let Some(process @ Process { ending, .. }) = Process::existing() else { return false };
        let tid = threads::own_tid();
        let exiting =
            ending.exiting_thread.compare_exchange(0, tid, Ordering::SeqCst, Ordering::SeqCst);
        // Without the export, there would be no process for these signals to end.
        signal::discarding_new(|| {
            if exiting.is_ok() {
                ending.standstill.begin(process.pid);
            }
            ending.finish(process, cause, 0);
        });
        let dying = ending.dying_thread.load(Ordering::SeqCst);
        if dying == 0 {
            ending.standstill.end();
        }
        [exiting.unwrap_or_else(|first| first), dying].iter().any(|other| ![0, tid].contains(other))
    });
    // Another thread's exit or signal came first, and the status is its to give.
    if is_overtaken == Some(true) {
        wait_for_the_end();
    }
}

/// Stops the calling thread until another ends the process.
pub(crate) fn wait_for_the_end() -> ! {
    loop {
        // SAFETY: the call takes no argument.
        unsafe { libc::syscall(libc::SYS_pause) };
    }
}

fn end_record(cause: EndCause, signal: c_int) -> End {
    // SAFETY: all zeros is a valid structure, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
    End {
        time: clock::now(),
        cause,
        signal: signal as u32,
        peak_memory_bytes: peak_kibibytes().unwrap_or(usage.ru_maxrss as u64) * 1024,
        user_ns: ns(usage.ru_utime),
        system_ns: ns(usage.ru_stime),
    }
}

/// `ru_maxrss` also counts the program that ran in this process before its `exec`.
fn peak_kibibytes() -> Option<u64> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file = rustix::fs::open(c"/proc/thread-self/status", flags, Mode::empty()).ok()?;
    let mut status = [0; 2048];
    let length = rustix::io::read(file, &mut status).ok()?;
    let status = String::from_utf8_lossy(&status[..length]);
    status.split_once("\nVmHWM:")?.1.split_once("kB")?.0.trim().parse().ok()
}
