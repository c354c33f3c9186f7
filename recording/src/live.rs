//! The live file: the events that a running process has not appended to its recording yet.
//!
//! It is private to its user, lies on the node, and is mapped by the process, so a kill loses none
//! of it. After a [`FileHeader`] comes a text up to a zero byte, which tells the process's
//! descendants where it writes. Then come buffers, one for each thread. A buffer is [`SLOTS`] raw slots,
//! a [`BufferHeader`], and whole blocks that wait for the next append.
//!
//! No step needs to be atomic with another. The raw slots count only while no block with
//! [`BufferHeader::progress`]'s sequence number exists, and a block that is in both files counts once.
//!
//! The process holds a shared `flock` on the file for as long as it lives.

mod recovery;
mod snapshot;

use std::sync::atomic::{AtomicU32, AtomicU64};

pub use recovery::{State, open};

use crate::probe::Slot;

/// The first bytes of a live file. The last one is the version.
pub const MAGIC: [u8; 16] = *b"rocprofsys live\x01";
/// How the name of a live file starts and ends.
pub const NAME_PARTS: [&str; 2] = ["rocprof-sys-", ".live"];

/// The offset of the first buffer.
pub const FIRST_BUFFER: usize = 4096;
/// The number of raw slots in a buffer, which is small enough to stay in the second-level cache.
pub const SLOTS: usize = 8192;
/// The offset of the [`BufferHeader`] in a buffer.
pub const HEADER_OFFSET: usize = SLOTS * size_of::<Slot>();
/// The offset of the waiting blocks in a buffer.
pub const BLOCKS_OFFSET: usize = HEADER_OFFSET + size_of::<BufferHeader>();
/// The length of a buffer.
pub const BUFFER_LENGTH: usize = 256 << 10;

/// The tag of a slot that holds no event and never will. It has no [`crate::probe::Kind`].
pub const POISON: u32 = u32::MAX;

/// Whether a slot with this tag holds an event.
pub const fn is_committed(tag: u32) -> bool {
    tag.cast_signed() > 0
}

/// Says whose file it is.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileHeader {
    /// [`MAGIC`].
    pub magic: [u8; 16],
    /// [`crate::records::Process::pid`].
    pub pid: u64,
    /// [`crate::records::Process::start`].
    pub start: u64,
}

impl FileHeader {
    /// The first bytes of the file.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.magic[..], &self.pid.to_le_bytes(), &self.start.to_le_bytes()].concat()
    }
}

/// The state of one buffer.
#[repr(C, align(64))]
#[derive(Debug)]
pub struct BufferHeader {
    /// One more than the index of the thread whose slots these are; 0 while there is none.
    pub owner: AtomicU32,
    /// The length of the waiting blocks, which may be of earlier owners too.
    pub blocks_length: AtomicU32,
    /// A [`Progress`].
    pub progress: AtomicU64,
    /// [`crate::OwnStack::low`] of the owner.
    pub stack_low: AtomicU64,
    /// [`crate::OwnStack::high`] of the owner.
    pub stack_high: AtomicU64,
    /// In a buffer with no owner, [`crate::samples`] may lie in place of the slots. This is their
    /// length, and in the upper half the sequence number of the block that they will become.
    pub samples: AtomicU64,
    /// The index of the thread whose samples those are, or [`crate::samples::OF_DEVICES`].
    pub sampled_thread: AtomicU32,
}

/// How far the raw slots have been packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The sequence number of the block that they will become.
    pub sequence: u64,
    /// The first slot that is in no earlier block.
    pub first_slot: u16,
}

impl Progress {
    /// One word, so that one store publishes it.
    pub const fn to_bits(self) -> u64 {
        self.sequence << 16 | self.first_slot as u64
    }

    /// The reverse of [`Progress::to_bits`].
    pub const fn from_bits(bits: u64) -> Self {
        Self { sequence: bits >> 16, first_slot: bits as u16 }
    }
}
