//! The program header table, which needs four or five more rows.
//!
//! `strip` and `patchelf` break a file whose table is not at its start, so the table grows where it
//! is and what followed it moves. That is `.interp`, notes and the loader's tables: things that are
//! found through a header, and that no code refers to. If anything else is in the way, the table
//! moves instead.

use std::ops::Range;

use object::elf::{self, ProgramHeader64};
use object::{LittleEndian as LE, U32, U64};

use super::dynamic::rebuilt_table;
use super::file_header::TablePlace;
use super::image::Image;
use super::layout::{Layout, PAGE, Part, Placed, SEGMENT_FLAGS};
use crate::address::{NewAddress, OldAddress};
use crate::error::Problem;
use crate::input::{Input, Section, Segment};

const ROW: u64 = size_of::<ProgramHeader64<LE>>() as u64;

fn table_size(input: &Input) -> u64 {
    let note = 1;
    let unwind_index = usize::from(input.headers().segment(elf::PT_GNU_EH_FRAME).is_none());
    (input.segments().len() + SEGMENT_FLAGS.len() + note + unwind_index) as u64 * ROW
}

/// The parts that make room for the table: what it displaces, or else the table itself.
pub(super) fn make_room(input: &Input) -> Vec<(Part, u64)> {
    match displace(input) {
        Some(moved) => {
            moved.iter().map(|old| (Part::Displaced(old.start), old.end - old.start)).collect()
        }
        None => vec![(Part::SegmentTable, table_size(input))],
    }
}

fn overlap(a: &Range<OldAddress>, b: &Range<OldAddress>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// Whether the table grows over the dynamic section, which `patchelf` may have put after it.
pub(super) fn overwrites_dynamic(input: &Input) -> bool {
    growth(input).is_some_and(|wanted| overlap(&wanted, &input.dynamic().segment().addresses()))
        && displace(input).is_some()
}

/// The addresses that the new rows would take.
pub(super) fn growth(input: &Input) -> Option<Range<OldAddress>> {
    let size = table_size(input);
    let table = input.headers().segment_table.clone();
    let load = input.headers().loads().find(|load| load.stored().contains(&table.start))?;
    // Without sections, nothing says what the bytes after the table are.
    if table.start + size > load.stored().end || input.sections().is_empty() {
        return None;
    }
    let start = load.address + (table.start - load.offset);
    Some(start + (table.end - table.start)..start + size)
}

/// The old ranges to move so that the table can grow, if they all can be moved.
fn displace(input: &Input) -> Option<Vec<Range<OldAddress>>> {
    let wanted = growth(input)?;

    // A segment moves whole, and takes all its sections along.
    let mut moved = Vec::new();
    let others =
        |segment: &&Segment| !matches!(segment.kind, elf::PT_LOAD | elf::PT_PHDR | elf::PT_DYNAMIC);
    for segment in input.segments().iter().filter(others) {
        let stored = segment.address..segment.address + segment.file_size;
        if overlap(&stored, &wanted) {
            moved.push(is_movable_segment(segment).then_some(stored)?);
        }
    }
    for section in input.sections().iter().filter(|section| section.takes_addresses()) {
        let is_rebuilt =
            section.kind == elf::SHT_DYNAMIC || rebuilt_table(input, section).is_some();
        if overlap(&section.addresses(), &wanted) && !is_rebuilt {
            moved.push(is_movable_section(section).then(|| section.addresses())?);
        }
    }
    moved.sort_by_key(|range| range.start);
    moved.dedup_by(|later, earlier| {
        let joined = later.start < earlier.end;
        if joined {
            earlier.end = earlier.end.max(later.end);
        }
        joined
    });
    let stored = |old: &Range<OldAddress>| input.bytes_at(old.start, old.end - old.start).is_some();
    moved.iter().all(stored).then_some(moved)
}

fn is_movable_segment(segment: &Segment) -> bool {
    matches!(segment.kind, elf::PT_INTERP | elf::PT_NOTE | elf::PT_GNU_PROPERTY)
}

fn is_movable_section(section: &Section) -> bool {
    let for_the_loader = matches!(
        section.kind,
        elf::SHT_GNU_VERDEF | elf::SHT_GNU_VERNEED | elf::SHT_RELA | elf::SHT_RELR
    );
    for_the_loader || section.kind == elf::SHT_NOTE || section.name == ".interp"
}

/// Writes the table and whatever it displaces.
pub(super) fn write<'a>(
    image: &mut Image<'a>,
    input: &'a Input,
    layout: &Layout,
) -> Result<TablePlace, Problem> {
    for placed in &layout.parts {
        if let Part::Displaced(old) = placed.part {
            let bytes = input.bytes_at(old, placed.size).unwrap_or_default();
            image.fill(layout, placed.part, vec![bytes.into()])?;
        }
    }
    let rows: Vec<_> = rows(input, layout).iter().map(encode).collect();
    let bytes = object::bytes_of_slice(&rows).to_vec();
    let mut offset = input.headers().segment_table.start;
    match layout.find(Part::SegmentTable) {
        Some(table) => {
            offset = layout.offset_of(table.address);
            image.fill(layout, Part::SegmentTable, vec![bytes.into()])?;
        }
        None => image.patch(offset, bytes),
    }
    Ok((offset, rows.len() as u16))
}

fn rows(input: &Input, layout: &Layout) -> Vec<Segment> {
    let cover = |kind, flags, address: NewAddress, size, alignment| Segment {
        kind,
        flags,
        offset: layout.offset_of(address),
        // To whoever reads the output, nothing in it is new.
        address: OldAddress(address.0),
        file_size: size,
        memory_size: size,
        alignment,
    };
    let cover_part = |kind, part| {
        let &Placed { address, size, .. } = layout.find(part)?;
        Some(cover(kind, part.segment_flags(), address, size, part.alignment()))
    };
    let table_size = table_size(input);
    let update = |old: &Segment| match old.kind {
        elf::PT_PHDR => cover_part(old.kind, Part::SegmentTable).or(Some(Segment {
            file_size: table_size,
            memory_size: table_size,
            ..*old
        })),
        elf::PT_DYNAMIC => cover_part(old.kind, Part::Dynamic),
        elf::PT_GNU_EH_FRAME => cover_part(old.kind, Part::EhFrameHdr),
        _ if is_movable_segment(old) => (layout.displaced(old.address))
            .map(|address| cover(old.kind, old.flags, address, old.file_size, old.alignment)),
        _ => None,
    };
    let mut rows: Vec<_> = input.segments().iter().map(|old| update(old).unwrap_or(*old)).collect();

    let after_last = |rows: &[Segment], kind| {
        rows.iter().rposition(|row| row.kind == kind).map_or(rows.len(), |last| last + 1)
    };
    for (range, flags) in layout.segments.iter().zip(SEGMENT_FLAGS) {
        let load = cover(elf::PT_LOAD, flags, range.start, range.end - range.start, PAGE);
        rows.insert(after_last(&rows, elf::PT_LOAD), load);
    }
    rows.extend(cover_part(elf::PT_NOTE, Part::Note));
    if input.headers().segment(elf::PT_GNU_EH_FRAME).is_none() {
        rows.extend(cover_part(elf::PT_GNU_EH_FRAME, Part::EhFrameHdr));
    }
    rows
}

fn encode(segment: &Segment) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: U32::new(LE, segment.kind),
        p_flags: U32::new(LE, segment.flags),
        p_offset: U64::new(LE, segment.offset.0),
        p_vaddr: U64::new(LE, segment.address.0),
        p_paddr: U64::new(LE, segment.address.0),
        p_filesz: U64::new(LE, segment.file_size),
        p_memsz: U64::new(LE, segment.memory_size),
        p_align: U64::new(LE, segment.alignment),
    }
}
