//! The process-wide state that a forked child must not inherit.
//!
//! `_Fork` and raw `clone` skip the `pthread_atfork` handlers, and another thread may hold any lock
//! at the moment of a fork. So the kernel zeroes this page in the child: every lock here is free,
//! the heap is empty, and there is no process until the child's first event makes one.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;

use crate::allocator::Heap;
use crate::lock::Lock;
use crate::mapping;
use crate::process::Process;

#[repr(C, align(4096))]
pub(crate) struct Wiped {
    pub(crate) heap: Lock<Heap>,
    pub(crate) process: AtomicPtr<Process>,
    /// Whether a forked child has tried to set up its process. Held while it does.
    pub(crate) birth: Lock<bool>,
    /// Held to add a module or a region name, and to touch the memory of a module.
    pub(crate) registry: Lock<()>,
}

/// All zeros and page-aligned, hence in the anonymous part of `.bss`, as `madvise` requires.
pub(crate) static WIPED: Wiped = Wiped {
    heap: Lock::new(Heap::EMPTY),
    process: AtomicPtr::new(null_mut()),
    birth: Lock::new(false),
    registry: Lock::new(()),
};

#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: crate::allocator::Allocator = crate::allocator::Allocator(&WIPED.heap);

fn page() -> *mut u8 {
    (&raw const WIPED).cast_mut().cast()
}

/// Arranges the wiping.
pub(crate) fn start() {
    if mapping::wipe_on_fork(page(), size_of::<Wiped>()).is_err() {
        // SAFETY: the handler is safe to run in any child.
        unsafe { libc::pthread_atfork(None, None, Some(wipe_by_hand)) };
    }
}

/// On an old kernel, this covers `fork` at least.
extern "C" fn wipe_by_hand() {
    // SAFETY: the child has one thread, which is outside the runtime; every field is a cell whose
    // zero value is valid.
    unsafe { page().write_bytes(0, size_of::<Wiped>()) };
    crate::local::current().set_cursor(None);
}
