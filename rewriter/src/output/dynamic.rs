//! The dynamic section, and the loader's tables that gain an entry.
//!
//! The output needs the runtime and imports one function from it. The symbol goes at the end of
//! `.dynsym`, in no hash chain, so no old index changes. Each table that grows is copied to a new
//! segment. The dynamic section itself grows in place if its linker left spare rows.

use std::borrow::Cow;

use object::elf::{self, Rela64, Sym64};
use object::{I64, LittleEndian as LE, U32, U64};
use rocprof_sys_recording::module::{EVENT_SYMBOL, RUNTIME_SONAME};

use super::hooks;
use super::image::Image;
use super::layout::{Layout, Part};
use super::run_path::RunPath;
use super::section_map::SectionMap;
use super::segment_table::overwrites_dynamic;
use crate::address::{NewAddress, OldAddress};
use crate::error::Problem;
use crate::input::{DT_RELR, DynamicTable, Input, Section, records};

const SYMBOL: usize = size_of::<Sym64<LE>>();
const RELOCATION: usize = size_of::<Rela64<LE>>();
const ENTRY: usize = 16;

/// The tables that are copied, and the kinds of their sections.
const REBUILT: [(DynamicTable, u32); 6] = [
    (DynamicTable::GnuHash, elf::SHT_GNU_HASH),
    (DynamicTable::Hash, elf::SHT_HASH),
    (DynamicTable::Symbols, elf::SHT_DYNSYM),
    (DynamicTable::Strings, elf::SHT_STRTAB),
    (DynamicTable::Versions, elf::SHT_GNU_VERSYM),
    (DynamicTable::Relocations, elf::SHT_RELA),
];

/// The entries that glibc turns into run-time addresses where they stand.
const RELOCATED_BY_LOADER: [u32; 9] = [
    elf::DT_HASH,
    elf::DT_GNU_HASH,
    elf::DT_PLTGOT,
    elf::DT_STRTAB,
    elf::DT_SYMTAB,
    elf::DT_VERSYM,
    elf::DT_RELA,
    elf::DT_JMPREL,
    DT_RELR,
];

/// The table that `section` describes, if the output has a new copy of it.
pub(super) fn rebuilt_table(input: &Input, section: &Section) -> Option<DynamicTable> {
    let &(table, _) = REBUILT.iter().find(|&&(_, kind)| kind == section.kind)?;
    let in_use = input.dynamic().address(table.tag()) == Some(section.address)
        && section.has_flag(elf::SHF_ALLOC)
        && (section.size == 0) == input.dynamic_table(table).is_empty();
    in_use.then_some(table)
}

/// The changes to the loader's tables, as far as they are known before the layout.
pub(super) struct Linkage<'input> {
    input: &'input Input,
    /// Addresses and sizes are filled in later.
    entries: Vec<(u64, u64)>,
    new_strings: Vec<u8>,
    /// The first is the runtime's function.
    new_symbols: Vec<Sym64<LE>>,
    pointer_count: usize,
    /// If the dynamic section moves: the old one's entries that the loader would have written.
    abandoned: Option<Vec<(OldAddress, u32)>>,
}

impl<'input> Linkage<'input> {
    pub fn plan(
        input: &'input Input,
        run_path: &RunPath,
        pointer_count: usize,
    ) -> Result<Self, Problem> {
        let mut linkage = Self {
            input,
            entries: input.dynamic().entries().to_vec(),
            new_strings: Vec::new(),
            new_symbols: Vec::new(),
            pointer_count,
            abandoned: None,
        };
        linkage.import(EVENT_SYMBOL, elf::STB_GLOBAL, elf::STT_FUNC);
        linkage.link_runtime(run_path)?;
        let needed = [elf::DT_INIT, elf::DT_FINI, elf::DT_RELA, elf::DT_RELASZ];
        needed.into_iter().for_each(|tag| linkage.set(tag, 0));
        linkage.set(elf::DT_RELAENT, RELOCATION as u64);
        if overwrites_dynamic(input) {
            linkage.abandoned = Some(Vec::new());
        } else if linkage.entries_size() > input.dynamic().segment().file_size {
            linkage.abandon_old_section();
        }
        Ok(linkage)
    }

    fn link_runtime(&mut self, run_path: &RunPath) -> Result<(), Problem> {
        let mut after_needed = 0;
        for (index, &(tag, name)) in self.input.dynamic().entries().iter().enumerate() {
            if tag == u64::from(elf::DT_NEEDED) {
                let name = self.input.dynamic_string(name);
                let anchored = run_path.anchor(name)?;
                if anchored != name {
                    self.entries[index].1 = self.add_string(&anchored);
                }
                after_needed = index + 1;
            }
        }
        let runtime = self.add_string(RUNTIME_SONAME.as_bytes());
        self.entries.insert(after_needed, (elf::DT_NEEDED.into(), runtime));
        let folders = self.add_string(&run_path.text);
        self.set(run_path.tag, folders);
        Ok(())
    }

    /// Code that reads `_DYNAMIC` goes on reading the old section, which the loader no longer
    /// fills in. Relocations do it instead.
    fn abandon_old_section(&mut self) {
        let segment = self.input.dynamic().segment();
        let mut slots = Vec::new();
        for (index, &(tag, _)) in self.input.dynamic().entries().iter().enumerate() {
            let Ok(tag) = u32::try_from(tag) else { continue };
            let is_written = tag == elf::DT_DEBUG || RELOCATED_BY_LOADER.contains(&tag);
            if is_written && segment.flags & elf::PF_W != 0 {
                slots.push((segment.address + (index * ENTRY + 8) as u64, tag));
            }
        }
        if slots.iter().any(|&(_, tag)| tag == elf::DT_DEBUG) {
            self.import("_r_debug", elf::STB_WEAK, elf::STT_OBJECT);
        }
        self.abandoned = Some(slots);
    }

    fn add_string(&mut self, text: &[u8]) -> u64 {
        let offset = self.old(DynamicTable::Strings).len() + self.new_strings.len();
        self.new_strings.extend_from_slice(text);
        self.new_strings.push(0);
        offset as u64
    }

    fn import(&mut self, name: &str, binding: u8, kind: u8) {
        let st_name = U32::new(LE, self.add_string(name.as_bytes()) as u32);
        self.new_symbols.push(Sym64 { st_name, st_info: binding << 4 | kind, ..Sym64::default() });
    }

    fn set(&mut self, tag: u32, value: u64) {
        match self.entries.iter_mut().rfind(|entry| entry.0 == u64::from(tag)) {
            Some(entry) => entry.1 = value,
            None => self.entries.push((tag.into(), value)),
        }
    }

    fn old(&self, table: DynamicTable) -> &'input [u8] {
        self.input.dynamic_table(table)
    }

    fn old_symbol_count(&self) -> usize {
        self.old(DynamicTable::Symbols).len() / SYMBOL
    }

    fn entries_size(&self) -> u64 {
        ((self.entries.len() + 1) * ENTRY) as u64
    }

    fn tables(&self) -> impl Iterator<Item = DynamicTable> {
        (REBUILT.iter().map(|&(table, _)| table))
            .filter(|&table| table == DynamicTable::Relocations || !self.old(table).is_empty())
    }

    fn size(&self, table: DynamicTable) -> usize {
        let old = self.old(table);
        let symbols = self.old_symbol_count() + self.new_symbols.len();
        let word = |index: usize| records::<U32<LE>>(old)[index].get(LE) as usize;
        // A hash table has a word for each symbol, or each one from the first that is hashed.
        let size = match table {
            DynamicTable::Strings => old.len() + self.new_strings.len(),
            DynamicTable::Symbols => symbols * SYMBOL,
            DynamicTable::Versions => symbols * 2,
            DynamicTable::Hash => 4 * (2 + word(0) + symbols),
            DynamicTable::GnuHash => {
                4 * (4 + 2 * word(2) + word(0) + symbols.saturating_sub(word(1)))
            }
            _ => {
                let abandoned = self.abandoned.as_ref().map_or(0, Vec::len);
                old.len() + (self.pointer_count + abandoned + 1) * RELOCATION
            }
        };
        size.max(old.len())
    }

    pub fn sizes(&self) -> impl Iterator<Item = (Part, u64)> {
        let tables = self.tables().map(|table| (Part::Table(table), self.size(table) as u64));
        tables.chain(self.abandoned.as_ref().map(|_| (Part::Dynamic, self.entries_size())))
    }

    /// Writes the tables and the dynamic section. `pointers` are the targets of [`Part::Pointers`].
    pub fn write(
        mut self,
        image: &mut Image<'input>,
        layout: &Layout,
        sections: &SectionMap,
        pointers: &[u64],
    ) -> Result<(), Problem> {
        self.fill_in_entries(layout);
        let (relative, symbolic) = self.new_relocations(layout, pointers);
        if let Some(count) = self.input.dynamic().value(elf::DT_RELACOUNT) {
            self.set(elf::DT_RELACOUNT, count.saturating_add(relative.len() as u64));
        }
        for table in self.tables() {
            let old = self.old(table);
            let padding = |unit: &[u8]| unit.repeat((self.size(table) - old.len()) / unit.len());
            let pieces = match table {
                DynamicTable::Strings => vec![old.into(), self.new_strings.clone().into()],
                DynamicTable::Symbols => {
                    let old = records(old).iter().map(|old| sections.follow(old).unwrap_or(*old));
                    vec![encode(&old.chain(self.new_symbols.iter().copied()).collect::<Vec<_>>())]
                }
                DynamicTable::Versions => {
                    vec![old.into(), padding(&elf::VER_NDX_GLOBAL.to_le_bytes()).into()]
                }
                DynamicTable::Hash => {
                    let count = (self.old_symbol_count() + self.new_symbols.len()) as u32;
                    let header = [&old[..4], &count.to_le_bytes()].concat();
                    vec![header.into(), old[8..].into(), padding(&[0]).into()]
                }
                // An odd word ends a chain.
                DynamicTable::GnuHash => vec![old.into(), padding(&1u32.to_le_bytes()).into()],
                // `DT_RELACOUNT` counts the relative relocations at the start.
                _ => vec![encode(&relative), old.into(), encode(&symbolic)],
            };
            image.fill(layout, Part::Table(table), pieces)?;
        }
        let rows = self.entries.iter().flat_map(|&(tag, value)| [tag, value]).chain([0, 0]);
        let rows: Vec<u8> = rows.flat_map(u64::to_le_bytes).collect();
        if self.abandoned.is_some() {
            return image.fill(layout, Part::Dynamic, vec![rows.into()]);
        }
        image.patch(self.input.dynamic().segment().offset, rows);
        Ok(())
    }

    fn fill_in_entries(&mut self, layout: &Layout) {
        for tag in [elf::DT_VERDEF, elf::DT_VERNEED, elf::DT_JMPREL, DT_RELR] {
            let moved = self.input.dynamic().address(tag).and_then(|old| layout.displaced(old));
            moved.into_iter().for_each(|address| self.set(tag, address.0));
        }
        for table in self.tables().collect::<Vec<_>>() {
            self.set(table.tag(), layout.address(Part::Table(table)).0);
        }
        self.set(elf::DT_STRSZ, self.size(DynamicTable::Strings) as u64);
        self.set(elf::DT_RELASZ, self.size(DynamicTable::Relocations) as u64);
        self.set(elf::DT_INIT, (layout.address(Part::Hooks) + hooks::INIT.start).0);
        self.set(elf::DT_FINI, (layout.address(Part::Hooks) + hooks::FINI.start).0);
    }

    /// The relative relocations, and those that name a symbol.
    fn new_relocations(
        &self,
        layout: &Layout,
        pointers: &[u64],
    ) -> (Vec<Rela64<LE>>, Vec<Rela64<LE>>) {
        let relocation = |place: u64, kind, symbol: usize, addend: u64| Rela64 {
            r_offset: U64::new(LE, place),
            r_info: Rela64::r_info(LE, false, symbol as u32, kind),
            r_addend: I64::new(LE, addend as i64),
        };
        let pointer = |place, target| relocation(place, elf::R_X86_64_RELATIVE, 0, target);
        let NewAddress(slots) = layout.address(Part::Pointers);
        let mut relative: Vec<_> =
            (slots..).step_by(8).zip(pointers).map(|(slot, &to)| pointer(slot, to)).collect();
        let event = self.old_symbol_count();
        let import = layout.address(Part::Import);
        let mut symbolic = vec![relocation(import.0, elf::R_X86_64_GLOB_DAT, event, 0)];

        for &(slot, tag) in self.abandoned.iter().flatten() {
            // The new relocations do not start with the old ones, which the old size counts.
            let entries = match tag {
                elf::DT_RELA => self.input.dynamic().entries(),
                _ => &self.entries,
            };
            let value =
                entries.iter().rfind(|entry| entry.0 == u64::from(tag)).map_or(0, |it| it.1);
            match tag {
                elf::DT_DEBUG => symbolic.push(relocation(slot.0, elf::R_X86_64_64, event + 1, 0)),
                _ => relative.push(pointer(slot.0, value)),
            }
        }
        (relative, symbolic)
    }
}

fn encode<T: object::Pod>(rows: &[T]) -> Cow<'static, [u8]> {
    object::bytes_of_slice(rows).to_vec().into()
}
