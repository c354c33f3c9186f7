//! The hooks of a program that is sampled: for its new threads, and to keep the sampler's signal
//! unblocked and handled while the program sees what it has set.

use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::sigset_t;

use super::got::Hook;
use crate::sampling::births::{self, Routine};
use crate::sampling::handler::{self, SIGNAL};
use crate::signal::{self, Action};
use crate::{local, sampling, session};

/// Defines a list of hooks, each of which passes the next function of its name, and then its own
/// arguments, to a function. All of them are integers or pointers.
macro_rules! instead {
    ($list:ident: $($name:literal => $function:ident($($argument:ident),*),)*) => {
        static $list: &[Hook] = &[$({
            static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
            unsafe extern "C" fn replacement($($argument: usize),*) -> usize {
                // SAFETY: a slot is patched only once the original is known, and the function has its
                // signature.
                unsafe {
                    let next = std::mem::transmute::<usize, Next>(next($name, &ORIGINAL));
                    $function(next, $($argument as _),*) as usize
                }
            }
            // SAFETY: the pointer only goes into slots that are called with this signature.
            let replacement = unsafe {
                std::mem::transmute::<*const (), unsafe extern "C" fn()>(replacement as *const ())
            };
            Hook { name: $name, replacement, original: &ORIGINAL }
        },)*];
    };
}

/// A function may ignore the later arguments.
type Next = unsafe extern "C" fn(usize, usize, usize, usize) -> usize;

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
    c"sysv_signal" => set_one_shot_handler(signal, handler),
    c"__sysv_signal" => set_one_shot_handler(signal, handler),
}

/// They must come before the other hooks of the same names.
pub(super) fn hooks() -> [&'static [Hook]; 2] {
    [
        if sampling::is_on() { THREADS } else { &[] },
        if sampling::takes_stacks() { SIGNALS } else { &[] },
    ]
}

fn next(name: &CStr, original: &AtomicUsize) -> usize {
    let has_others = session::current().is_some_and(|it| it.settings.enable_signal_handler);
    let other = super::signals::HOOKS.iter().find(|hook| has_others && hook.name == name);
    other.map_or(original.load(Ordering::Relaxed), |hook| hook.replacement as usize)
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
    // SAFETY: as the caller promises.
    let create =
        |it: Routine| unsafe { next(thread, attributes, it.function, it.argument) as c_int };
    births::create_thread(Routine { function, argument }, create)
}

/// # Safety
/// These are `sigprocmask` or `pthread_sigmask`, and its arguments.
unsafe fn change_mask(next: Next, how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    let (is_blocked, bit) = (&local::current().blocks_sample_signal, signal::bit(SIGNAL));
    // SAFETY: as the caller promises. The kernel's set is the first word, and libc uses no other.
    unsafe {
        let asked = (!new.is_null()).then(|| new.cast::<u64>().read());
        let mut passed = [0u64; size_of::<sigset_t>() / 8];
        passed[0] = asked.unwrap_or(0) & if how == libc::SIG_UNBLOCK { !0 } else { !bit };
        let passed = asked.map_or(0, |_| passed.as_ptr().expose_provenance());
        let result = next(how as usize, passed, old.expose_provenance(), 0) as c_int;
        if result == 0 {
            if !old.is_null() && is_blocked.get() {
                *old.cast::<u64>() |= bit;
            }
            match asked.map(|set| set & bit != 0) {
                Some(is_in_set) if how == libc::SIG_SETMASK => is_blocked.set(is_in_set),
                Some(true) => is_blocked.set(how == libc::SIG_BLOCK),
                _ => {}
            }
        }
        result
    }
}

/// # Safety
/// These are `sigaction` and its arguments.
unsafe fn change_action(
    next: Next,
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: as the caller promises. A signal set begins with the kernel's.
    unsafe {
        if signal != SIGNAL {
            return next(signal as usize, new.expose_provenance(), old.expose_provenance(), 0)
                as c_int;
        }
        let before = handler::programs_action();
        if let Some(new) = new.as_ref() {
            let (flags, mask) = (
                new.sa_flags.cast_unsigned().into(),
                (&raw const new.sa_mask).cast::<u64>().read(),
            );
            handler::set_programs_action(Action {
                handler: new.sa_sigaction,
                flags,
                restorer: 0,
                mask,
            });
        }
        if let Some(old) = old.as_mut() {
            (old.sa_sigaction, old.sa_flags, old.sa_restorer) =
                (before.handler, before.flags as c_int, None);
            (&raw mut old.sa_mask).cast::<u64>().write(before.mask);
        }
    }
    0
}

/// # Safety
/// These are `signal` and its arguments.
unsafe fn set_lasting_handler(next: Next, signal: c_int, handler: usize) -> usize {
    // SAFETY: as the caller promises.
    set_handler(signal, handler, libc::SA_RESTART)
        .unwrap_or_else(|| unsafe { next(signal as usize, handler, 0, 0) })
}

/// # Safety
/// These are `sysv_signal` and its arguments.
unsafe fn set_one_shot_handler(next: Next, signal: c_int, handler: usize) -> usize {
    let old = set_handler(signal, handler, libc::SA_RESETHAND | libc::SA_NODEFER);
    // SAFETY: as the caller promises.
    old.unwrap_or_else(|| unsafe { next(signal as usize, handler, 0, 0) })
}

/// Returns the old handler; None if this is no business of the sampler's.
fn set_handler(signal: c_int, handler: usize, flags: c_int) -> Option<usize> {
    (signal == SIGNAL && handler != libc::SIG_ERR).then(|| {
        let old = handler::programs_action().handler;
        let flags = flags.cast_unsigned().into();
        handler::set_programs_action(Action { handler, flags, ..Action::default() });
        old
    })
}
