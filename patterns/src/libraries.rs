//! Which of a program's libraries are its own.

use std::collections::BTreeSet;
use std::path::Path;

use crate::{PatternSet, pattern_file};

const SYSTEM_FOLDERS: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];

/// How readily a library is rewritten along with a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryClass {
    /// Never.
    OffLimits,
    /// When a pattern matches it: it is the run-time of a language, MPI or a GPU.
    Runtime,
    /// When a pattern matches it: it lies in one of the system's folders.
    System,
    /// By default.
    Own,
}

/// The built-in lists of libraries, with the user's changes.
#[derive(Debug)]
pub struct LibraryRules {
    off_limits: BTreeSet<String>,
    runtimes: PatternSet,
}

impl LibraryRules {
    /// The user may name a library by its path, its file name or its stem.
    pub fn new(also_off_limits: &[String], not_off_limits: &[String]) -> Self {
        let list = |text| pattern_file::parse(Path::new("built-in list"), text);
        let built_in = list(include_str!("../lists/off-limits-libraries.txt"));
        let mut off_limits: BTreeSet<_> = built_in.into_iter().map(|line| line.text).collect();
        off_limits.extend(also_off_limits.iter().map(|name| library_stem(Path::new(name))));
        for name in not_off_limits {
            off_limits.remove(&library_stem(Path::new(name)));
        }
        let runtimes = PatternSet::new(list(include_str!("../lists/runtime-libraries.txt")));
        Self { off_limits, runtimes: runtimes.expect("the built-in list is valid") }
    }

    /// The class of the library at `path`, whose folder has no symbolic link in it.
    pub fn class(&self, path: &Path) -> LibraryClass {
        let stem = library_stem(path);
        if self.off_limits.contains(&stem) {
            LibraryClass::OffLimits
        } else if self.runtimes.find(|| [&stem]).is_some() {
            LibraryClass::Runtime
        } else if SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            LibraryClass::System
        } else {
            LibraryClass::Own
        }
    }
}

/// `libm` for `/lib/libm.so.6`.
pub fn library_stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split(".so").next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::LibraryClass::*;
    use super::*;

    #[test]
    fn libraries_are_classed_by_name_and_then_by_folder() {
        let rules = LibraryRules::new(&["libmine.so.2".into()], &["libm".into()]);
        for (path, class) in [
            ("/opt/conda/lib/libstdc++.so.6", OffLimits),
            ("/home/me/libmine.so", OffLimits),
            ("/opt/openmpi/lib/libmpi.so.40", Runtime),
            ("/usr/lib/x86_64-linux-gnu/libm.so.6", System),
            ("/usr/libexec/app/libcore.so", Own),
            ("/usr/local/lib/libcompute.so", Own),
        ] {
            assert_eq!(rules.class(Path::new(path)), class, "{path}");
        }
    }
}
