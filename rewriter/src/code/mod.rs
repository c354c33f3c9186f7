//! The new code: a clone of each chosen function, its tables, and the patches that lead to it.
//!
//! [`Code::build`] settles every size and offset. Addresses come in only when it is written.

mod assembler;
mod callers;
mod cloner;
mod counters;
mod edges;
mod fixup;
mod linking;
mod probes;
mod redirect;
mod tables;
mod translation;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::address::OldAddress;
use crate::error::{Problem, Result};
use crate::output::Sizes;
use crate::survey::{Function, FunctionId, Obstacle, Survey};
use crate::unwind::Piece;
use crate::{Progress, Summary, Target};
use assembler::{Assembler, Blob};
use cloner::{Cloned, Cloner};
pub use redirect::Tactic;
use redirect::{Patch, Redirection};
use tables::Encoding;

/// Functions that one task clones with the same scratch memory.
const BATCH_SIZE: usize = 128;
const ENTRY_ALIGNMENT: u64 = 16;
const THUNK_NAME: &[u8] = b"rocprofsys_probe_thunk";

/// Everything that is new in the output and concerns code.
pub(crate) struct Code<'a> {
    survey: &'a Survey<'a>,
    /// With coverage, the guard and the porches follow it.
    thunk: Blob,
    /// The functions that have a porch, in order, and the offset of the first porch.
    porches: (Vec<FunctionId>, u32),
    clones: Vec<Placed>,
    /// The thunk, then the entry part of each clone, then the cold parts.
    pieces: Vec<Piece>,
    /// For each piece after the thunk: an index into `clones`, and one into its blobs.
    sources: Vec<(u32, u16)>,
    /// For each function, the offset of its clone; 0 if it has none.
    entries: Vec<u32>,
    patches: Vec<(OldAddress, Patch)>,
    hops: Vec<Range<OldAddress>>,
    table_size: u64,
    pointer_count: u64,
}

/// A clone, and the offsets of its pieces and tables, each in the area for its kind.
struct Placed {
    clone: Cloned,
    pieces: Vec<u32>,
    tables: Vec<u64>,
}

impl<'a> Code<'a> {
    /// Clones the targets, which name each function once at most.
    pub fn build(
        survey: &'a Survey<'a>,
        targets: &[Target],
        progress: Option<Progress>,
    ) -> Result<(Self, Summary)> {
        let clones = clone_all(survey, targets, progress);
        let made: Vec<_> = clones.iter().flatten().collect();
        let Redirection { outcomes, patches, in_padding } = redirect::plan(survey, &made);
        let is_counting = targets.iter().any(|target| target.counters.is_some());
        let reached =
            made.iter().zip(&outcomes).filter(|(_, tactic)| is_counting && tactic.is_ok());
        let mut with_porch: Vec<_> = reached.map(|(clone, _)| clone.function).collect();
        with_porch.sort_unstable();
        let (thunk, first_porch) = shared_code(&with_porch);
        let mut code = Self {
            survey,
            thunk,
            porches: (with_porch, first_porch),
            clones: Vec::with_capacity(made.len()),
            pieces: Vec::new(),
            sources: Vec::new(),
            entries: vec![0; survey.functions().len()],
            patches,
            hops: in_padding,
            table_size: 0,
            pointer_count: 0,
        };
        let mut summary = Summary::default();
        let mut tactics = outcomes.into_iter();
        for clone in clones {
            summary.outcomes.push(clone.and_then(|clone| {
                let tactic = tactics.next().unwrap_or(Err(Obstacle::NoRoom))?;
                summary.table_jumps += clone.table_jumps as usize;
                summary.translated_jumps += clone.translated_jumps as usize;
                code.add(clone);
                Ok(tactic)
            }));
        }
        code.lay_out().map_err(|problem| survey.input.error(problem))?;
        summary.code_size = code.sizes().text as u64;
        Ok((code, summary))
    }

    fn add(&mut self, clone: Cloned) {
        let tables = clone.tables.iter().map(|table| {
            let (total, step) = match table.encoding {
                Encoding::Pointer => (&mut self.pointer_count, 1),
                _ => (&mut self.table_size, 4),
            };
            let before = std::mem::replace(total, *total + step * table.slots.len() as u64);
            if table.encoding == Encoding::Pointer { before * 8 } else { before }
        });
        let tables = tables.collect();
        self.clones.push(Placed { pieces: vec![0; clone.blobs.len()], tables, clone });
    }

    /// Keeps the functions in their old order, which their author or a profile may have chosen.
    fn lay_out(&mut self) -> std::result::Result<(), Problem> {
        let mut sources: Vec<(u32, u16)> = (self.clones.iter().zip(0..))
            .flat_map(|(placed, index)| (0..placed.pieces.len() as u16).map(move |n| (index, n)))
            .collect();
        sources.par_sort_by_cached_key(|&source| (source.1 != 0, self.origin(source).start));

        let mut end = self.thunk.bytes.len() as u64;
        let spans = std::mem::take(&mut self.thunk.spans);
        self.pieces.push(Piece { offset: 0, len: end as u32, origin: None, spans });
        for &(index, part) in &sources {
            let origin = Some(self.origin((index, part)).start);
            let placed = &mut self.clones[index as usize];
            let blob = &mut placed.clone.blobs[usize::from(part)];
            let start = end.next_multiple_of(if part == 0 { ENTRY_ALIGNMENT } else { 1 });
            end = start + blob.bytes.len() as u64;
            if end > i32::MAX as u64 {
                return Err(Problem::OutOfReach(end));
            }
            let (offset, len) = (start as u32, blob.bytes.len() as u32);
            placed.pieces[usize::from(part)] = offset;
            self.entries[placed.clone.function.index()] = placed.pieces[0];
            self.pieces.push(Piece { offset, len, origin, spans: std::mem::take(&mut blob.spans) });
        }
        self.sources = sources;
        Ok(())
    }

    fn function(&self, clone: u32) -> &'a Function<'a> {
        self.survey.function(self.clones[clone as usize].clone.function)
    }

    fn origin(&self, (clone, part): (u32, u16)) -> &'a Range<OldAddress> {
        &self.function(clone).parts[usize::from(part)]
    }

    pub fn sizes(&self) -> Sizes {
        Sizes {
            text: self.pieces.last().map_or(0, |last| (last.offset + last.len) as usize),
            jump_tables: self.table_size as usize,
            pointer_count: self.pointer_count as usize,
        }
    }

    /// Every range of new code, in order.
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The jumps that were put in padding.
    pub fn hops(&self) -> &[Range<OldAddress>] {
        &self.hops
    }

    /// The offset in the new code of a landing pad that a piece's call sites lead to.
    pub fn landing_pad(&self, piece: usize, old: OldAddress) -> Option<u32> {
        let placed = &self.clones[self.sources.get(piece.checked_sub(1)?)?.0 as usize];
        let pads = &placed.clone.landing_pads;
        let (_, place) = pads[pads.binary_search_by_key(&old, |&(old, _)| old).ok()?];
        Some(placed.pieces[usize::from(place.piece)] + place.offset)
    }

    /// The symbol of the old part that a piece stems from, if it has one.
    pub fn name_of_piece(&self, piece: usize) -> Option<&'a [u8]> {
        let Some(index) = piece.checked_sub(1) else { return Some(THUNK_NAME) };
        let (source, parts) = (self.sources[index], &self.survey.parts);
        let names = match source {
            (clone, 0) => &self.function(clone).names,
            _ => &parts.all[parts.starting_at(self.origin(source).start)?].names,
        };
        names.first().map(|name| name.text.as_bytes())
    }
}

/// The code that belongs to no one function, and the offset in it of the first porch.
fn shared_code(with_porch: &[FunctionId]) -> (Blob, u32) {
    let mut code = Assembler::default();
    probes::put_thunk(&mut code);
    let first = (!with_porch.is_empty()).then(|| counters::put_porches(&mut code, with_porch));
    (code.finish_piece(), first.map_or(0, |label| code.offset_of(label)))
}

fn clone_all(
    survey: &Survey,
    targets: &[Target],
    progress: Option<Progress>,
) -> Vec<std::result::Result<Cloned, Obstacle>> {
    let done = AtomicUsize::new(0);
    let batches = targets.par_chunks(BATCH_SIZE).flat_map_iter(|batch| {
        let mut cloner = Cloner::new(survey);
        let clones: Vec<_> = batch.iter().map(|&target| cloner.clone_function(target)).collect();
        if let Some(progress) = progress {
            progress(done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len(), targets.len());
        }
        clones
    });
    batches.collect()
}
