//! The frame of a recording: [`FILE_HEADER`], then blocks that are only ever appended.
//!
//! Each block has a header with a checksum of its own, so that a reader can skip the payload, and
//! find the next block after damage. A reader skips kinds that it does not know.

/// The first bytes of every recording, before the version.
pub const FILE_MAGIC: &[u8; 12] = b"rocprofsys\r\n";
/// The version of the format that this release writes.
pub const VERSION: u32 = 1;
/// The first bytes of a recording of this version.
pub const FILE_HEADER: &[u8; 16] = b"rocprofsys\r\n\x01\0\0\0";

/// The first bytes of a block.
pub const MAGIC: [u8; 4] = *b"\xfeRPB";
/// The length of a block's header.
pub const HEADER_LENGTH: usize = 40;
/// The kind of the blocks that a [`crate::Packer`] writes. [`crate::records`] has the other kinds.
pub const EVENTS: u16 = 1;
/// The kind of the blocks of [`crate::samples`], which have a thread and a sequence of their own.
pub const SAMPLES: u16 = 10;
/// The kind of the blocks of [`crate::devices::Activity`]s, which have one sequence for the process.
pub const ACTIVITIES: u16 = 25;
/// Flag of an [`EVENTS`] block: it lists the calls that are open at its start, so it can be read
/// without the blocks before it.
pub const SELF_CONTAINED: u16 = 1;

/// What stands before each payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// What the payload holds.
    pub kind: u16,
    /// Flags, by kind.
    pub flags: u16,
    /// The length of the payload.
    pub length: u32,
    /// For events: the index of the thread.
    pub thread: u32,
    /// For events: the number of the thread's earlier blocks.
    pub sequence: u64,
    /// For events: the time that the first one counts from.
    pub time: u64,
    /// The CRC-32 of the payload.
    pub checksum: u32,
}

impl Header {
    /// Writes the header into the front of `block`, with the length and checksum of the rest.
    pub(crate) fn seal(self, block: &mut [u8]) {
        let (mut header, payload) = block.split_at_mut(HEADER_LENGTH);
        let fields: [&[u8]; 8] = [
            &MAGIC,
            &self.kind.to_le_bytes(),
            &self.flags.to_le_bytes(),
            &(payload.len() as u32).to_le_bytes(),
            &self.thread.to_le_bytes(),
            &self.sequence.to_le_bytes(),
            &self.time.to_le_bytes(),
            &crc32fast::hash(payload).to_le_bytes(),
        ];
        let mut own_checksum = crc32fast::Hasher::new();
        for field in fields {
            own_checksum.update(field);
            let (place, rest) = header.split_at_mut(field.len());
            place.copy_from_slice(field);
            header = rest;
        }
        header.copy_from_slice(&own_checksum.finalize().to_le_bytes());
    }

    /// Reads the header at the front of `bytes`; `None` if there is no intact one.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
            bytes.split_off(..N)?.try_into().ok()
        }
        let (mut fields, own_checksum) = bytes.get(..HEADER_LENGTH)?.split_last_chunk()?;
        if !fields.starts_with(&MAGIC) || crc32fast::hash(fields).to_le_bytes() != *own_checksum {
            return None;
        }
        take::<4>(&mut fields)?;
        Some(Self {
            kind: u16::from_le_bytes(take(&mut fields)?),
            flags: u16::from_le_bytes(take(&mut fields)?),
            length: u32::from_le_bytes(take(&mut fields)?),
            thread: u32::from_le_bytes(take(&mut fields)?),
            sequence: u64::from_le_bytes(take(&mut fields)?),
            time: u64::from_le_bytes(take(&mut fields)?),
            checksum: u32::from_le_bytes(take(&mut fields)?),
        })
    }

    /// The length of the whole block.
    pub fn block_length(&self) -> u64 {
        HEADER_LENGTH as u64 + u64::from(self.length)
    }
}
