//! The two symbol tables, decoded as they are read.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::{DynamicTable, Input, Section, records, string_at};
use crate::address::OldAddress;

/// An entry of `.symtab` or `.dynsym`.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'input> {
    /// The name as it is stored, so mangled.
    pub name: &'input [u8],
    /// Its value.
    pub address: OldAddress,
    /// Its size in bytes, or 0 if that is not known.
    pub size: u64,
    /// One of `STT_*`.
    pub kind: u8,
    /// One of `STB_*`.
    pub binding: u8,
    /// One of `STV_*`.
    pub visibility: u8,
    /// The index of its section, or one of `SHN_*`.
    pub section: u16,
}

impl<'input> Symbol<'input> {
    fn decode(raw: &Sym64<LE>, names: &'input [u8]) -> Self {
        Self {
            name: string_at(names, raw.st_name.get(LE).into()),
            address: OldAddress(raw.st_value.get(LE)),
            size: raw.st_size.get(LE),
            kind: raw.st_type(),
            binding: raw.st_bind(),
            visibility: raw.st_visibility(),
            section: raw.st_shndx.get(LE),
        }
    }

    /// Whether this file defines it.
    pub fn is_defined(&self) -> bool {
        self.section != elf::SHN_UNDEF
    }

    /// Whether it names a function of this file, or the resolver of an indirect one.
    pub fn is_function(&self) -> bool {
        self.is_defined() && matches!(self.kind, elf::STT_FUNC | elf::STT_GNU_IFUNC)
    }
}

impl Input {
    /// The entries of `.symtab` in order; none if the file is stripped.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        let (rows, names) = self.symbol_table().map_or((&[][..], &[][..]), |(_, table, names)| {
            (self.section_bytes(table), self.section_bytes(names))
        });
        records(rows).iter().map(move |raw| Symbol::decode(raw, names))
    }

    /// The entries of `.dynsym` in order, imports included.
    pub fn dynamic_symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        let names = self.dynamic_table(DynamicTable::Strings);
        records(self.dynamic_table(DynamicTable::Symbols))
            .iter()
            .map(move |raw| Symbol::decode(raw, names))
    }

    /// The entry of `.dynsym` that a relocation refers to.
    pub fn dynamic_symbol(&self, index: u32) -> Option<Symbol<'_>> {
        let raw = records(self.dynamic_table(DynamicTable::Symbols)).get(index as usize)?;
        Some(Symbol::decode(raw, self.dynamic_table(DynamicTable::Strings)))
    }

    /// The index of `.symtab`, that section, and the section with its names.
    pub(crate) fn symbol_table(&self) -> Option<(usize, &Section, &Section)> {
        let index = self.sections().iter().position(|section| section.kind == elf::SHT_SYMTAB)?;
        let table = &self.sections()[index];
        Some((index, table, self.sections().get(table.link as usize)?))
    }
}
