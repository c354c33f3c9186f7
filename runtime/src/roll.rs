//! A list that only grows, and that is whole at every instant.
//!
//! Readers take no lock, so they may be signal handlers; and a child that was forked in the middle
//! of a `push` sees the list either with or without the new item.

use std::alloc::Layout;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use crate::lock::Guard;

/// Segment `n` holds `2^n` items, so items never move.
pub(crate) struct Roll<T> {
    segments: [AtomicPtr<T>; 32],
    len: AtomicUsize,
}

fn place_of(index: usize) -> (usize, usize) {
    let segment = (index + 1).ilog2() as usize;
    (segment, index + 1 - (1 << segment))
}

impl<T: Sync> Roll<T> {
    pub(crate) const fn new() -> Self {
        Self { segments: [const { AtomicPtr::new(null_mut()) }; 32], len: AtomicUsize::new(0) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len.load(Ordering::Acquire)
    }

    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        (index < self.len()).then(|| {
            let (segment, offset) = place_of(index);
            // SAFETY: items below `len` are written, and are never moved or dropped.
            unsafe { &*self.segments[segment].load(Ordering::Relaxed).add(offset) }
        })
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Adds `item`. All writers of one roll must hold the same lock.
    pub(crate) fn push(&self, item: T, _writer: &Guard<'_, ()>) -> &T {
        let index = self.len();
        let (segment, offset) = place_of(index);
        if offset == 0 {
            let layout = Layout::array::<T>(1 << segment).expect("a segment fits in memory");
            // SAFETY: no roll holds items of size zero.
            let items = unsafe { std::alloc::alloc(layout) };
            if items.is_null() {
                std::alloc::handle_alloc_error(layout);
            }
            self.segments[segment].store(items.cast(), Ordering::Relaxed);
        }
        // SAFETY: the place is inside its segment, and no reader sees it before `len` grows.
        let item = unsafe {
            let place = self.segments[segment].load(Ordering::Relaxed).add(offset);
            place.write(item);
            &*place
        };
        self.len.store(index + 1, Ordering::Release);
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lock::Lock;

    #[test]
    fn items_keep_their_order_and_their_address() {
        let (roll, lock) = (Roll::new(), Lock::new(()));
        let first = roll.push(0usize, &lock.lock());
        for value in 1..1000 {
            roll.push(value, &lock.lock());
        }
        assert!(roll.iter().copied().eq(0..1000));
        assert!(std::ptr::eq(first, roll.get(0).unwrap()));
        assert_eq!(roll.get(1000), None);
    }
}
