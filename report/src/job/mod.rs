//! The ranks of a parallel job, seen together.
//!
//! A [`Job`] holds only a few facts of each rank. An exporter opens one rank after another, so neither
//! memory nor open files grow with the job. A new exporter is a file here, and a line in [`export`].

#![allow(dead_code, reason = "the exporters are still to come")]

mod clocks;
mod communicators;
pub mod export;
mod member;

use std::path::PathBuf;
use std::sync::Arc;

use rocprof_sys_recording::facts::{Communicator, CommunicatorId};
use rocprof_sys_recording::live;
use rocprof_sys_recording::records::Clock;
use rocprof_sys_settings::{OutputNames, Settings};

pub use self::clocks::Timeline;
pub use self::communicators::JobCommunicator;
use self::communicators::Registry;
pub use self::member::Member;
use crate::error::Error;
use crate::parallel;
use crate::run::{Request, Run};
use crate::wording::ranges;

pub struct Job<'a> {
    /// Those that have a recording, in order. There is at least one.
    pub ranks: Vec<Rank>,
    /// How many ranks were started.
    pub size: u32,
    /// Those of the first rank, with the request's changes.
    pub settings: Settings,
    /// They end with no rank. Those of a job of one are the process's own.
    pub names: OutputNames,
    /// The first is `MPI_COMM_WORLD`. Each rank's `MPI_COMM_SELF` is one of its own.
    pub communicators: Vec<JobCommunicator>,
    /// When the first rank started, on the job's timeline.
    pub start_ns: u64,
    /// The same moment, since 1970.
    pub start_realtime_ns: u64,
    /// What a reader of any of the job's outputs must know.
    pub notes: Vec<String>,
    pub request: &'a Request,
    /// How many ranks it pays to work on at once.
    pub workers: usize,
}

pub struct Rank {
    /// In `MPI_COMM_WORLD`; 0 for a process that is no rank.
    pub number: u32,
    pub path: PathBuf,
    pub host: String,
    /// Turns its ticks into the job's time.
    pub timeline: Timeline,
    start: u64,
    clocks: Vec<Clock>,
    /// Its own number for each communicator, in order, and the job's.
    communicators: Vec<(CommunicatorId, u32)>,
}

impl Rank {
    /// The place in [`Job::communicators`] of one that this rank's facts name, if its members are known.
    pub fn communicator(&self, id: CommunicatorId) -> Option<usize> {
        let place = self.communicators.binary_search_by_key(&id, |&(own, _)| own).ok()?;
        Some(self.communicators[place].1 as usize)
    }
}

impl<'a> Job<'a> {
    /// Takes the rank and recording of each of `members`, which are in order.
    pub fn open(members: &[(u32, PathBuf)], request: &'a Request) -> Result<Self, Error> {
        let (mut ranks, mut first) = (Vec::new(), None);
        let mut registry = Registry::default();
        let mut notes = Vec::new();
        for (number, path) in members {
            let (recording, _) = live::open(path)?;
            let process = recording.process();
            let (size, _) = first.get_or_insert_with(|| {
                (process.rank_count.unwrap_or(1), request.settings_and_names(process, path))
            });
            let size = (*size).max(number + 1);
            ranks.push(Rank {
                number: *number,
                path: path.clone(),
                host: process.host.clone(),
                timeline: Timeline::new(recording.timebase()),
                start: process.start,
                clocks: recording.records().collect(),
                communicators: registry.add(*number, size, recording.records::<Communicator>()),
            });
        }
        let (size, (settings, mut names)) = first.expect("a job has a rank");
        let size = size.max(ranks.last().map_or(0, |rank| rank.number + 1));
        if ranks.len() > 1 {
            names = names.with_id(None);
        }
        let is_missing = |&number: &u32| ranks.binary_search_by_key(&number, |r| r.number).is_err();
        if ranks.len() < size as usize {
            let missing = ranges((0..size).filter(is_missing));
            notes.push(format!("Of {size} ranks, these have no recording here: {missing}."));
        }
        let starts = ranks.iter().map(|rank| {
            let timebase = rank.timeline.timebase();
            (rank.timeline.ns(rank.start), timebase.realtime_ns(rank.start))
        });
        let (start_ns, start_realtime_ns) = starts.min().unwrap_or_default();
        Ok(Self {
            workers: parallel::workers(ranks.len() as u64, 1),
            ranks,
            size,
            settings,
            names,
            communicators: registry.finish(),
            start_ns,
            start_realtime_ns,
            notes,
            request,
        })
    }

    /// Opens a rank and folds its calls, but leaves its samples unnamed. It holds a file open.
    pub fn read(&self, rank: &Rank) -> Result<Arc<Run>, Error> {
        Run::read_for_job(&rank.path, self.request).map(Arc::new)
    }
}
