//! The signal handler, and the action that the program believes the signal to have.
//!
//! The signal is `SIGURG`. Few programs use it, it does not queue up, and by default it is ignored, so
//! one that is pending across an `exec`, or comes after a program has reset all actions, does nothing.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use libc::{SIG_DFL, SIG_IGN, siginfo_t, ucontext_t};

use super::sampled::Cause;
use super::sources::{BIRTH, TICK};
use super::unwind::Registers;
use super::{Sampler, births};
use crate::signal::{self, Action};
use crate::{hooks, local, shelter, threads};

pub(crate) const SIGNAL: c_int = libc::SIGURG;

/// The `si_code` of an event that has overflowed.
const POLL_IN: c_int = 1;

static PROGRAMS_HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static PROGRAMS_FLAGS: AtomicU64 = AtomicU64::new(0);
static PROGRAMS_MASK: AtomicU64 = AtomicU64::new(0);

pub(super) fn install() {
    set_programs_action(Action::of(SIGNAL));
}

pub(crate) fn programs_action() -> Action {
    Action {
        handler: PROGRAMS_HANDLER.load(Ordering::Acquire),
        flags: PROGRAMS_FLAGS.load(Ordering::Relaxed),
        restorer: 0,
        mask: PROGRAMS_MASK.load(Ordering::Relaxed),
    }
}

pub(crate) fn set_programs_action(action: Action) {
    // Such a child shares these variables with its parent, and is about to `exec`.
    if hooks::vfork::is_child() {
        return;
    }
    PROGRAMS_FLAGS.store(action.flags, Ordering::Relaxed);
    PROGRAMS_MASK.store(action.mask, Ordering::Relaxed);
    PROGRAMS_HANDLER.store(action.handler, Ordering::Release);
    let flags = match action.handler {
        SIG_DFL | SIG_IGN => libc::SA_RESTART,
        _ => action.flags as c_int & (libc::SA_RESTART | libc::SA_ONSTACK),
    };
    Action::calling((on_signal as *const ()).addr(), flags | libc::SA_SIGINFO).install(SIGNAL);
}

/// Lets the signal through to the calling thread, which is outside the shelter. If the signal was
/// blocked, the program goes on seeing that.
pub(crate) fn let_through() {
    if super::takes_stacks() {
        let old = change_mask(libc::SIG_UNBLOCK, signal::bit(SIGNAL));
        if old & signal::bit(SIGNAL) != 0 {
            local::current().blocks_sample_signal.set(true);
        }
    }
}

fn change_mask(how: c_int, set: u64) -> u64 {
    let mut old = 0;
    // SAFETY: the call reads one set and writes the other.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &raw const set, &raw mut old, 8usize) };
    old
}

extern "C-unwind" fn on_signal(_: c_int, info: &siginfo_t, context: *mut ucontext_t) {
    // SAFETY: the kernel fills in the whole structure. A timer's value and an event's descriptor lie
    // at the same place.
    let detail = unsafe { info.si_value().sival_ptr.addr() };
    let cause = match (info.si_code, detail) {
        (libc::SI_TIMER, TICK) => Cause::Timer,
        (POLL_IN, descriptor) => Cause::Event(descriptor as i32),
        (libc::SI_TIMER, BIRTH) => return births::start_child(),
        _ => return forward(info, context),
    };
    // For its stack, and so that a call of the program's own `memcpy` is no event. It takes no lock.
    shelter::run_in_handler(|| {
        let sampler = Sampler::current()?;
        // SAFETY: the kernel passed the context.
        let registers = Registers::of_context(unsafe { &(*context).uc_mcontext.gregs });
        sampler.find(threads::own_tid())?.on_signal(sampler, cause, registers);
        Some(())
    });
}

/// Does what the kernel would have done with a signal that is the program's own.
fn forward(info: &siginfo_t, context: *mut ucontext_t) {
    let action = programs_action();
    if [SIG_DFL, SIG_IGN].contains(&action.handler) {
        return;
    }
    let flags = action.flags as c_int;
    if flags & libc::SA_RESETHAND != 0 {
        set_programs_action(Action { handler: SIG_DFL, ..action });
    }
    let own = if flags & libc::SA_NODEFER == 0 { signal::bit(SIGNAL) } else { 0 };
    // SAFETY: a signal set begins with the kernel's. The program installed this address, and a handler
    // may ignore the later arguments.
    unsafe {
        let interrupted = (&raw const (*context).uc_sigmask).cast::<u64>().read();
        change_mask(libc::SIG_SETMASK, interrupted | action.mask | own);
        let handler: extern "C-unwind" fn(c_int, &siginfo_t, *mut c_void) =
            std::mem::transmute(action.handler);
        handler(SIGNAL, info, context.cast());
    }
}
