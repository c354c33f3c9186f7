//! Keeps the SDK's exit handlers from running in a child that was forked after HSA had started.
//!
//! They wait, without a limit, for kernels and threads that only the parent has.

use std::sync::atomic::Ordering::Relaxed;

use super::OWNER;
use crate::hooks::got;
use crate::image::Image;
use crate::shelter;
use crate::wrappers::forward::{Wrapper, call, wrappers};

// The call itself is not recorded, so its category has no effect.
wrappers! { REGISTRATION in HOST:
    __cxa_atexit(function, argument, module) => register,
}

struct Handler {
    function: usize,
    argument: usize,
}

/// Runs once the SDK is loaded, and before it starts.
pub(super) fn guard() {
    let find = |name| Image::first(|image| image.is_library(name).then(|| image.clone()));
    if let (Some(sdk), Some(libc)) = (find("librocprofiler-sdk"), find("libc")) {
        got::patch(&[sdk], &[libc], &Vec::from_iter(REGISTRATION));
    }
}

/// # Safety
/// These are the original's arguments.
unsafe fn register(wrapper: &Wrapper, [function, argument, module]: [usize; 3]) -> usize {
    let kept = shelter::run(|| &*Box::leak(Box::new(Handler { function, argument })));
    let [function, argument] = match kept {
        Some(handler) => [(run as *const ()).addr(), std::ptr::from_ref(handler).addr()],
        None => [function, argument],
    };
    // SAFETY: as the caller promises, and `run` takes a handler that lives for ever.
    unsafe { wrapper.forward([function, argument, module]) }
}

extern "C-unwind" fn run(handler: &Handler) {
    if [0, std::process::id()].contains(&OWNER.load(Relaxed)) {
        // SAFETY: libc would have made this very call.
        unsafe { call(handler.function, [handler.argument]) };
    }
}
