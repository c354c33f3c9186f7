//! What the wrappers remember of a handle, until the program frees it.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::library::Handle;
use crate::lock::Lock;
use crate::wrappers::table::Table;

/// Whether two threads may be inside MPI at once. Until it is known, they may.
pub(super) static IS_CONCURRENT: AtomicBool = AtomicBool::new(true);

/// A [`Table`] that is locked only under `MPI_THREAD_MULTIPLE`. The lock is taken outside the
/// shelter, since neither a signal handler nor a forked child may call MPI.
pub(super) struct Handles<T> {
    lock: Lock<()>,
    table: UnsafeCell<Table<T>>,
}

// SAFETY: either the lock keeps the threads apart, or the program does.
unsafe impl<T: Send> Sync for Handles<T> {}

impl<T: Copy> Handles<T> {
    pub(super) const fn new() -> Self {
        Self { lock: Lock::new(()), table: UnsafeCell::new(Table::new()) }
    }

    /// `work` must not call MPI.
    #[inline(always)]
    pub(super) fn with<R>(&self, work: impl FnOnce(&mut Table<T>) -> R) -> R {
        let _guard = IS_CONCURRENT.load(Relaxed).then(|| self.lock.lock());
        // SAFETY: no other thread is here, and this one does not come back before `work` ends.
        work(unsafe { &mut *self.table.get() })
    }

    #[inline(always)]
    pub(super) fn get(&self, handle: Handle) -> Option<T> {
        self.with(|table| table.get(handle).copied())
    }

    pub(super) fn set(&self, handle: Handle, value: T) {
        self.with(|table| table.set(handle, value));
    }

    /// Once MPI has freed a handle, another thread may have been given it. So `is_it` looks first.
    pub(super) fn forget(&self, handle: Handle, is_it: impl Fn(&T) -> bool) {
        self.with(|table| {
            let place = table.find(handle, is_it).map(|(place, _)| place);
            place.map(|place| table.remove(place))
        });
    }
}
