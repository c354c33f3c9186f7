//! Finds the recordings of a process's forked children, which lie beside its own.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::block::{FILE_HEADER, HEADER_LENGTH, Header};
use rocprof_sys_recording::records::Clock;
use rocprof_sys_settings::{OutputNames, is_recording};

/// A child inherits the first reading of the clock from the process that loaded the runtime. Unlike
/// the id of its parent, that outlasts the parent and any process in between.
type Descent = (String, u64);

/// What the first two blocks of a recording say.
pub struct Birth {
    pub path: PathBuf,
    pub pid: u32,
    pub parent_pid: u32,
    pub start: u64,
    rank: Option<u32>,
    descent: Descent,
}

impl Birth {
    pub fn of(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for a writer.
        let file = path.is_file().then(|| File::open(path).ok())??;
        let read = |length: u64, bytes: &mut Vec<u8>| (&file).take(length).read_to_end(bytes).ok();
        read(FILE_HEADER.len() as u64, &mut Vec::new())?;
        let mut blocks = Vec::new();
        for _ in 0..2 {
            let start = blocks.len();
            read(HEADER_LENGTH as u64, &mut blocks)?;
            read(Header::parse(&blocks[start..])?.length.into(), &mut blocks)?;
        }
        let mut recording = Recording::default();
        recording.add_blocks(blocks);
        let process = recording.process();
        Some(Self {
            path: path.to_owned(),
            pid: process.pid,
            parent_pid: process.parent_pid,
            start: process.start,
            rank: process.rank,
            descent: (process.host.clone(), recording.records::<Clock>().next()?.ticks),
        })
    }

    pub fn is_forked(&self) -> bool {
        self.descent.1 < self.start
    }

    /// The recording of the process that a forked one descends from.
    pub fn ancestor(&self) -> Option<PathBuf> {
        let names = OutputNames::of_recording(&self.path);
        let likely = [self.rank, Some(self.parent_pid), None]
            .map(|id| names.clone().with_id(id.map(|id| id.to_string())).recording());
        let all = std::iter::once(&self.path).flat_map(|path| recordings_beside(path));
        likely.into_iter().chain(all).find(|path| {
            Self::of(path).is_some_and(|other| other.descent == self.descent && !other.is_forked())
        })
    }
}

/// The descendants of each of `ancestors`, oldest first. Those lie in one folder.
pub fn descendants(ancestors: &[&Path]) -> Vec<Vec<Birth>> {
    let mut names: Vec<_> = ancestors.iter().map(|path| path.file_name()).collect();
    names.sort_unstable();
    let mut forked = HashMap::<Descent, Vec<Birth>>::new();
    let others = recordings_beside(ancestors[0])
        .filter(|path| names.binary_search(&path.file_name()).is_err());
    for birth in others.filter_map(|path| Birth::of(&path)).filter(Birth::is_forked) {
        forked.entry(birth.descent.clone()).or_default().push(birth);
    }
    let of = |path: &&Path| {
        let ancestor = (!forked.is_empty()).then(|| Birth::of(path))??;
        let mut children = forked.remove(&ancestor.descent).filter(|_| !ancestor.is_forked())?;
        children.sort_by_key(|child| (child.start, child.pid));
        Some(children)
    };
    ancestors.iter().map(of).map(Option::unwrap_or_default).collect()
}

fn recordings_beside(path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = path.with_file_name(".").read_dir().into_iter().flatten().flatten();
    entries.map(|entry| path.with_file_name(entry.file_name())).filter(|path| is_recording(path))
}
