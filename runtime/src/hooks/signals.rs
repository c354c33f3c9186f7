//! Leaves the outputs when a signal ends the program, and hides that from the program.
//!
//! The runtime's handler stands only where the action would be the default. The program's own
//! handlers are installed as they are, and it is shown the default wherever the runtime's stands.
//! The kernel holds the truth, so a `vfork` child, which shares this memory, confuses nothing.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use libc::{SIG_DFL, SIG_IGN, siginfo_t};
use rocprof_sys_recording::records::EndCause;
use rustix::time::Timespec;

use super::exits;
use super::got::Hook;
use crate::mapping::Mapping;
use crate::process::{self, Process};
use crate::signal::{self, Action};
use crate::{ending, local, shelter, threads};

/// What the program's own code raises.
const FAULTS: [c_int; 7] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGILL,
    libc::SIGFPE,
    libc::SIGABRT,
    libc::SIGTRAP,
    libc::SIGSYS,
];
/// What users, schedulers and the kernel send to end it.
const REQUESTS: [c_int; 10] = [
    libc::SIGTERM,
    libc::SIGINT,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGPIPE,
    libc::SIGALRM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGXCPU,
    libc::SIGXFSZ,
];
/// As much as a main thread's stack, since the program's `SA_ONSTACK` handlers would have had that.
const SPARE_STACK_SIZE: usize = 8 << 20;

/// What the program set for a signal whose action the runtime has replaced.
struct Hidden {
    /// The last one that [`on_handled_signal`] stood in for.
    handler: AtomicUsize,
    flags: AtomicU64,
    restorer: AtomicUsize,
    mask: AtomicU64,
}

// SAFETY: zero is a valid value of every field.
static HIDDEN: [Hidden; 32] = unsafe { std::mem::zeroed() };
static SPARE_STACK: AtomicUsize = AtomicUsize::new(0);

fn fatal_handler() -> usize {
    (on_fatal_signal as *const ()).addr()
}

fn stand_in_handler() -> usize {
    (on_handled_signal as *const ()).addr()
}

/// The first process of a container is not ended by a request that it has no handler for.
fn is_fatal(signal: c_int) -> bool {
    FAULTS.contains(&signal) || REQUESTS.contains(&signal) && process::own_pid() != 1
}

pub(super) fn start() {
    FAULTS.into_iter().chain(REQUESTS).for_each(cover);
    add_spare_stack();
}

/// Replaces the action that `signal` has now, if it could end the program unseen.
fn cover(signal: c_int) {
    if !is_fatal(signal) {
        return;
    }
    let (action, hidden) = (Action::of(signal), &HIDDEN[signal as usize]);
    let is_one_shot = action.flags & u64::from(libc::SA_RESETHAND.cast_unsigned()) != 0;
    let replacement = match action.handler {
        SIG_DFL => {
            let stack = if signal == libc::SIGSEGV { libc::SA_ONSTACK } else { 0 };
            Action::calling(fatal_handler(), libc::SA_SIGINFO | libc::SA_RESTART | stack)
        }
        handler if [SIG_IGN, fatal_handler(), stand_in_handler()].contains(&handler) => return,
        handler if is_one_shot || signal == libc::SIGABRT => {
            hidden.handler.store(handler, Ordering::Release);
            let flags = action.flags | libc::SA_SIGINFO as u64;
            Action { handler: stand_in_handler(), flags, ..action }
        }
        _ => return,
    };
    hidden.flags.store(action.flags, Ordering::Relaxed);
    hidden.restorer.store(action.restorer, Ordering::Relaxed);
    hidden.mask.store(action.mask, Ordering::Relaxed);
    let replaced = replacement.install(signal);
    if replaced != action {
        // Another thread has just set it.
        replaced.install(signal);
    }
}

/// The handler that the program must see, if the one that the kernel has is the runtime's.
fn hidden_handler(signal: c_int, handler: usize) -> Option<usize> {
    let stood_in_for = || Some(HIDDEN.get(signal as usize)?.handler.load(Ordering::Acquire));
    if handler == stand_in_handler() {
        stood_in_for()
    } else {
        (handler == fatal_handler()).then_some(SIG_DFL)
    }
}

extern "C" fn on_fatal_signal(signal: c_int, info: *mut siginfo_t, context: *mut libc::ucontext_t) {
    let (pid, tid) = (process::own_pid(), threads::own_tid());
    if !is_fatal(signal) {
        return;
    }
    // Inside the shelter this is the runtime's own `abort`, and its locks may be held.
    let process = Process::existing().filter(|_| !local::current().is_inside.get());
    if let Some(process @ Process { ending, .. }) = process {
        // Without the export, the process would have exited before this signal came.
        let exiting = ending.exiting_thread.load(Ordering::SeqCst);
        let is_late = ![0, tid].contains(&exiting);
        let take_charge =
            || ending.dying_thread.compare_exchange(0, tid, Ordering::SeqCst, Ordering::SeqCst);
        if is_late || take_charge().is_err_and(|other| other != tid) {
            ending::wait_for_the_end();
        }
        crate::devices::rocm::flush_in_time();
        shelter::run(|| {
            ending.standstill.begin(pid);
            ending.finish(process, EndCause::Signal, signal);
        });
    }
    // The signal comes again as the handler returns, so a core file shows where the program was.
    Action::default().install(signal);
    // SAFETY: the kernel passed both structures, and a signal set begins with the kernel's.
    unsafe {
        if libc::syscall(libc::SYS_rt_tgsigqueueinfo, pid, tid, signal, info) != 0 {
            signal::send(pid, tid, signal);
        }
        if let Some(context) = context.as_mut() {
            *(&raw mut context.uc_sigmask).cast::<u64>() &= !signal::bit(signal);
        }
    }
}

/// Calls a handler of the program's after which the default action comes back without a hook seeing
/// it: by `SA_RESETHAND`, or inside `abort`.
extern "C-unwind" fn on_handled_signal(signal: c_int, info: &siginfo_t, context: *mut c_void) {
    let handler = HIDDEN[signal as usize].handler.load(Ordering::Acquire);
    let flags = HIDDEN[signal as usize].flags.load(Ordering::Relaxed);
    cover(signal);
    if Action::of(signal).handler == fatal_handler() {
        HIDDEN[signal as usize].flags.store(flags, Ordering::Relaxed);
    }
    // SAFETY: the program installed this address. A handler may ignore the later arguments.
    let handler: extern "C-unwind" fn(c_int, &siginfo_t, *mut c_void) =
        unsafe { std::mem::transmute(handler) };
    handler(signal, info, context);
    if signal == libc::SIGABRT && info.si_code == libc::SI_TKILL {
        exits::suspend(EndCause::Signal, signal);
    }
}

/// A stack that has overflowed has no room for the handler.
fn add_spare_stack() {
    let mut old = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: the calls read and write only these structures, and the new stack is never unmapped.
    unsafe {
        libc::syscall(libc::SYS_sigaltstack, 0usize, &raw mut old);
        if old.ss_flags == libc::SS_DISABLE
            && let Ok(stack) = Mapping::anonymous(SPARE_STACK_SIZE)
        {
            let new = libc::stack_t {
                ss_sp: stack.leak().cast(),
                ss_flags: 0,
                ss_size: SPARE_STACK_SIZE,
            };
            SPARE_STACK.store(new.ss_sp.addr(), Ordering::Relaxed);
            libc::syscall(libc::SYS_sigaltstack, &raw const new, 0usize);
        }
    }
}

/// Defines hooks that pass their arguments, after the original, to a function.
macro_rules! around {
    ($($($name:literal)|+ => $function:ident $signature:tt,)*) => {
        pub(super) static HOOKS: &[Hook] = &[$($(around!(@one $name $function $signature),)+)*];
    };
    (@one $name:literal $function:ident (($($argument:ident: $type:ty),*) -> $result:ty)) => {{
        static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
        type Function = unsafe extern "C" fn($($type),*) -> $result;
        unsafe extern "C" fn replacement($($argument: $type),*) -> $result {
            // SAFETY: a slot is patched only once the original is known, and this is its signature.
            unsafe {
                let original = std::mem::transmute::<usize, Function>(ORIGINAL.load(Ordering::Relaxed));
                $function(original($($argument),*), $($argument),*)
            }
        }
        // SAFETY: the pointer only goes into slots that are called with this signature.
        let replacement = unsafe { std::mem::transmute::<Function, unsafe extern "C" fn()>(replacement) };
        Hook { name: $name, replacement, original: &ORIGINAL }
    }};
}

around! {
    c"sigaction" | c"__sigaction" => after_sigaction
        ((signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int),
    c"signal" | c"bsd_signal" | c"ssignal" | c"sysv_signal" | c"__sysv_signal" | c"sigset" => after_signal
        ((signal: c_int, handler: usize) -> usize),
    c"sigaltstack" => after_sigaltstack
        ((new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int),
    c"kill" => after_kill ((target: c_int, signal: c_int) -> c_int),
    c"killpg" => after_killpg ((group: c_int, signal: c_int) -> c_int),
}

/// A thread that sends its own process a fatal signal does not come back. With a handler it would,
/// and race with the thread that the kernel chose for that.
fn after_kill(result: c_int, target: c_int, signal: c_int) -> c_int {
    /// Another thread's `sigwait` may have taken the signal instead.
    const LONGEST_WAIT: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };
    // SAFETY: the call takes no argument. It gives 0 for a group outside the pid namespace.
    let own_group = || unsafe { libc::syscall(libc::SYS_getpgrp) } as c_int;
    let is_hit = || match target {
        1.. => target.cast_unsigned() == process::own_pid(),
        0 => true,
        -1 => false,
        _ => target == -own_group(),
    };
    if result == 0
        && is_fatal(signal)
        && is_hit()
        && Action::of(signal).handler == fatal_handler()
        && !signal::is_blocked(signal)
    {
        let _ = rustix::thread::nanosleep(&LONGEST_WAIT);
    }
    result
}

fn after_killpg(result: c_int, group: c_int, signal: c_int) -> c_int {
    after_kill(result, group.wrapping_neg(), signal)
}

/// # Safety
/// These are the arguments and the result of a call of `sigaction`.
unsafe fn after_sigaction(
    result: c_int,
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    if result != 0 {
        return result;
    }
    // SAFETY: the original has just filled in the structure, whose set begins with the kernel's.
    unsafe {
        if let Some(old) = old.as_mut()
            && let Some(handler) = hidden_handler(signal, old.sa_sigaction)
        {
            let hidden = &HIDDEN[signal as usize];
            old.sa_sigaction = handler;
            old.sa_flags = hidden.flags.load(Ordering::Relaxed) as c_int;
            (&raw mut old.sa_restorer)
                .cast::<usize>()
                .write(hidden.restorer.load(Ordering::Relaxed));
            (&raw mut old.sa_mask).cast::<u64>().write(hidden.mask.load(Ordering::Relaxed));
        }
    }
    if !new.is_null() {
        cover(signal);
    }
    result
}

fn after_signal(old: usize, signal: c_int, _new: usize) -> usize {
    let shown = hidden_handler(signal, old).unwrap_or(old);
    if old != libc::SIG_ERR {
        cover(signal);
    }
    shown
}

/// # Safety
/// These are the arguments and the result of a call of `sigaltstack`.
unsafe fn after_sigaltstack(
    result: c_int,
    _new: *const libc::stack_t,
    old: *mut libc::stack_t,
) -> c_int {
    if result == 0
        // SAFETY: the original has just filled in the structure.
        && let Some(old) = unsafe { old.as_mut() }
        && old.ss_sp.addr() == SPARE_STACK.load(Ordering::Relaxed)
    {
        *old =
            libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    }
    result
}
