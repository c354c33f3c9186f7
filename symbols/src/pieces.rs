//! All the code of a file, cut wherever its function or its source line changes.

use std::ops::Range;
use std::sync::Arc;

use object::{Object, ObjectSection, SectionKind};

use crate::image::{READERS, UnwindTables, symbols};
use crate::mapping::Elf;
use crate::{DebugFile, Frame, Image, Sources};

/// Instructions that have the same frames.
#[derive(Clone, Debug)]
pub struct Piece {
    /// Where they lie.
    pub addresses: Range<u64>,
    /// The symbol of the outermost frame; empty if it has none.
    pub symbol: Arc<str>,
    /// As [`Image::frames`] gives them.
    pub frames: Vec<Frame>,
}

impl Image {
    /// The code of all functions by address, without the stubs that lead to other files.
    pub fn pieces(&self) -> Vec<Piece> {
        let elf = self.elf();
        let debug_file = DebugFile::find(self.path(), elf.data());
        let (path, bytes) = (self.path(), elf.data());
        let read = || Sources::open(path, bytes, debug_file.as_ref()).line_starts();
        let mut cuts = READERS.as_ref().map(|pool| pool.install(read)).unwrap_or_default();
        cuts.sort_unstable();
        cuts.dedup();

        let mut pieces = Vec::new();
        for (function, symbol) in functions(&elf, debug_file.as_ref()) {
            let inside = cuts[cuts.partition_point(|&cut| cut <= function.start)..].iter().copied();
            let mut start = function.start;
            for end in inside.take_while(|&cut| cut < function.end).chain([function.end]) {
                let (addresses, symbol) = (start..end, symbol.clone());
                pieces.push(Piece { addresses, symbol, frames: Vec::new() });
                start = end;
            }
        }
        let starts = Vec::from_iter(pieces.iter().map(|piece| piece.addresses.start));
        for (piece, frames) in pieces.iter_mut().zip(self.frames(&starts)) {
            piece.frames = frames;
        }
        pieces
    }
}

/// By address, and none overlaps another. The unwind tables give those that have no symbol.
fn functions(elf: &Elf, debug_file: Option<&DebugFile>) -> Vec<(Range<u64>, Arc<str>)> {
    let debug_elf = debug_file.and_then(|file| Elf::parse(file.bytes()).ok());
    let named = symbols([elf].into_iter().chain(&debug_elf)).into_iter();
    let named = named.map(|it| (it.start..it.end, String::from_utf8_lossy(it.name).into()));
    let unnamed = UnwindTables::of(elf).map(|tables| tables.all()).unwrap_or_default();
    let mut all: Vec<(Range<u64>, Arc<str>)> =
        named.chain(unnamed.into_iter().map(|range| (range, Arc::default()))).collect();
    all.sort_by_key(|(range, _)| range.start);

    let is_stubs = |name: &str| name.starts_with(".plt") || name == ".iplt";
    let code: Vec<_> = (elf.sections())
        .filter(|it| it.kind() == SectionKind::Text && !it.name().is_ok_and(is_stubs))
        .map(|section| section.address()..section.address().saturating_add(section.size()))
        .collect();
    let mut covered = 0;
    all.retain_mut(|(range, _)| {
        range.start = range.start.max(covered);
        let is_new = !Range::is_empty(range) && code.iter().any(|it| it.contains(&range.start));
        covered = if is_new { range.end } else { covered };
        is_new
    });
    all
}
