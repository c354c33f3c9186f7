//! Copies the buffers out of a live file, whose process may be writing to it.

use std::fs::File;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;

use super::{
    BLOCKS_OFFSET, BUFFER_LENGTH, BufferHeader, FIRST_BUFFER, HEADER_OFFSET, Progress, is_committed,
};
use crate::block::{HEADER_LENGTH, Header};
use crate::packer::OwnStack;
use crate::probe::Slot;

/// What one buffer held.
pub struct Snapshot {
    /// The whole blocks that were waiting.
    pub blocks: Vec<u8>,
    /// The raw slots, unless the buffer had no owner or moved on while it was read.
    pub tail: Option<Tail>,
}

/// The raw slots of a thread.
pub struct Tail {
    pub thread: u32,
    pub own_stack: OwnStack,
    /// The sequence number of the block that they would have become.
    pub sequence: u64,
    pub slots: Vec<Slot>,
}

/// The buffers of `file`, up to the first that is cut short.
pub fn read_all(file: &File) -> Vec<Snapshot> {
    let offsets = (FIRST_BUFFER as u64..).step_by(BUFFER_LENGTH);
    offsets.map_while(|offset| Buffer { file, offset }.read()).collect()
}

struct Buffer<'a> {
    file: &'a File,
    offset: u64,
}

impl Buffer<'_> {
    /// Reads in the direction in which events move, so that none slips past: slots, then blocks.
    /// The caller reads the recording last.
    fn read(&self) -> Option<Snapshot> {
        let before = self.owner_and_progress()?;
        let own_stack = OwnStack {
            low: u64::from_le_bytes(self.field(offset_of!(BufferHeader, stack_low))?),
            high: u64::from_le_bytes(self.field(offset_of!(BufferHeader, stack_high))?),
        };
        // A slot that the first copy shows as committed is whole in the second, as are all before it.
        let last = self.slots()?.iter().rposition(|slot| is_committed(slot.tag));
        let mut slots = self.slots()?;
        slots.truncate(last.map_or(0, |last| last + 1));

        let (owner, progress) = before;
        slots.drain(..slots.len().min(progress.first_slot.into()));
        slots.retain(|slot| is_committed(slot.tag));
        slots.shrink_to_fit();
        let is_unchanged = self.owner_and_progress()? == before;
        let thread = owner.checked_sub(1).filter(|_| is_unchanged);
        let tail =
            thread.map(|thread| Tail { thread, own_stack, sequence: progress.sequence, slots });
        Some(Snapshot { blocks: [self.samples()?, self.blocks()?].concat(), tail })
    }

    /// The samples as a block, unless there are none or they moved on while they were read.
    fn samples(&self) -> Option<Vec<u8>> {
        let state = || {
            let progress = u64::from_le_bytes(self.field(offset_of!(BufferHeader, samples))?);
            let thread = u32::from_le_bytes(self.field(offset_of!(BufferHeader, sampled_thread))?);
            Some(((thread, progress >> 32), progress as u32 as usize))
        };
        let (identity, length) = state()?;
        let (bytes, mut block) = (self.bytes(0, length.min(HEADER_OFFSET))?, Vec::new());
        if length > 0 && state()?.0 == identity {
            crate::samples::append_block(identity.0, identity.1, &bytes, &mut block);
        }
        Some(block)
    }

    fn bytes(&self, offset: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, self.offset + offset as u64).ok()?;
        Some(bytes)
    }

    fn field<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.bytes(HEADER_OFFSET + offset, N)?.try_into().ok()
    }

    fn owner_and_progress(&self) -> Option<(u32, Progress)> {
        let owner = u32::from_le_bytes(self.field(offset_of!(BufferHeader, owner))?);
        let progress = u64::from_le_bytes(self.field(offset_of!(BufferHeader, progress))?);
        Some((owner, Progress::from_bits(progress)))
    }

    fn slots(&self) -> Option<Vec<Slot>> {
        let bytes = self.bytes(0, HEADER_OFFSET)?;
        let slots = bytes.as_chunks().0.iter().map(|&slot| u128::from_le_bytes(slot));
        let parse =
            |bits| Slot { time: bits as u64, frame: (bits >> 64) as u32, tag: (bits >> 96) as u32 };
        Some(slots.map(parse).collect())
    }

    /// A block that fails its checksum was being overwritten, so it is in the recording by now.
    fn blocks(&self) -> Option<Vec<u8>> {
        let length = u32::from_le_bytes(self.field(offset_of!(BufferHeader, blocks_length))?);
        let length = (length as usize).min(BUFFER_LENGTH - BLOCKS_OFFSET);
        let mut bytes = self.bytes(BLOCKS_OFFSET, length)?;
        let mut intact = 0;
        while let Some(header) = Header::parse(&bytes[intact..])
            && let Some(payload) = bytes[intact + HEADER_LENGTH..].get(..header.length as usize)
            && crc32fast::hash(payload) == header.checksum
        {
            intact += HEADER_LENGTH + payload.len();
        }
        bytes.truncate(intact);
        Some(bytes)
    }
}
