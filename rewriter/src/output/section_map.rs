//! What became of each section of the input, for the symbols and headers that refer to one.

use std::ops::Range;

use object::elf::{self, Sym64};
use object::{LittleEndian as LE, U16, U64};

use crate::address::OldAddress;

/// A section that is in the output too.
#[derive(Clone)]
pub(super) struct Fate {
    pub index: u16,
    pub was_at: Range<OldAddress>,
    /// How far it has moved in memory.
    pub distance: u64,
}

/// By the index in the input.
#[derive(Default)]
pub(super) struct SectionMap(pub Vec<Option<Fate>>);

impl SectionMap {
    /// `symbol` after it has followed its section; none if that section is gone.
    pub fn follow(&self, symbol: &Sym64<LE>) -> Option<Sym64<LE>> {
        let old = symbol.st_shndx.get(LE);
        if old == elf::SHN_UNDEF || old >= elf::SHN_LORESERVE {
            return Some(*symbol);
        }
        let fate = self.0.get(usize::from(old))?.as_ref()?;
        let mut address = OldAddress(symbol.st_value.get(LE));
        // The loader ignores the index, and some tools leave it pointing at the wrong section.
        if fate.was_at.contains(&address) && symbol.st_type() != elf::STT_TLS {
            address += fate.distance;
        }
        let (st_shndx, st_value) = (U16::new(LE, fate.index), U64::new(LE, address.0));
        Some(Sym64 { st_shndx, st_value, ..*symbol })
    }

    /// The new index for an old one; 0 if that section is gone.
    pub fn index(&self, old: u32) -> u32 {
        self.0.get(old as usize).and_then(Option::as_ref).map_or(0, |fate| fate.index.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_symbol_that_is_inside_its_section_moves_with_it() {
        let moved =
            Fate { index: 7, was_at: OldAddress(0x300)..OldAddress(0x400), distance: 0x9000 };
        let map = SectionMap(vec![None, Some(moved), None]);
        let follow = |section, value| {
            let (st_shndx, st_value) = (U16::new(LE, section), U64::new(LE, value));
            let symbol = map.follow(&Sym64 { st_shndx, st_value, ..Sym64::default() })?;
            Some((symbol.st_shndx.get(LE), symbol.st_value.get(LE)))
        };
        assert_eq!(follow(1, 0x310), Some((7, 0x9310)));
        assert_eq!(follow(1, 0x1000), Some((7, 0x1000)));
        assert_eq!(follow(elf::SHN_ABS, 0x310), Some((elf::SHN_ABS, 0x310)));
        assert_eq!(follow(2, 0), None);
    }
}
