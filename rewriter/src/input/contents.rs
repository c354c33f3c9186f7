//! The bytes of a file, mapped so that parts nobody reads cost no memory.

use std::fs::{self, File, Metadata};
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use memmap2::{Mmap, UncheckedAdvice};

use crate::error::Problem;

pub(super) enum Contents {
    Mapped(Mmap, FileIdentity),
    Owned(Vec<u8>),
}

/// What tells one file from another whatever their names, and its permission bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileIdentity {
    device: u64,
    inode: u64,
    pub mode: u32,
}

impl FileIdentity {
    pub fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino(), mode: metadata.mode() }
    }
}

impl Contents {
    pub fn map(path: &Path) -> Result<Self, Problem> {
        // Look before opening: opening a pipe would wait for a writer.
        let metadata = fs::metadata(path).map_err(Problem::Unreadable)?;
        if !metadata.is_file() {
            return Err(Problem::not_a_file(&metadata));
        }
        if metadata.len() == 0 {
            return Err(Problem::Empty);
        }
        let file = File::open(path).map_err(Problem::Unreadable)?;
        // SAFETY: the mapping is read-only and its length is fixed. Like a linker, we rely on
        // nobody changing the input in place while we read it.
        let map = unsafe { Mmap::map(&file) }.map_err(Problem::Unreadable)?;
        Ok(Self::Mapped(map, FileIdentity::of(&metadata)))
    }

    pub fn release_pages(&self) {
        if let Self::Mapped(map, _) = self {
            // SAFETY: the mapping is shared and read-only, so its bytes come back the same.
            unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) }.ok();
        }
    }

    pub fn identity(&self) -> Option<FileIdentity> {
        match self {
            Self::Mapped(_, identity) => Some(*identity),
            Self::Owned(_) => None,
        }
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map, _) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}
