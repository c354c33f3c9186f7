//! The table of a rewritten file's sites, which lies in one of its loaded segments.
//!
//! A header, the [`Preamble`], one row of fixed length for each site, then the strings. The runtime
//! reads only the rows of the sites that run, so a large table costs nothing at start-up.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::probe::SiteId;
use crate::wire::{Field, put_bytes, record, take_bytes};

const MAGIC: &[u8; 8] = b"RPSSITES";
const VERSION: u32 = 1;
const HEADER_LENGTH: usize = 20;
const ROW_LENGTH: usize = 24;

/// Flag of a [`Row`]: the site is a loop, and its name is that of its function. The rows of a
/// function's loops follow the function's own.
pub const LOOP: u32 = 1;
/// Flag of a [`Row`]: the user named the function, so it is never muted.
pub const PINNED: u32 = 2;
/// Flag of a [`Row`]: the name is shown as it stands, and not demangled or decorated.
pub const LITERAL: u32 = 4;

record! {
    /// What the instrumenter tells the runtime.
    Preamble {
        /// The file name of the original.
        original_name: String,
        /// Whether hot, tiny functions are muted unless a setting says otherwise.
        muting: bool,
        /// Environment variables, settings among them, that hold unless the user sets them.
        defaults: Vec<(String, String)>,
        /// Where `rocprof-sys-report` was when the file was rewritten.
        report_command: PathBuf,
    }
}

/// One site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Row<'a> {
    /// The address in the original file.
    pub address: u64,
    /// The symbol, still mangled.
    pub name: &'a [u8],
    /// The source file; empty if unknown.
    pub file: &'a [u8],
    /// The source line; 0 if unknown.
    pub line: u32,
    /// [`LOOP`], [`PINNED`] and [`LITERAL`].
    pub flags: u32,
}

/// Encodes a table whose site `n` is `rows[n]`; `None` if it would take 4 GiB or more.
pub fn encode(preamble: &Preamble, rows: &[Row<'_>]) -> Option<Vec<u8>> {
    let names: usize = rows.iter().map(|row| row.name.len() + 2).sum();
    let mut table = Vec::with_capacity(4096 + rows.len() * ROW_LENGTH + names);
    table.extend_from_slice(MAGIC);
    table.extend_from_slice(&VERSION.to_le_bytes());
    table.extend_from_slice(&u32::try_from(rows.len()).ok()?.to_le_bytes());
    table.resize(HEADER_LENGTH, 0);
    preamble.put(&mut table);
    let first_row = table.len();
    table.resize(first_row + rows.len() * ROW_LENGTH, 0);

    let append = |table: &mut Vec<u8>, text| {
        let offset = table.len() as u32;
        put_bytes(text, table);
        offset
    };
    let mut files = HashMap::new();
    for (row, start) in rows.iter().zip((first_row..).step_by(ROW_LENGTH)) {
        let name = append(&mut table, row.name);
        let file = *files.entry(row.file).or_insert_with(|| append(&mut table, row.file));
        let words =
            [row.address as u32, (row.address >> 32) as u32, name, file, row.line, row.flags];
        table[start..start + ROW_LENGTH]
            .copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    }
    u32::try_from(table.len()).ok()?;
    let checksum = crc32fast::hash(&table[HEADER_LENGTH..]);
    table[HEADER_LENGTH - 4..HEADER_LENGTH].copy_from_slice(&checksum.to_le_bytes());
    Some(table)
}

/// A view of an encoded table.
#[derive(Clone, Copy, Debug)]
pub struct SiteTable<'a> {
    bytes: &'a [u8],
    rows: &'a [[u8; ROW_LENGTH]],
    checksum: u32,
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?))
}

impl<'a> SiteTable<'a> {
    /// Reads the header alone; `None` if it is malformed or of another version.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        if !bytes.starts_with(MAGIC) || word(bytes, 2)? != VERSION {
            return None;
        }
        let mut rest = bytes.get(HEADER_LENGTH..)?;
        take_bytes(&mut rest)?;
        let rows = rest.as_chunks().0.get(..word(bytes, 3)? as usize)?;
        Some(Self { bytes, rows, checksum: word(bytes, 4)? })
    }

    /// What the instrumenter tells the runtime.
    pub fn preamble(&self) -> Preamble {
        Preamble::take(&mut &self.bytes[HEADER_LENGTH..]).unwrap_or_default()
    }

    /// The number of sites.
    pub fn site_count(&self) -> u32 {
        self.rows.len() as u32
    }

    /// The stored checksum, which tells one table from another.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// The flags of a site, without touching its strings.
    pub fn flags(&self, site: SiteId) -> Option<u32> {
        word(self.rows.get(site as usize)?, 5)
    }

    /// A site, by its number in this table.
    pub fn row(&self, site: SiteId) -> Option<Row<'a>> {
        let row = self.rows.get(site as usize)?;
        let text = |index| take_bytes(&mut self.bytes.get(word(row, index)? as usize..)?);
        Some(Row {
            address: u64::from(word(row, 0)?) | u64::from(word(row, 1)?) << 32,
            name: text(2)?,
            file: text(3)?,
            line: word(row, 4)?,
            flags: word(row, 5)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_tables_read_back_and_their_beginnings_give_no_wrong_row() {
        let mut random = fastrand::Rng::with_seed(2);
        let texts: Vec<Vec<u8>> =
            (0..20).map(|length| (0..length * 9).map(|_| random.u8(..)).collect()).collect();
        for count in 0..50 {
            let rows: Vec<Row> = (0..count)
                .map(|_| Row {
                    address: random.u64(..),
                    name: &texts[random.usize(..texts.len())],
                    file: &texts[random.usize(..texts.len())],
                    line: random.u32(..),
                    flags: random.u32(..8),
                })
                .collect();
            let preamble = Preamble {
                muting: random.bool(),
                defaults: vec![("A".into(), count.to_string())],
                ..Preamble::default()
            };
            let bytes = encode(&preamble, &rows).unwrap();
            let table = SiteTable::parse(&bytes).unwrap();
            assert_eq!(table.preamble(), preamble);
            assert_eq!((0..).map_while(|site| table.row(site)).collect::<Vec<_>>(), rows);

            if let Some(table) = SiteTable::parse(&bytes[..random.usize(..bytes.len())]) {
                for (site, row) in (0..).zip(&rows) {
                    assert!(table.row(site).is_none_or(|read| read == *row));
                }
            }
        }
    }
}
