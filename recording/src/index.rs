//! Finds the blocks of a recording without reading their payloads, and steps over damage.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::block::{HEADER_LENGTH, Header, MAGIC};

/// Bytes of a recording that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Damage {
    /// Where they begin.
    pub offset: u64,
    /// How many they are.
    pub length: u64,
    /// Whether they are the start of a block at the end of the file, as a kill or a write that is
    /// still going on leaves it.
    pub is_unfinished_write: bool,
}

/// Where blocks lie.
#[derive(Debug)]
pub enum Source {
    File { file: File, length: u64 },
    Memory(Vec<u8>),
}

/// A block and its place in its source.
#[derive(Clone, Copy, Debug)]
pub struct Located {
    pub header: Header,
    pub offset: u64,
}

impl Located {
    pub fn damage(&self) -> Damage {
        let length = self.header.block_length();
        Damage { offset: self.offset, length, is_unfinished_write: false }
    }
}

impl Source {
    fn length(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    fn read(&self, offset: u64, buffer: &mut [u8]) -> Option<()> {
        match self {
            Self::File { file, .. } => file.read_exact_at(buffer, offset).ok(),
            Self::Memory(bytes) => {
                buffer.copy_from_slice(bytes.get(offset as usize..)?.get(..buffer.len())?);
                Some(())
            }
        }
    }

    /// Reads a payload into `buffer`; `None` if it is damaged.
    pub fn payload<'a>(&self, block: &Located, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let length = block.header.length as usize;
        if block.offset + block.header.block_length() > self.length() {
            return None;
        }
        if buffer.len() < length {
            buffer.resize(length, 0);
        }
        let payload = &mut buffer[..length];
        self.read(block.offset + HEADER_LENGTH as u64, payload)?;
        (crc32fast::hash(payload) == block.header.checksum).then_some(payload)
    }

    fn block_at(&self, offset: u64) -> Option<Located> {
        let mut bytes = [0; HEADER_LENGTH];
        self.read(offset, &mut bytes)?;
        Some(Located { header: Header::parse(&bytes)?, offset })
    }

    /// The first intact header at or after `offset`.
    fn search(&self, mut offset: u64) -> Option<Located> {
        const WINDOW: u64 = 1 << 16;
        let mut window = Vec::new();
        while offset < self.length() {
            window.resize((self.length() - offset).min(WINDOW + MAGIC.len() as u64) as usize, 0);
            // What the disk cannot read is damage like any other.
            if self.read(offset, &mut window).is_some() {
                let mut candidates = (offset..).zip(window.windows(MAGIC.len()));
                let found = candidates.find_map(|(place, bytes)| {
                    (bytes == MAGIC).then(|| self.block_at(place)).flatten()
                });
                if found.is_some() {
                    return found;
                }
            }
            offset += WINDOW;
        }
        None
    }

    /// The blocks from `offset` on, and the damage between them.
    pub fn index(&self, mut offset: u64) -> (Vec<Located>, Vec<Damage>) {
        let (mut blocks, mut damage) = (Vec::new(), Vec::new());
        let mut next = self.block_at(offset);
        while offset < self.length() {
            let mut runs_past_the_end = self.length() - offset < HEADER_LENGTH as u64;
            if let Some(block) = next {
                let end = offset + block.header.block_length();
                runs_past_the_end = end > self.length();
                next = self.block_at(end);
                // A write that was cut short leaves a header whose length covers later blocks.
                if next.is_some() || self.payload(&block, &mut Vec::new()).is_some() {
                    blocks.push(block);
                    offset = end;
                    continue;
                }
            }
            next = self.search(offset + 1);
            let end = next.map_or(self.length(), |block| block.offset);
            let is_unfinished_write = runs_past_the_end && next.is_none();
            damage.push(Damage { offset, length: end - offset, is_unfinished_write });
            offset = end;
        }
        (blocks, damage)
    }
}
