//! The hooks of a program that is sampled: for its new threads, and to keep the sampler's signal
//! unblocked and handled while the program sees what it has set.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::got::Hook;
use super::instead::{Next, Set, address, instead};
use super::{signal_waits, vfork};
use crate::sampling;
use crate::sampling::births::{self, Routine};
use crate::sampling::carrier::{self, BOTH, CARRIER, MARK};
use crate::sampling::handler::{self, SIGNAL};
use crate::signal::{self, Action};

/// The `sa_mask` that the program last gave to each signal.
static HANDLER_MASKS: [AtomicU64; 65] = [const { AtomicU64::new(0) }; 65];

instead! { THREADS:
    c"pthread_create" => create_thread(thread, attributes, function, argument),
}

instead! { SIGNALS:
    c"sigprocmask" => change_mask(how, new, old),
    c"pthread_sigmask" => change_mask(how, new, old),
    c"sigaction" => change_action(signal, new, old),
    c"__sigaction" => change_action(signal, new, old),
    c"signal" => set_lasting_handler(signal, handler),
    c"bsd_signal" => set_lasting_handler(signal, handler),
    c"ssignal" => set_lasting_handler(signal, handler),
    c"sysv_signal" => set_one_shot_handler(signal, handler),
    c"__sysv_signal" => set_one_shot_handler(signal, handler),
    c"raise" => send_to_self(signal),
    c"pthread_kill" => send_to_thread(thread, signal),
    c"posix_spawn" => spawn(pid, path, actions, attributes, arguments, environment),
    c"posix_spawnp" => spawn(pid, name, actions, attributes, arguments, environment),
    c"popen" => open_pipe(command, mode),
    c"system" => run_command(command),
}

/// They must come before the other hooks of the same names.
pub(super) fn hooks() -> impl Iterator<Item = &'static [Hook]> {
    let for_stacks = [SIGNALS, signal_waits::HOOKS, signal_waits::READS];
    let threads = sampling::is_on().then_some(THREADS);
    threads.into_iter().chain(for_stacks.into_iter().filter(|_| sampling::takes_stacks()))
}

/// None unless the sampler uses one of that name.
pub(crate) fn hook_named(name: &str) -> Option<&'static Hook> {
    hooks().flatten().find(|hook| hook.name.to_bytes() == name.as_bytes())
}

/// That of `pthread_create`, if new threads are followed.
pub(crate) fn thread_hook() -> Option<&'static Hook> {
    THREADS.first().filter(|_| sampling::is_on())
}

/// # Safety
/// These are `pthread_create` and its arguments.
unsafe fn create_thread(
    next: Next,
    thread: usize,
    attributes: usize,
    function: usize,
    argument: usize,
) -> c_int {
    // Inside the runtime, the mask is not the program's.
    if !crate::local::current().is_inside.get() {
        carrier::believe(carrier::programs_mask());
    }
    // SAFETY: as the caller promises.
    let create =
        |it: Routine| unsafe { next.call([thread, attributes, it.function, it.argument]) as c_int };
    births::create_thread(Routine { function, argument }, create)
}

/// # Safety
/// These are `sigprocmask` or `pthread_sigmask`, and its arguments.
unsafe fn change_mask(next: Next, how: c_int, new: *const u64, old: *mut u64) -> c_int {
    // SAFETY: as the caller promises.
    let (how, set) = unsafe { new.as_ref() }.map_or((libc::SIG_BLOCK, 0), |&set| (how, set));
    let mut result = 0;
    let shown = carrier::change_programs_mask(how, set, |passed| {
        let (passed, mut before) = (Set::new(passed), Set::new(0));
        // SAFETY: both sets are whole.
        result = unsafe { next.call([how as usize, address(&passed), address(&raw mut before)]) };
        (result as c_int == 0).then_some(before.0)
    });
    // SAFETY: as the caller promises.
    if let (Some(shown), Some(old)) = (shown, unsafe { old.as_mut() }) {
        *old = shown;
    }
    result as c_int
}

fn mask_of(action: &mut libc::sigaction) -> &mut u64 {
    // SAFETY: a signal set begins with the kernel's.
    unsafe { &mut *(&raw mut action.sa_mask).cast() }
}

/// # Safety
/// These are `sigaction` and its arguments.
unsafe fn change_action(
    next: Next,
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    const UNBLOCKABLE: u64 = signal::bit(libc::SIGKILL) | signal::bit(libc::SIGSTOP);
    // SAFETY: as the caller promises.
    let mut new = unsafe { new.as_ref() }.copied();
    let mask = new.as_mut().map(|new| *mask_of(new) & !UNBLOCKABLE);
    if handler::is_taken(signal) {
        let before = handler::programs_action(signal);
        if let Some((new, mask)) = new.zip(mask) {
            let (handler, flags) = (new.sa_sigaction, new.sa_flags.cast_unsigned().into());
            handler::set_programs_action(signal, Action { handler, flags, restorer: 0, mask });
        }
        // SAFETY: as the caller promises.
        if let Some(old) = unsafe { old.as_mut() } {
            (old.sa_sigaction, old.sa_flags, old.sa_restorer) =
                (before.handler, before.flags as c_int, None);
            *mask_of(old) = before.mask;
        }
        return 0;
    }
    let kept = HANDLER_MASKS.get(signal as usize);
    let before = kept.map_or(0, |kept| kept.load(Ordering::Relaxed));
    if let Some((new, mask)) = new.as_mut().zip(mask) {
        *mask_of(new) = carrier::for_handler(mask, new.sa_flags);
    }
    let passed = new.as_ref().map_or(0, |new| address(new));
    // SAFETY: as the caller promises.
    let result = unsafe { next.call([signal as usize, passed, address(old)]) } as c_int;
    if result == 0 {
        // SAFETY: as the caller promises.
        if let Some(old) = unsafe { old.as_mut() }
            && carrier::for_handler(before, old.sa_flags) == *mask_of(old)
        {
            *mask_of(old) = before;
        }
        if let Some((kept, mask)) = kept.zip(mask)
            && (mask | before) & BOTH != 0
            && !vfork::is_child()
        {
            kept.store(mask, Ordering::Relaxed);
        }
    }
    result
}

/// # Safety
/// These are `signal` and its arguments.
unsafe fn set_lasting_handler(next: Next, signal: c_int, handler: usize) -> usize {
    // SAFETY: as the caller promises.
    set_handler(signal, handler, libc::SA_RESTART)
        .unwrap_or_else(|| unsafe { next.call([signal as usize, handler]) })
}

/// # Safety
/// These are `sysv_signal` and its arguments.
unsafe fn set_one_shot_handler(next: Next, signal: c_int, handler: usize) -> usize {
    let old = set_handler(signal, handler, libc::SA_RESETHAND | libc::SA_NODEFER);
    // SAFETY: as the caller promises.
    old.unwrap_or_else(|| unsafe { next.call([signal as usize, handler]) })
}

/// Returns the old handler; None if this is no business of the sampler's.
fn set_handler(signal: c_int, handler: usize, flags: c_int) -> Option<usize> {
    (handler::is_taken(signal) && handler != libc::SIG_ERR).then(|| {
        let old = handler::programs_action(signal).handler;
        let flags = flags.cast_unsigned().into();
        handler::set_programs_action(signal, Action { handler, flags, ..Action::default() });
        old
    })
}

/// The kernel could merge a `SIGURG` for one thread with a sample's, so the carrier goes in its place.
/// False if that was not sent.
///
/// # Safety
/// `thread` is a `pthread_t`.
unsafe fn send_carrier(thread: usize, signal: c_int) -> bool {
    let value = libc::sigval { sival_ptr: std::ptr::without_provenance_mut(MARK as usize) };
    signal == SIGNAL
        && [SIGNAL, CARRIER].into_iter().all(handler::is_installed)
        && !vfork::is_child()
        // SAFETY: as the caller promises.
        && unsafe { libc::pthread_sigqueue(thread as _, CARRIER, value) } == 0
}

/// # Safety
/// These are `raise` and its argument.
unsafe fn send_to_self(next: Next, signal: c_int) -> usize {
    // SAFETY: as the caller promises.
    unsafe {
        let is_sent = send_carrier(libc::pthread_self() as usize, signal);
        if is_sent { 0 } else { next.call([signal as usize]) }
    }
}

/// # Safety
/// These are `pthread_kill` and its arguments.
unsafe fn send_to_thread(next: Next, thread: usize, signal: c_int) -> usize {
    // SAFETY: as the caller promises.
    unsafe { if send_carrier(thread, signal) { 0 } else { next.call([thread, signal as usize]) } }
}

/// Has the child that `start` makes inherit the program's own mask.
fn with_programs_mask(start: impl FnOnce() -> usize) -> usize {
    let mask = carrier::reveal_mask();
    let result = start();
    signal::change_mask(libc::SIG_SETMASK, mask);
    result
}

/// The same, and what it ignores. No thread is sampled while the signal is ignored.
fn with_programs_signals(start: impl FnOnce() -> usize) -> usize {
    let is_ignoring = handler::reveal_ignoring();
    let result = with_programs_mask(start);
    if is_ignoring {
        handler::install_ours();
    }
    result
}

/// # Safety
/// These are `posix_spawn` or `posix_spawnp`, and its arguments.
unsafe fn spawn(next: Next, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
    // SAFETY: as the caller promises.
    with_programs_signals(|| unsafe { next.call([a, b, c, d, e, f]) })
}

/// # Safety
/// These are `popen` and its arguments.
unsafe fn open_pipe(next: Next, command: usize, mode: usize) -> usize {
    // SAFETY: as the caller promises.
    with_programs_signals(|| unsafe { next.call([command, mode]) })
}

/// # Safety
/// These are `system` and its argument.
unsafe fn run_command(next: Next, command: usize) -> usize {
    // SAFETY: as the caller promises.
    with_programs_mask(|| unsafe { next.call([command]) })
}
