//! Has the SDK hand over its records, which it does by itself only when its buffer is full.
//!
//! A program that ends by a signal, `_exit` or `exec` may be anywhere in `malloc` or in the SDK, so the
//! thread that ends it cannot call the SDK. It asks a thread that is kept for this, and waits only so long.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use rocprof_sys_rocm::Buffer;
use rocprof_sys_rocm::abi::Status;
use rustix::thread::futex;
use rustix::time::Timespec;

use super::owns_gpus;
use crate::lock::Lock;
use crate::{local, shelter};

/// So much of the past is what a kill can lose.
const PERIOD: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000_000 };
/// An ending waits for so many periods.
const PATIENCE: u32 = 4;

static FLUSH: OnceLock<(extern "C" fn(Buffer) -> Status, Buffer)> = OnceLock::new();
/// Held during a flush. True once the SDK must not be called again.
static IS_OVER: Lock<bool> = Lock::new(false);
static IS_RUNNING: AtomicBool = AtomicBool::new(false);
/// How many flushes were asked for, and how many of those were done.
static ASKED: AtomicU32 = AtomicU32::new(0);
static DONE: AtomicU32 = AtomicU32::new(0);

pub(super) fn prepare(flush: extern "C" fn(Buffer) -> Status, buffer: Buffer) {
    FLUSH.get_or_init(|| (flush, buffer));
}

/// The SDK needs a thread of libc's. It inherits the caller's signal mask.
pub(super) fn start() {
    let (mut thread, null) = (0, std::ptr::null_mut());
    // SAFETY: the function is never unloaded, and takes no argument.
    let mut create = || unsafe { libc::pthread_create(&mut thread, std::ptr::null(), run, null) };
    IS_RUNNING.store(FLUSH.get().is_some() && create() == 0, SeqCst);
}

extern "C" fn run(_: *mut c_void) -> *mut c_void {
    // By this name, the sampler knows that it is not the program's.
    let _ = rustix::thread::set_name(c"rocprof-sys-gpu");
    shelter::guarded(|| {
        loop {
            let _ = futex::wait(&ASKED, futex::Flags::PRIVATE, DONE.load(SeqCst), Some(&PERIOD));
            let (asked, was_over) = (ASKED.load(SeqCst), flush(false));
            DONE.store(asked, SeqCst);
            let _ = futex::wake(&DONE, futex::Flags::PRIVATE, i32::MAX as u32);
            if was_over {
                break;
            }
        }
    });
    std::ptr::null_mut()
}

/// True if it was too late.
fn flush(is_last: bool) -> bool {
    let mut is_over = IS_OVER.lock();
    if let Some((flush, buffer)) = FLUSH.get().filter(|_| !*is_over) {
        // The buffer has two halves, and a flush takes one. A record that was being written during the
        // last flush may have gone to the half that had just been emptied.
        flush(*buffer);
        flush(*buffer);
    }
    let was_over = *is_over;
    *is_over |= is_last;
    was_over
}

/// On the calling thread, which the SDK has called.
pub(super) fn flush_for_the_last_time() {
    if owns_gpus() {
        IS_RUNNING.store(false, SeqCst);
        flush(true);
    }
}

/// Safe in a signal handler.
pub(crate) fn flush_in_time() {
    if !owns_gpus() || !IS_RUNNING.load(SeqCst) || local::current().is_inside.get() {
        return;
    }
    let ticket = ASKED.fetch_add(1, SeqCst) + 1;
    let _ = futex::wake(&ASKED, futex::Flags::PRIVATE, 1);
    let mut periods = 0;
    while periods < PATIENCE
        && let Some(done) = Some(DONE.load(SeqCst)).filter(|&done| done < ticket)
    {
        let outcome = futex::wait(&DONE, futex::Flags::PRIVATE, done, Some(&PERIOD));
        periods += u32::from(outcome == Err(rustix::io::Errno::TIMEDOUT));
    }
}
