//! Which file is meant, and what is to be done with it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rocprof_sys_rewriter::input::{Input, Kind};

use super::Action;
use super::given::Given;
use crate::console::Console;
use crate::failure::{Failure, Result};

/// A name without a folder is the file of that name here or, failing that, a command in `PATH`.
pub fn find_binary(given: &Given, word: &OsStr) -> Result<PathBuf> {
    let path = Path::new(word);
    if word.as_bytes().contains(&b'/') || path.is_file() {
        return Ok(path.to_owned());
    }
    let is_command = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let folders = std::env::split_paths(given.environment.get("PATH").unwrap_or_default());
    let found = folders.map(|folder| folder.join(word)).find(is_command);
    found.or(path.exists().then(|| path.to_owned())).ok_or_else(|| {
        Failure::File(format!("'{}' is not found here or in PATH; check its name", path.display()))
    })
}

pub fn choose_action(given: &Given, binary: &Path, console: &Console) -> Result<Action> {
    let is_library = || Result::Ok(Input::open(binary)?.kind() == Kind::Library);
    if given.is_on("simulate") {
        Ok(Action::Simulate { with_reports: true })
    } else if let Some(output) = given.value("output") {
        Ok(Action::Write(output))
    } else if given.has("output") {
        default_output(binary, is_library()?).map(Action::Write)
    } else if given.has("explain") {
        Ok(Action::Simulate { with_reports: false })
    } else if is_library()? && !given.is_on("force") {
        console.note("a library cannot be run, so this is --simulate; -o rewrites it");
        Ok(Action::Simulate { with_reports: true })
    } else {
        Ok(Action::Run { cache: given.value("cache-dir") })
    }
}

/// For a bare `-o`: the input's name in this folder, unless that is the input. A library must keep
/// its name to be found, so it gets a folder.
fn default_output(binary: &Path, is_library: bool) -> Result<PathBuf> {
    let name = Path::new(binary.file_name().unwrap_or_default());
    if name.canonicalize().ok() != binary.canonicalize().ok() {
        return Ok(Path::new(".").join(name));
    }
    if !is_library {
        return Ok(name.with_added_extension("inst"));
    }
    Ok(Path::new("instrumented").join(name))
}
