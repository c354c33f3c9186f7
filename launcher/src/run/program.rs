//! What kind of file the command names, which decides what has to be preloaded.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use object::elf::{DT_NEEDED, ELFMAG, EM_X86_64, FileHeader64, PT_INTERP};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache};
use rocprof_sys_recording::module::NOTE_NAME;

use crate::installation::USER_SONAME;

/// What `execvp` searches if there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

pub(crate) enum Program {
    Dynamic {
        is_rewritten: bool,
        needs_user_library: bool,
    },
    Script,
    /// With the reason, which follows its name.
    Unloadable(&'static str),
    /// `exec` will say why, or run it all the same.
    Unreadable,
}

/// The file that `execvp` would run.
pub(crate) fn locate(name: &OsStr, search_path: Option<&str>) -> Option<PathBuf> {
    let is_executable = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let folders =
        if name.as_bytes().contains(&b'/') { "" } else { search_path.unwrap_or(DEFAULT_PATH) };
    folders.split(':').map(|folder| Path::new(folder).join(name)).find(is_executable)
}

impl Program {
    pub fn find(name: &OsStr, search_path: Option<&str>) -> Self {
        let path = locate(name, search_path);
        path.and_then(|path| Self::read(File::open(path).ok()?)).unwrap_or(Self::Unreadable)
    }

    fn read(file: File) -> Option<Self> {
        let mut magic = [0; ELFMAG.len()];
        if file.read_exact_at(&mut magic, 0).is_err() || magic != ELFMAG {
            return Some(Self::Script);
        }
        let data = &ReadCache::new(file);
        let header = FileHeader64::<LittleEndian>::parse(data).ok();
        let Some(header) = header.filter(|header| header.e_machine(LittleEndian) == EM_X86_64)
        else {
            return Some(Self::Unloadable("is not a program for x86-64"));
        };
        let segments = header.program_headers(LittleEndian, data).ok()?;
        if !segments.iter().any(|segment| segment.p_type(LittleEndian) == PT_INTERP) {
            return Some(Self::Unloadable("is not a dynamically linked program"));
        }
        let notes = segments.iter().filter_map(|segment| segment.notes(LittleEndian, data).ok()?);
        let is_rewritten =
            notes.flatten().map_while(Result::ok).any(|note| note.name() == NOTE_NAME);
        let needs_user_library = needs(header, data, USER_SONAME).unwrap_or(false);
        Some(Self::Dynamic { is_rewritten, needs_user_library })
    }
}

fn needs(
    header: &FileHeader64<LittleEndian>,
    data: &ReadCache<File>,
    library: &str,
) -> Option<bool> {
    let sections = header.sections(LittleEndian, data).ok()?;
    let (entries, names) = sections.dynamic(LittleEndian, data).ok()??;
    let names = sections.strings(LittleEndian, data, names).ok()?;
    let mut needed = entries.iter().filter(|entry| entry.tag32(LittleEndian) == Some(DT_NEEDED));
    Some(needed.any(|entry| {
        entry.val32(LittleEndian).and_then(|at| names.get(at).ok()) == Some(library.as_bytes())
    }))
}
