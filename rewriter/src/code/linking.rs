//! Writes the new code and its tables, once they have addresses.

use rayon::prelude::*;

use super::assembler::Blob;
use super::counters::PORCH_SIZE;
use super::fixup::{Base, field};
use super::redirect::{JUMP_SIZE, Patch};
use super::tables::{Encoding, Slot};
use super::{Code, Placed};
use crate::address::{NewAddress, OldAddress};
use crate::error::Problem;
use crate::output::{Contents, Placement};
use crate::survey::FunctionId;

const INT3: u8 = 0xcc;
/// Pieces that one task writes.
const BATCH_SIZE: usize = 512;

impl<'a> Code<'a> {
    /// Everything that the output needs of the code, for these addresses.
    pub fn link(self, at: &Placement) -> Result<Contents<'a>, Problem> {
        let sizes = self.sizes();
        let (mut text, mut jump_tables) = (vec![0; sizes.text], vec![0; sizes.jump_tables]);
        self.write_text(at, &mut text)?;
        self.write_tables(at, &mut jump_tables)?;
        let symbols = self.pieces.iter().enumerate().map(|(index, piece)| {
            // So samples and debuggers call a clone what its calls are called.
            let unnamed = || {
                let function = self.function(self.sources[index - 1].0);
                self.survey.input.name_without_symbol(function.address).into_bytes().into()
            };
            (self.name_of_piece(index).map_or_else(unnamed, Into::into), piece.offset, piece.len)
        });
        let (patches, symbols) =
            rayon::join(|| self.patches(at).collect::<Result<_, _>>(), || symbols.collect());
        let contents = Contents {
            text,
            jump_tables,
            pointers: self.pointers(at).collect(),
            patches: patches?,
            symbols,
            ..Contents::default()
        };
        // There are so many blocks that freeing them is worth a second core.
        rayon::join(|| drop(self.clones), || drop(self.pieces));
        Ok(contents)
    }

    fn write_text(&self, at: &Placement, text: &mut [u8]) -> Result<(), Problem> {
        let mut batches = Vec::new();
        let mut rest = text;
        for first in (0..self.pieces.len()).step_by(BATCH_SIZE).rev() {
            let batch;
            (rest, batch) = rest.split_at_mut(self.pieces[first].offset as usize);
            batches.push((first, batch));
        }
        batches.into_par_iter().try_for_each(|(first, batch)| {
            batch.fill(INT3);
            (first..self.pieces.len().min(first + BATCH_SIZE)).try_for_each(|index| {
                let start = self.pieces[index].offset - self.pieces[first].offset;
                self.write_piece(at, index, &mut batch[start as usize..])
            })
        })
    }

    fn write_piece(&self, at: &Placement, index: usize, out: &mut [u8]) -> Result<(), Problem> {
        let source = index.checked_sub(1).map(|index| self.sources[index]);
        let placed = source.map(|(clone, _)| &self.clones[clone as usize]);
        let blob: &Blob = (placed.zip(source))
            .map_or(&self.thunk, |(placed, (_, part))| &placed.clone.blobs[usize::from(part)]);
        out[..blob.bytes.len()].copy_from_slice(&blob.bytes);

        let piece = &self.pieces[index];
        let origin = piece.origin.unwrap_or_default();
        for fixup in &blob.fixups {
            let field = field(&mut out[fixup.at as usize..]);
            let addend = u32::from_le_bytes(*field);
            let mut from = at.text.0 + u64::from(piece.offset + fixup.at) + 4;
            let target = match (fixup.base, placed) {
                (Base::Old, _) => origin.offset(signed(addend.wrapping_sub(origin.0 as u32))).0,
                (Base::Function, _) => self.entry_of(at, FunctionId(addend)),
                (Base::Control, _) => at.control.0 + u64::from(addend),
                (Base::Counters, _) => at.counters.0 + u64::from(addend),
                (Base::Thunk, _) | (_, None) => at.text.0,
                (Base::Piece(piece), Some(placed)) => {
                    at.text.0 + u64::from(placed.pieces[usize::from(piece)] + addend)
                }
                (Base::Table(table), Some(placed)) => placed.table_address(at, table.into()).0,
                (Base::TableShift(table), Some(placed)) => {
                    from = placed.clone.tables[usize::from(table)].old_start.0;
                    placed.table_address(at, table.into()).offset(signed(addend)).0
                }
            };
            *field = distance(from, target)?;
        }
        Ok(())
    }

    fn entry_of(&self, at: &Placement, function: FunctionId) -> u64 {
        match self.entries[function.index()] {
            0 => self.survey.function(function).address.0,
            offset => at.text.0 + u64::from(offset),
        }
    }

    /// Where old code goes to reach a function's clone.
    fn way_into(&self, at: &Placement, function: FunctionId) -> u64 {
        let (functions, first) = &self.porches;
        match functions.binary_search(&function) {
            Ok(index) => at.text.0 + u64::from(first + index as u32 * PORCH_SIZE),
            Err(_) => self.entry_of(at, function),
        }
    }

    fn write_tables(&self, at: &Placement, out: &mut [u8]) -> Result<(), Problem> {
        for placed in &self.clones {
            for (index, table) in placed.clone.tables.iter().enumerate() {
                let from = match table.encoding {
                    Encoding::FromOldBase(base) => base.0,
                    Encoding::FromStart => placed.table_address(at, index).0,
                    Encoding::Pointer => continue,
                };
                let (entries, _) = out[placed.tables[index] as usize..].as_chunks_mut();
                for (entry, &slot) in entries.iter_mut().zip(&table.slots) {
                    *entry = distance(from, placed.target_of(at, slot).unwrap_or(from))?;
                }
            }
        }
        Ok(())
    }

    /// The link-time value of each slot of the tables of pointers.
    fn pointers(&self, at: &Placement) -> impl Iterator<Item = u64> {
        self.clones.iter().flat_map(move |placed| {
            (placed.clone.tables.iter())
                .filter(|table| table.encoding == Encoding::Pointer)
                .flat_map(|table| &table.slots)
                .map(move |&slot| placed.target_of(at, slot).unwrap_or(0))
        })
    }

    /// The bytes to put over the old code. They do not overlap.
    fn patches(
        &self,
        at: &Placement,
    ) -> impl Iterator<Item = Result<(OldAddress, Vec<u8>), Problem>> {
        self.patches.iter().map(move |&(place, patch)| {
            let bytes = match patch {
                Patch::Hop(distance) => vec![0xeb, distance as u8],
                Patch::Distance(to) => distance(place.0 + 4, self.way_into(at, to))?.to_vec(),
                Patch::Jump(to) => {
                    [&[0xe9][..], &distance(place.0 + JUMP_SIZE, self.way_into(at, to))?].concat()
                }
            };
            Ok((place, bytes))
        })
    }
}

impl Placed {
    fn table_address(&self, at: &Placement, table: usize) -> NewAddress {
        let is_pointers = self.clone.tables[table].encoding == Encoding::Pointer;
        (if is_pointers { at.pointers } else { at.tables }) + self.tables[table]
    }

    fn target_of(&self, at: &Placement, slot: Slot) -> Option<u64> {
        match slot {
            Slot::New(place) => {
                Some(at.text.0 + u64::from(self.pieces[usize::from(place.piece)] + place.offset))
            }
            Slot::Old(target) => Some(target.0),
            Slot::Zero => None,
        }
    }
}

fn signed(field: u32) -> i64 {
    (field as i32).into()
}

fn distance(from: u64, to: u64) -> Result<[u8; 4], Problem> {
    let distance = to.wrapping_sub(from) as i64;
    let short =
        i32::try_from(distance).map_err(|_| Problem::OutOfReach(distance.unsigned_abs()))?;
    Ok(short.to_le_bytes())
}
