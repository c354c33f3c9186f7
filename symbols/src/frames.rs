//! The source-level frames of running instructions: their function's, and those inlined into it.

use std::sync::Arc;

use gimli::{AttributeValue, DebugAranges, RangeIter, Unit, UnitSectionOffset};
use rustc_hash::FxHashSet;

use crate::demangle;
use crate::places::{self, Rows};
use crate::sections::Reader;
use crate::units::{Entry, Units};

/// A function that is under way at an instruction, and how far it has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Demangled; empty when unknown.
    pub function: Arc<str>,
    /// The source file, with its folder; empty when unknown.
    pub file: Arc<str>,
    /// From 1; 0 when unknown.
    pub line: u32,
}

/// The units that hold none of `addresses` by `table`, which spares parsing them. It need not list
/// every unit.
pub(crate) fn units_without(
    table: DebugAranges<Reader>,
    addresses: &[u64],
) -> FxHashSet<UnitSectionOffset> {
    let mut sorted = addresses.to_vec();
    sorted.sort_unstable();
    let index_of = |bound| sorted.partition_point(|&address| address < bound);
    let (mut without, mut with) = (FxHashSet::default(), FxHashSet::default());
    let mut headers = table.headers();
    while let Ok(Some(header)) = headers.next() {
        let mut entries = header.entries();
        // A damaged entry may hold anything.
        let may_hold_one = std::iter::from_fn(|| entries.next().transpose()).any(|entry| {
            entry.map_or(true, |it| index_of(it.range().begin) < index_of(it.range().end))
        });
        let units = if may_hold_one { &mut with } else { &mut without };
        units.insert(header.debug_info_offset().into());
    }
    &without - &with
}

/// The frames of those of the sorted `addresses` that `unit` covers, outermost first. The first is
/// left without a name, which the symbols have.
pub(crate) fn in_unit<'a>(
    units: &Units<'a>,
    unit: &Unit<Reader<'a>>,
    addresses: &[u64],
) -> Vec<(usize, Vec<Frame>)> {
    let Ok(ranges) = units.dwarf.unit_ranges(unit) else { return Vec::new() };
    if covered(ranges, addresses).next().is_none() {
        return Vec::new();
    }
    let mut places = places::of_rows(units, unit, addresses, Rows::Running);
    places.sort_by_key(|(index, _)| *index);
    places.dedup_by_key(|(index, _)| *index);
    let own: Vec<u64> = places.iter().map(|(index, _)| addresses[*index]).collect();
    let mut frames = vec![vec![Frame::default()]; own.len()];
    let file_name =
        |index| places::file_name(units.dwarf, unit, unit.line_program.as_ref()?.header(), index);

    units.with_entries(unit, |units, unit| {
        // Entries come in preorder, so a call comes after those that it lies in.
        each_inlined_call(units, unit, |call| {
            let ranges = units.dwarf.die_ranges(unit, &unit.entry(call.offset).ok()?).ok()?;
            let mut inside = covered(ranges, &own).peekable();
            inside.peek()?;
            let number = |name| match call.attribute(name)? {
                AttributeValue::FileIndex(index) => Some(index),
                value => value.udata_value(),
            };
            let file = number(gimli::DW_AT_call_file).and_then(file_name).unwrap_or_default();
            let line = number(gimli::DW_AT_call_line).unwrap_or(0) as u32;
            let callee = Frame { function: name_of(call).into(), ..Frame::default() };
            for index in inside {
                let caller = frames[index].last_mut()?;
                (caller.file, caller.line) = (file.clone(), line);
                frames[index].push(callee.clone());
            }
            Some(())
        })
    });
    let finish = |((index, place), mut frames): ((usize, places::Place), Vec<Frame>)| {
        let innermost = frames.last_mut()?;
        (innermost.file, innermost.line) = (place.file, place.line);
        Some((index, frames))
    };
    places.into_iter().zip(frames).filter_map(finish).collect()
}

/// The indices of the sorted `addresses` that lie in `ranges`.
fn covered(mut ranges: RangeIter<Reader>, addresses: &[u64]) -> impl Iterator<Item = usize> {
    let index_of = |bound| addresses.partition_point(|&address| address < bound);
    std::iter::from_fn(move || ranges.next().ok().flatten())
        // Linkers move the ranges of code that they discard to address 0.
        .filter(|range| range.begin != 0)
        .flat_map(move |range| index_of(range.begin)..index_of(range.end))
}

fn each_inlined_call<'u, 'a>(
    units: &'u Units<'a>,
    unit: &'u Unit<Reader<'a>>,
    mut visit: impl FnMut(Entry<'u, 'a>) -> Option<()>,
) -> Option<()> {
    let mut entries = unit.entries_raw(None).ok()?;
    while !entries.is_empty() {
        let offset = entries.next_offset();
        let Some(abbreviation) = entries.read_abbreviation().ok()? else { continue };
        entries.skip_attributes(abbreviation.attributes()).ok()?;
        if abbreviation.tag() == gimli::DW_TAG_inlined_subroutine {
            visit(Entry { units, unit, offset });
        }
    }
    Some(())
}

fn name_of(call: Entry) -> String {
    let text = |name| call.with_origins().find_map(|entry| entry.text(name));
    let symbol = text(gimli::DW_AT_linkage_name).or_else(|| text(gimli::DW_AT_MIPS_linkage_name));
    let name = symbol.map(|symbol| demangle(&symbol).into_owned());
    name.or_else(|| text(gimli::DW_AT_name)).unwrap_or_else(|| "[inlined]".into())
}
