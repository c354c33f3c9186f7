//! What the wrappers remember of a handle, until the program frees it.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::library::Handle;
use crate::lock::Lock;
use crate::shelter;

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
        Self { lock: Lock::new(()), table: UnsafeCell::new(Table { cells: Vec::new(), length: 0 }) }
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
        self.with(|table| table.find(handle, |_| true).map(|(_, value)| *value))
    }

    pub(super) fn set(&self, handle: Handle, value: T) {
        self.with(|table| table.put(handle, value, |_| true));
    }

    /// Once MPI has freed a handle, another thread may have been given it. So `is_it` looks first.
    pub(super) fn forget(&self, handle: Handle, is_it: impl Fn(&T) -> bool) {
        self.with(|table| {
            let place = table.find(handle, is_it).map(|(place, _)| place);
            place.map(|place| table.remove(place))
        });
    }
}

/// Open addressing, at most half full. A handle may have several values, which stay in their order.
pub(super) struct Table<T> {
    cells: Vec<Option<(Handle, T)>>,
    length: usize,
}

impl<T: Copy> Table<T> {
    #[inline(always)]
    fn home(&self, handle: Handle) -> usize {
        self.wrap(handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32)
    }

    #[inline(always)]
    fn wrap(&self, place: usize) -> usize {
        place & self.cells.len().wrapping_sub(1)
    }

    /// The latest of the handle's values that `is_it` accepts, with its place.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        handle: Handle,
        is_it: impl Fn(&T) -> bool,
    ) -> Option<(usize, &mut T)> {
        let (mut place, mut found) = (self.home(handle), None);
        while let Some((other, value)) = self.cells.get(place)? {
            if *other == handle && is_it(value) {
                found = Some(place);
            }
            place = self.wrap(place + 1);
        }
        Some((found?, &mut self.cells[found?].as_mut()?.1))
    }

    /// Looks through the whole table.
    pub(super) fn handle_of(&self, is_it: impl Fn(&T) -> bool) -> Option<Handle> {
        self.cells.iter().flatten().find(|(_, value)| is_it(value)).map(|&(handle, _)| handle)
    }

    /// Adds a value. If the handle has one that `is_outdated`, that is taken out and returned.
    #[inline(always)]
    pub(super) fn put(
        &mut self,
        handle: Handle,
        value: T,
        is_outdated: impl Fn(&T) -> bool,
    ) -> Option<T> {
        if 2 * self.length >= self.cells.len() {
            self.grow();
        }
        let (mut place, mut outdated) = (self.home(handle), None);
        while let Some((other, old)) = self.cells.get(place)? {
            if *other == handle && is_outdated(old) {
                outdated = Some(place);
            }
            place = self.wrap(place + 1);
        }
        self.cells[place] = Some((handle, value));
        self.length += 1;
        self.remove(outdated?)
    }

    /// Later cells move up, so that no search ends too early.
    #[inline(always)]
    pub(super) fn remove(&mut self, mut gap: usize) -> Option<T> {
        let (_, value) = self.cells[gap].take()?;
        self.length -= 1;
        let mut place = self.wrap(gap + 1);
        while let Some((handle, _)) = &self.cells[place] {
            let distance_from = |start: usize| self.wrap(place.wrapping_sub(start));
            if distance_from(self.home(*handle)) >= distance_from(gap) {
                self.cells.swap(gap, place);
                gap = place;
            }
            place = self.wrap(place + 1);
        }
        Some(value)
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        shelter::run(|| {
            let cells = vec![None; (4 * self.cells.len()).max(64)];
            let mut old = std::mem::replace(self, Self { cells, length: 0 }).cells;
            // A run of cells may wrap around the end.
            let first_free = old.iter().position(Option::is_none).unwrap_or(0);
            old.rotate_left(first_free);
            for (handle, value) in old.into_iter().flatten() {
                self.put(handle, value, |_| false);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_behaves_as_a_list_of_pairs() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut table, mut list) = (Table { cells: Vec::new(), length: 0 }, Vec::new());
        for serial in 0..20_000u32 {
            let (handle, newest) = (random.usize(..200) * 64, random.u32(serial / 2..=serial));
            let is_it = |value: &u32| *value <= newest;
            let listed = list.iter().rposition(|(other, value)| *other == handle && is_it(value));
            let found = match random.u8(..8) {
                0 => {
                    table.put(handle, serial, |_| false);
                    list.push((handle, serial));
                    continue;
                }
                1..4 => {
                    list.push((handle, serial));
                    table.put(handle, serial, is_it)
                }
                _ => table.find(handle, is_it).map(|it| it.0).and_then(|place| table.remove(place)),
            };
            assert_eq!(found, listed.map(|place| list.remove(place).1));
        }
        assert!(table.length == list.len() && list.len() > 64);
    }
}
