//! Writes files so that each appears whole or not at all, and keeps the list of them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::run::Window;
pub use crate::sink::Sink;

/// The kinds of file that the metadata tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Protobuf,
    Sqlite,
}

/// An output that the metadata lists.
pub struct Listed {
    pub format: Format,
    pub key: &'static str,
    pub path: PathBuf,
}

/// What the exporters have done so far.
#[derive(Default)]
pub struct Outputs {
    pub files: Vec<Listed>,
    /// What a file leaves out. The exporter has put it into that file too.
    pub notes: Vec<String>,
    /// Where a file is and how to open it, for the last lines on stderr.
    pub pointers: Vec<String>,
}

impl Outputs {
    /// Has `fill` write the file at `path`, which replaces an older one only when it is whole.
    pub fn write<T>(
        &mut self,
        format: Format,
        key: &'static str,
        path: &Path,
        fill: impl FnOnce(&mut Sink) -> io::Result<T>,
    ) -> Result<T, Error> {
        self.write_beside_others(format, key, path, |_| true, fill).map(|(filled, _)| filled)
    }

    /// The same, but it replaces only a file that `is_own`. Past any other, the name gains `_2`, `_3`
    /// and so on. Also gives the path that was taken.
    pub fn write_beside_others<T>(
        &mut self,
        format: Format,
        key: &'static str,
        path: &Path,
        is_own: impl Fn(&Path) -> bool,
        fill: impl FnOnce(&mut Sink) -> io::Result<T>,
    ) -> Result<(T, PathBuf), Error> {
        self.publish(format, key, path, is_own, |file, _| {
            let mut sink = Sink::new(file);
            let filled = fill(&mut sink)?;
            sink.flush().map(|()| filled)
        })
    }

    /// As [`Self::write`], for a library that opens the file itself. It is there, and empty.
    pub fn write_by_path<T>(
        &mut self,
        format: Format,
        key: &'static str,
        path: &Path,
        fill: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, Error> {
        Ok(self.publish(format, key, path, |_| true, |_, partial| fill(partial))?.0)
    }

    fn publish<T>(
        &mut self,
        format: Format,
        key: &'static str,
        path: &Path,
        is_own: impl Fn(&Path) -> bool,
        fill: impl FnOnce(File, &Path) -> io::Result<T>,
    ) -> Result<(T, PathBuf), Error> {
        let partial = partial_of(path);
        let result = create(&partial).and_then(|file| {
            let filled = fill(file, &partial)?;
            let path = claim(path, is_own)?;
            fs::rename(&partial, &path).map(|()| (filled, path))
        });
        match &result {
            Ok((_, path)) => self.files.push(Listed { format, key, path: path.clone() }),
            Err(_) => drop(fs::remove_file(&partial)),
        }
        // What `fill` could not read is no fault of this file.
        result.map_err(|error| error.downcast().unwrap_or_else(|it| Error::Write(path.into(), it)))
    }
}

/// The hidden name under which an output is written, until it is whole.
pub fn partial_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().display();
    path.with_file_name(format!(".{name}.{}.partial", std::process::id()))
}

/// The file of a window has the window in its name, and leaves that of the whole run alone.
pub fn with_window(whole: PathBuf, window: Option<Window>) -> PathBuf {
    let Some(Window { from, to }) = window else { return whole };
    let to = to.map_or("end".into(), |to| format!("{}s", to.as_secs_f64()));
    let [stem, extension] = [whole.file_stem(), whole.extension()].map(Option::unwrap_or_default);
    let from = from.as_secs_f64();
    whole.with_file_name(format!("{}-{from}s-to-{to}.{}", stem.display(), extension.display()))
}

/// Creating the file settles a race between two exports, on any file system.
pub fn claim(wanted: &Path, is_own: impl Fn(&Path) -> bool) -> io::Result<PathBuf> {
    let [stem, extension] = [wanted.file_stem(), wanted.extension()].map(Option::unwrap_or_default);
    let (mut path, mut attempt) = (wanted.to_owned(), 1);
    while !is_own(&path) {
        match File::create_new(&path) {
            Ok(_) => break,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            Err(error) => return Err(error),
        }
        path.set_file_name(format!("{}_{attempt}.{}", stem.display(), extension.display()));
    }
    Ok(path)
}

fn create(path: &Path) -> io::Result<File> {
    File::create_new(path).or_else(|error| {
        match (error.kind(), path.parent()) {
            (io::ErrorKind::NotFound, Some(folder)) => fs::create_dir_all(folder)?,
            // An export that was killed left it, and had our process id.
            (io::ErrorKind::AlreadyExists, _) => fs::remove_file(path)?,
            _ => return Err(error),
        }
        File::create_new(path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_older_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/table.txt");
        let mut outputs = Outputs::default();
        outputs.write(Format::Text, "table", &path, |sink| sink.write_all(b"old")).unwrap();
        let failed = outputs.write(Format::Text, "table", &path, |sink| {
            sink.write_all(&[0; 100_000])?;
            Err::<(), _>(io::ErrorKind::StorageFull.into())
        });
        assert!(failed.unwrap_err().to_string().contains("table.txt"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
        assert_eq!(outputs.files.len(), 1);
    }
}
