//! The input's DWARF sections, from the file itself or from its separate debug file.

use std::borrow::Cow;

use gimli::{EndianSlice, LittleEndian, SectionId};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, SectionFlags};
use rayon::prelude::*;

use crate::input::Input;
use crate::output::AddedSection;

pub(super) type Bytes<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Dwarf<'a> = gimli::Dwarf<Bytes<'a>>;
pub(super) type Unit<'a> = gimli::Unit<Bytes<'a>>;

type Elf<'a> = ElfFile64<'a, object::LittleEndian>;

/// Those that are read or extended. Others stay compressed, if they are.
const USED: [SectionId; 10] = [
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugStr,
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStrOffsets,
];

/// A compressed section may claim to be at most this many times larger than it is stored.
const MAX_EXPANSION: u64 = 1100;

pub(super) struct OldDwarf<'input> {
    sections: Vec<(SectionId, Cow<'input, [u8]>)>,
    separate: Option<Elf<'input>>,
}

impl<'input> OldDwarf<'input> {
    /// `None` if there is no DWARF, or if a section cannot be decompressed.
    pub fn find(input: &'input Input) -> Option<Self> {
        let with_dwarf = |bytes| {
            Elf::parse(bytes).ok().filter(|elf| elf.section_by_name(".debug_info").is_some())
        };
        if let Some(elf) = with_dwarf(input.bytes()) {
            return Some(Self { sections: read(&elf)?, separate: None });
        }
        let elf = with_dwarf(input.debug_file()?.bytes())?;
        Some(Self { sections: read(&elf)?, separate: Some(elf) })
    }

    pub fn bytes(&self, id: SectionId) -> &[u8] {
        self.sections.iter().find(|section| section.0 == id).map_or(&[], |section| &section.1)
    }

    pub fn take(&mut self, id: SectionId) -> Cow<'input, [u8]> {
        let section = self.sections.iter_mut().find(|section| section.0 == id);
        section.map(|section| std::mem::take(&mut section.1)).unwrap_or_default()
    }

    pub fn dwarf(&self) -> Dwarf<'_> {
        let load = |id| Ok::<_, std::convert::Infallible>(Bytes::new(self.bytes(id), LittleEndian));
        let Ok(dwarf) = Dwarf::load(load);
        dwarf
    }

    /// The debug sections of the separate file as they are stored; none if the input holds its own.
    pub fn separate_sections(&self) -> impl Iterator<Item = AddedSection<'input>> + '_ {
        self.separate.iter().flat_map(|elf| elf.sections()).filter_map(|section| {
            let prefixes = [".debug_", ".zdebug_", ".gnu_debugaltlink"];
            let name = section.name().ok()?;
            prefixes.iter().find(|prefix| name.starts_with(*prefix))?;
            let SectionFlags::Elf { sh_flags } = section.flags() else { return None };
            let stored = section.data().ok().filter(|bytes| !bytes.is_empty())?;
            Some(AddedSection {
                name: name.to_owned(),
                pieces: vec![stored.into()],
                is_compressed: sh_flags & u64::from(object::elf::SHF_COMPRESSED) != 0,
            })
        })
    }
}

fn read<'a>(elf: &Elf<'a>) -> Option<Vec<(SectionId, Cow<'a, [u8]>)>> {
    let present = USED.par_iter().filter_map(|&id| Some((id, elf.section_by_name(id.name())?)));
    let decompressed = present.map(|(id, section)| {
        let stored = section.compressed_data().ok()?;
        let is_plausible = stored.uncompressed_size / MAX_EXPANSION <= stored.data.len() as u64;
        Some((id, is_plausible.then(|| stored.decompress().ok())??))
    });
    decompressed.collect()
}
