//! The notes in `PT_NOTE` segments, which outlive `strip`.

use object::LittleEndian as LE;
use object::elf::{self, NoteHeader64};

use super::{Headers, string_at};
use crate::address::OldAddress;

pub(crate) struct Note<'file> {
    pub owner: &'file [u8],
    pub kind: u32,
    pub description: &'file [u8],
    /// Where the description is loaded.
    pub address: OldAddress,
}

/// Every note, up to the first malformed one of each segment.
pub(super) fn all<'file>(
    headers: &'file Headers,
    file: &'file [u8],
) -> impl Iterator<Item = Note<'file>> {
    headers.segments.iter().filter(|segment| segment.kind == elf::PT_NOTE).flat_map(|segment| {
        let alignment = if segment.alignment == 8 { 8 } else { 4 };
        let mut rest = segment.bytes(file);
        std::iter::from_fn(move || take(&mut rest, segment.address + segment.file_size, alignment))
    })
}

/// Takes one note from `rest`, which ends at the address `limit`.
fn take<'file>(rest: &mut &'file [u8], limit: OldAddress, alignment: usize) -> Option<Note<'file>> {
    let (header, _) = object::from_bytes::<NoteHeader64<LE>>(rest).ok()?;
    let owner_start = size_of_val(header);
    let owner_end = owner_start + header.n_namesz.get(LE) as usize;
    let start = owner_end.next_multiple_of(alignment);
    let end = start + header.n_descsz.get(LE) as usize;
    let note = Note {
        owner: string_at(rest.get(owner_start..owner_end)?, 0),
        kind: header.n_type.get(LE),
        description: rest.get(start..end)?,
        address: limit.offset(start as i64 - rest.len() as i64),
    };
    *rest = rest.get(end.next_multiple_of(alignment)..).unwrap_or_default();
    Some(note)
}
