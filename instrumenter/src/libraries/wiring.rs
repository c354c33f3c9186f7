//! Whether the loader will take the rewritten libraries in place of their originals.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rocprof_sys_patterns::LibraryClass;
use rocprof_sys_rewriter::input::Input;

use super::{Library, ask_loader};
use crate::console::Console;
use crate::failure::Result;

/// A library is looked for by the run path of the first file that needs it. These are the ones
/// that stand between `program` and the `chosen`: each gets a copy that differs in its run path.
pub fn go_betweens(program: &Input, loaded: &[Library], chosen: &[Library]) -> Vec<Library> {
    let needs =
        |input: &Input, library: &Library| input.needed().any(|it| it == library.name.as_bytes());
    let is_in = |all: &[Library], library: &Library| all.iter().any(|it| it.name == library.name);
    let mut found = Vec::new();
    for library in loaded.iter().rev() {
        if (is_in(chosen, library) || is_in(&found, library))
            && !needs(program, library)
            && let Some(first) = loaded
                .iter()
                .find(|it| Input::inspect(&it.path).is_ok_and(|it| needs(&it, library)))
            && first.class != LibraryClass::OffLimits
            && !is_in(chosen, first)
            && !is_in(&found, first)
        {
            found.push(first.clone());
        }
    }
    found
}

/// Each of the `copies` that `program` would pass over, after the file that it would load instead.
/// `library_path` replaces the `LD_LIBRARY_PATH` of this process.
pub fn bypassed<'a>(
    program: &Path,
    copies: &'a [PathBuf],
    library_path: Option<&OsStr>,
) -> Vec<(PathBuf, &'a Path)> {
    if copies.is_empty() {
        return Vec::new();
    }
    // If the loader fails now, it will say why when the program is run.
    let loaded = ask_loader(program, library_path).unwrap_or_default();
    let with_copy = |(name, found): (_, PathBuf)| {
        let copy = copies.iter().find(|copy| copy.file_name() == Some(OsStr::new(&name)))?;
        (copy.canonicalize().ok() != found.canonicalize().ok()).then_some((found, copy.as_path()))
    };
    loaded.into_iter().filter_map(with_copy).collect()
}

pub fn warn_of_bypassed(bypassed: &[(PathBuf, &Path)], console: &Console) -> Result<()> {
    bypassed.iter().try_for_each(|(found, copy)| {
        console.warn(format_args!(
            "the loader prefers '{}' to its rewritten copy; put '{}' first in LD_LIBRARY_PATH",
            found.display(),
            copy.parent().unwrap_or(copy).display(),
        ))
    })
}
