//! A hash table of a library's handles, which enters the shelter only to grow.

use crate::shelter;

type Handle = usize;

/// Open addressing, at most half full. A handle may have several values, which stay in their order.
pub(crate) struct Table<T> {
    cells: Vec<Option<(Handle, T)>>,
    length: usize,
}

impl<T: Copy> Table<T> {
    pub(crate) const fn new() -> Self {
        Self { cells: Vec::new(), length: 0 }
    }

    /// For a table whose handles have one value each.
    #[inline(always)]
    pub(crate) fn get(&mut self, handle: Handle) -> Option<&mut T> {
        self.find(handle, |_| true).map(|(_, value)| value)
    }

    /// For the same.
    #[inline(always)]
    pub(crate) fn set(&mut self, handle: Handle, value: T) {
        self.put(handle, value, |_| true);
    }

    /// For the same.
    #[inline(always)]
    pub(crate) fn take(&mut self, handle: Handle) -> Option<T> {
        let (place, _) = self.find(handle, |_| true)?;
        self.remove(place)
    }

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
    pub(crate) fn find(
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
    pub(crate) fn handle_of(&self, mut is_it: impl FnMut(&T) -> bool) -> Option<Handle> {
        self.cells.iter().flatten().find(|(_, value)| is_it(value)).map(|&(handle, _)| handle)
    }

    /// Adds a value. If the handle has one that `is_outdated`, that is taken out and returned.
    #[inline(always)]
    pub(crate) fn put(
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
    pub(crate) fn remove(&mut self, mut gap: usize) -> Option<T> {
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
        let (mut table, mut list) = (Table::new(), Vec::new());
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
