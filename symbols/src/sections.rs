//! The DWARF sections of one file, decompressed.

use std::borrow::Cow;

use gimli::{EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};
use rayon::prelude::*;

use crate::mapping::Elf;

pub(crate) type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub(crate) type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;

/// Location lists and macros are large, and say nothing about names or lines.
const NEEDED: [SectionId; 10] = [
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

/// Those that tell of names and lines. One that is missing or damaged reads as empty.
#[derive(Default)]
pub struct Sections<'a>(Vec<(SectionId, Option<Cow<'a, [u8]>>)>);

impl<'a> Sections<'a> {
    /// `is_split` is for a `.dwo` file, whose sections have other names.
    pub fn read(elf: &Elf<'a>, is_split: bool) -> Self {
        let read = |&id: &SectionId| {
            let name = if is_split { id.dwo_name()? } else { id.name() };
            let stored = elf.section_by_name(name)?.compressed_data().ok();
            let stored =
                stored.filter(|it| it.uncompressed_size / MAX_EXPANSION <= it.data.len() as u64);
            Some((id, stored.and_then(|it| it.decompress().ok())))
        };
        Self(NEEDED.par_iter().filter_map(read).collect())
    }

    /// Whether one of them could not be read or decompressed.
    pub fn is_damaged(&self) -> bool {
        self.0.iter().any(|(_, bytes)| bytes.is_none())
    }

    /// All of them, for gimli.
    pub fn dwarf(&self) -> Dwarf<'_> {
        let load = |id| Ok::<_, std::convert::Infallible>(self.get(id));
        let Ok(dwarf) = Dwarf::load(load);
        dwarf
    }

    /// One of them.
    pub fn get(&self, wanted: SectionId) -> Reader<'_> {
        let bytes = self.0.iter().find(|(id, _)| *id == wanted).and_then(|(_, it)| it.as_deref());
        Reader::new(bytes.unwrap_or_default(), LittleEndian)
    }

    /// Moves one out, which is empty from then on.
    pub fn take(&mut self, wanted: SectionId) -> Cow<'a, [u8]> {
        let section = self.0.iter_mut().find(|(id, _)| *id == wanted);
        section.and_then(|(_, bytes)| bytes.as_mut()).map(std::mem::take).unwrap_or_default()
    }

    pub(crate) fn into_owned(self) -> Sections<'static> {
        let owned = |bytes: Cow<'_, [u8]>| bytes.into_owned().into();
        Sections(self.0.into_iter().map(|(id, bytes)| (id, bytes.map(owned))).collect())
    }
}
