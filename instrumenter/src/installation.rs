//! The other parts of rocprof-sys, which lie beside this command.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rocprof_sys_recording::module::RUNTIME_SONAME;

use crate::failure::{Failure, Result};

/// `cargo install` installs only executables, so the runtime comes under an executable's name.
const RUNTIME: &str = "rocprof-sys-runtime";
const REPORT: &str = "rocprof-sys-report";

pub struct Installation {
    pub instrumenter: PathBuf,
    pub folder: PathBuf,
    pub runtime: PathBuf,
    pub report: PathBuf,
}

impl Installation {
    pub fn find() -> Result<Self> {
        let instrumenter = std::env::current_exe().map_err(|cause| {
            Failure::File(format!("this command cannot find its own folder: {cause}; mount /proc"))
        })?;
        let folder = instrumenter.parent().unwrap_or(&instrumenter).to_owned();
        let runtime = folder.join(RUNTIME);
        if !runtime.is_file() {
            return Err(Failure::File(format!(
                "'{}' is missing; build or install all of rocprof-sys, and keep its files together",
                runtime.display()
            )));
        }
        Ok(Self { report: folder.join(REPORT), instrumenter, folder, runtime })
    }

    /// Puts the runtime where a file written to `folder` looks for it.
    pub fn supply_runtime(&self, folder: &Path) -> Result<()> {
        // A file that is moved away from its copy looks here. The folder may be read-only, and
        // the link may be there already.
        let _ = symlink(RUNTIME, self.folder.join(RUNTIME_SONAME));
        let copy = folder.join(RUNTIME_SONAME);
        self.copy_runtime(folder, &copy).map_err(|cause| Failure::unwritable(&copy, cause))
    }

    /// By rename, so that programs which are running the old copy go on unharmed.
    fn copy_runtime(&self, folder: &Path, copy: &Path) -> io::Result<()> {
        if has_same_contents(&self.runtime, copy).unwrap_or(false) {
            return Ok(());
        }
        let mut draft = tempfile::Builder::new().prefix(".rocprof-sys-").tempfile_in(folder)?;
        io::copy(&mut File::open(&self.runtime)?, draft.as_file_mut())?;
        draft.as_file().set_permissions(Permissions::from_mode(0o755))?;
        draft.persist(copy).map(drop).map_err(|failure| failure.error)
    }
}

fn has_same_contents(one: &Path, other: &Path) -> io::Result<bool> {
    Ok(fs::metadata(one)?.len() == fs::metadata(other)?.len() && fs::read(one)? == fs::read(other)?)
}
