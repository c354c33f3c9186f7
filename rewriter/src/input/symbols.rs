//! The two symbol tables, decoded as they are read.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};
use rayon::prelude::*;
use rocprof_sys_symbols::{main_of, nameless};

use super::{DynamicTable, Input, Section, records, string_at, symbol_table};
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

/// A symbol table as it is stored.
#[derive(Clone, Copy, Default)]
pub(crate) struct SymbolTable<'input> {
    pub rows: &'input [Sym64<LE>],
    pub names: &'input [u8],
    /// The sections that the rows refer to, if they are those of the debug file.
    pub foreign_sections: Option<&'input [Section]>,
}

impl<'input> SymbolTable<'input> {
    fn find(sections: &[Section], file: &'input [u8]) -> Option<Self> {
        let (_, rows, names) = symbol_table(sections)?;
        let (rows, names) = (records(rows.bytes(file)), names.bytes(file));
        Some(Self { rows, names, foreign_sections: None })
    }

    fn decode(self) -> impl ExactSizeIterator<Item = Symbol<'input>> {
        self.rows.iter().map(move |raw| Symbol::decode(raw, self.names))
    }

    /// The same on all cores. The names lie scattered, so most of the time is waiting for memory.
    pub fn decode_in_parallel(self) -> impl IndexedParallelIterator<Item = Symbol<'input>> {
        self.rows.par_iter().map(move |raw| Symbol::decode(raw, self.names))
    }

    pub fn has(self, name: &[u8]) -> bool {
        memchr::memmem::find(self.names, name).is_some() && self.decode().any(|it| it.name == name)
    }
}

impl Input {
    /// What the function at `address` is called if it has no symbol: `main`, or like `app+0x1a40`.
    pub fn name_without_symbol(&self, address: OldAddress) -> String {
        let main = self.main.get_or_init(|| {
            let pointer_at = |slot| Some(self.pointer_at(OldAddress(slot))?.0);
            main_of(self.entry()?.0, self.bytes_from(self.entry()?)?, pointer_at)
        });
        if *main == Some(address.0) { "main".into() } else { nameless(&self.path, address.0) }
    }

    /// The entries of `.symtab` in order: the file's own, or else its debug file's, or none.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        self.full_symbol_table().unwrap_or_default().decode()
    }

    /// The entries of `.dynsym` in order, imports included.
    pub fn dynamic_symbols(&self) -> impl ExactSizeIterator<Item = Symbol<'_>> {
        self.dynamic_symbol_table().decode()
    }

    /// The entries of `.dynsym` that other files are to define.
    pub fn undefined_symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let table = self.dynamic_symbol_table();
        let rows = table.rows.iter().filter(|raw| raw.st_shndx.get(LE) == elf::SHN_UNDEF);
        rows.map(move |raw| Symbol::decode(raw, table.names))
    }

    /// The entry of `.dynsym` that a relocation refers to.
    pub fn dynamic_symbol(&self, index: u32) -> Option<Symbol<'_>> {
        let table = self.dynamic_symbol_table();
        Some(Symbol::decode(table.rows.get(index as usize)?, table.names))
    }

    pub(crate) fn full_symbol_table(&self) -> Option<SymbolTable<'_>> {
        SymbolTable::find(self.sections(), self.bytes()).or_else(|| {
            let (file, sections) = self.debug()?;
            let table = SymbolTable::find(sections, file.bytes())?;
            Some(SymbolTable { foreign_sections: Some(sections), ..table })
        })
    }

    pub(crate) fn dynamic_symbol_table(&self) -> SymbolTable<'_> {
        SymbolTable {
            rows: records(self.dynamic_table(DynamicTable::Symbols)),
            names: self.dynamic_table(DynamicTable::Strings),
            foreign_sections: None,
        }
    }
}
