//! Finds the separate debug file of an executable or library, in the places where gdb looks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::Object;

use crate::mapping::{Elf, map};

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// An ELF file that holds the symbols and DWARF of another one.
#[derive(Debug)]
pub struct DebugFile {
    path: PathBuf,
    bytes: Mmap,
}

impl DebugFile {
    /// Looks for the debug file of the ELF file `elf`, which was read from `path`: by build-id,
    /// then by `.gnu_debuglink`. A file from another build is never returned.
    pub fn find(path: &Path, elf: &[u8]) -> Option<Self> {
        let elf = Elf::parse(elf).ok()?;
        let build_id = elf.build_id().ok().flatten();
        build_id.and_then(Self::by_build_id).or_else(|| Self::by_link(path, &elf, build_id))
    }

    /// The file into which `dwz` moved what several debug files have in common.
    pub(crate) fn supplement(path: &Path, elf: &Elf) -> Option<Self> {
        let (name, build_id) = elf.gnu_debugaltlink().ok()??;
        Self::open(real_folder(path)?.join(OsStr::from_bytes(name)))
            .filter(|file| file.has_build_id(build_id))
            .or_else(|| Self::by_build_id(build_id))
    }

    /// Where the file was found.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn by_build_id(build_id: &[u8]) -> Option<Self> {
        let (first, rest) = build_id.split_first()?;
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        Self::open(format!("{SYSTEM_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
            .filter(|file| file.has_build_id(build_id))
    }

    fn by_link(path: &Path, elf: &Elf, build_id: Option<&[u8]>) -> Option<Self> {
        let (name, checksum) = elf.gnu_debuglink().ok()??;
        let folder = real_folder(path)?;
        let mirrored = Path::new(SYSTEM_FOLDER).join(folder.strip_prefix("/").ok()?);
        let itself = path.canonicalize().ok()?;
        [folder.clone(), folder.join(".debug"), mirrored]
            .into_iter()
            .map(|folder| folder.join(OsStr::from_bytes(name)))
            .filter(|candidate| *candidate != itself)
            .filter_map(Self::open)
            .find(|file| {
                // Comparing build-ids saves reading the whole file.
                build_id.is_some_and(|id| file.has_build_id(id))
                    || crc32fast::hash(file.bytes()) == checksum
            })
    }

    fn open(path: PathBuf) -> Option<Self> {
        Some(Self { bytes: map(&path)?, path })
    }

    fn has_build_id(&self, wanted: &[u8]) -> bool {
        Elf::parse(self.bytes()).is_ok_and(|elf| elf.build_id().ok().flatten() == Some(wanted))
    }
}

fn real_folder(path: &Path) -> Option<PathBuf> {
    Some(path.canonicalize().ok()?.parent()?.to_owned())
}
