//! Coverage: the table of counted points in a rewritten file, and the file of counters.
//!
//! Each point has a 64-bit counter in the module's writable segment. The runtime maps those pages
//! onto a file beside the recording, so the counts need no saving and outlast any end of the
//! process. That file is a row of entries, one for each module, each starting on a page:
//! an [`EntryHeader`], the encoded [`Table`], and from the next page on the counters.

use std::sync::atomic::AtomicUsize;

use crate::wire::{Field, record};

/// Counters start on a page and fill whole pages.
pub const PAGE: u64 = 4096;
/// The extension that the file of counters has in place of its recording's.
pub const FILE_EXTENSION: &str = "counts";

/// `lock incq counter(%rip)`, less its displacement.
pub const LOCKED_INCREMENT: [u8; 4] = [0xf0, 0x48, 0xff, 0x05];
/// The length of that instruction.
pub const INCREMENT_LENGTH: usize = 8;
/// A `ds` prefix, which does nothing. It takes the place of `lock` while only one thread counts.
pub const NO_LOCK: u8 = 0x3e;

/// What a module's guard reads, at [`CONTROL_GUARD`] in the control block. Every way into the
/// module's new code calls the guard.
#[repr(C)]
#[derive(Debug)]
pub struct Guard {
    /// The thread pointer of the one thread that counts without a lock; 0 if all counters lock.
    pub sole_thread: AtomicUsize,
    /// What the guard calls in any other thread, with this structure's address in `rcx`. It keeps
    /// everything but that register and the flags.
    pub lock_counters: AtomicUsize,
    /// The address of the module's descriptor, for that routine.
    pub descriptor: AtomicUsize,
}

/// The offset of the [`Guard`] from [`crate::probe::Control`].
pub const CONTROL_GUARD: u64 = 32;

/// The bytes that the counters of so many points take.
pub const fn counters_length(point_count: u32) -> u64 {
    (point_count as u64 * 8).next_multiple_of(PAGE)
}

record! {
    /// A function whose entry or blocks are counted.
    Function {
        /// Its symbol, still mangled.
        name: String,
        /// The index in [`Table::files`] of its source file, or of the binary if that is unknown.
        file: u32,
        /// How many of the table's points are its own. The first is its entry.
        point_count: u32,
    }
}

/// A function's entry or a basic block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    /// The address in the original file.
    pub address: u64,
    /// An index in [`Table::files`].
    pub file: u32,
    /// The source line; 0 if unknown.
    pub line: u32,
}

/// Points, stored as differences from the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Points(pub Vec<Point>);

record! {
    /// What the counters of a module stand for.
    Table {
        /// Source files.
        files: Vec<String>,
        /// In the order of their points.
        functions: Vec<Function>,
        /// In the order of their counters.
        points: Points,
    }
}

impl Field for Points {
    fn put(&self, out: &mut Vec<u8>) {
        (self.0.len() as u64).put(out);
        let mut before = [0; 3];
        for point in &self.0 {
            let fields = [point.address, point.file.into(), point.line.into()];
            for (field, before) in fields.into_iter().zip(&mut before) {
                let step = field.wrapping_sub(std::mem::replace(before, field)) as i64;
                (((step << 1) ^ (step >> 63)) as u64).put(out);
            }
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut fields = [0u64; 3];
        let points = (0..u64::take(input)?).map(|_| {
            for field in &mut fields {
                let folded = u64::take(input)?;
                *field = field.wrapping_add((folded >> 1) ^ (folded & 1).wrapping_neg());
            }
            let [address, file, line] = fields;
            Some(Point { address, file: file.try_into().ok()?, line: line.try_into().ok()? })
        });
        points.collect::<Option<_>>().map(Self)
    }
}

impl Table {
    /// The bytes that a rewritten file holds.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        bytes
    }

    /// `None` if the bytes are malformed, or if an index or a count does not fit.
    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let table = Self::take(&mut bytes)?;
        let (functions, points) = (&table.functions, &table.points.0);
        let claimed: u64 = functions.iter().map(|function| u64::from(function.point_count)).sum();
        let mut files = functions.iter().map(|it| it.file).chain(points.iter().map(|it| it.file));
        let fits = files.all(|file| (file as usize) < table.files.len());
        (fits && claimed == points.len() as u64).then_some(table)
    }
}

/// The start of a module's entry in the file of counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryHeader {
    /// The number of counters.
    pub point_count: u32,
    /// The length of the table that follows.
    pub table_length: u32,
    /// Its CRC-32. A module that is loaded again finds its entry by it.
    pub table_checksum: u32,
}

impl EntryHeader {
    /// The name of the format, and its version.
    const MAGIC: &[u8; 12] = b"RPSCOUNT\x01\0\0\0";
    /// The length in the file.
    pub const LENGTH: usize = 24;

    /// The header for an encoded table.
    pub fn of(table: &[u8], point_count: u32) -> Self {
        let (table_length, table_checksum) = (table.len() as u32, crc32fast::hash(table));
        Self { point_count, table_length, table_checksum }
    }

    /// As it is stored.
    pub fn to_bytes(self) -> Vec<u8> {
        let fields = [self.point_count, self.table_length, self.table_checksum];
        [Self::MAGIC, fields.map(u32::to_le_bytes).as_flattened()].concat()
    }

    /// Reads the header at the front of `bytes`; `None` if there is none of this version.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let fields: [[u8; 4]; 3] = *bytes.strip_prefix(Self::MAGIC)?.as_chunks().0.first_chunk()?;
        let [point_count, table_length, table_checksum] = fields.map(u32::from_le_bytes);
        Some(Self { point_count, table_length, table_checksum })
    }

    /// Whether `bytes` begin with the header of a later version.
    pub fn is_later(bytes: &[u8]) -> bool {
        let (name, version) = Self::MAGIC.split_at(8);
        let found = bytes.strip_prefix(name).and_then(|rest| rest.first_chunk::<4>());
        found.is_some_and(|found| found.iter().rev().gt(version.iter().rev()))
    }

    /// The distance from the header to the counters.
    pub fn counters_offset(self) -> u64 {
        (Self::LENGTH as u64 + u64::from(self.table_length)).next_multiple_of(PAGE)
    }

    /// The distance from the header to the next one.
    pub fn entry_length(self) -> u64 {
        self.counters_offset() + counters_length(self.point_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_tables_read_back_and_damaged_ones_never_index_past_their_files() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let mut table = Table { files: vec!["a.c".into(), "b.h".into()], ..Table::default() };
            for _ in 0..random.u32(..5) {
                let point_count = random.u32(1..6);
                table.functions.push(Function { name: "f".into(), file: 1, point_count });
                table.points.0.extend((0..point_count).map(|_| Point {
                    address: random.u64(..) >> random.u32(..64),
                    file: random.u32(..2),
                    line: random.u32(..) >> random.u32(..32),
                }));
            }
            let mut bytes = table.encode();
            let header = EntryHeader::of(&bytes, table.points.0.len() as u32);
            assert_eq!(EntryHeader::parse(&header.to_bytes()), Some(header));
            assert_eq!(Table::decode(&bytes), Some(table));

            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
            if let Some(table) = Table::decode(&bytes) {
                assert!(
                    table.points.0.iter().all(|point| (point.file as usize) < table.files.len())
                );
            }
        }
    }
}
