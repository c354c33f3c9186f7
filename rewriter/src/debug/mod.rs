//! DWARF for the clones, so that debuggers and profilers show their names, lines and inlined calls.
//!
//! The old DWARF stays as it is, and goes on describing the old code. Each unit whose functions were
//! cloned gets a companion unit at the end of the sections. The companion has a line table for the
//! clones, and entries for them and for the calls inlined into them. These refer to the old entries
//! for types and declarations, as the units of link-time optimisation do. Variables are left out.

mod companion;
mod entries;
mod lines;
mod moves;
mod old_dwarf;
mod scopes;

use gimli::SectionId;
use rayon::prelude::*;

use crate::address::NewAddress;
use crate::input::Input;
use crate::output::{AddedSection, SectionEdits};
use crate::unwind::Piece;
use companion::{Companion, Extended};
use moves::Moves;
use old_dwarf::OldDwarf;

/// They claim to list every unit.
const UNIT_INDEXES: [&str; 3] = [".gdb_index", ".debug_names", ".zdebug_names"];
/// The older names that the extended sections have when they are compressed.
const GNU_COMPRESSED: [&str; 5] =
    [".zdebug_info", ".zdebug_abbrev", ".zdebug_line", ".zdebug_ranges", ".zdebug_aranges"];

/// Describes the `pieces`, whose offsets count from `code`. `symbol_of` names one by its index.
///
/// A unit that cannot be read gets no companion: damaged DWARF never stops a rewrite.
pub(crate) fn describe<'input, 'name>(
    input: &'input Input,
    pieces: &[Piece],
    symbol_of: impl Fn(usize) -> Option<&'name [u8]> + Sync,
    code: NewAddress,
) -> SectionEdits<'input> {
    let Some(old) = OldDwarf::find(input) else { return SectionEdits::default() };
    let moves = Moves::new(input, pieces, code);
    let dwarf = old.sections.dwarf();
    let mut headers = dwarf.units();
    let headers: Vec<_> = std::iter::from_fn(|| headers.next().ok()?).collect();
    let mut companions: Vec<Companion> = headers
        .into_par_iter()
        .filter_map(|header| Companion::of(&dwarf, header, &moves, &symbol_of))
        .collect();

    let mut ends = Extended::ALL.map(|section| old.sections.get(section.id()).len() as u64);
    companions.iter_mut().for_each(|companion| companion.place(&mut ends));
    if ends.iter().any(|&end| end >= u64::from(u32::MAX)) {
        companions.clear();
    }
    extend(old, companions)
}

fn extend(mut old: OldDwarf<'_>, mut companions: Vec<Companion>) -> SectionEdits<'_> {
    let mut edits = SectionEdits::default();
    if !companions.is_empty() {
        edits.dropped.extend(UNIT_INDEXES.iter().chain(&GNU_COMPRESSED));
        for section in Extended::ALL {
            let (id, before) = (section.id(), old.sections.take(section.id()));
            // Some readers take an index of addresses, if there is one, to cover every unit.
            if id == SectionId::DebugAranges && before.is_empty() {
                continue;
            }
            let added = companions.iter_mut().map(|companion| companion.take(section).into());
            let pieces = std::iter::once(before).chain(added).collect();
            let name = id.name().to_owned();
            edits.added.push(AddedSection { name, pieces, is_compressed: false });
        }
    }
    // The output has a build ID of its own, and gdb looks for no separate file once a program has
    // any DWARF. So all of that file's moves in.
    for section in old.separate_sections() {
        let is_added = edits.added.iter().any(|other| other.name == section.name);
        if !is_added && !edits.dropped.contains(&section.name.as_str()) {
            edits.added.push(section);
        }
    }
    edits.dropped.push(".gnu_debuglink");
    edits
}
