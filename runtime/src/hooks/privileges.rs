//! The calls that a thread of ours would spoil; see [`crate::own_threads`].

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::got::Hook;
use crate::process::Process;
use crate::{muting, shelter};

/// Each of the functions takes at most three integers or pointers.
type Function = unsafe extern "C" fn(usize, usize, usize) -> c_int;

macro_rules! alone {
    ($($name:literal)*) => {
        pub(super) static HOOKS: &[Hook] = &[$({
            static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
            unsafe extern "C" fn replacement(first: usize, second: usize, third: usize) -> c_int {
                // SAFETY: a slot is patched only once the original is known, and it gets the
                // registers that the program has set.
                without_own_threads(|| unsafe {
                    let original = ORIGINAL.load(Ordering::Relaxed);
                    std::mem::transmute::<usize, Function>(original)(first, second, third)
                })
            }
            // SAFETY: the pointer only goes into the slots of this function.
            let replacement = unsafe { std::mem::transmute::<Function, unsafe extern "C" fn()>(replacement) };
            Hook { name: $name, replacement, original: &ORIGINAL }
        },)*];
    };
}

alone! {
    c"unshare" c"setns" c"capset" c"setgroups" c"initgroups"
    c"setuid" c"seteuid" c"setreuid" c"setresuid"
    c"setgid" c"setegid" c"setregid" c"setresgid"
}

/// `call` runs outside the shelter and with no lock held: libc has every thread take a signal for it.
fn without_own_threads(call: impl FnOnce() -> c_int) -> c_int {
    let process = shelter::run(|| {
        let process = Process::existing()?;
        process.own_threads.leave(process);
        muting::recheck_now(process);
        Some(process)
    });
    let result = call();
    if let Some(process) = process.flatten() {
        shelter::run(|| process.own_threads.come_back(process));
    }
    result
}
