//! Finds the new addresses of old code.

use std::ops::Range;

use crate::address::{NewAddress, OldAddress};
use crate::input::Input;
use crate::unwind::{Extent, Piece};

/// All pieces, by old address.
pub(super) struct Moves<'a> {
    input: &'a Input,
    pieces: &'a [Piece],
    code: NewAddress,
    by_origin: Vec<(u64, usize)>,
}

impl<'a> Moves<'a> {
    pub fn new(input: &'a Input, pieces: &'a [Piece], code: NewAddress) -> Self {
        let cloned = pieces.iter().zip(0..).filter(|(piece, _)| piece.len > 0);
        let mut by_origin: Vec<_> =
            cloned.filter_map(|(piece, index)| Some((piece.origin?.0, index))).collect();
        by_origin.sort();
        Self { input, pieces, code, by_origin }
    }

    /// The indices of the pieces that stem from the old range.
    pub fn starting_in(&self, old: Range<u64>) -> impl Iterator<Item = usize> + '_ {
        // The DWARF of code that the linker discarded starts at or near address 0.
        let end = if self.input.is_code(OldAddress(old.start)) { old.end } else { 0 };
        let first = self.by_origin.partition_point(|entry| entry.0 < old.start);
        self.by_origin[first..].iter().take_while(move |entry| entry.0 < end).map(|entry| entry.1)
    }

    pub fn piece(&self, index: usize) -> &'a Piece {
        &self.pieces[index]
    }

    /// The new addresses of a whole piece.
    pub fn range(&self, index: usize) -> Range<u64> {
        let start = self.code.0 + u64::from(self.pieces[index].offset);
        start..start + u64::from(self.pieces[index].len)
    }

    pub fn map_of(&self, index: usize) -> PieceMap {
        let mut body: Vec<Extent> = self.pieces[index].extents().collect();
        let goes_back = |pair: &[Extent]| {
            pair[1].old_start < pair[0].old_start || pair[1].old_end < pair[0].old_end
        };
        let stubs =
            body.split_off(body.windows(2).position(goes_back).map_or(body.len(), |at| at + 1));
        PieceMap { start: self.range(index).start, body, stubs }
    }
}

/// One piece, ready for many questions.
pub(super) struct PieceMap {
    start: u64,
    /// The extents up to the first one that is out of the old order.
    body: Vec<Extent>,
    stubs: Vec<Extent>,
}

impl PieceMap {
    /// Appends the new ranges that stand for the old one, joining neighbours.
    pub fn translate(&self, old: &Range<u64>, new: &mut Vec<Range<u64>>) {
        let overlaps = |extent: &&Extent| extent.old_start < old.end && old.start < extent.old_end;
        let first = self.body.partition_point(|extent| extent.old_end <= old.start);
        let in_body = self.body[first..].iter().take_while(overlaps);
        for extent in in_body.chain(self.stubs.iter().filter(overlaps)) {
            let [start, end] =
                [old.start, old.end].map(|at| self.start + u64::from(extent.position_of(at)));
            match new.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ if start < end => new.push(start..end),
                _ => {}
            }
        }
    }
}
