//! Finds and parses the entries of `.eh_frame`.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::encoding::{ABSOLUTE, DATA_RELATIVE, Memory, OMIT, Pointer, Reader, SDATA4};
use super::error::UnwindError;
use super::instruction::{Dialect, Rule, code};
use super::rows::{RETURN_ADDRESS, Rows};
use crate::address::OldAddress;
use crate::input::Input;

/// A common information entry: what several FDEs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Cie<'a> {
    pub dialect: Dialect,
    pub return_address_register: u8,
    pub personality: Option<Pointer>,
    pub lsda_encoding: u8,
    pub has_augmentation_data: bool,
    pub is_signal_frame: bool,
    pub program: &'a [u8],
}

impl Cie<'static> {
    /// The usual one: the return address is on top of the stack.
    pub const PLAIN: Self = Cie {
        dialect: Dialect { code_alignment: 1, data_alignment: -8, address_encoding: ABSOLUTE },
        return_address_register: RETURN_ADDRESS as u8,
        personality: None,
        lsda_encoding: OMIT,
        has_augmentation_data: true,
        is_signal_frame: false,
        program: &[code::DEF_CFA, 7, 8, code::OFFSET | RETURN_ADDRESS as u8, 1],
    };
}

/// A frame description entry: a range of code that has unwind rules.
#[derive(Clone, Copy, Debug)]
pub struct Fde {
    /// Its first byte.
    pub start: OldAddress,
    /// The byte after its last.
    pub end: OldAddress,
    /// Whether the return address is on top of the stack at `start`. If not, the range is entered
    /// with a frame already set up, as a cold part is.
    pub starts_like_function: bool,
    /// Whether it has no caller, as `_start` has none.
    pub is_outermost: bool,
    /// Whether it is the trampoline that signal handlers return to.
    pub is_signal_frame: bool,
    /// Its position among the entries of `.eh_frame`. gcc puts a cold part right after its parent.
    pub order: u32,
    pub(super) cie: u32,
    /// Zero if there is none.
    pub(super) lsda: u64,
    pub(super) program_address: u64,
    pub(super) program_len: u32,
}

impl Fde {
    /// Whether it has a table of landing pads.
    pub fn has_lsda(&self) -> bool {
        self.lsda != 0
    }
}

/// The input's unwind tables.
pub struct Frames<'a> {
    pub(super) memory: Memory<'a>,
    pub(super) cies: Vec<Cie<'a>>,
    fdes: Vec<Fde>,
    lsda_addresses: OnceLock<Vec<u64>>,
}

impl<'a> Frames<'a> {
    /// Reads the input's tables. A file that has none gives no entries.
    pub fn of(input: &'a Input) -> crate::error::Result<Self> {
        let loads = input.headers().loads();
        let segments = loads.map(|load| (load.address.0, load.bytes(input.bytes()))).collect();
        let header = input.eh_frame_hdr().map(|(address, _)| address.0);
        let section = input.section(".eh_frame").map(|section| Reader {
            bytes: input.section_bytes(section),
            address: section.address.0,
        });
        Self::parse(Memory { segments }, header, section).map_err(|why| input.error(why.into()))
    }

    /// Reads the entries that the search table at `header` lists, since unwinders see just those.
    /// Without such a table, reads those of the section.
    pub(super) fn parse(
        memory: Memory<'a>,
        header: Option<u64>,
        section: Option<Reader<'a>>,
    ) -> Result<Self, UnwindError> {
        let bad_entry = |address| UnwindError::BadEntry(OldAddress(address));
        let mut parser = Parser::default();
        if let Some((base, table)) = header.and_then(|at| Some((at, search_table(&memory, at)?))) {
            parser.fdes.reserve(table.len());
            for [_, _, _, _, offset @ ..] in table {
                let address = base.wrapping_add(i32::from_le_bytes(*offset) as u64);
                let entry = memory.at(address).and_then(|mut reader| next_entry(&mut reader));
                entry.and_then(|entry| parser.add(&memory, entry)).ok_or(bad_entry(address))?;
            }
        } else if let Some(mut rest) = section {
            while rest.bytes.len() >= 4 {
                let address = rest.address;
                let entry = next_entry(&mut rest).ok_or(bad_entry(address))?;
                if entry.bytes.first_chunk().is_some_and(|id| *id != [0; 4]) {
                    parser.add(&memory, entry).ok_or(bad_entry(address))?;
                }
            }
        }
        let Parser { cies, mut fdes, .. } = parser;
        fdes.sort_by_key(|fde| fde.start.0);
        fdes.dedup_by_key(|fde| fde.start.0);
        let mut stored: Vec<(u64, usize)> =
            fdes.iter().map(|fde| fde.program_address).zip(0..).collect();
        stored.sort();
        for ((_, index), order) in stored.into_iter().zip(0..) {
            fdes[index].order = order;
        }
        Ok(Frames { memory, cies, fdes, lsda_addresses: OnceLock::new() })
    }

    /// Every entry that covers code, in order of address.
    pub fn fdes(&self) -> &[Fde] {
        &self.fdes
    }

    /// The entry that an unwinder uses at the address.
    pub fn containing(&self, address: OldAddress) -> Option<&Fde> {
        let after = self.fdes.partition_point(|fde| fde.start.0 <= address.0);
        self.fdes[..after].last().filter(|fde| address.0 < fde.end.0)
    }

    pub(super) fn cie_of(&self, fde: &Fde) -> &Cie<'a> {
        &self.cies[fde.cie as usize]
    }

    pub(super) fn program_of(&self, fde: &Fde) -> Reader<'a> {
        let found = self.memory.at(fde.program_address);
        let program = found.and_then(|mut reader| reader.take(fde.program_len.into()));
        program.unwrap_or(Reader { bytes: &[], address: fde.program_address })
    }

    /// Where the next LSDA after this address starts.
    pub(super) fn lsda_after(&self, address: u64) -> Option<u64> {
        let all = self.lsda_addresses.get_or_init(|| {
            let mut all: Vec<u64> = self.fdes.iter().map(|fde| fde.lsda).collect();
            all.sort_unstable();
            all
        });
        all.get(all.partition_point(|&other| other <= address)).copied()
    }
}

/// The pairs of `.eh_frame_hdr`, if it has them in the one encoding that unwinders search.
fn search_table<'a>(memory: &Memory<'a>, header: u64) -> Option<&'a [[u8; 8]]> {
    let mut reader = memory.at(header)?;
    let [version, pointer_encoding, count_encoding, table_encoding] = reader.array()?;
    if version != 1 || table_encoding != DATA_RELATIVE | SDATA4 {
        return None;
    }
    reader.number(pointer_encoding)?;
    let count = reader.number(count_encoding).filter(|&count| count > 0)?;
    Some(reader.take(count.checked_mul(8)?)?.bytes.as_chunks().0)
}

/// Splits off an entry, less its length field.
fn next_entry<'a>(reader: &mut Reader<'a>) -> Option<Reader<'a>> {
    let len = match reader.u32()? {
        u32::MAX => u64::from_le_bytes(reader.array()?),
        len => len.into(),
    };
    reader.take(len)
}

#[derive(Default)]
struct Parser<'a> {
    cies: Vec<Cie<'a>>,
    cie_by_address: FxHashMap<u64, u32>,
    fdes: Vec<Fde>,
    rows: Rows<'a>,
}

impl<'a> Parser<'a> {
    fn add(&mut self, memory: &Memory<'a>, mut entry: Reader<'a>) -> Option<()> {
        let cie_address = entry.address.wrapping_sub(entry.u32()? as i32 as u64);
        let index = match self.cie_by_address.get(&cie_address) {
            Some(&index) => index,
            None => {
                let index = self.cies.len() as u32;
                self.cies.push(parse_cie(next_entry(&mut memory.at(cie_address)?)?)?);
                self.cie_by_address.insert(cie_address, index);
                index
            }
        };
        let cie = &self.cies[index as usize];
        let start = entry.direct_pointer(cie.dialect.address_encoding)?;
        let len = entry.number(cie.dialect.address_encoding)?;
        let mut lsda = 0;
        if cie.has_augmentation_data {
            let mut data = entry.block()?;
            if cie.lsda_encoding != OMIT {
                lsda = data.direct_pointer(cie.lsda_encoding)?;
            }
        }
        // Linkers leave such entries behind for code that they discarded.
        if len == 0 || start == 0 || memory.at(start).is_none() {
            return Some(());
        }
        let end = start.checked_add(u32::try_from(len).ok()?.into())?;
        let first = self.rows.fill(cie, entry, start, start + 1).map(|()| self.rows.rows[0]);
        self.fdes.push(Fde {
            start: OldAddress(start),
            end: OldAddress(end),
            starts_like_function: first.is_some_and(|row| self.rows.is_at_entry(&row)),
            is_outermost: first
                .is_some_and(|row| self.rows.rule(&row, RETURN_ADDRESS) == Some(Rule::Undefined)),
            is_signal_frame: cie.is_signal_frame,
            order: 0,
            cie: index,
            lsda,
            program_address: entry.address,
            program_len: entry.bytes.len().try_into().ok()?,
        });
        Some(())
    }
}

/// The longest initial program of a CIE. It runs once for each FDE, so it must stay short.
const MAX_CIE_PROGRAM: usize = 4096;

fn parse_cie(mut entry: Reader<'_>) -> Option<Cie<'_>> {
    let (id, version) = (entry.u32()?, entry.u8()?);
    if id != 0 || !matches!(version, 1 | 3 | 4) {
        return None;
    }
    let augmentation = entry.take(memchr::memchr(0, entry.bytes)? as u64)?.bytes;
    entry.u8()?;
    if version == 4 && entry.array()? != [8, 0] {
        return None;
    }
    let mut cie = Cie { has_augmentation_data: !augmentation.is_empty(), ..Cie::PLAIN };
    cie.dialect.code_alignment = entry.uleb()?;
    cie.dialect.data_alignment = entry.sleb()?;
    cie.return_address_register =
        if version == 1 { entry.u8()? } else { entry.uleb()?.try_into().ok()? };
    if cie.has_augmentation_data {
        let mut data = entry.block()?;
        for letter in augmentation.strip_prefix(b"z")? {
            match letter {
                b'R' => cie.dialect.address_encoding = data.u8()?,
                b'L' => cie.lsda_encoding = data.u8()?,
                b'S' => cie.is_signal_frame = true,
                b'P' => {
                    let encoding = data.u8()?;
                    cie.personality = Some(data.pointer(encoding)?);
                }
                _ => return None,
            }
        }
    }
    cie.program = entry.bytes;
    (cie.program.len() <= MAX_CIE_PROGRAM).then_some(cie)
}
