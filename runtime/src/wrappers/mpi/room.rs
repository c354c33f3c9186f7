//! Memory for the length of one call, with no allocation once there has been a call as large.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use super::invocation::Pointer;
use crate::roll::Roll;
use crate::shelter;
use crate::wiped::WIPED;

const WORDS_ON_STACK: usize = 128;

struct Block {
    is_taken: AtomicBool,
    start: Pointer,
    words: usize,
}

/// As many of each power of two as were ever in use at once.
static BLOCKS: Roll<Block> = Roll::new();

/// Runs `work` with that many bytes, aligned to a word; or with None, if there is no memory.
#[inline(always)]
pub(super) fn with<T>(bytes: usize, work: impl FnOnce(Option<Pointer>) -> T) -> T {
    let mut on_stack = MaybeUninit::<[usize; WORDS_ON_STACK]>::uninit();
    let (start, block) = match bytes.div_ceil(8) {
        ..=WORDS_ON_STACK => (Some(Pointer::to(&mut on_stack)), None),
        words => take(words).map(|block| (block.start, block)).unzip(),
    };
    let result = work(start);
    block.inspect(|block| block.is_taken.store(false, Ordering::Release));
    result
}

#[inline(never)]
fn take(words: usize) -> Option<&'static Block> {
    let mut fitting = BLOCKS.iter().filter(|block| block.words >= words);
    fitting.find(|block| !block.is_taken.swap(true, Ordering::Acquire)).or_else(|| {
        shelter::run(|| {
            let (mut memory, words) = (Vec::<usize>::new(), words.next_power_of_two());
            memory.try_reserve_exact(words).ok()?;
            let start = Pointer::to(memory.spare_capacity_mut());
            std::mem::forget(memory);
            let block = Block { is_taken: AtomicBool::new(true), start, words };
            Some(BLOCKS.push(block, &WIPED.registry.lock()))
        })?
    })
}
