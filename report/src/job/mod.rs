//! The ranks of a parallel job, seen together.
//!
//! A [`Job`] holds only a few facts of each rank. An exporter opens one rank after another, so neither
//! memory nor open files grow with the job. A new exporter is a file, and a line in [`export`].

mod clocks;
mod communicators;
pub mod export;
mod member;
mod messages;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rocprof_sys_recording::facts::{Communicator, CommunicatorId};
use rocprof_sys_recording::{Recording, live};
use rocprof_sys_settings::{OutputNames, Settings};
use rustc_hash::FxHashSet;

use self::clocks::Clocks;
pub use self::clocks::Timeline;
pub use self::communicators::JobCommunicator;
use self::communicators::Registry;
pub use self::member::Member;
pub use self::messages::{Call, Ledgers, Message, Share, Traffic};
use crate::critical::CriticalPath;
use crate::error::Error;
use crate::html::Results;
use crate::parallel;
use crate::run::{Request, Run, Window};
use crate::samples::{Dictionary, Wanted};
use crate::wording::{ranges, some_of};

/// Up to these limits, a rank is folded once for all exporters. Each holds its file open.
const MOST_RANKS_KEPT: usize = 16;
const MOST_PATHS_KEPT: usize = 1 << 18;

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
    /// Its exporter leaves it here for the trace.
    pub critical_path: OnceLock<CriticalPath>,
    /// The pass of the job profile leaves them here for the page.
    pub results: OnceLock<Results>,
    dictionary: OnceLock<Arc<Dictionary>>,
    /// What the alignment has read, until an exporter takes it.
    traffic: Mutex<Option<Traffic>>,
}

pub struct Rank {
    /// In `MPI_COMM_WORLD`; 0 for a process that is no rank.
    pub number: u32,
    pub path: PathBuf,
    pub host: String,
    /// Turns its ticks into the job's time.
    pub timeline: Timeline,
    pub seat: Seat,
    /// The ticks that the request's window covers, which counts from the start of the job.
    pub window: RangeInclusive<u64>,
    start: u64,
    clock: u32,
    has_samples: bool,
    /// Its own number for each communicator, in order, and the job's.
    communicators: Vec<(CommunicatorId, u32)>,
    kept: OnceLock<Arc<Run>>,
}

/// What tells a rank from the others in a trace that they share.
#[derive(Clone, Copy, Default)]
pub struct Seat {
    /// If the kernel's ids clash between ranks: that of the process, and its threads count from it.
    pub first_id: Option<u32>,
    /// Whether the job has several hosts.
    pub shows_host: bool,
}

impl Rank {
    /// The place in [`Job::communicators`] of one that this rank's facts name, if its members are known.
    pub fn communicator(&self, id: CommunicatorId) -> Option<usize> {
        // Unless one is missing, each stands at its own number.
        let is_in_place = self.communicators.get(id as usize).is_some_and(|&(own, _)| own == id);
        let search = || self.communicators.binary_search_by_key(&id, |&(own, _)| own).ok();
        let place = if is_in_place { id as usize } else { search()? };
        Some(self.communicators[place].1 as usize)
    }

    /// Whether it started before the end of the request's window.
    pub fn is_in_window(&self) -> bool {
        self.start <= *self.window.end()
    }
}

/// Takes in the recordings of a job, one after another.
#[derive(Default)]
struct Roll {
    ranks: Vec<Rank>,
    communicators: Registry,
    clocks: Clocks,
    kernel_ids: FxHashSet<u32>,
    ids_clash: bool,
    ids_given: u32,
}

impl Roll {
    fn add(&mut self, number: u32, size: u32, path: PathBuf, recording: &Recording) {
        let process = recording.process();
        let ids = recording.threads().map(|thread| thread.tid).chain([process.pid]);
        for id in FxHashSet::from_iter(ids) {
            self.ids_clash = self.ids_clash || !self.kernel_ids.insert(id);
        }
        let first_id = self.ids_given.saturating_add(1);
        self.ids_given = first_id.saturating_add(recording.threads().last().map_or(0, |t| t.index));
        let communicators = recording.records::<Communicator>();
        self.ranks.push(Rank {
            number,
            path,
            host: process.host.clone(),
            timeline: Timeline::new(recording.timebase()),
            seat: Seat { first_id: Some(first_id), shows_host: false },
            window: 0..=u64::MAX,
            start: process.start,
            clock: self.clocks.add(&process.host, recording.records().collect()),
            has_samples: recording.sampled_threads().next().is_some(),
            communicators: self.communicators.add(number, size, communicators),
            kept: OnceLock::new(),
        });
    }
}

impl<'a> Job<'a> {
    /// Takes the rank and recording of each of `members`, which are in order. The clocks are aligned
    /// for those that are `shown`, by number, on a timeline.
    pub fn open(
        members: &[(u32, PathBuf)],
        request: &'a Request,
        shown: impl Fn(u32) -> bool + Sync,
    ) -> Result<Self, Error> {
        let (mut roll, mut first, mut errors) = (Roll::default(), None, Vec::new());
        let least_size = members.last().map_or(1, |(number, _)| number.saturating_add(1));
        for (number, path) in members {
            let Ok((recording, _)) = live::open(path).map_err(|error| errors.push(error)) else {
                continue;
            };
            let process = recording.process();
            let (size, _) = first.get_or_insert_with(|| {
                let size = process.rank_count.unwrap_or(1).max(least_size);
                (size, request.settings_and_names(process, path))
            });
            roll.add(*number, *size, path.clone(), &recording);
        }
        let Some((size, (settings, names))) = first else { return Err(errors.remove(0).into()) };
        let mut ranks = roll.ranks;
        let shows_host = ranks.iter().any(|rank| rank.host != ranks[0].host);
        for rank in &mut ranks {
            rank.seat =
                Seat { first_id: rank.seat.first_id.filter(|_| roll.ids_clash), shows_host };
        }
        let mut job = Self {
            workers: parallel::workers(ranks.len() as u64, 1),
            ranks,
            size,
            settings,
            names: if members.len() > 1 { names.with_id(None) } else { names },
            communicators: roll.communicators.finish(),
            start_ns: 0,
            start_realtime_ns: 0,
            notes: Vec::new(),
            request,
            critical_path: OnceLock::new(),
            results: OnceLock::new(),
            dictionary: OnceLock::new(),
            traffic: Mutex::default(),
        };
        if job.ranks.len() < size as usize {
            let missing = ranges((0..size).filter(|&number| job.place_of(number).is_none()));
            job.notes.push(format!("Of {size} ranks, these have no recording here: {missing}."));
        }
        if !errors.is_empty() {
            let causes = some_of(errors.iter().map(ToString::to_string));
            job.notes.push(format!("Left out of the job: {causes}."));
        }
        job.align(roll.clocks, &shown);
        Ok(job)
    }

    /// Folds the ranks that are `wanted` side by side, if they are few enough to be kept.
    pub fn read_ahead(&self, wanted: impl Fn(u32) -> bool + Sync) {
        if self.ranks.len() <= MOST_RANKS_KEPT {
            parallel::map(&self.ranks, self.workers, |it| {
                wanted(it.number) && self.read(it).is_ok()
            });
        }
    }

    fn align(&mut self, mut clocks: Clocks, shown: &(impl Fn(u32) -> bool + Sync)) {
        let of_shown = self.ranks.iter().filter(|rank| shown(rank.number)).map(|rank| rank.clock);
        let of_shown = BTreeSet::from_iter(of_shown);
        if of_shown.iter().any(|&clock| clock != 0) {
            let traffic = Traffic::read(self, true, |it| shown(it.number).then_some(0..=u64::MAX));
            self.notes.extend(clocks.align(&self.ranks, &traffic, &of_shown));
            self.traffic = Mutex::new(Some(traffic).filter(|_| self.request.window.is_none()));
        }
        self.ranks.iter_mut().for_each(|rank| rank.timeline = clocks.timeline(rank.clock));
        let is_aligned = |rank: &&Rank| of_shown.is_empty() || of_shown.contains(&rank.clock);
        let starts = self.ranks.iter().filter(is_aligned).map(|rank| {
            (rank.timeline.ns(rank.start), rank.timeline.timebase().realtime_ns(rank.start))
        });
        (self.start_ns, self.start_realtime_ns) = starts.min().unwrap_or_default();
        let Some(Window { from, to }) = self.request.window else { return };
        for rank in &mut self.ranks {
            let ticks = |since_start: Duration| {
                let ns = u64::try_from(since_start.as_nanos()).unwrap_or(u64::MAX);
                rank.timeline.ticks(self.start_ns.saturating_add(ns))
            };
            rank.window = ticks(from)..=to.map_or(u64::MAX, ticks);
        }
    }

    /// The folder of the recordings.
    pub fn folder(&self) -> &Path {
        let folder = self.ranks[0].path.parent().filter(|it| !it.as_os_str().is_empty());
        folder.unwrap_or(Path::new("."))
    }

    /// Where in [`Self::ranks`] the rank with this number is.
    pub fn place_of(&self, number: u32) -> Option<usize> {
        self.ranks.binary_search_by_key(&number, |rank| rank.number).ok()
    }

    /// Opens a rank and folds its calls, but leaves its samples unnamed. It holds a file open.
    pub fn read(&self, rank: &Rank) -> Result<Arc<Run>, Error> {
        if let Some(run) = rank.kept.get() {
            return Ok(run.clone());
        }
        let run = Arc::new(Run::read_for_job(rank, self.request, None)?);
        if self.ranks.len() <= MOST_RANKS_KEPT && run.tree.nodes.len() <= MOST_PATHS_KEPT {
            rank.kept.get_or_init(|| run.clone());
        }
        Ok(run)
    }

    /// Names what `ranks` have sampled.
    pub fn dictionary(&self, ranks: &[&Rank]) -> Arc<Dictionary> {
        if let Some(whole) = self.dictionary.get() {
            return whole.clone();
        }
        let sampled: Vec<_> = ranks.iter().filter(|rank| rank.has_samples).collect();
        let parts = parallel::fold(&sampled, self.workers, Wanted::default, |wanted, _, rank| {
            if let Ok((recording, _)) = live::open(&rank.path) {
                wanted.add(&recording, &self.settings);
            }
        });
        Arc::new(Dictionary::new(parts, self.workers))
    }

    /// The same for all ranks, made only once.
    pub fn whole_dictionary(&self) -> &Dictionary {
        self.dictionary.get_or_init(|| self.dictionary(&Vec::from_iter(&self.ranks)))
    }

    /// As [`Self::read`], with its samples.
    pub fn read_with_samples(
        &self,
        rank: &Rank,
        dictionary: &Dictionary,
    ) -> Result<Arc<Run>, Error> {
        match rank.has_samples {
            true => Run::read_for_job(rank, self.request, Some(dictionary)).map(Arc::new),
            false => self.read(rank),
        }
    }

    /// At least the messages between the ranks that are `wanted`, within the request's window.
    pub fn traffic(&self, wanted: impl Fn(&Rank) -> bool + Sync) -> Traffic {
        let known = self.traffic.lock().ok().and_then(|mut traffic| traffic.take());
        let window = |rank: &Rank| wanted(rank).then(|| rank.window.clone());
        known.unwrap_or_else(|| Traffic::read(self, false, window))
    }
}
