//! What the loader writes into the file's memory, and the imports that code reaches that way.

use std::ops::Range;

use object::elf::{self, Rela64};
use object::{LittleEndian as LE, U64};

use super::{DynamicTable, Input, records};
use crate::address::OldAddress;

const WORD: u64 = 8;

/// A dynamic relocation. Packed (RELR) ones appear as `R_X86_64_RELATIVE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The place that the loader writes.
    pub address: OldAddress,
    /// One of `R_X86_64_*`.
    pub kind: u32,
    /// An index for [`Input::dynamic_symbol`], or 0.
    pub symbol: u32,
    /// What is added to the symbol or the load bias.
    pub addend: i64,
}

impl Input {
    /// Every dynamic relocation, in order of address. They are decoded on first use.
    pub fn relocations(&self) -> &[Relocation] {
        self.relocations.get_or_init(|| {
            let mut all: Vec<_> = self.plain_relocations().collect();
            all.extend(self.packed_relocations());
            // The tables are a few sorted runs, which the stable sort merges in linear time.
            all.sort_by_key(|relocation| relocation.address);
            all
        })
    }

    /// The relocations whose place starts in `range`.
    pub fn relocations_in(&self, range: Range<OldAddress>) -> &[Relocation] {
        let all = self.relocations();
        let rest = &all[all.partition_point(|relocation| relocation.address < range.start)..];
        &rest[..rest.partition_point(|relocation| relocation.address < range.end)]
    }

    /// The address in this file that the word at `slot` holds after loading. There is none if a
    /// symbol, which another file may define, or a resolver decides it.
    pub fn pointer_at(&self, slot: OldAddress) -> Option<OldAddress> {
        match self.relocations_in(slot..slot + 1) {
            [] if !self.is_position_independent() => self.word_at(slot).map(OldAddress),
            [only] if only.kind == elf::R_X86_64_RELATIVE => Some(OldAddress(only.addend as u64)),
            _ => None,
        }
    }

    /// The name of the symbol whose address the loader puts in the GOT entry at `slot`.
    pub fn import_at_slot(&self, slot: OldAddress) -> Option<&[u8]> {
        let relocation = self.relocations_in(slot..slot + 1).first()?;
        if !matches!(relocation.kind, elf::R_X86_64_JUMP_SLOT | elf::R_X86_64_GLOB_DAT) {
            return None;
        }
        Some(self.dynamic_symbol(relocation.symbol)?.name)
    }

    /// The name of the symbol that the PLT entry at `stub` jumps to.
    pub fn import_at_stub(&self, stub: OldAddress) -> Option<&[u8]> {
        let code = self.bytes_from(stub)?;
        let rest = code.strip_prefix(b"\xf3\x0f\x1e\xfa").unwrap_or(code); // endbr64
        let rest = match rest {
            [0x41, 0xbb, _, _, _, _, rest @ ..] => rest, // mold's mov $index, %r11d
            _ => rest,
        };
        let rest = rest.strip_prefix(b"\xf2").unwrap_or(rest); // bnd
        let (displacement, rest) = rest.strip_prefix(b"\xff\x25")?.split_first_chunk()?; // jmp *
        let next = stub + (code.len() - rest.len()) as u64;
        self.import_at_slot(next.offset(i32::from_le_bytes(*displacement).into()))
    }

    fn word_at(&self, address: OldAddress) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes_from(address)?.first_chunk()?))
    }

    /// The relocations that are not packed, in the order that they are stored.
    pub(crate) fn plain_relocations(&self) -> impl Iterator<Item = Relocation> {
        let table = |table| records::<Rela64<LE>>(self.dynamic_table(table));
        (table(DynamicTable::Relocations).iter().chain(table(DynamicTable::PltRelocations)))
            .map(|raw| Relocation {
                address: OldAddress(raw.r_offset.get(LE)),
                kind: raw.r_type(LE, false),
                symbol: raw.r_sym(LE, false),
                addend: raw.r_addend.get(LE),
            })
            .filter(|relocation| relocation.kind != elf::R_X86_64_NONE)
    }

    fn packed_relocations(&self) -> impl Iterator<Item = Relocation> {
        let words = records::<U64<LE>>(self.dynamic_table(DynamicTable::PackedRelocations));
        // Each relocates a stored word, which bounds what a damaged table can expand to.
        let limit = self.bytes().len() / WORD as usize;
        unpack(words.iter().map(|word| word.get(LE))).take(limit).filter_map(|address| {
            let addend = self.word_at(address)? as i64;
            Some(Relocation { address, kind: elf::R_X86_64_RELATIVE, symbol: 0, addend })
        })
    }
}

/// An even RELR word is an address; an odd one is a bitmap of the 63 words that come next.
fn unpack(words: impl Iterator<Item = u64>) -> impl Iterator<Item = OldAddress> {
    let mut next = OldAddress(0);
    words.flat_map(move |word| {
        let (start, bitmap, span) = match word & 1 {
            0 => (OldAddress(word), 1, 1),
            _ => (next, word >> 1, 63),
        };
        next = start + span * WORD;
        (0..span).filter(move |bit| bitmap >> bit & 1 != 0).map(move |bit| start + bit * WORD)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_relocations_continue_after_each_address_and_bitmap() {
        let words = [0x1000, 0b1011, 1 << 63 | 1, 0x4000];
        let addresses: Vec<_> = unpack(words.into_iter()).map(|address| address.0).collect();
        assert_eq!(addresses, [0x1000, 0x1008, 0x1018, 0x1008 + 63 * 8 + 62 * 8, 0x4000]);
    }
}
