//! Read-only mappings of the files that hold debug information.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;

pub(crate) type Elf<'a> = object::read::elf::ElfFile64<'a, object::LittleEndian>;

/// Maps `path` if it is a regular file. Paths come from the input, so they may name anything.
pub(crate) fn map(path: &Path) -> Option<Mmap> {
    if !path.is_file() {
        return None;
    }
    let file = File::open(path).ok()?;
    // SAFETY: the mapping is only read. As with every mapped input, another process that
    // truncates the file meanwhile can end this one.
    unsafe { Mmap::map(&file) }.ok()
}
