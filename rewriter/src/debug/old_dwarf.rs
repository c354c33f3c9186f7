//! The input's DWARF sections, from the file itself or from its separate debug file.

use gimli::{EndianSlice, LittleEndian};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, SectionFlags};
use rocprof_sys_symbols::Sections;

use crate::input::Input;
use crate::output::AddedSection;

pub(super) type Bytes<'a> = EndianSlice<'a, LittleEndian>;
pub(super) type Dwarf<'a> = gimli::Dwarf<Bytes<'a>>;
pub(super) type Unit<'a> = gimli::Unit<Bytes<'a>>;

type Elf<'a> = ElfFile64<'a, object::LittleEndian>;

pub(super) struct OldDwarf<'input> {
    pub sections: Sections<'input>,
    separate: Option<Elf<'input>>,
}

impl<'input> OldDwarf<'input> {
    /// `None` if there is no DWARF, or if a section cannot be decompressed.
    pub fn find(input: &'input Input) -> Option<Self> {
        let with_dwarf = |bytes| {
            Elf::parse(bytes).ok().filter(|elf| elf.section_by_name(".debug_info").is_some())
        };
        let read =
            |elf: &Elf<'input>| Some(Sections::read(elf, false)).filter(|it| !it.is_damaged());
        if let Some(elf) = with_dwarf(input.bytes()) {
            return Some(Self { sections: read(&elf)?, separate: None });
        }
        let elf = with_dwarf(input.debug_file()?.bytes())?;
        Some(Self { sections: read(&elf)?, separate: Some(elf) })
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
