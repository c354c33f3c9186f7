//! The processes that a path can lead through: the ranks, and all that descend from them.

use std::path::{Path, PathBuf};

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::records::{EndCause, Process};
use rocprof_sys_settings::{OutputNames, is_recording};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::job::{Job, Timeline};

pub struct Party {
    pub path: PathBuf,
    /// Without its environment.
    pub process: Process,
    pub timeline: Timeline,
    pub has_ended: bool,
    pub has_executed_another: bool,
    /// Whether it is one of several ranks.
    pub is_rank: bool,
    pub origin: Origin,
}

/// Parties are given by their positions. The ranks come first, in their order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Unknown,
    ChildOf(usize),
    /// It is the same process, after an `exec`.
    After(usize),
}

impl Party {
    fn open(path: PathBuf, timeline: Option<&Timeline>) -> Option<Self> {
        let recording = Recording::open(&path).ok()?;
        Some(Self {
            path,
            process: Process { environment: Vec::new(), ..recording.process().clone() },
            timeline: timeline.cloned().unwrap_or_else(|| Timeline::new(recording.timebase())),
            has_ended: recording.end().is_some(),
            has_executed_another: recording.end().is_some_and(|end| end.cause == EndCause::Exec),
            is_rank: false,
            origin: Origin::Unknown,
        })
    }

    /// By the clock that all processes of a host share.
    fn start(&self) -> u64 {
        self.timeline.timebase().monotonic_ns(self.process.start)
    }

    pub fn program(&self) -> String {
        let name = self.process.executable.file_name();
        name.map_or("the process".into(), |name| name.to_string_lossy().into_owned())
    }
}

/// The recordings in the folder of `path` that have its prefix.
fn neighbours(path: &Path) -> Vec<PathBuf> {
    let common = |path: &Path| OutputNames::of_recording(path).with_id(None);
    let entries = path.with_file_name(".").read_dir().into_iter().flatten().flatten();
    let all = entries.map(|entry| path.with_file_name(entry.file_name()));
    let mut found = Vec::from_iter(all.filter(|it| is_recording(it) && common(it) == common(path)));
    found.sort();
    found
}

/// The ids of those that may stand for its parent, the nearest first.
pub fn elders(process: &Process) -> impl Iterator<Item = u32> + use<> {
    [process.parent_pid].into_iter().chain(process.ancestor_pid)
}

/// Whether the run's path is this process's to write: no recorded one made it, and it went on as no
/// other program. It is asked as each process ends, so it opens only what the parent could be called.
pub fn is_head(path: &Path, recording: &Recording) -> bool {
    let (names, own) = (OutputNames::of_recording(path), recording.process());
    let start = recording.timebase().monotonic_ns(own.start);
    let is_recorded = |pid: u32| {
        [Some(pid.to_string()), None].into_iter().any(|id| {
            Party::open(names.clone().with_id(id).recording(), None).is_some_and(|it| {
                (it.process.pid, &it.process.host) == (pid, &own.host) && it.start() <= start
            })
        })
    };
    if names.is_under_rank() || elders(own).any(is_recorded) {
        return false;
    }
    recording.end().is_none_or(|end| end.cause != EndCause::Exec) || {
        let mut others = neighbours(path).into_iter().filter_map(|path| Party::open(path, None));
        !others.any(|it| it.process.pid == own.pid && it.start() > start)
    }
}

pub fn of(job: &Job) -> Vec<Party> {
    let of_rank = |rank: &crate::job::Rank| {
        let party = Party::open(rank.path.clone(), Some(&rank.timeline));
        let party = party.unwrap_or_else(|| Party {
            path: rank.path.clone(),
            process: Process::default(),
            timeline: rank.timeline.clone(),
            has_ended: false,
            has_executed_another: false,
            is_rank: false,
            origin: Origin::Unknown,
        });
        Party { is_rank: job.size > 1, ..party }
    };
    let mut parties = Vec::from_iter(job.ranks.iter().map(of_rank));
    let known = FxHashSet::from_iter(job.ranks.iter().map(|rank| rank.path.file_name()));
    let others = neighbours(&job.ranks[0].path).into_iter();
    let others = others.filter(|path| !known.contains(&path.file_name()));
    let mut others = Vec::from_iter(others.filter_map(|path| Party::open(path, None)));
    others.sort_by_key(Party::start);
    add_predecessors(&mut parties, &mut others);

    // A process id can come again, so each child belongs to the last who had its parent's.
    let key = |party: &Party, pid: u32| (party.process.host.clone(), pid);
    let mut holders = FxHashMap::<_, Vec<usize>>::default();
    for (position, party) in parties.iter().enumerate() {
        holders.entry(key(party, party.process.pid)).or_default().push(position);
    }
    for mut party in others {
        let holder = |pid| {
            let all = holders.get(&key(&party, pid))?.iter().copied();
            all.filter(|&it| parties[it].start() <= party.start())
                .max_by_key(|&it| parties[it].start())
        };
        let former = holder(party.process.pid).filter(|&it| parties[it].has_executed_another);
        let (origin, elder) = match (former, elders(&party.process).find_map(holder)) {
            (Some(former), _) => (Origin::After(former), former),
            (None, Some(parent)) => (Origin::ChildOf(parent), parent),
            (None, None) => continue,
        };
        party.timeline = parties[elder].timeline.of_neighbour(*party.timeline.timebase());
        holders.entry(key(&party, party.process.pid)).or_default().push(parties.len());
        parties.push(Party { origin, ..party });
    }
    parties
}

/// A process that is no rank may have been other programs before, as a script that ends in `exec` is.
fn add_predecessors(parties: &mut Vec<Party>, others: &mut Vec<Party>) {
    let mut later = 0;
    while !parties[0].is_rank
        && let Some(position) = others.iter().rposition(|it| {
            let Party { process, .. } = &parties[later];
            it.has_executed_another
                && (it.process.pid, &it.process.host) == (process.pid, &process.host)
                && it.start() < parties[later].start()
        })
    {
        parties[later].origin = Origin::After(parties.len());
        later = parties.len();
        parties.push(others.remove(position));
    }
}
