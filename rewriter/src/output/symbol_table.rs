//! The output's `.symtab`: the best symbols that the input has, and one for each piece of new code.
//!
//! Tools that find a `.symtab` look no further. So a stripped input's table starts from its debug
//! file's, or else from `.dynsym`.

use std::borrow::Cow;

use object::elf::{self, Sym64};
use object::{LittleEndian as LE, U16, U32, U64};

use super::section_map::SectionMap;
use super::section_table::SectionTable;
use crate::address::NewAddress;
use crate::input::{Input, Section};

/// A function in the new code.
pub(super) struct NewSymbol<'name> {
    pub name: Cow<'name, [u8]>,
    pub section: u16,
    pub address: NewAddress,
    pub size: u64,
}

pub(super) fn add<'input, 'name>(
    input: &'input Input,
    new: impl Iterator<Item = NewSymbol<'name>>,
    sections: &mut SectionTable<'input>,
) {
    let old = input.full_symbol_table().unwrap_or_else(|| input.dynamic_symbol_table());
    let matched = old.foreign_sections.map(|foreign| match_sections(input, foreign, &sections.map));
    let map = matched.as_ref().unwrap_or(&sections.map);
    let kept = |local: bool| {
        (old.rows.iter().skip(1))
            .filter(move |symbol| (symbol.st_bind() == elf::STB_LOCAL) == local)
            .filter_map(|symbol| map.follow(symbol))
    };

    let mut bytes = Vec::with_capacity(size_of_val(old.rows) + 24 * (new.size_hint().0 + 2));
    let put = |bytes: &mut Vec<u8>, row: Sym64<LE>| bytes.extend_from_slice(object::bytes_of(&row));
    put(&mut bytes, Sym64::default());
    kept(true).for_each(|symbol| put(&mut bytes, symbol));
    // Local symbols belong to the file symbol before them. A nameless one ends the last file.
    let st_shndx = U16::new(LE, elf::SHN_ABS);
    put(&mut bytes, Sym64 { st_info: elf::STT_FILE, st_shndx, ..Sym64::default() });
    let mut names = Names { old: old.names, new: vec![0] };
    for symbol in new {
        let row = Sym64 {
            st_name: U32::new(LE, names.offset_of(&symbol.name)),
            st_info: elf::STB_LOCAL << 4 | elf::STT_FUNC,
            st_other: elf::STV_DEFAULT,
            st_shndx: U16::new(LE, symbol.section),
            st_value: U64::new(LE, symbol.address.0),
            st_size: U64::new(LE, symbol.size),
        };
        put(&mut bytes, row);
    }
    let locals = bytes.len() / size_of::<Sym64<LE>>();
    kept(false).for_each(|symbol| put(&mut bytes, symbol));
    sections.add_symbols(bytes, locals as u32, vec![names.old.into(), names.new.into()]);
}

/// The fates of a debug file's sections: those of the input's with the same name and address.
fn match_sections(input: &Input, foreign: &[Section], map: &SectionMap) -> SectionMap {
    let fate = |section: &Section| {
        let same = |own: &Section| own.address == section.address && own.name == section.name;
        map.0[input.sections().iter().position(same)?].clone()
    };
    SectionMap(foreign.iter().map(fate).collect())
}

struct Names<'input> {
    old: &'input [u8],
    new: Vec<u8>,
}

impl Names<'_> {
    /// Most clones are named by a slice of the old table, which need not be stored again.
    fn offset_of(&mut self, name: &[u8]) -> u32 {
        let inside = name.first().and_then(|first| self.old.element_offset(first));
        if let Some(offset) = inside.filter(|at| self.old.get(at + name.len()) == Some(&0)) {
            return offset as u32;
        }
        let offset = self.old.len() + self.new.len();
        self.new.extend_from_slice(name);
        self.new.push(0);
        offset as u32
    }
}
