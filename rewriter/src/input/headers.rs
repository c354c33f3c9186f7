//! The program and section header tables, checked against the size of the file.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};

use super::string_at;
use crate::address::{FileOffset, OldAddress};
use crate::error::Problem;

/// No address in user space reaches this, so sums of checked addresses cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 56;
/// The kernel reads at most 64 KiB of program headers, and ours must still fit.
const SEGMENT_LIMIT: usize = 1000;
/// Indexes from `SHN_LORESERVE` on need an escape in every table that holds one.
const SECTION_LIMIT: usize = 65_000;
/// Bounds the memory that a table of overlapping names can claim.
const SECTION_NAME_LIMIT: usize = 1024;

/// A program header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// One of `PT_*`.
    pub kind: u32,
    /// A set of `PF_*`.
    pub flags: u32,
    /// Where it is stored.
    pub offset: FileOffset,
    /// Where it is loaded.
    pub address: OldAddress,
    /// How many bytes are stored.
    pub file_size: u64,
    /// How many bytes are loaded; those not stored are zero.
    pub memory_size: u64,
    /// What offset and address agree modulo.
    pub alignment: u64,
}

/// A section header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    /// Its name, with any bytes that are not UTF-8 replaced.
    pub name: String,
    /// Where the exact name is in the table of section names.
    pub name_offset: u32,
    /// One of `SHT_*`.
    pub kind: u32,
    /// A set of `SHF_*`.
    pub flags: u64,
    /// Where it is loaded, if it is.
    pub address: OldAddress,
    /// Where it is stored, if it is.
    pub offset: FileOffset,
    /// Its size in bytes.
    pub size: u64,
    /// The index of the section that it refers to.
    pub link: u32,
    /// A number whose meaning depends on the kind.
    pub info: u32,
    /// What its address is a multiple of.
    pub alignment: u64,
    /// The size of a row, if it is a table.
    pub entry_size: u64,
}

pub(crate) struct Headers {
    pub file_type: u16,
    pub entry: OldAddress,
    pub segment_table: Range<FileOffset>,
    pub section_table: Range<FileOffset>,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section>,
    /// The index of the section that holds the sections' names.
    pub section_names: usize,
    pub code: Vec<Range<OldAddress>>,
}

impl Segment {
    /// The addresses that it covers.
    pub fn addresses(&self) -> Range<OldAddress> {
        self.address..self.address + self.memory_size
    }

    pub(crate) fn stored(&self) -> Range<FileOffset> {
        self.offset..self.offset + self.file_size
    }

    pub(crate) fn bytes<'file>(&self, file: &'file [u8]) -> &'file [u8] {
        slice(file, self.stored()).unwrap_or_default()
    }
}

impl Section {
    /// The addresses that it covers.
    pub fn addresses(&self) -> Range<OldAddress> {
        self.address..self.address + self.size
    }

    /// Whether it has the `SHF_*` flag.
    pub fn has_flag(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }

    /// `.tbss` has an address, but what follows it has the same one.
    pub(crate) fn takes_addresses(&self) -> bool {
        self.has_flag(elf::SHF_ALLOC)
            && !(self.kind == elf::SHT_NOBITS && self.has_flag(elf::SHF_TLS))
    }

    pub(crate) fn is_stored(&self) -> bool {
        !matches!(self.kind, elf::SHT_NOBITS | elf::SHT_NULL)
    }

    pub(crate) fn stored(&self) -> Range<FileOffset> {
        self.offset..self.offset + if self.is_stored() { self.size } else { 0 }
    }

    pub(crate) fn bytes<'file>(&self, file: &'file [u8]) -> &'file [u8] {
        slice(file, self.stored()).unwrap_or_default()
    }
}

impl Headers {
    pub fn parse(file: &[u8]) -> Result<Self, Problem> {
        let header = file_header(file)?;
        let (segment_table, segments) = parse_segments(header, file)?;
        let (section_table, sections) = parse_sections(header, file)?;
        let mut headers = Self {
            file_type: header.e_type.get(LE),
            entry: OldAddress(header.e_entry.get(LE)),
            segment_table,
            section_table,
            segments,
            sections,
            section_names: header.e_shstrndx.get(LE).into(),
            code: Vec::new(),
        };
        headers.code = headers.find_code();
        Ok(headers)
    }

    pub fn segment(&self, kind: u32) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    pub fn loads(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD)
    }

    /// The part of the file from `address` to the end of what its segment stores.
    pub fn stored_from(&self, address: OldAddress) -> Option<Range<usize>> {
        let load = self.loads().find(|load| address - load.address < load.file_size)?;
        Some((load.offset + (address - load.address)).0 as usize..load.stored().end.0 as usize)
    }

    fn find_code(&self) -> Vec<Range<OldAddress>> {
        let executable = || {
            self.loads()
                .filter(|load| load.flags & elf::PF_X != 0)
                .map(|load| load.address..load.address + load.file_size)
        };
        if self.sections.is_empty() {
            return executable().collect();
        }
        let mut code: Vec<_> = (self.sections.iter())
            .filter(|section| section.has_flag(elf::SHF_EXECINSTR) && section.takes_addresses())
            .map(Section::addresses)
            .filter(|range| !range.is_empty())
            .filter(|range| {
                executable().any(|load| load.start <= range.start && range.end <= load.end)
            })
            .collect();
        code.sort_by_key(|range| range.start);
        code.dedup_by(|later, earlier| later.start < earlier.end);
        code
    }
}

/// The sections of a debug file, whose program headers describe another file.
pub(super) fn named_sections(file: &[u8]) -> Result<Vec<Section>, Problem> {
    Ok(parse_sections(file_header(file)?, file)?.1)
}

/// The index of `.symtab`, that section, and the section with its names.
pub(crate) fn symbol_table(sections: &[Section]) -> Option<(usize, &Section, &Section)> {
    let index = sections.iter().position(|section| section.kind == elf::SHT_SYMTAB)?;
    Some((index, &sections[index], sections.get(sections[index].link as usize)?))
}

fn file_header(file: &[u8]) -> Result<&FileHeader64<LE>, Problem> {
    super::records(file).first().ok_or(Problem::Truncated("its ELF header"))
}

fn slice(file: &[u8], range: Range<FileOffset>) -> Option<&[u8]> {
    file.get(range.start.0 as usize..range.end.0 as usize)
}

fn table<'file, Row: object::Pod>(
    file: &'file [u8],
    (offset, count, row_size): (u64, usize, u16),
    part: &'static str,
) -> Result<(Range<FileOffset>, &'file [Row]), Problem> {
    if count == 0 {
        return Ok((FileOffset(0)..FileOffset(0), &[]));
    }
    if usize::from(row_size) != size_of::<Row>() || offset < size_of::<FileHeader64<LE>>() as u64 {
        return Err(Problem::damaged(format!("{part} have an impossible size or place")));
    }
    let range = FileOffset(offset)..FileOffset(offset) + (count * size_of::<Row>()) as u64;
    let bytes = slice(file, range.clone()).ok_or(Problem::Truncated(part))?;
    Ok((range, super::records(bytes)))
}

fn parse_segments(
    header: &FileHeader64<LE>,
    file: &[u8],
) -> Result<(Range<FileOffset>, Vec<Segment>), Problem> {
    let count = usize::from(header.e_phnum.get(LE));
    if count > SEGMENT_LIMIT {
        return Err(Problem::Unsupported(format!("it has more than {SEGMENT_LIMIT} segments")));
    }
    let place = (header.e_phoff.get(LE), count, header.e_phentsize.get(LE));
    let (range, rows) = table::<ProgramHeader64<LE>>(file, place, "its program headers")?;
    let segments = rows.iter().map(|row| Segment {
        kind: row.p_type.get(LE),
        flags: row.p_flags.get(LE),
        offset: FileOffset(row.p_offset.get(LE)),
        address: OldAddress(row.p_vaddr.get(LE)),
        file_size: row.p_filesz.get(LE),
        memory_size: row.p_memsz.get(LE),
        alignment: row.p_align.get(LE),
    });
    let segments: Vec<_> = segments.collect();
    for segment in segments.iter().filter(|segment| segment.kind != elf::PT_NULL) {
        if segment.file_size > 0 && slice(file, segment.stored()).is_none() {
            return Err(Problem::Truncated("a segment"));
        }
        let overfull = segment.kind == elf::PT_LOAD && segment.file_size > segment.memory_size;
        if overfull || segment.address.0.saturating_add(segment.memory_size) > ADDRESS_LIMIT {
            return Err(Problem::damaged("a segment has an impossible size or address"));
        }
    }
    Ok((range, segments))
}

fn parse_sections(
    header: &FileHeader64<LE>,
    file: &[u8],
) -> Result<(Range<FileOffset>, Vec<Section>), Problem> {
    let offset = header.e_shoff.get(LE);
    let count = if offset == 0 { 0 } else { usize::from(header.e_shnum.get(LE)) };
    // A table with a count of zero keeps its true count, too large for the header, in its first row.
    if count > SECTION_LIMIT || (count == 0 && offset != 0 && header.e_shstrndx.get(LE) != 0) {
        return Err(Problem::Unsupported(format!("it has more than {SECTION_LIMIT} sections")));
    }
    let place = (offset, count, header.e_shentsize.get(LE));
    let (range, rows) = table::<SectionHeader64<LE>>(file, place, "its section headers")?;
    let sections = rows.iter().map(|row| Section {
        name: String::new(),
        name_offset: row.sh_name.get(LE),
        kind: row.sh_type.get(LE),
        flags: row.sh_flags.get(LE),
        address: OldAddress(row.sh_addr.get(LE)),
        offset: FileOffset(row.sh_offset.get(LE)),
        size: row.sh_size.get(LE),
        link: row.sh_link.get(LE),
        info: row.sh_info.get(LE),
        alignment: row.sh_addralign.get(LE),
        entry_size: row.sh_entsize.get(LE),
    });
    let mut sections: Vec<_> = sections.collect();
    for section in &sections {
        if section.is_stored() && slice(file, section.stored()).is_none() {
            return Err(Problem::Truncated("a section"));
        }
        if section.address.0.saturating_add(section.size) > ADDRESS_LIMIT {
            return Err(Problem::damaged("a section has an impossible size or address"));
        }
    }
    name_sections(&mut sections, header.e_shstrndx.get(LE).into(), file)?;
    Ok((range, sections))
}

fn name_sections(sections: &mut [Section], names: usize, file: &[u8]) -> Result<(), Problem> {
    if sections.is_empty() {
        return Ok(());
    }
    let names = (sections.get(names))
        .filter(|section| section.kind == elf::SHT_STRTAB)
        .ok_or_else(|| Problem::damaged("its sections have no table of names"))?
        .bytes(file);
    for section in sections {
        let rest = names.get(section.name_offset as usize..).unwrap_or_default();
        let name = string_at(&rest[..rest.len().min(SECTION_NAME_LIMIT)], 0);
        section.name = String::from_utf8_lossy(name).into_owned();
    }
    Ok(())
}
