//! The runtime's own heap. The program's `malloc` may be instrumented, locked or corrupt.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;

use crate::lock::Lock;
use crate::mapping::{Mapping, PAGE};

const SMALLEST: usize = 16;
/// Larger blocks are mappings of their own.
const LARGEST: usize = 64 << 10;
const CLASSES: usize = (LARGEST / SMALLEST).ilog2() as usize + 1;
const ARENA: usize = 1 << 20;

/// One free list for each power of two, fed from the end of an arena.
///
/// All zeros is an empty heap. That is what a forked child starts with, whatever other threads were
/// doing at the time; blocks from before the fork stay valid and can be freed into it.
pub(crate) struct Heap {
    free: [*mut u8; CLASSES],
    next: *mut u8,
    left: usize,
}

// SAFETY: the pointers lead to memory that only the heap knows.
unsafe impl Send for Heap {}

impl Heap {
    pub(crate) const EMPTY: Self = Self { free: [null_mut(); CLASSES], next: null_mut(), left: 0 };

    fn take(&mut self, class: usize) -> *mut u8 {
        let block = self.free[class];
        if !block.is_null() {
            // SAFETY: a free block starts with the address of the next one.
            self.free[class] = unsafe { block.cast::<*mut u8>().read() };
            return block;
        }
        let size = SMALLEST << class;
        let mut padding = self.next.addr().wrapping_neg() % size.min(PAGE);
        if self.left < padding + size {
            let Ok(arena) = Mapping::anonymous(ARENA) else { return null_mut() };
            (self.next, self.left, padding) = (arena.leak(), ARENA, 0);
        }
        let block = self.next.wrapping_add(padding);
        self.next = block.wrapping_add(size);
        self.left -= padding + size;
        block
    }
}

/// The class that serves `layout`, or none if it needs a mapping.
fn class_of(layout: Layout) -> Option<usize> {
    let size = layout.size().max(layout.align()).max(SMALLEST);
    (size <= LARGEST).then(|| (size.next_power_of_two() / SMALLEST).ilog2() as usize)
}

pub(crate) struct Allocator<'a>(pub(crate) &'a Lock<Heap>);

// SAFETY: a block is at least as large as its layout, aligned to its size class or to a page, and
// handed out once until it is freed.
unsafe impl GlobalAlloc for Allocator<'_> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() > PAGE {
            return null_mut();
        }
        match class_of(layout) {
            Some(class) => self.0.lock().take(class),
            None => Mapping::anonymous(layout.size()).map_or(null_mut(), Mapping::leak),
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class_of(layout) {
            Some(class) => {
                let mut heap = self.0.lock();
                // SAFETY: the block is ours again, and holds a pointer at least.
                unsafe { block.cast::<*mut u8>().write(heap.free[class]) };
                heap.free[class] = block;
            }
            // SAFETY: `alloc` mapped exactly this range.
            None => _ = unsafe { rustix::mm::munmap(block.cast(), layout.size()) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_never_overlap() {
        let heap = Lock::new(Heap::EMPTY);
        let allocator = Allocator(&heap);
        let mut random = fastrand::Rng::with_seed(1);
        let mut blocks: Vec<(*mut u8, Layout, u8)> = Vec::new();
        for _ in 0..4000 {
            if blocks.len() > 100 {
                let (block, layout, fill) = blocks.swap_remove(random.usize(..blocks.len()));
                // SAFETY: the block is live, and was filled when it was allocated.
                unsafe {
                    let bytes = std::slice::from_raw_parts(block, layout.size());
                    assert!(bytes.iter().all(|&byte| byte == fill));
                    allocator.dealloc(block, layout);
                }
            }
            let most = 1usize << random.u32(..18);
            let layout =
                Layout::from_size_align(random.usize(1..=most), 1 << random.u32(..13)).unwrap();
            let fill = random.u8(..);
            // SAFETY: the size is not zero, and the block is written within it.
            let block = unsafe {
                let block = allocator.alloc(layout);
                block.write_bytes(fill, layout.size());
                block
            };
            assert_eq!(block.addr() % layout.align(), 0);
            blocks.push((block, layout, fill));
        }
    }

    #[test]
    fn a_freed_block_is_used_again() {
        let heap = Lock::new(Heap::EMPTY);
        let allocator = Allocator(&heap);
        let layout = Layout::new::<[u64; 40]>();
        // SAFETY: the size is not zero, and the block is freed with its own layout.
        unsafe {
            let first = allocator.alloc(layout);
            allocator.dealloc(first, layout);
            assert_eq!(allocator.alloc(layout), first);
        }
    }
}
