//! The libraries that a binary loads, and which of them are rewritten with it.

mod hint;
mod wiring;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rocprof_sys_patterns::{LibraryClass, LibraryRules, PatternSet};
use rocprof_sys_rewriter::input::{self, Input};

use crate::console::Console;
use crate::failure::Result;
pub use hint::hint_at_others;
pub use wiring::{bypassed, go_betweens, warn_of_bypassed};

#[derive(Clone, Debug)]
pub struct Library {
    /// The name that it is asked for by.
    pub name: OsString,
    /// That name in its folder, whose path has no symbolic link.
    pub path: PathBuf,
    pub class: LibraryClass,
}

/// What the command line says about libraries.
#[derive(Debug)]
pub struct LibraryOptions {
    /// `--with-libraries`; without patterns it takes the program's own.
    pub wanted: Option<PatternSet>,
    pub rules: LibraryRules,
    /// `--internal-library-deps`
    pub spares_dependencies: bool,
}

impl LibraryOptions {
    /// What `binary` loads when it starts, directly or not, in the loader's order.
    pub fn loaded_by(&self, binary: &Path) -> Result<Vec<Library>> {
        let mut libraries: Vec<_> = (ask_loader(binary, None)?.into_iter())
            .map(|(name, path)| Library { class: self.rules.class(&path), name, path })
            .collect();
        if self.spares_dependencies {
            let off_limits = libraries.iter().filter(|it| it.class == LibraryClass::OffLimits);
            let needed: Vec<_> =
                off_limits.flat_map(|it| ask_loader(&it.path, None).unwrap_or_default()).collect();
            for library in &mut libraries {
                if needed.iter().any(|(name, _)| *name == library.name) {
                    library.class = LibraryClass::OffLimits;
                }
            }
        }
        Ok(libraries)
    }

    /// Those of `loaded` that are to be rewritten.
    pub fn choose(&self, loaded: &[Library], console: &Console) -> Result<Vec<Library>> {
        let Some(patterns) = self.wanted.as_ref().filter(|patterns| !patterns.is_empty()) else {
            return Ok(loaded.iter().filter(|it| it.class == LibraryClass::Own).cloned().collect());
        };
        let matches = |library: &&Library| {
            let texts = || [library.name.to_string_lossy(), library.path.to_string_lossy()];
            library.class != LibraryClass::OffLimits && patterns.find(texts).is_some()
        };
        let chosen = loaded.iter().filter(matches).cloned().collect();
        crate::summary::warn_of_unmatched(console, patterns, "library that may be rewritten")?;
        Ok(chosen)
    }
}

/// Such a library cannot be rewritten, and the user may not have noticed that it is missing.
pub fn warn_of_missing(binary: &Input, console: &Console) -> Result<()> {
    let listed = binary.libraries(std::env::var_os("LD_LIBRARY_PATH").as_deref())?;
    listed.iter().filter(|library| library.path.is_none()).try_for_each(|library| {
        let name = library.name.display();
        console.warn(format_args!("{name} is not found; add its folder to LD_LIBRARY_PATH"))
    })
}

/// The name and path of each library that is searched for and found. One that is needed by its
/// path is left out: no run path could put a copy in its place.
fn ask_loader(binary: &Path, library_path: Option<&OsStr>) -> Result<Vec<(OsString, PathBuf)>> {
    let library_path = library_path.map(OsStr::to_owned).or(std::env::var_os("LD_LIBRARY_PATH"));
    let with_real_folder = |library: input::Library| {
        let folder = std::path::absolute(library.path?).ok()?.parent()?.canonicalize().ok()?;
        let path = folder.join(&library.name);
        (!library.name.as_bytes().contains(&b'/')).then_some((library.name, path))
    };
    let listed = Input::inspect(binary)?.libraries(library_path.as_deref())?;
    Ok(listed.into_iter().filter_map(with_real_folder).collect())
}
