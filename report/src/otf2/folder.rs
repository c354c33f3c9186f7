//! The files of an archive. They are written in a hidden folder, and move in when all are whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::outputs::partial_of;

/// What Score-P calls its archives, and so what tools look for in a folder.
const NAME: &str = "traces";

pub struct Folder {
    path: PathBuf,
    partial: PathBuf,
}

impl Folder {
    pub fn create(path: &Path) -> io::Result<Self> {
        let partial = partial_of(path);
        // An export that was killed may have left it, and had our process id.
        unless_missing(fs::remove_dir_all(&partial))?;
        let this = Self { path: path.to_owned(), partial };
        fs::create_dir_all(this.partial.join(NAME))?;
        Ok(this)
    }

    /// One of the whole archive.
    pub fn file(&self, extension: &str) -> io::Result<File> {
        File::create_new(self.partial.join(NAME).with_extension(extension))
    }

    pub fn file_of_location(&self, location: u64, extension: &str) -> io::Result<File> {
        File::create_new(self.partial.join(format!("{NAME}/{location}.{extension}")))
    }

    /// Replaces an older archive, but not the results that tools have put beside it. Readers begin at
    /// the anchor, so that goes first and comes last. Gives its path.
    pub fn publish(self) -> io::Result<PathBuf> {
        let (old, new) = (self.path.join(NAME), self.partial.join(NAME));
        fs::create_dir_all(&self.path)?;
        unless_missing(fs::remove_file(old.with_extension("otf2")))?;
        for entry in old.read_dir().into_iter().flatten() {
            let path = entry?.path();
            if ["evt", "def", "snap"].iter().any(|end| path.extension() == Some(end.as_ref())) {
                fs::remove_file(path)?;
            }
        }
        // Other files keep a folder from being replaced, as do those that NFS holds for a reader.
        if fs::rename(&new, &old).is_err() {
            for entry in new.read_dir()?.collect::<io::Result<Vec<_>>>()? {
                fs::rename(entry.path(), old.join(entry.file_name()))?;
            }
        }
        for extension in ["def", "marker", "otf2"] {
            fs::rename(new.with_extension(extension), old.with_extension(extension))?;
        }
        Ok(old.with_extension("otf2"))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.partial).ok();
    }
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
