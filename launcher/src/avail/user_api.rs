//! `--install-user-api`: the headers and the user library, in the places where compilers look.

use std::path::Path;

use super::replace;
use crate::failure::Failure;
use crate::installation::{self, USER_LIBRARY, USER_SONAME};

macro_rules! headers {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../../include/rocprofiler-systems/", $name)))),+]
    };
}

const HEADERS: [(&str, &str); 4] = headers!("categories.h", "causal.h", "types.h", "user.h");

/// Returns the flags that build a program against them.
pub(super) fn install(prefix: &Path) -> Result<String, Failure> {
    let failure = |what: &str, path: &Path, cause| {
        Failure::other(format!("cannot {what} {}: {cause}", path.display()))
    };
    let source = installation::file(USER_LIBRARY)?;
    let library = std::fs::read(&source).map_err(|cause| failure("read", &source, cause))?;
    let prefix = std::path::absolute(prefix).map_err(|cause| failure("find", prefix, cause))?;
    let (include, lib) = (prefix.join("include"), prefix.join("lib"));
    for (name, text) in HEADERS {
        replace(&include.join("rocprofiler-systems").join(name), text.as_bytes(), 0o666)?;
    }
    replace(&lib.join(USER_SONAME), &library, 0o777)?;
    let link = lib.join(USER_SONAME.trim_end_matches(".1"));
    if !link.is_symlink() {
        std::os::unix::fs::symlink(USER_SONAME, &link)
            .map_err(|cause| failure("create", &link, cause))?;
    }
    let (include, lib) = (include.display(), lib.display());
    Ok(format!("-I{include} -L{lib} -Wl,-rpath,{lib} -lrocprof-sys-user\n"))
}
