//! Hooks that stand in for a function, and may call it with other arguments or not at all.

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::sigset_t;

use super::got::Hook;
use crate::session;
use crate::wrappers::forward;

/// Defines a list of hooks, each of which passes the next function of its name, and then its own
/// arguments, to a function. All of them are integers or pointers.
macro_rules! instead {
    ($list:ident: $($name:literal => $function:ident($($argument:ident),*),)*) => {
        pub(super) static $list: &[Hook] = &[$({
            static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
            unsafe extern "C-unwind" fn replacement($($argument: usize),*) -> usize {
                // SAFETY: a slot is patched only once the original is known, and the function has its
                // signature.
                unsafe {
                    let next = Next::of($name, &ORIGINAL);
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
pub(super) use instead;

/// The function that a hook goes on to.
#[derive(Clone, Copy)]
pub(super) struct Next(usize);

impl Next {
    pub(super) fn of(name: &CStr, original: &AtomicUsize) -> Self {
        let has_others = session::current().is_some_and(|it| it.settings.enable_signal_handler);
        let other = super::signals::HOOKS.iter().find(|hook| has_others && hook.name == name);
        Self(other.map_or(original.load(Ordering::Relaxed), |hook| hook.replacement as usize))
    }

    /// The original of another hook; None if libc has none.
    pub(super) fn named(name: &CStr, hooks: &[Hook]) -> Option<Self> {
        let hook = hooks.iter().find(|hook| hook.name == name)?;
        Some(Self(hook.original.load(Ordering::Relaxed))).filter(|next| next.0 != 0)
    }

    /// A thread may be cancelled in the call.
    ///
    /// # Safety
    /// These are the function's arguments.
    pub(super) unsafe fn call<const COUNT: usize>(self, arguments: [usize; COUNT]) -> usize {
        // SAFETY: as the caller promises.
        unsafe { forward::call(self.0, arguments) }
    }
}

/// A `sigset_t`. The kernel's set is the first word, and libc uses no other.
#[repr(C)]
pub(super) struct Set(pub(super) u64, [u64; size_of::<sigset_t>() / 8 - 1]);

impl Set {
    pub(super) fn new(set: u64) -> Self {
        Self(set, Default::default())
    }
}

pub(super) fn address<T>(pointer: *const T) -> usize {
    pointer.expose_provenance()
}
