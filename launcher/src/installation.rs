//! The files that are installed beside the commands.
//!
//! `cargo install` installs only binaries, so the two libraries lie there under the names of programs.

use std::path::PathBuf;

use crate::failure::Failure;

pub(crate) const REPORT: &str = "rocprof-sys-report";
pub(crate) const RUN: &str = "rocprof-sys-run";
pub(crate) const RUNTIME: &str = "rocprof-sys-runtime";
pub(crate) const USER_LIBRARY: &str = "rocprof-sys-user";
pub(crate) const USER_SONAME: &str = "librocprof-sys-user.so.1";

/// The path of the running command.
pub(crate) fn this_command() -> Result<PathBuf, Failure> {
    std::env::current_exe()
        .map_err(|cause| Failure::other(format!("cannot tell where this command lies: {cause}")))
}

/// The path of a file that is installed with it.
pub(crate) fn file(name: &str) -> Result<PathBuf, Failure> {
    let path = this_command()?.with_file_name(name);
    if !path.is_file() {
        let path = path.display();
        return Err(Failure::other(format!(
            "{path} is missing; install all of rocprof-sys in one folder"
        )));
    }
    Ok(path)
}
