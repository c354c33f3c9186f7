//! Builds the new `.eh_frame`, `.eh_frame_hdr` and exception table.

use std::ops::Range;

use rayon::prelude::*;

use super::encoding::{DATA_RELATIVE, OMIT, RELATIVE_32, Reader, SDATA4, UDATA4};
use super::encoding::{put_sleb, put_uleb};
use super::error::UnwindError;
use super::frames::{Cie, Fde, Frames};
use super::piece::{Piece, Span, SpanKind};
use super::remap_lsda::put_lsda;
use super::remap_rows::put_program;
use super::section::{Fragment, Target, UnwindAddresses, offset_between};
use super::unwinding::{Unremappable, Unwinding};
use crate::address::OldAddress;

/// Entries in one unit of parallel work. It is fixed, so that the output does not depend on the
/// number of threads.
const BATCH_SIZE: usize = 1024;
const HEADER_SIZE: usize = 12;
const TERMINATOR: [u8; 4] = [0; 4];

/// The unwind tables of the output, for the old code and the new.
#[derive(Debug)]
pub struct UnwindTables {
    /// One for each of the input's, and last the one for our own routines.
    cies: Fragment,
    cie_offsets: Vec<u32>,
    batches: Vec<Batch>,
}

#[derive(Debug, Default)]
struct Batch {
    fdes: Fragment,
    lsdas: Fragment,
    entries: Vec<Entry>,
}

/// An FDE of a batch.
#[derive(Debug)]
struct Entry {
    at: u32,
    cie: u32,
    start: Target,
}

impl UnwindTables {
    /// Describes the old code, the `pieces`, and the `hops`: jumps from an entry to its clone that
    /// were put in the padding between old functions.
    ///
    /// `landing_pad` is given the index of a piece and one of its old landing pads. It returns the
    /// offset of the new pad from the start of the new code.
    pub fn build(
        frames: &Frames,
        pieces: &[Piece],
        hops: &[Range<OldAddress>],
        landing_pad: impl Fn(usize, OldAddress) -> Option<u32> + Sync,
    ) -> Result<Self, UnwindError> {
        let mut cies = Fragment::default();
        let all_cies = frames.cies.iter().chain([&Cie::PLAIN]);
        let cie_offsets = all_cies.map(|cie| put_cie(&mut cies, cie)).collect();

        let old = frames.fdes().par_chunks(BATCH_SIZE).map(|fdes| {
            let mut batch = Batch::default();
            fdes.iter().try_for_each(|fde| batch.add_old(frames, fde))?;
            Ok(batch)
        });
        let new = pieces.par_chunks(BATCH_SIZE).enumerate().map(|(number, pieces)| {
            let (mut batch, mut unwinding) = (Batch::default(), Unwinding::default());
            for (piece, index) in pieces.iter().zip(number * BATCH_SIZE..) {
                batch.add_piece(frames, piece, &mut unwinding, |pad| landing_pad(index, pad))?;
            }
            Ok(batch)
        });
        // Not collected straight into a `Result`, whose error would be any thread's.
        let results: Vec<Result<Batch, UnwindError>> = old.chain(new).collect();
        let mut batches = results.into_iter().collect::<Result<Vec<_>, _>>()?;

        let mut batch = Batch::default();
        for hop in hops.iter().filter(|hop| frames.containing(hop.start).is_none()) {
            let (start, len) = (Target::Old(hop.start.0), (hop.end.0 - hop.start.0) as u32);
            batch.add(frames.cies.len() as u32, start, len, None, |_| {});
        }
        batches.push(batch);
        Ok(UnwindTables { cies, cie_offsets, batches })
    }

    fn entry_count(&self) -> usize {
        self.batches.iter().map(|batch| batch.entries.len()).sum()
    }

    /// The size of `.eh_frame_hdr`.
    pub fn eh_frame_hdr_size(&self) -> usize {
        HEADER_SIZE + 8 * self.entry_count()
    }

    /// The size of `.eh_frame`.
    pub fn eh_frame_size(&self) -> usize {
        let fdes: usize = self.batches.iter().map(|batch| batch.fdes.bytes.len()).sum();
        self.cies.bytes.len() + fdes + TERMINATOR.len()
    }

    /// The size of the new code's exception table, which may be zero.
    pub fn except_table_size(&self) -> usize {
        self.batches.iter().map(|batch| batch.lsdas.bytes.len()).sum()
    }

    /// Fills the three sections, which have the sizes stated above.
    pub fn write(
        &self,
        addresses: UnwindAddresses,
        eh_frame_hdr: &mut [u8],
        eh_frame: &mut [u8],
        except_table: &mut [u8],
    ) -> Result<(), UnwindError> {
        let code = addresses.code.0;
        self.cies.write(eh_frame, addresses.eh_frame.0, |target| target.address(code, 0))?;
        let mut index = Vec::with_capacity(self.entry_count());
        let (mut fdes_at, mut lsdas_at) = (self.cies.bytes.len(), 0);
        for batch in &self.batches {
            let fdes_address = addresses.eh_frame.0 + fdes_at as u64;
            let lsdas_address = addresses.except_table.0 + lsdas_at as u64;
            let resolve = |target: Target| target.address(code, lsdas_address);
            batch.fdes.write(&mut eh_frame[fdes_at..], fdes_address, resolve)?;
            batch.lsdas.write(&mut except_table[lsdas_at..], lsdas_address, resolve)?;
            for entry in &batch.entries {
                let field = fdes_at + entry.at as usize + 4;
                let distance = field as u32 - self.cie_offsets[entry.cie as usize];
                eh_frame[field..][..4].copy_from_slice(&distance.to_le_bytes());
                index.push((resolve(entry.start), fdes_address + u64::from(entry.at)));
            }
            fdes_at += batch.fdes.bytes.len();
            lsdas_at += batch.lsdas.bytes.len();
        }
        eh_frame[fdes_at..][..TERMINATOR.len()].copy_from_slice(&TERMINATOR);

        // The stable sort is the quick one here: the index is a few sorted runs.
        index.sort();
        let header = addresses.eh_frame_hdr.0;
        let (fields, pairs) = eh_frame_hdr.as_chunks_mut::<4>().0.split_at_mut(HEADER_SIZE / 4);
        fields[0] = [1, RELATIVE_32, UDATA4, DATA_RELATIVE | SDATA4];
        fields[1] = offset_between(header + 4, addresses.eh_frame.0)?;
        fields[2] = (index.len() as u32).to_le_bytes();
        for (pair, (start, fde)) in pairs.as_chunks_mut::<2>().0.iter_mut().zip(index) {
            *pair = [offset_between(header, start)?, offset_between(header, fde)?];
        }
        Ok(())
    }
}

impl Batch {
    fn add_old(&mut self, frames: &Frames, fde: &Fde) -> Result<(), UnwindError> {
        let (cie, program) = (frames.cie_of(fde), frames.program_of(fde));
        let (start, len) = (Target::Old(fde.start.0), (fde.end.0 - fde.start.0) as u32);
        let lsda = (cie.lsda_encoding != OMIT).then_some(Target::Old(fde.lsda));
        if !cie.dialect.holds_address(program) {
            self.add(fde.cie, start, len, lsda, |out| out.extend_from_slice(program.bytes));
            return Ok(());
        }
        let rows = frames.unwinding(fde).map_err(|why| UnwindError::Function(fde.start, why))?.rows;
        let spans = vec![Span { at: 0, old: 0, kind: SpanKind::Copied }];
        let whole = Piece { offset: 0, len, origin: Some(fde.start), spans };
        self.add(fde.cie, start, len, lsda, |out| {
            put_program(out, &rows, &whole, cie.dialect.data_alignment, false);
        });
        Ok(())
    }

    fn add_piece<'a>(
        &mut self,
        frames: &Frames<'a>,
        piece: &Piece,
        unwinding: &mut Unwinding<'a>,
        landing_pad: impl Fn(OldAddress) -> Option<u32>,
    ) -> Result<(), UnwindError> {
        if piece.len == 0 {
            return Ok(());
        }
        let (cie_index, cie) = match piece.origin {
            Some(origin) => {
                // Unwinding stops in code that has no FDE, and so it does in the copy.
                let Some(fde) = frames.containing(origin) else { return Ok(()) };
                unwinding.load(frames, fde).map_err(|why| UnwindError::Function(origin, why))?;
                (fde.cie, frames.cie_of(fde))
            }
            None => {
                unwinding.lsda = None;
                let no_program = Reader { bytes: &[], address: 0 };
                let filled = unwinding.rows.fill(&Cie::PLAIN, no_program, 0, u64::MAX);
                filled.ok_or(UnwindError::Function(OldAddress(0), Unremappable::BadRules))?;
                (frames.cies.len() as u32, &Cie::PLAIN)
            }
        };
        let mut lsda = (cie.lsda_encoding != OMIT).then_some(Target::Old(0));
        if let Some(old) = &unwinding.lsda {
            lsda = Some(Target::Lsda(self.lsdas.bytes.len() as u32));
            put_lsda(&mut self.lsdas, old, piece, landing_pad).map_err(UnwindError::LostPad)?;
        }
        let has_pads = unwinding.landing_pads().next().is_some();
        self.add(cie_index, Target::Code(piece.offset.into()), piece.len, lsda, |out| {
            put_program(out, &unwinding.rows, piece, cie.dialect.data_alignment, has_pads);
        });
        Ok(())
    }

    /// Appends an FDE. `lsda` is given exactly if the CIE calls for one.
    fn add(
        &mut self,
        cie: u32,
        start: Target,
        len: u32,
        lsda: Option<Target>,
        put_program: impl FnOnce(&mut Vec<u8>),
    ) {
        let at = put_entry(&mut self.fdes, |out| {
            out.put_pointer(start);
            out.bytes.extend(len.to_le_bytes());
            out.bytes.push(if lsda.is_some() { 4 } else { 0 });
            if let Some(lsda) = lsda {
                out.put_pointer(lsda);
            }
            put_program(&mut out.bytes);
        });
        self.entries.push(Entry { at, cie, start });
    }
}

/// Appends an entry's length, a zero for its CIE pointer, and its body. Returns its offset.
fn put_entry(out: &mut Fragment, put_body: impl FnOnce(&mut Fragment)) -> u32 {
    let at = out.bytes.len();
    out.bytes.extend([0; 8]);
    put_body(out);
    out.align();
    let len = (out.bytes.len() - at - 4) as u32;
    out.bytes[at..][..4].copy_from_slice(&len.to_le_bytes());
    at as u32
}

/// Appends the CIE with all its pointers made relative. Returns its offset.
fn put_cie(out: &mut Fragment, cie: &Cie) -> u32 {
    let has_lsda = cie.lsda_encoding != OMIT;
    put_entry(out, |out| {
        out.bytes.extend([1, b'z']);
        out.bytes.extend(cie.personality.map(|_| b'P'));
        out.bytes.extend(has_lsda.then_some(b'L'));
        out.bytes.push(b'R');
        out.bytes.extend(cie.is_signal_frame.then_some(b'S'));
        out.bytes.push(0);
        put_uleb(&mut out.bytes, cie.dialect.code_alignment);
        put_sleb(&mut out.bytes, cie.dialect.data_alignment);
        out.bytes.push(cie.return_address_register);
        out.bytes.push(cie.personality.map_or(0, |_| 5) + u8::from(has_lsda) + 1);
        if let Some(personality) = cie.personality {
            out.bytes.push(personality.encoding());
            out.put_pointer(Target::Old(personality.address));
        }
        out.bytes.extend(has_lsda.then_some(RELATIVE_32));
        out.bytes.push(RELATIVE_32);
        out.bytes.extend_from_slice(cie.program);
    })
}
