//! File and line of addresses, from a unit's line table.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use gimli::{LineProgramHeader, LineRow, Unit};
use rustc_hash::FxHashMap;

use crate::sections::{Dwarf, Reader};
use crate::units::{Units, as_path};

/// Where in the source an instruction comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The source file, with its folder.
    pub file: Arc<str>,
    /// From 1; 0 for code that the compiler made up.
    pub line: u32,
    /// From 1; 0 when unknown.
    pub column: u32,
    /// The file that was compiled, which differs from `file` for code from a header.
    pub unit: Arc<str>,
}

/// Which of several rows at one address counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rows {
    /// That of the function or loop that begins there.
    Beginning,
    /// That of the instruction.
    Running,
}

/// The places of those of the sorted `addresses` that `unit` covers, each with its index.
pub(crate) fn in_unit<'a>(
    units: &Units<'a>,
    unit: &Unit<Reader<'a>>,
    addresses: &[u64],
) -> Vec<(usize, Place)> {
    of_rows(units, unit, addresses, Rows::Beginning)
}

pub(crate) fn of_rows<'a>(
    units: &Units<'a>,
    unit: &Unit<Reader<'a>>,
    addresses: &[u64],
    which: Rows,
) -> Vec<(usize, Place)> {
    let Some(program) = &unit.line_program else { return Vec::new() };
    if is_fragment(unit) {
        return Vec::new();
    }
    let rows = rows_at(program.clone(), addresses, which);
    if rows.is_empty() {
        return Vec::new();
    }
    let unit_name = unit_name(units, unit, program.header());
    let mut files = FxHashMap::default();
    let place = |(index, row): (usize, LineRow)| {
        let file = files
            .entry(row.file_index())
            .or_insert_with(|| file_name(units.dwarf, unit, program.header(), row.file_index()))
            .clone()?;
        let column = match row.column() {
            gimli::ColumnType::LeftEdge => 0,
            gimli::ColumnType::Column(column) => column.get() as u32,
        };
        let line = row.line().map_or(0, |line| line.get() as u32);
        let unit = unit_name.clone().unwrap_or_else(|| file.clone());
        Some((index, Place { file, line, column, unit }))
    };
    rows.into_iter().filter_map(place).collect()
}

/// The partial units that `dwz` makes borrow the line table of a real one.
fn is_fragment(unit: &Unit<Reader>) -> bool {
    let mut entries = unit.entries();
    matches!(entries.next_dfs(), Ok(Some((_, root))) if root.tag() == gimli::DW_TAG_partial_unit)
}

/// Several rows may share an address. The first statement among them is the function or the loop
/// that begins there, and later ones are what was inlined into it; the last one covers the
/// addresses that follow.
fn rows_at(
    program: gimli::IncompleteLineProgram<Reader>,
    wanted: &[u64],
    which: Rows,
) -> Vec<(usize, LineRow)> {
    let mut found = Vec::new();
    let mut rows = program.rows();
    let mut first_and_last: Option<(LineRow, LineRow)> = None;
    let mut next = 0;
    while let Ok(Some((_, &row))) = rows.next_row() {
        match &mut first_and_last {
            // Linkers move the lines of code that they discard to address 0.
            None if row.address() == 0 => next = wanted.len(),
            None => next = wanted.partition_point(|&address| address < row.address()),
            Some((first, last)) if row.address() == first.address() && !row.end_sequence() => {
                if row.is_stmt() && !first.is_stmt() {
                    *first = row;
                }
                *last = row;
                continue;
            }
            Some((first, last)) => {
                while let Some(&address) = wanted.get(next).filter(|&&at| at < row.address()) {
                    let begins = address == first.address() && which == Rows::Beginning;
                    found.push((next, if begins { *first } else { *last }));
                    next += 1;
                }
            }
        }
        first_and_last = (!row.end_sequence()).then_some((row, row));
    }
    found
}

/// `None` for the units of link-time optimisation, which mix code from many files.
fn unit_name<'a>(
    units: &Units<'a>,
    unit: &Unit<Reader<'a>>,
    lines: &LineProgramHeader<Reader<'a>>,
) -> Option<Arc<str>> {
    let recorded = match unit.name {
        Some(name) => as_path(name).to_owned(),
        None if lines.version() >= 5 => return file_name(units.dwarf, unit, lines, 0),
        None => units.with_entries(unit, |_, split| Some(as_path(split.name?).to_owned()))?,
    };
    (recorded != Path::new("<artificial>")).then(|| full_name(unit, &recorded))
}

pub(crate) fn file_name<'a>(
    dwarf: &Dwarf<'a>,
    unit: &Unit<Reader<'a>>,
    lines: &LineProgramHeader<Reader<'a>>,
    index: u64,
) -> Option<Arc<str>> {
    let file = lines.file(index)?;
    let name = as_path(dwarf.attr_string(unit, file.path_name()).ok()?);
    // Folder 0 is the one that the compiler ran in, which `full_name` adds.
    let folder = file.directory(lines).filter(|_| file.directory_index() != 0);
    let folder = folder.and_then(|folder| dwarf.attr_string(unit, folder).ok());
    Some(full_name(unit, &folder.map_or(Path::new(""), as_path).join(name)))
}

fn full_name(unit: &Unit<Reader>, name: &Path) -> Arc<str> {
    let joined = unit.comp_dir.map_or(Path::new(""), as_path).join(name);
    let tidy: PathBuf = joined.components().filter(|part| *part != Component::CurDir).collect();
    tidy.to_string_lossy().into()
}
