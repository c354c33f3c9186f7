//! The signal handler, and the actions that the program believes the signal and its [`carrier`] to have.
//!
//! The signal is `SIGURG`. Few programs use it, it does not queue up, and by default it is ignored, so
//! one that is pending across an `exec`, or comes after a program has reset all actions, does nothing.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use libc::{SIG_DFL, SIG_IGN, siginfo_t, ucontext_t};

use super::carrier::{self, CARRIER, CARRIER_BIT};
use super::sources::{BIRTH, TICK};
use super::state::Cause;
use super::unwind::Registers;
use super::{Sampler, births};
use crate::signal::{Action, change_mask};
use crate::{causal, hooks, local, shelter, threads};

pub(crate) const SIGNAL: c_int = libc::SIGURG;

/// The `si_code` of an event that has overflowed.
const POLL_IN: c_int = 1;

struct ProgramsAction {
    handler: AtomicUsize,
    flags: AtomicU64,
    mask: AtomicU64,
}

/// That of the signal, and that of the carrier.
// SAFETY: zero is a valid value of every field.
static ACTIONS: [ProgramsAction; 2] = unsafe { std::mem::zeroed() };

/// Whether the program's action for this signal is kept here, and not in the kernel.
pub(crate) fn is_taken(number: c_int) -> bool {
    [SIGNAL, CARRIER].contains(&number)
}

pub(super) fn install() {
    [SIGNAL, CARRIER].into_iter().for_each(|number| keep(number, Action::of(number)));
    install_ours();
}

pub(crate) fn programs_action(number: c_int) -> Action {
    let kept = &ACTIONS[usize::from(number == CARRIER)];
    Action {
        handler: kept.handler.load(Ordering::Acquire),
        flags: kept.flags.load(Ordering::Relaxed),
        restorer: 0,
        mask: kept.mask.load(Ordering::Relaxed),
    }
}

fn keep(number: c_int, action: Action) {
    let kept = &ACTIONS[usize::from(number == CARRIER)];
    kept.flags.store(action.flags, Ordering::Relaxed);
    kept.mask.store(action.mask, Ordering::Relaxed);
    kept.handler.store(action.handler, Ordering::Release);
}

fn is_handled(action: &Action) -> bool {
    ![SIG_DFL, SIG_IGN].contains(&action.handler)
}

pub(crate) fn set_programs_action(number: c_int, action: Action) {
    // Such a child shares these variables with its parent, and is about to `exec`.
    if hooks::vfork::is_child() {
        let handler = if action.handler == SIG_IGN { SIG_IGN } else { SIG_DFL };
        Action { handler, ..Action::default() }.install(number);
        return;
    }
    keep(number, action);
    if number == SIGNAL && !is_handled(&action) {
        // That discards what is pending.
        Action { handler: SIG_IGN, ..Action::default() }.install(CARRIER);
    }
    install_ours();
}

pub(crate) fn install_ours() {
    let install = |number, handler: *const (), deciding: &[c_int]| {
        let programs = deciding.iter().map(|&it| programs_action(it)).find(is_handled);
        let flags = programs.map_or(libc::SA_RESTART, |it| it.flags as c_int);
        let flags = flags & (libc::SA_RESTART | libc::SA_ONSTACK) | libc::SA_SIGINFO;
        Action::calling(handler.addr(), flags).install(number);
    };
    install(CARRIER, on_carrier as *const (), &[SIGNAL, CARRIER]);
    install(SIGNAL, on_signal as *const (), &[SIGNAL]);
}

/// False if the program has set the action in a way that no hook sees.
pub(crate) fn is_installed(number: c_int) -> bool {
    let ours = if number == SIGNAL { on_signal as *const () } else { on_carrier as *const () };
    Action::of(number).handler == ours.addr()
}

fn secretly_ignored() -> impl Iterator<Item = c_int> {
    let is_ignored = |&number: &c_int| programs_action(number).handler == SIG_IGN;
    [SIGNAL, CARRIER].into_iter().filter(is_ignored).filter(|&number| is_installed(number))
}

pub(super) fn hides_ignoring() -> bool {
    secretly_ignored().next().is_some()
}

/// Has the kernel ignore what the program does, for another program to inherit. False if that is nothing.
pub(crate) fn reveal_ignoring() -> bool {
    let ignore = Action { handler: SIG_IGN, ..Action::default() };
    secretly_ignored().fold(false, |_, number| {
        ignore.install(number);
        true
    })
}

/// Lets the signal through to the calling thread, which is outside the shelter. If the signal was
/// blocked, the program goes on seeing that.
pub(crate) fn let_through() {
    if super::takes_stacks() {
        carrier::adopt_mask();
    }
}

/// Whether the sampler's own sources have raised this signal.
pub(crate) fn is_ours(info: &siginfo_t) -> bool {
    // SAFETY: the kernel fills in the whole structure.
    let value = unsafe { info.si_value().sival_ptr.addr() };
    info.si_signo == SIGNAL
        && matches!((info.si_code, value), (libc::SI_TIMER, TICK | BIRTH) | (POLL_IN, _))
}

extern "C-unwind" fn on_signal(_: c_int, info: &siginfo_t, context: *mut ucontext_t) {
    // SAFETY: the kernel fills in the whole structure. A timer's value and an event's descriptor lie
    // at the same place.
    let detail = unsafe { info.si_value().sival_ptr.addr() };
    let cause = match (info.si_code, detail) {
        (libc::SI_TIMER, TICK) => Cause::Timer,
        (POLL_IN, descriptor) => Cause::Event(descriptor as i32),
        (libc::SI_TIMER, BIRTH) => return births::start_child(),
        _ => return on_programs_signal(info, context),
    };
    // For its stack, and so that a call of the program's own `memcpy` is no event. It takes no lock.
    shelter::run_in_handler(|| {
        let sampler = Sampler::current()?;
        // SAFETY: the kernel passed the context.
        let registers = Registers::of_context(unsafe { &(*context).uc_mcontext.gregs });
        sampler.find(threads::own_tid())?.on_signal(sampler, cause, registers);
        causal::delays::pause(causal::delays::Rest::Owe);
        Some(())
    });
}

fn on_programs_signal(info: &siginfo_t, context: *mut ucontext_t) {
    // SAFETY: the kernel passed the context.
    let result = unsafe { (*context).uc_mcontext.gregs[libc::REG_RAX as usize] };
    // In a call such as `sigsuspend`, the context has the mask from before the call.
    let ends_wait =
        local::current().awaits_sample_signal.get() && result == -i64::from(libc::EINTR);
    if interrupted_mask(context) & CARRIER_BIT == 0 || ends_wait {
        forward(info, context);
    } else {
        shelter::run(|| carrier::hold(info));
    }
}

extern "C-unwind" fn on_carrier(_: c_int, info: &mut siginfo_t, context: *mut ucontext_t) {
    carrier::unwrap(info);
    if info.si_signo == CARRIER && programs_action(CARRIER).handler == SIG_DFL {
        Action::default().install(CARRIER);
        return carrier::send_again(info);
    }
    forward(info, context);
}

fn interrupted_mask(context: *mut ucontext_t) -> u64 {
    // SAFETY: the kernel passed the context, and a signal set begins with the kernel's.
    unsafe { (&raw const (*context).uc_sigmask).cast::<u64>().read() }
}

/// Does what the kernel would have done with a signal that is the program's own, and not blocked.
fn forward(info: &siginfo_t, context: *mut ucontext_t) {
    let (number, action) = (info.si_signo, programs_action(info.si_signo));
    if !is_handled(&action) {
        return;
    }
    let flags = action.flags as c_int;
    if flags & libc::SA_RESETHAND != 0 {
        keep(number, Action { handler: SIG_DFL, ..action });
    }
    let own = if flags & libc::SA_NODEFER == 0 { crate::signal::bit(number) } else { 0 };
    let added = carrier::for_handler(action.mask | own, flags);
    change_mask(libc::SIG_SETMASK, interrupted_mask(context) & !CARRIER_BIT | added);
    let local = local::current();
    let was_awaited = local.awaits_sample_signal.replace(false);
    // SAFETY: the program installed this address, and a handler may ignore the later arguments.
    let handler: extern "C-unwind" fn(c_int, &siginfo_t, *mut c_void) =
        unsafe { std::mem::transmute(action.handler) };
    handler(number, info, context.cast());
    local.awaits_sample_signal.set(was_awaited);
}
