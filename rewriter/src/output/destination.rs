//! The output's name, which never refers to a partial file.
//!
//! The file is written under no name, checked, and then renamed into place. An older output is
//! replaced and not overwritten, so a process that is running it goes on unharmed.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::process::{Resource, getrlimit};
use tempfile::{Builder, TempPath};

use super::image::Image;
use crate::error::{Error, Problem, Result};
use crate::input::{FileIdentity, Input};

const TEMPORARY_PREFIX: &str = ".rocprof-sys-";

/// An output that is being written. Dropping it leaves nothing behind.
pub(super) struct Draft {
    path: PathBuf,
    folder: PathBuf,
    mode: u32,
    file: File,
    /// None while the file has no name, in which case not even a kill leaves it behind.
    name: Option<TempPath>,
}

impl Draft {
    pub fn create(input: &Input, path: &Path) -> Result<Self> {
        Self::open(input, path).map_err(|problem| Error::new(path, problem))
    }

    fn open(input: &Input, path: &Path) -> std::result::Result<Self, Problem> {
        match fs::metadata(path) {
            Ok(old) if Some(FileIdentity::of(&old)) == input.identity() => {
                return Err(Problem::OutputIsInput);
            }
            Ok(old) if !old.is_file() => return Err(Problem::not_a_file(&old)),
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                return Err(Problem::Unwritable(cause));
            }
            _ if path.as_os_str().as_bytes().ends_with(b"/") => {
                return Err(Problem::NotAFile("the name of a directory"));
            }
            _ => {}
        }
        let folder = std::path::absolute(path)
            .and_then(|path| path.parent().unwrap_or(&path).canonicalize())
            .map_err(Problem::Unwritable)?;
        let (file, name) = match nameless_file(&folder) {
            Some(file) => (file, None),
            None => named_file(&folder).map_err(Problem::Unwritable)?,
        };
        // Set-user-ID and the like would now apply to another owner, so they are not passed on.
        let mode = input.identity().map_or(0o755, |input| input.mode & 0o777);
        Ok(Self { path: path.to_owned(), folder, mode, file, name })
    }

    /// The real folder that the output will be in.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Writes the file, and returns a path that it can be read by.
    pub fn write(&self, image: Image) -> Result<PathBuf> {
        // Passing the limit would kill us with SIGXFSZ and no message.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| image.size() > limit) {
            return Err(self.failure(rustix::io::Errno::FBIG.into()));
        }
        image.write(&self.file).map_err(|cause| self.failure(cause))?;
        Ok(self.name.as_deref().map_or_else(|| descriptor_path(&self.file), Path::to_owned))
    }

    /// Gives the file its name.
    pub fn publish(mut self) -> Result<()> {
        self.rename().map_err(|cause| self.failure(cause))
    }

    fn rename(&mut self) -> io::Result<()> {
        self.file.set_permissions(Permissions::from_mode(self.mode))?;
        let name = match self.name.take() {
            // Network file systems, which have no nameless files, report a full disk only now.
            Some(name) => self.file.sync_data().map(|()| name)?,
            None => {
                let source = descriptor_path(&self.file);
                let link = |name: &Path| {
                    Ok(rustix::fs::linkat(CWD, &source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
                };
                let linked = Builder::new().prefix(TEMPORARY_PREFIX).make_in(&self.folder, link)?;
                linked.into_temp_path()
            }
        };
        name.persist(&self.path).map_err(|failure| failure.error)
    }

    fn failure(&self, cause: io::Error) -> Error {
        Error::new(&self.path, Problem::Unwritable(cause))
    }
}

fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn nameless_file(folder: &Path) -> Option<File> {
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).ok()?);
    descriptor_path(&file).exists().then_some(file)
}

fn named_file(folder: &Path) -> io::Result<(File, Option<TempPath>)> {
    let create = |path: &Path| File::create_new(path);
    let (file, name) =
        Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create)?.into_parts();
    Ok((file, Some(name)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::FileOffset;

    #[test]
    fn a_named_draft_vanishes_unless_it_is_published() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("output");
        let written_draft = || {
            let (file, name) = named_file(folder.path()).unwrap();
            let (path, folder) = (path.clone(), folder.path().to_owned());
            let draft = Draft { path, folder, mode: 0o640, file, name };
            let mut image = Image::new(FileOffset(0));
            image.append(vec![b"whole".as_slice().into()], 1);
            assert_eq!(fs::read(draft.write(image).unwrap()).unwrap(), b"whole");
            draft
        };
        let file_count = || fs::read_dir(folder.path()).unwrap().count();

        drop(written_draft());
        assert_eq!(file_count(), 0);
        written_draft().publish().unwrap();
        assert_eq!((file_count(), fs::read(&path).unwrap()), (1, b"whole".to_vec()));
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
