//! Which job a recording belongs to, and which rank of a job is the last to finish.
//!
//! The ranks play a knock-out round in a hidden folder. Of two that meet, the first creates a file and
//! goes home; the second finds the file and plays on. So none waits, each creates two files, and one
//! remains. Like the choice of the output folder, it rests on `O_EXCL` alone.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rocprof_sys_recording::records::Process;
use rocprof_sys_settings::{OutputNames, Settings};

use crate::labels::hash_of;
use crate::run::Request;

/// A recorded process, as a part of its job.
pub struct Member {
    pub path: PathBuf,
    pub rank: u32,
    /// The number of ranks; `None` for a process that is alone, or is the child of a rank.
    pub size: Option<u32>,
    /// What its launcher calls the job, if anything.
    job: String,
    /// If not, the launcher did not tell its rank, and it cannot find the others by their names.
    pub is_named_by_rank: bool,
    /// The names of its job's outputs.
    pub names: OutputNames,
    pub settings: Settings,
}

impl Member {
    pub fn new(process: &Process, path: &Path, request: &Request) -> Self {
        let (settings, names) = request.settings_and_names(process, path);
        let rank = process.rank.unwrap_or(0);
        let is_named_by_rank = names.id() == Some(&rank.to_string());
        Self {
            path: path.to_owned(),
            rank,
            size: Self::job_size(process, &names),
            job: process.job.clone(),
            is_named_by_rank,
            names: names.with_id(None),
            settings,
        }
    }

    /// See [`Self::size`].
    pub fn job_size(process: &Process, names: &OutputNames) -> Option<u32> {
        let is_child = names.is_under_rank();
        let rank = process.rank.filter(|_| !is_child)?;
        process.rank_count.filter(|&size| size > rank.max(1))
    }

    /// Whether nothing says that the two are of different jobs.
    pub fn can_be_with(&self, other: &Self) -> bool {
        self.rank != other.rank && (self.size, &self.job) == (other.size, &other.job)
    }

    /// Where the recordings of all ranks of its job would be.
    pub fn siblings(&self) -> Vec<(u32, PathBuf)> {
        (0..self.size.unwrap_or(0)).map(|rank| (rank, self.sibling(rank))).collect()
    }

    fn sibling(&self, rank: u32) -> PathBuf {
        self.path.with_file_name(
            self.names
                .clone()
                .with_id(Some(rank.to_string()))
                .recording()
                .file_name()
                .unwrap_or_default(),
        )
    }

    /// Whether it is the first of its job that is recorded.
    pub fn is_first(&self) -> bool {
        let is_recorded = |rank| !self.is_named_by_rank || self.sibling(rank).exists();
        !(0..self.rank).rev().any(is_recorded)
    }

    /// Tells the other ranks that this one is done. True for just one: that which finds all others done.
    pub fn finish(&self) -> io::Result<bool> {
        // What a killed job has left in the same folder must not count.
        let job = hash_of(&String::from_utf8_lossy(&fs::read(self.names.job_file())?));
        let folder = self.names.folder().join(format!(".rocprofsys-finished-{job:x}"));
        fs::create_dir_all(&folder)?;
        is_last(&folder, self.rank, self.size.unwrap_or(1))
    }
}

fn is_last(folder: &Path, rank: u32, size: u32) -> io::Result<bool> {
    let is_first =
        |round: u32, game: u64| match File::create_new(folder.join(format!("{round}-{game}"))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true),
        };
    // A rank that survives a signal is exported twice.
    if !is_first(0, rank.into())? {
        return Ok(false);
    }
    let (mut place, mut players, mut round) = (u64::from(rank), u64::from(size), 1);
    while players > 1 {
        if place ^ 1 < players && is_first(round, place / 2)? {
            return Ok(false);
        }
        (place, players, round) = (place / 2, players.div_ceil(2), round + 1);
    }
    fs::remove_dir_all(folder).ok();
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_any_order_only_the_last_is_the_last() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in 2..40 {
            let folder = tempfile::tempdir().unwrap();
            let mut ranks = Vec::from_iter(0..size);
            random.shuffle(&mut ranks);
            let last = ranks.pop().unwrap();
            for &rank in ranks.iter().chain(&ranks) {
                assert!(!is_last(folder.path(), rank, size).unwrap());
            }
            assert!(is_last(folder.path(), last, size).unwrap() && !folder.path().exists());
        }
    }

    #[test]
    fn of_ranks_that_finish_at_once_one_is_the_last() {
        for _ in 0..10 {
            let (folder, start) = (tempfile::tempdir().unwrap(), std::sync::Barrier::new(13));
            let finish = |&rank: &u32| {
                start.wait();
                is_last(folder.path(), rank, 13).unwrap()
            };
            let results = crate::parallel::map(&Vec::from_iter(0..13), 13, finish);
            assert_eq!(results.into_iter().filter(|&is_last| is_last).count(), 1);
        }
    }
}
