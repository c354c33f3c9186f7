//! The section headers, and the sections that are not loaded.
//!
//! The loader reads none of this, but `strip`, `objcopy` and `patchelf` rebuild a file from its
//! sections and lose whatever has none. So every new part gets one.

use std::ops::Range;

use object::elf::{self, SectionHeader64, Sym64};
use object::{LittleEndian as LE, U32, U64};

use super::dynamic::rebuilt_table;
use super::file_header::TablePlace;
use super::image::{Image, Pieces, length};
use super::layout::{Layout, Part, Placed};
use super::section_map::{Fate, SectionMap};
use super::segment_table::{growth, overwrites_dynamic};
use crate::address::{FileOffset, NewAddress, OldAddress};
use crate::input::{DynamicTable, Input, Section, symbol_table};

/// Goes before the name of an old section that stays loaded while a new one takes its name.
const SUPERSEDED: &str = ".rocprofsys.old";

/// A section that is not loaded, and that replaces any of the same name.
pub(crate) struct AddedSection<'bytes> {
    pub name: String,
    pub pieces: Pieces<'bytes>,
    /// Whether `pieces` are a compression header and a compressed stream.
    pub is_compressed: bool,
}

/// Changes to the sections that are not loaded.
#[derive(Default)]
pub(crate) struct SectionEdits<'bytes> {
    pub added: Vec<AddedSection<'bytes>>,
    /// The names of sections to leave out.
    pub dropped: Vec<&'static str>,
}

struct Row<'bytes> {
    header: Section,
    /// The contents, if they have no place in the file yet.
    unplaced: Option<Pieces<'bytes>>,
}

pub(super) struct SectionTable<'bytes> {
    rows: Vec<Row<'bytes>>,
    names: Vec<u8>,
    pub map: SectionMap,
}

impl<'bytes> SectionTable<'bytes> {
    /// The input's sections, the new loaded ones after the old loaded ones, and then `edits`.
    pub fn plan(
        input: &'bytes Input,
        layout: &Layout,
        kept: FileOffset,
        edits: SectionEdits<'bytes>,
    ) -> Self {
        let old = input.sections();
        let names = old.get(input.headers().section_names).map(|names| input.section_bytes(names));
        let mut table = Self {
            rows: Vec::new(),
            names: names.unwrap_or_default().to_vec(),
            map: SectionMap::default(),
        };
        let loaded = old.iter().rposition(|it| it.has_flag(elf::SHF_ALLOC)).map_or(0, |at| at + 1);
        let carry_over = |table: &mut Self, indexes: Range<usize>| {
            for index in indexes {
                let stays = !is_replaced(input, index, &edits);
                let fate = stays.then(|| table.carry_over(input, layout, kept, &old[index]));
                table.map.0.push(fate);
            }
        };
        carry_over(&mut table, 0..loaded);
        let first_new = table.rows.len();
        layout.parts.iter().for_each(|placed| table.describe(input, layout, placed));
        table.keep_abandoned(input, layout);
        table.cover_vacated(input, layout);
        let new = first_new..table.rows.len();
        carry_over(&mut table, loaded..old.len());
        table.renumber_links(new);

        for AddedSection { name, pieces, is_compressed } in edits.added {
            let mut header = Section { kind: elf::SHT_PROGBITS, ..unloaded(&name) };
            if matches!(name.as_str(), ".debug_str" | ".debug_line_str") {
                (header.flags, header.entry_size) = ((elf::SHF_MERGE | elf::SHF_STRINGS).into(), 1);
            }
            if is_compressed {
                header.flags |= u64::from(elf::SHF_COMPRESSED);
                header.alignment = 8;
            }
            table.add(header, Some(pieces));
        }
        table
    }

    fn carry_over(
        &mut self,
        input: &'bytes Input,
        layout: &Layout,
        kept: FileOffset,
        old: &Section,
    ) -> Fate {
        let mut header = old.clone();
        if let Some((address, size)) = new_place(input, layout, old) {
            (header.offset, header.size) = (layout.offset_of(address), size);
            header.address = OldAddress(address.0);
            if old.kind == elf::SHT_DYNAMIC {
                header.flags |= u64::from(elf::SHF_WRITE);
            }
        }
        if matches!(old.name.as_str(), ".eh_frame" | ".eh_frame_hdr")
            || (old.name == ".text" && clones_are_text(input, layout))
        {
            header.name_offset = self.add_name(&format!("{SUPERSEDED}{}", old.name));
            if header.kind == elf::SHT_X86_64_UNWIND {
                header.kind = elf::SHT_PROGBITS;
            }
        }
        let distance = header.address - old.address;
        let is_behind = !old.has_flag(elf::SHF_ALLOC) && old.stored().end > kept;
        let unplaced = is_behind.then(|| vec![input.section_bytes(old).into()]);
        self.rows.push(Row { header, unplaced });
        Fate { index: self.rows.len() as u16 - 1, was_at: old.addresses(), distance }
    }

    /// Gives a new part a section, unless an old header follows it.
    fn describe(&mut self, input: &Input, layout: &Layout, placed: &Placed) {
        let has_relocations = |it| rebuilt_table(input, it) == Some(DynamicTable::Relocations);
        let (name, kind, entry_size) = match placed.part {
            Part::Note => (".note.rocprofsys", elf::SHT_NOTE, 0),
            Part::Descriptor => (".rocprofsys.module", elf::SHT_PROGBITS, 0),
            Part::Sites => (".rocprofsys.sites", elf::SHT_PROGBITS, 0),
            Part::Points => (".rocprofsys.points", elf::SHT_PROGBITS, 0),
            Part::Counters => (".rocprofsys.counters", elf::SHT_PROGBITS, 0),
            Part::EhFrameHdr => (".eh_frame_hdr", elf::SHT_PROGBITS, 0),
            Part::EhFrame => (".eh_frame", elf::SHT_PROGBITS, 0),
            Part::ExceptTable => (".rocprofsys.gcc_except_table", elf::SHT_PROGBITS, 0),
            Part::JumpTables => (".rocprofsys.rodata", elf::SHT_PROGBITS, 0),
            Part::Text if clones_are_text(input, layout) => (".text", elf::SHT_PROGBITS, 0),
            Part::Text => (".rocprofsys.text", elf::SHT_PROGBITS, 0),
            Part::Hooks => (".rocprofsys.init", elf::SHT_PROGBITS, 0),
            Part::Import => (".rocprofsys.got", elf::SHT_PROGBITS, 0),
            Part::Pointers => (".rocprofsys.data", elf::SHT_PROGBITS, 0),
            Part::Control => (".rocprofsys.gates", elf::SHT_PROGBITS, 0),
            Part::Table(DynamicTable::Relocations)
                if !input.sections().iter().any(has_relocations) =>
            {
                (".rela.dyn", elf::SHT_RELA, size_of::<elf::Rela64<LE>>() as u64)
            }
            Part::Table(_) | Part::Dynamic | Part::Displaced(_) | Part::SegmentTable => return,
        };
        if placed.size == 0 {
            return;
        }
        let allows = |flag| u32::from(placed.part.segment_flags() & flag != 0);
        let access =
            (allows(elf::PF_W) * elf::SHF_WRITE) | (allows(elf::PF_X) * elf::SHF_EXECINSTR);
        let header = Section {
            kind,
            flags: (elf::SHF_ALLOC | access).into(),
            address: OldAddress(placed.address.0),
            offset: layout.offset_of(placed.address),
            size: placed.size,
            alignment: placed.part.alignment(),
            entry_size,
            ..unloaded(name)
        };
        self.add(header, None);
    }

    /// Keeps `strip` from clearing an old dynamic section, which code may read as `_DYNAMIC`.
    fn keep_abandoned(&mut self, input: &Input, layout: &Layout) {
        let old = input.sections().iter().find(|section| section.kind == elf::SHT_DYNAMIC);
        let abandoned = layout.find(Part::Dynamic).is_some() && !overwrites_dynamic(input);
        if let Some(old) = old.filter(|_| abandoned) {
            let name = format!("{SUPERSEDED}{}", old.name);
            let kind = elf::SHT_PROGBITS;
            self.add(Section { name, kind, link: 0, entry_size: 0, ..*old }, None);
        }
    }

    /// Claims the space between the program headers and the first section that stayed. In a program
    /// at a fixed address, `patchelf` would put the dynamic section there, where it is read-only.
    fn cover_vacated(&mut self, input: &Input, layout: &Layout) {
        if input.is_position_independent() || layout.find(Part::SegmentTable).is_some() {
            return;
        }
        let Some(address) = growth(input).map(|rows| rows.end) else { return };
        let (Some(offset), Some(rest)) = (input.offset_of(address), input.bytes_from(address))
        else {
            return;
        };
        let loaded = self.rows.iter().map(|row| &row.header).filter(|it| it.takes_addresses());
        let size =
            loaded.map(|section| section.address - address).fold(rest.len() as u64, u64::min);
        let (kind, flags) = (elf::SHT_PROGBITS, elf::SHF_ALLOC.into());
        let name = format!("{SUPERSEDED}.tables");
        self.add(Section { kind, flags, address, offset, size, ..unloaded(&name) }, None);
    }

    fn renumber_links(&mut self, new: Range<usize>) {
        let symbols = self.rows.iter().position(|row| row.header.kind == elf::SHT_DYNSYM);
        for (index, Row { header, .. }) in self.rows.iter_mut().enumerate() {
            let relocates = matches!(header.kind, elf::SHT_RELA | elf::SHT_REL);
            if !new.contains(&index) {
                header.link = self.map.index(header.link);
                if relocates || header.has_flag(elf::SHF_INFO_LINK) {
                    header.info = self.map.index(header.info);
                }
            } else if relocates {
                header.link = symbols.unwrap_or(0) as u32;
            }
        }
    }

    fn add_name(&mut self, name: &str) -> u32 {
        let offset = self.names.len();
        self.names.extend_from_slice(name.as_bytes());
        self.names.push(0);
        offset as u32
    }

    fn add(&mut self, mut header: Section, unplaced: Option<Pieces<'bytes>>) {
        header.name_offset = self.add_name(&header.name);
        self.rows.push(Row { header, unplaced });
    }

    /// The index of the section of a new part.
    pub fn index_of(&self, layout: &Layout, part: Part) -> u16 {
        let address = layout.address(part).0;
        let is_it = |row: &Row| row.header.address.0 == address && row.header.size > 0;
        self.rows.iter().position(is_it).unwrap_or(0) as u16
    }

    /// Adds `.symtab`, whose first `locals` rows are local, and `.strtab`.
    pub fn add_symbols(&mut self, rows: Vec<u8>, locals: u32, names: Pieces<'bytes>) {
        let header = Section {
            kind: elf::SHT_SYMTAB,
            link: self.rows.len() as u32 + 1,
            info: locals,
            alignment: 8,
            entry_size: size_of::<Sym64<LE>>() as u64,
            ..unloaded(".symtab")
        };
        self.add(header, Some(vec![rows.into()]));
        self.add(Section { kind: elf::SHT_STRTAB, ..unloaded(".strtab") }, Some(names));
    }

    /// Appends the sections that have no place yet, and the table. The names' row is the last.
    pub fn finish(mut self, image: &mut Image<'bytes>) -> TablePlace {
        self.add(Section { kind: elf::SHT_STRTAB, ..unloaded(".shstrtab") }, None);
        if let Some(last) = self.rows.last_mut() {
            last.unplaced = Some(vec![self.names.into()]);
        }
        let mut rows = Vec::with_capacity(self.rows.len());
        for Row { mut header, unplaced } in self.rows {
            if let Some(pieces) = unplaced {
                if header.is_stored() {
                    header.size = length(&pieces);
                }
                header.offset = image.append(pieces, header.alignment);
            }
            rows.push(encode(&header));
        }
        (image.append(vec![object::bytes_of_slice(&rows).to_vec().into()], 8), rows.len() as u16)
    }
}

/// valgrind and perf find source lines only in the section called `.text`. So that name goes to the
/// clones if they stand for most of the code.
fn clones_are_text(input: &Input, layout: &Layout) -> bool {
    let clones = layout.find(Part::Text).map_or(0, |placed| placed.size);
    input.section(".text").is_some_and(|old| clones >= old.size / 2)
}

fn unloaded(name: &str) -> Section {
    Section { name: name.to_owned(), alignment: 1, ..Section::default() }
}

/// Whether the output leaves the section out, or has its own in its place.
fn is_replaced(input: &Input, index: usize, edits: &SectionEdits) -> bool {
    let section = &input.sections()[index];
    if index == 0 || section.has_flag(elf::SHF_ALLOC) {
        return false;
    }
    // What `--emit-relocs` kept describes the old code, by the old symbols' indexes.
    let of_symbols = symbol_table(input.sections()).is_some_and(|(at, symbols, _)| {
        index == at || index == symbols.link as usize || section.link as usize == at
    });
    let name = section.name.replacen(".zdebug", ".debug", 1);
    let mut edited =
        edits.added.iter().map(|it| it.name.as_str()).chain(edits.dropped.iter().copied());
    of_symbols || index == input.headers().section_names || edited.any(|edited| edited == name)
}

/// The address and size of a loaded section that has moved.
fn new_place(input: &Input, layout: &Layout, old: &Section) -> Option<(NewAddress, u64)> {
    let part = match rebuilt_table(input, old) {
        Some(table) => Part::Table(table),
        None if old.kind == elf::SHT_DYNAMIC => Part::Dynamic,
        None if old.takes_addresses() => return Some((layout.displaced(old.address)?, old.size)),
        None => return None,
    };
    layout.find(part).map(|placed| (placed.address, placed.size))
}

fn encode(section: &Section) -> SectionHeader64<LE> {
    SectionHeader64 {
        sh_name: U32::new(LE, section.name_offset),
        sh_type: U32::new(LE, section.kind),
        sh_flags: U64::new(LE, section.flags),
        sh_addr: U64::new(LE, section.address.0),
        sh_offset: U64::new(LE, section.offset.0),
        sh_size: U64::new(LE, section.size),
        sh_link: U32::new(LE, section.link),
        sh_info: U32::new(LE, section.info),
        sh_addralign: U64::new(LE, section.alignment),
        sh_entsize: U64::new(LE, section.entry_size),
    }
}
