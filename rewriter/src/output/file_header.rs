//! The file as a whole: its ELF header, its build ID, and any payload at its end.

use object::elf::{self, FileHeader64, SectionHeader64};
use object::{LittleEndian as LE, U16, U64};

use super::image::Image;
use super::layout::Layout;
use crate::address::FileOffset;
use crate::input::{Input, records};

/// Where a header table is, and how many rows it has.
pub(super) type TablePlace = (FileOffset, u16);

/// The end of what the loader reads.
fn loaded_end(input: &Input) -> FileOffset {
    let segments = input.segments().iter().filter(|it| it.kind != elf::PT_NULL && it.file_size > 0);
    let sections = input.sections().iter().filter(|it| it.has_flag(elf::SHF_ALLOC));
    (segments.map(|segment| segment.stored().end))
        .chain(sections.filter(|it| it.is_stored()).map(|section| section.stored().end))
        .fold(input.headers().segment_table.end, Ord::max)
}

/// What follows everything that the headers describe: the archive of a self-extracting program.
fn payload(input: &Input) -> &[u8] {
    let sections = input.sections().iter().filter(|it| it.is_stored()).map(|it| it.stored().end);
    let end = sections.fold(loaded_end(input).max(input.headers().section_table.end), Ord::max);
    &input.bytes()[end.0 as usize..]
}

/// How much of the input keeps its offset in the output.
///
/// Programs find a payload by its old offset, from the end of the file, or from the end of the
/// section headers. It is both kept and appended, so that each way works.
pub(super) fn kept_end(input: &Input) -> FileOffset {
    match payload(input) {
        [] => loaded_end(input),
        _ => FileOffset(input.bytes().len() as u64),
    }
}

/// Changes the build ID by a checksum of what is `new`. Tools such as `perf` cache symbols by
/// build ID, and would take the original's for the output's.
pub(super) fn renew_build_id(image: &mut Image, input: &Input, layout: &Layout, new: [&[u8]; 2]) {
    let Some(note) = input.build_id_note() else { return };
    let checksums = new.map(|bytes| (crc32fast::hash(bytes) | 1).to_le_bytes());
    let mask = checksums.as_flattened().iter().cycle();
    let id = note.description.iter().zip(mask).map(|(old, mask)| old ^ mask).collect();
    let moved = layout.displaced(note.address).map(|address| layout.offset_of(address));
    if let Some(offset) = moved.or(input.offset_of(note.address)) {
        image.patch(offset, id);
    }
}

/// Points the ELF header at the new tables, and appends the payload.
pub(super) fn finish<'a>(
    image: &mut Image<'a>,
    input: &'a Input,
    segments: TablePlace,
    sections: Option<TablePlace>,
) {
    let (section_offset, section_count) = sections.unwrap_or_default();
    let header = FileHeader64 {
        e_phoff: U64::new(LE, segments.0.0),
        e_phnum: U16::new(LE, segments.1),
        e_shoff: U64::new(LE, section_offset.0),
        e_shentsize: U16::new(LE, size_of::<SectionHeader64<LE>>() as u16),
        e_shnum: U16::new(LE, section_count),
        e_shstrndx: U16::new(LE, section_count.saturating_sub(1)),
        ..records::<FileHeader64<LE>>(input.bytes())[0]
    };
    image.patch(FileOffset(0), object::bytes_of(&header).to_vec());
    image.append(vec![payload(input).into()], 1);
}
