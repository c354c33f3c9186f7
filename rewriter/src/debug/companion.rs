//! The unit that describes the clones of one old unit's functions.

use std::ops::Range;

use gimli::{SectionId, UnitHeader, UnitType};

use super::entries::{Attribute, Entries, Value};
use super::moves::Moves;
use super::old_dwarf::{Bytes, Dwarf, Unit};
use super::{lines, scopes};

/// A section that companions are appended to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extended {
    Info,
    Abbreviations,
    Lines,
    Ranges,
    AddressIndex,
}

impl Extended {
    pub const ALL: [Self; 5] =
        [Self::Info, Self::Abbreviations, Self::Lines, Self::Ranges, Self::AddressIndex];

    pub fn id(self) -> SectionId {
        match self {
            Self::Info => SectionId::DebugInfo,
            Self::Abbreviations => SectionId::DebugAbbrev,
            Self::Lines => SectionId::DebugLine,
            Self::Ranges => SectionId::DebugRanges,
            Self::AddressIndex => SectionId::DebugAranges,
        }
    }
}

/// Length, version 4, the offset of the abbreviations, and the size of an address.
const UNIT_HEADER: [u8; 11] = [0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8];
/// Length, version 2, the offset of the unit, the sizes of address and segment, and padding.
const INDEX_HEADER: [u8; 16] = [0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0];
/// Where both headers hold their offset.
const OFFSET_IN_HEADER: usize = 6;

pub(super) struct Companion {
    /// What it adds to each of [`Extended::ALL`].
    parts: [Vec<u8>; 5],
    /// The places in its entries that hold an offset in one of those parts.
    own_offsets: Vec<(usize, Extended)>,
}

impl Companion {
    /// `None` if the unit has no line of any clone.
    pub fn of<'a, 'name>(
        dwarf: &Dwarf<'a>,
        header: UnitHeader<Bytes<'a>>,
        moves: &Moves,
        symbol_of: impl Fn(usize) -> Option<&'name [u8]>,
    ) -> Option<Self> {
        if !matches!(header.type_(), UnitType::Compilation | UnitType::Skeleton(_)) {
            return None;
        }
        let unit = dwarf.unit(header).ok()?;
        // A partial unit shares the line table of a full one.
        let mut cursor = unit.entries();
        let root = cursor.next_dfs().ok()??.1;
        if root.tag() == gimli::DW_TAG_partial_unit {
            return None;
        }
        let (line_table, mut pieces) = lines::table(dwarf, &unit, moves)?;
        pieces.sort_unstable();
        pieces.dedup();
        let ranges = joined_ranges(&pieces, moves)?;

        let mut entries = Entries::default();
        entries.bytes.extend(UNIT_HEADER);
        entries.own_offsets.push((OFFSET_IN_HEADER, Extended::Abbreviations));
        let symbols = pieces.iter().filter_map(|&index| symbol_of(index));
        let mut attributes = identity(dwarf, &unit, root, symbols);
        attributes.push((gimli::DW_AT_stmt_list, Value::Own(Extended::Lines, 0)));
        attributes.push((gimli::DW_AT_low_pc, Value::Address(0)));
        attributes.push((gimli::DW_AT_ranges, entries.add_range_list(&ranges)));
        entries.open(gimli::DW_TAG_compile_unit, &attributes);

        let mut described = scopes::copy(dwarf, &unit, moves, &mut entries);
        described.sort_unstable();
        // Assembly has no entries, and those of split DWARF lie in other files.
        for &index in pieces.iter().filter(|index| described.binary_search(index).is_err()) {
            let Some(symbol) = symbol_of(index) else { continue };
            let mut attributes = vec![
                (gimli::DW_AT_name, Value::Text(symbol)),
                (gimli::DW_AT_linkage_name, Value::Text(symbol)),
            ];
            entries.place(&[moves.range(index)], &mut attributes);
            entries.open(gimli::DW_TAG_subprogram, &attributes);
            entries.close();
        }
        entries.close();

        let abbreviations = entries.abbreviation_table();
        let Entries { bytes, own_offsets, range_lists, .. } = entries;
        let index = address_index(&ranges);
        let parts = [with_length(bytes), abbreviations, line_table, range_lists, index];
        Some(Self { parts, own_offsets })
    }

    /// Puts its parts at `ends`, the sizes of the sections so far, and advances those.
    pub fn place(&mut self, ends: &mut [u64; 5]) {
        let in_entries = self.own_offsets.iter().map(|&(at, target)| (Extended::Info, at, target));
        let in_index = (Extended::AddressIndex, OFFSET_IN_HEADER, Extended::Info);
        for (holder, at, target) in in_entries.chain([in_index]) {
            if let Some(field) = self.parts[holder as usize][at..].first_chunk_mut() {
                let offset = u32::from_le_bytes(*field).wrapping_add(ends[target as usize] as u32);
                *field = offset.to_le_bytes();
            }
        }
        for (end, part) in ends.iter_mut().zip(&self.parts) {
            *end += part.len() as u64;
        }
    }

    pub fn take(&mut self, section: Extended) -> Vec<u8> {
        std::mem::take(&mut self.parts[section as usize])
    }
}

/// The addresses of the sorted pieces, with the padding between neighbours; `None` if there is none.
fn joined_ranges(pieces: &[usize], moves: &Moves) -> Option<Vec<Range<u64>>> {
    let runs = pieces.chunk_by(|before, after| before + 1 == *after);
    let ranges = runs.map(|run| moves.range(run[0]).start..moves.range(run[run.len() - 1]).end);
    (!pieces.is_empty()).then(|| ranges.collect())
}

/// The old unit's name, folder and language. The skeleton of a split unit has only the folder, so
/// the name comes from its line table, and the language from the style of its symbols.
fn identity<'a, 'name>(
    dwarf: &Dwarf<'a>,
    unit: &Unit<'a>,
    root: &gimli::DebuggingInformationEntry<Bytes<'a>>,
    mut symbols: impl Iterator<Item = &'name [u8]>,
) -> Vec<Attribute<'a>> {
    let old = |name| Value::of(dwarf, unit, root.attr_value_raw(name).ok()??);
    let name = old(gimli::DW_AT_name).or_else(|| {
        let first_file = unit.line_program.as_ref()?.header().file_names().first()?;
        Value::of(dwarf, unit, first_file.path_name())
    });
    let language = old(gimli::DW_AT_language).unwrap_or_else(|| {
        let is_mangled = symbols.any(|symbol| symbol.starts_with(b"_Z"));
        let language = if is_mangled { gimli::DW_LANG_C_plus_plus } else { gimli::DW_LANG_C99 };
        Value::Number(language.0.into())
    });
    let known = [
        (gimli::DW_AT_name, name),
        (gimli::DW_AT_comp_dir, old(gimli::DW_AT_comp_dir)),
        (gimli::DW_AT_producer, old(gimli::DW_AT_producer)),
        (gimli::DW_AT_language, Some(language)),
    ];
    known.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn address_index(ranges: &[Range<u64>]) -> Vec<u8> {
    let pairs = ranges.iter().flat_map(|range| [range.start, range.end - range.start]);
    with_length(
        INDEX_HEADER.into_iter().chain(pairs.chain([0, 0]).flat_map(u64::to_le_bytes)).collect(),
    )
}

fn with_length(mut bytes: Vec<u8>) -> Vec<u8> {
    let length = bytes.len() as u32 - 4;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    bytes
}
