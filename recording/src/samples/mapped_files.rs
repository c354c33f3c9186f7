//! Which file lay at an address when a sample was taken.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::reader::Recording;
use crate::wire::record;

record! {
    /// An ELF file in the memory of the process. A later record with the same `start` and `loaded`
    /// replaces an earlier one.
    MappedFile {
        /// Absolute, or `[vdso]`.
        path: PathBuf,
        /// Its build-id in hexadecimal; empty if it has none.
        build_id: String,
        /// What was added to the addresses in the file.
        bias: u64,
        /// The lowest address of its segments in memory.
        start: u64,
        /// The address after the highest.
        end: u64,
        /// From when samples may lie in it, by the clock of the events.
        loaded: u64,
        /// When it was found to be gone.
        unloaded: Option<u64>,
        /// Whether it is the runtime of rocprof-sys.
        is_runtime: bool,
        /// The size of the file, which shows a change where there is no build-id; 0 if unknown.
        size: u64,
        /// The time of its last change, for the same purpose.
        modified_ns: u64,
        /// For the vDSO, which is on no disk: the whole ELF file.
        contents: Vec<u8>,
    }
}

/// Path, build-id, size and date: the same wherever one file was loaded.
pub type FileIdentity = (PathBuf, String, u64, u64);

impl MappedFile {
    /// What tells it from other files, and from other versions of itself.
    pub fn identity(&self) -> FileIdentity {
        (self.path.clone(), self.build_id.clone(), self.size, self.modified_ns)
    }
}

/// The files of a process, by address and time.
#[derive(Clone, Debug, Default)]
pub struct MappedFiles {
    files: Vec<MappedFile>,
    /// From each address to the next: the files that ever lay there, by the time of their loading.
    spans: BTreeMap<u64, Vec<usize>>,
}

impl MappedFiles {
    /// One for each time that a file was loaded, in that order.
    pub fn all(&self) -> &[MappedFile] {
        &self.files
    }

    /// The index in [`MappedFiles::all`] of the file that held `address` at `time`.
    pub fn find(&self, address: u64, time: u64) -> Option<usize> {
        let (_, span) = self.spans.range(..=address).next_back()?;
        let loaded = span.partition_point(|&index| self.files[index].loaded <= time);
        let index = *span[..loaded].last()?;
        self.files[index].unloaded.is_none_or(|unloaded| time < unloaded).then_some(index)
    }
}

impl FromIterator<MappedFile> for MappedFiles {
    fn from_iter<I: IntoIterator<Item = MappedFile>>(records: I) -> Self {
        let mut latest = BTreeMap::new();
        latest.extend(records.into_iter().map(|file| ((file.loaded, file.start), file)));
        let files: Vec<_> = latest.into_values().filter(|file| file.start < file.end).collect();
        let bounds = files.iter().flat_map(|file| [file.start, file.end]);
        let mut spans: BTreeMap<_, _> = bounds.map(|bound| (bound, Vec::new())).collect();
        for (index, file) in files.iter().enumerate() {
            spans.range_mut(file.start..file.end).for_each(|(_, span)| span.push(index));
        }
        Self { files, spans }
    }
}

impl Recording {
    /// The files that samples refer to.
    pub fn mapped_files(&self) -> MappedFiles {
        self.records::<MappedFile>().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_belongs_to_the_file_of_its_time() {
        let file = |start, end, loaded, unloaded| MappedFile {
            start,
            end,
            loaded,
            unloaded,
            ..MappedFile::default()
        };
        let records = [file(10, 30, 1, None), file(10, 30, 1, Some(5)), file(20, 40, 7, None)];
        let files: MappedFiles = records.into_iter().collect();
        let at = |address| [0, 4, 6, 7].map(|time| files.find(address, time));
        assert_eq!(at(10), [None, Some(0), None, None]);
        assert_eq!(at(25), [None, Some(0), None, Some(1)]);
        assert_eq!([at(9), at(40)], [[None; 4]; 2]);
    }
}
