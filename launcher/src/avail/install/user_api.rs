//! The headers and the user library, in the places where compilers, pkg-config and CMake look.

use std::path::Path;

use super::{replace, write_template};
use crate::failure::Failure;
use crate::installation::{self, USER_LIBRARY, USER_SONAME};

macro_rules! embedded {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../../", $folder, "/", $name)))),+]
    };
}

/// Folders under the prefix, each with the names and the texts of its files.
#[rustfmt::skip]
const TEXTS: [(&str, &[(&str, &str)]); 3] = [
    ("include/rocprofiler-systems", embedded!("include/rocprofiler-systems": "categories.h", "causal.h", "types.h", "user.h")),
    ("lib/pkgconfig", embedded!("packaging/files": "rocprof-sys-user.pc")),
    ("lib/cmake/rocprofiler-systems", embedded!("packaging/files": "rocprofiler-systems-config.cmake", "rocprofiler-systems-config-version.cmake")),
];

/// Returns the flags that build a program against them.
pub(super) fn install(prefix: &Path) -> Result<String, Failure> {
    let failure = |what: &str, path: &Path, cause| {
        Failure::other(format!("cannot {what} {}: {cause}", path.display()))
    };
    let source = installation::file(USER_LIBRARY)?;
    let library = std::fs::read(&source).map_err(|cause| failure("read", &source, cause))?;
    let (include, lib) = (prefix.join("include"), prefix.join("lib"));
    for (folder, files) in TEXTS {
        for (name, text) in files {
            write_template(&prefix.join(folder).join(name), text)?;
        }
    }
    replace(&lib.join(USER_SONAME), &library, 0o777)?;
    let link = lib.join(USER_SONAME.trim_end_matches(".1"));
    // A wheel holds no links, and has put a copy there.
    if link.symlink_metadata().is_err() {
        std::os::unix::fs::symlink(USER_SONAME, &link)
            .map_err(|cause| failure("create", &link, cause))?;
    }
    let (include, lib) = (include.display(), lib.display());
    Ok(format!("-I{include} -L{lib} -Wl,-rpath,{lib} -lrocprof-sys-user\n"))
}
