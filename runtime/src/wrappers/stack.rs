//! A stack in thread-local storage, for libraries that do not say which slice an end belongs to.

use std::cell::Cell;

use crate::{shelter, threads};

/// All zeros is an empty one. It grows in the shelter, and is [`Stack::free`]d as its thread ends.
pub(crate) struct Stack<T> {
    items: Cell<*mut T>,
    len: Cell<usize>,
    capacity: Cell<usize>,
}

impl<T: Copy> Stack<T> {
    pub(super) fn len(&self) -> usize {
        self.len.get()
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<T> {
        // SAFETY: the items below `len` are written.
        (index < self.len()).then(|| unsafe { self.items.get().add(index).read() })
    }

    #[inline]
    pub(super) fn top(&self) -> Option<T> {
        self.get(self.len().wrapping_sub(1))
    }

    /// The items with their indices, from the top down.
    #[inline]
    pub(super) fn downwards(&self) -> impl Iterator<Item = (usize, T)> {
        (0..self.len()).rev().filter_map(|index| Some((index, self.get(index)?)))
    }

    #[inline]
    pub(super) fn set(&self, index: usize, item: T) {
        if index < self.len() {
            // SAFETY: the place is allocated, and nothing refers to it.
            unsafe { self.items.get().add(index).write(item) };
        }
    }

    #[inline]
    pub(super) fn push(&self, item: T) {
        let index = self.len();
        if index < self.capacity.get() || self.grow().is_some() {
            self.len.set(index + 1);
            self.set(index, item);
        }
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<T> {
        self.top().inspect(|_| self.len.set(self.len() - 1))
    }

    #[cold]
    fn grow(&self) -> Option<()> {
        shelter::run(|| {
            threads::await_exit();
            let mut items = self.take();
            items.reserve(8);
            let (items, len, capacity) = items.into_raw_parts();
            self.items.set(items);
            self.len.set(len);
            self.capacity.set(capacity);
        })
    }

    pub(super) fn free(&self) {
        if self.capacity.get() > 0 {
            shelter::run(|| drop(self.take()));
        }
    }

    fn take(&self) -> Vec<T> {
        match self.capacity.take() {
            0 => Vec::new(),
            // SAFETY: these are the parts of a vector, which the stack no longer has.
            capacity => unsafe { Vec::from_raw_parts(self.items.get(), self.len.take(), capacity) },
        }
    }
}
