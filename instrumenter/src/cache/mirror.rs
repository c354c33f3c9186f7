//! A look-alike of the file system, in which a few files are replaced by their rewritten copies.
//!
//! Programs find their data from `/proc/self/exe` or `dladdr`, as `../share/app` or the like. So
//! each copy lies under its original's whole path, the folders on the way to it are real, and
//! everything else in those folders is a symbolic link to the real thing.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// Folders further up, such as a cluster's `/home`, are passed over when they are this large.
const MOST_DISTANT_NEIGHBOURS: usize = 2000;

pub struct Mirror {
    root: PathBuf,
}

impl Mirror {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// `original` is absolute, and its folder has no symbolic link in it.
    pub fn image_of(&self, original: &Path) -> PathBuf {
        self.root.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Call [`Mirror::remove_links`] first: through a link, a copy would replace its original.
    pub fn make_folder_for(&self, original: &Path) -> io::Result<()> {
        fs::create_dir_all(self.image_of(original.parent().unwrap_or(original)))
    }

    /// Call [`Mirror::remove_links`] first, for the same reason.
    pub fn remove_copy(&self, original: &Path) -> io::Result<()> {
        unless(ErrorKind::NotFound, fs::remove_file(self.image_of(original)))
    }

    pub fn remove_links(&self) -> io::Result<()> {
        let mut folders = vec![self.root.clone()];
        while let Some(folder) = folders.pop().filter(|folder| folder.exists()) {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                match entry.file_type()? {
                    kind if kind.is_symlink() => fs::remove_file(entry.path())?,
                    kind if kind.is_dir() => folders.push(entry.path()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub fn link_neighbours<'a>(&self, originals: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let homes: BTreeSet<_> = originals.filter_map(Path::parent).collect();
        let folders: BTreeSet<_> = homes.iter().flat_map(|home| home.ancestors()).collect();
        for folder in folders {
            let limit = if homes.contains(folder) { usize::MAX } else { MOST_DISTANT_NEIGHBOURS };
            let names: HashSet<_> = names_in(folder).take(limit).collect();
            let is_distant_root = folder.parent().is_none() && !homes.contains(folder);
            if names.len() < limit && !is_distant_root {
                self.link_all(folder, &names)?;
            }
        }
        Ok(())
    }

    fn link_all(&self, folder: &Path, names: &HashSet<OsString>) -> io::Result<()> {
        let image = self.image_of(folder);
        let present: HashSet<_> = names_in(&image).collect();
        for gone in present.difference(names) {
            if fs::read_link(image.join(gone)).is_ok_and(|target| target == folder.join(gone)) {
                fs::remove_file(image.join(gone))?;
            }
        }
        for name in names.difference(&present) {
            let original = folder.join(name);
            // `libx.so -> libx.so.1` must lead to the copy, or both would be loaded.
            let sibling = fs::read_link(&original).ok().filter(|it| it.iter().count() == 1);
            let link = symlink(sibling.unwrap_or(original), image.join(name));
            unless(ErrorKind::AlreadyExists, link)?;
        }
        Ok(())
    }
}

/// A folder that may be entered but not listed has none.
fn names_in(folder: &Path) -> impl Iterator<Item = OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name())
}

fn unless(harmless: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == harmless { Ok(()) } else { Err(error) })
}
