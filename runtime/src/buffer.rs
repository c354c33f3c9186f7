//! A thread's buffer, laid out as [`live`] says, and the cursor through which probes fill it.

use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicU32, Ordering};

use rocprof_sys_recording::OwnStack;
use rocprof_sys_recording::live::{
    self, BLOCKS_OFFSET, BUFFER_LENGTH, BufferHeader, HEADER_OFFSET, POISON, Progress, SLOTS,
};
use rocprof_sys_recording::probe::Slot;

use crate::mapping::Mapping;
use crate::thread::Thread;

/// The room for blocks that wait for the next append.
pub(crate) const BLOCKS_ROOM: usize = BUFFER_LENGTH - BLOCKS_OFFSET;
const ADDRESS_BITS: u32 = 48;

/// Lies in a page that `fork` wipes, which keeps a child out of its parent's buffer.
#[repr(C)]
pub(crate) struct Cursor {
    /// The number of free slots, above the address of the first. One addition moves both.
    word: AtomicI64,
    pub(crate) thread: AtomicPtr<Thread>,
}

impl Cursor {
    /// What reserving a slot adds.
    pub(crate) const STEP: i64 = (-1 << ADDRESS_BITS) + size_of::<Slot>() as i64;

    #[cfg(test)]
    const fn new() -> Self {
        Self { word: AtomicI64::new(0), thread: AtomicPtr::new(std::ptr::null_mut()) }
    }

    /// None in a forked child.
    pub(crate) fn thread(&self) -> Option<&'static Thread> {
        // SAFETY: a thread's record lives as long as its cursor.
        unsafe { self.thread.load(Ordering::Relaxed).as_ref() }
    }

    fn reserved(&self) -> usize {
        SLOTS - (self.word.load(Ordering::Relaxed) >> ADDRESS_BITS).max(0) as usize
    }
}

/// "The owner" below is the thread that the cursor serves, inside the shelter, or any thread once
/// that one is gone.
pub(crate) struct Buffer {
    mapping: Mapping,
    poisoned: usize,
}

impl Buffer {
    /// `mapping` is [`BUFFER_LENGTH`] zeros.
    pub(crate) fn new(mapping: Mapping) -> Self {
        Self { mapping, poisoned: 0 }
    }

    pub(crate) fn header(&self) -> &BufferHeader {
        // SAFETY: the place is inside the mapping and aligned, and all its fields are atomic.
        unsafe { &*self.mapping.start().add(HEADER_OFFSET).cast() }
    }

    /// For a buffer that is given to no thread, and holds samples or activities.
    pub(crate) fn room_of_slots(&mut self) -> &mut [u8] {
        // SAFETY: the range is inside the mapping, and no probe has its address.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.start(), HEADER_OFFSET) }
    }

    fn slot(&self, index: usize) -> *mut Slot {
        self.mapping.start().cast::<Slot>().wrapping_add(index)
    }

    fn tag(&self, index: usize) -> &AtomicU32 {
        assert!(index < SLOTS);
        // SAFETY: the slot is inside the mapping.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.slot(index)).tag) }
    }

    fn first_unpacked(&self) -> usize {
        Progress::from_bits(self.header().progress.load(Ordering::Relaxed)).first_slot.into()
    }

    /// Gives the buffer, which holds no unpacked slot, to the calling thread.
    pub(crate) fn assign(&mut self, cursor: &Cursor, thread: u32, stack: OwnStack, sequence: u64) {
        let header = self.header();
        header.owner.store(0, Ordering::Release);
        if self.poisoned > 0 {
            (0..SLOTS).for_each(|index| self.tag(index).store(0, Ordering::Relaxed));
        }
        header.stack_low.store(stack.low, Ordering::Relaxed);
        header.stack_high.store(stack.high, Ordering::Relaxed);
        self.rewind(cursor, sequence);
        header.owner.store(thread + 1, Ordering::Release);
        self.poisoned = 0;
    }

    /// What a probe does, for the owner. False if the buffer is full.
    pub(crate) fn push(&mut self, cursor: &Cursor, slot: Slot) -> bool {
        for index in cursor.reserved()..SLOTS {
            cursor.word.fetch_add(Cursor::STEP, Ordering::Relaxed);
            if self.tag(index).load(Ordering::Relaxed) == 0 {
                // SAFETY: the slot is inside the mapping, and was reserved just now.
                unsafe { self.slot(index).write(Slot { tag: 0, ..slot }) };
                self.tag(index).store(slot.tag, Ordering::Release);
                return true;
            }
        }
        false
    }

    /// The slots that are in no block yet, for the owner.
    pub(crate) fn unpacked(&self, cursor: &Cursor) -> &[Slot] {
        let first = self.first_unpacked();
        // SAFETY: the slots are inside the mapping, and only the owner's probes write to them.
        unsafe { std::slice::from_raw_parts(self.slot(first), cursor.reserved() - first) }
    }

    /// The same for any thread, while the owner's probes go on. Returns where the copy ends, too.
    pub(crate) fn copy_unpacked(&self, cursor: &Cursor) -> (Vec<Slot>, usize) {
        let is_committed =
            |&index: &usize| live::is_committed(self.tag(index).load(Ordering::Acquire));
        let first = self.first_unpacked();
        let end = (first..cursor.reserved()).rfind(is_committed).map_or(first, |last| last + 1);
        // SAFETY: a committed slot stays as it is until the next drain, which needs `&mut self`.
        let read = |index| unsafe { self.slot(index).read() };
        ((first..end).filter(is_committed).map(read).collect(), end)
    }

    /// Says that the slots before `end` are packed, and which block the others will become.
    pub(crate) fn mark_packed(&self, end: usize, sequence: u64) {
        let progress = Progress { sequence, first_slot: end as u16 };
        self.header().progress.store(progress.to_bits(), Ordering::Release);
    }

    /// Frees the slots, for the owner, and poisons those that are reserved but not committed.
    pub(crate) fn clear(&mut self, cursor: &Cursor, sequence: u64) {
        // SAFETY: the slots are inside the mapping, and only the owner's probes write to them.
        let slots = unsafe { std::slice::from_raw_parts_mut(self.slot(0), cursor.reserved()) };
        let mut poisoned = 0;
        let mut clear_one = |slot: &mut Slot| {
            slot.tag = if live::is_committed(slot.tag) { 0 } else { POISON };
            poisoned += usize::from(slot.tag == POISON);
        };
        let (groups, rest) = slots.as_chunks_mut::<8>();
        for group in groups {
            // Less one, only zero and poison are negative.
            let bits = group.iter().fold(0, |bits, slot| bits | slot.tag.wrapping_sub(1));
            if bits.cast_signed() >= 0 {
                *group = Default::default();
            } else {
                std::hint::cold_path();
                group.iter_mut().for_each(&mut clear_one);
            }
        }
        rest.iter_mut().for_each(clear_one);
        self.poisoned = self.poisoned.max(poisoned);
        self.rewind(cursor, sequence);
    }

    fn rewind(&self, cursor: &Cursor, sequence: u64) {
        self.mark_packed(0, sequence);
        let word = (SLOTS as i64) << ADDRESS_BITS | self.slot(0).addr() as i64;
        cursor.word.store(word, Ordering::Relaxed);
    }

    /// Whether so many slots are poisoned that a new buffer is due.
    pub(crate) fn is_worn_out(&self) -> bool {
        self.poisoned > SLOTS / 4
    }

    /// Gives up a cleared buffer. If a probe may still come back to it, poison stays in its place.
    pub(crate) fn retire(self) {
        self.header().owner.store(0, Ordering::Release);
        if self.poisoned > 0 {
            // If the pages stay shared, they serve as well.
            let _ = self.mapping.detach();
            (0..SLOTS).for_each(|index| self.tag(index).store(POISON, Ordering::Relaxed));
            self.mapping.leak();
        }
    }

    /// The blocks that wait for the next append.
    pub(crate) fn blocks(&self) -> &[u8] {
        let length = self.header().blocks_length.load(Ordering::Relaxed) as usize;
        // SAFETY: the range is inside the mapping, and changes only through `&mut self`.
        unsafe {
            let start = self.mapping.start().add(BLOCKS_OFFSET);
            std::slice::from_raw_parts(start, length.min(BLOCKS_ROOM))
        }
    }

    /// Adds whole blocks to those. False if there is no room.
    pub(crate) fn keep(&mut self, blocks: &[u8]) -> bool {
        let length = self.blocks().len();
        let fits = blocks.len() <= BLOCKS_ROOM - length;
        if fits {
            // SAFETY: the range is inside the mapping, which `blocks` cannot borrow from.
            unsafe {
                let place = self.mapping.start().add(BLOCKS_OFFSET + length);
                place.copy_from_nonoverlapping(blocks.as_ptr(), blocks.len());
            }
            self.header().blocks_length.store((length + blocks.len()) as u32, Ordering::Release);
        }
        fits
    }

    pub(crate) fn forget_blocks(&mut self) {
        self.header().blocks_length.store(0, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use rocprof_sys_recording::probe::Kind;

    use super::*;

    fn empty() -> (Buffer, Cursor) {
        let mut buffer = Buffer::new(Mapping::anonymous(BUFFER_LENGTH).unwrap());
        let cursor = Cursor::new();
        buffer.assign(&cursor, 0, OwnStack::default(), 0);
        (buffer, cursor)
    }

    fn fill(buffer: &mut Buffer, cursor: &Cursor) -> usize {
        (0..).take_while(|&time| buffer.push(cursor, Slot::new(Kind::Enter, 7, time, 1))).count()
    }

    #[test]
    fn a_slot_that_was_open_at_a_drain_is_never_used_again() {
        let (mut buffer, cursor) = empty();
        cursor.word.fetch_add(Cursor::STEP, Ordering::Relaxed);
        for sequence in 1..4 {
            assert_eq!(fill(&mut buffer, &cursor), SLOTS - 1);
            buffer.clear(&cursor, sequence);
            assert_eq!(buffer.tag(0).load(Ordering::Relaxed), POISON);
        }
        buffer.assign(&cursor, 1, OwnStack::default(), 0);
        assert_eq!(fill(&mut buffer, &cursor), SLOTS);
    }

    #[test]
    fn the_owner_goes_on_where_another_thread_stopped_packing() {
        let (mut buffer, cursor) = empty();
        let slots = [1, 2].map(|time| Slot::new(Kind::Enter, 7, time, 1));
        buffer.push(&cursor, slots[0]);
        assert_eq!(buffer.copy_unpacked(&cursor), (vec![slots[0]], 1));
        buffer.mark_packed(1, 1);
        buffer.push(&cursor, slots[1]);
        assert_eq!(buffer.unpacked(&cursor), &slots[1..]);
    }
}
