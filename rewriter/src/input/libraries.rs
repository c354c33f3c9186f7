//! The libraries that a file would load.
//!
//! The answer depends on run paths, the loader's cache, `glibc-hwcaps` folders and more, so the
//! system's loader is asked, as `ldd` asks it. It maps the files and runs none of their code.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use memchr::memmem;

use super::Input;
use crate::error::{Problem, Result};

/// The path that the x86-64 ABI gives the loader.
const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

/// A library that a file needs, directly or through another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    /// The name that it is asked for by. One with a `/` is a path, and is not searched for.
    pub name: OsString,
    /// Where the loader finds it, if it does.
    pub path: Option<PathBuf>,
}

impl Input {
    /// Every library that this file loads at start-up, in the order that symbols are searched.
    /// `library_path` is the value of `LD_LIBRARY_PATH`.
    pub fn libraries(&self, library_path: Option<&OsStr>) -> Result<Vec<Library>> {
        let failure = |cause: String| {
            self.error(Problem::Unsupported(format!("its libraries cannot be listed: {cause}")))
        };
        let listing = Command::new(LOADER)
            .arg(self.loaded_path().map_err(|cause| failure(cause.to_string()))?)
            .env_clear()
            .env("LD_TRACE_LOADED_OBJECTS", "1")
            .envs(library_path.map(|folders| ("LD_LIBRARY_PATH", folders)))
            .stdin(Stdio::null())
            .output()
            .map_err(|cause| failure(format!("{LOADER}: {cause}")))?;
        if !listing.status.success() {
            return Err(failure(String::from_utf8_lossy(&listing.stderr).trim().to_owned()));
        }
        Ok(listing.stdout.split(|&byte| byte == b'\n').filter_map(parse_line).collect())
    }
}

/// Reads `name => path (0x...)`, `name => not found` or `path (0x...)`.
fn parse_line(line: &[u8]) -> Option<Library> {
    let line = line.strip_prefix(b"\t")?;
    if let Some(name) = line.strip_suffix(b" => not found") {
        return Some(Library { name: OsStr::from_bytes(name).to_owned(), path: None });
    }
    let line = &line[..memmem::rfind(line, b" (0x")?];
    let (name, path) = match memmem::find(line, b" => ") {
        Some(arrow) => (&line[..arrow], &line[arrow + 4..]),
        None => (line, line),
    };
    let path = Path::new(OsStr::from_bytes(path));
    let is_file = name != b"linux-vdso.so.1" && path != Path::new(LOADER);
    is_file.then(|| Library { name: OsStr::from_bytes(name).to_owned(), path: Some(path.into()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_the_loaders_listing_is_read() {
        let listing = "\tlinux-vdso.so.1 (0x00007ffc)\n\
                       \tliba.so.1 => /my (0x1) libs/liba.so.1 (0x00007f10)\n\
                       \tlibgone.so => not found\n\
                       \t/opt/libb.so (0x00007f20)\n\
                       \t/lib64/ld-linux-x86-64.so.2 (0x00007f30)\n";
        let library = |name: &str, path: Option<&str>| Library {
            name: name.into(),
            path: path.map(PathBuf::from),
        };
        assert_eq!(
            listing.lines().filter_map(|line| parse_line(line.as_bytes())).collect::<Vec<_>>(),
            [
                library("liba.so.1", Some("/my (0x1) libs/liba.so.1")),
                library("libgone.so", None),
                library("/opt/libb.so", Some("/opt/libb.so")),
            ]
        );
    }
}
