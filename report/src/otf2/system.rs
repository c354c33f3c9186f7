//! The processes of an archive. Each is a location group, and each of its threads a location.

use std::path::{Path, PathBuf};

use super::definitions::{Definitions, Table};
use super::family;
use super::schema::{NONE, definition, location, location_group};
use crate::job::{Job, Rank};

/// The same as Score-P's, so that a rank's main thread has the number of the rank.
pub fn location_of(group: u32, thread: u32) -> u64 {
    u64::from(thread) << 32 | u64::from(group)
}

/// A process that has a recording.
pub struct Recorded<'a> {
    /// That of a rank is its number. Forked children follow the last rank.
    pub group: u32,
    /// Itself, or the one that it descends from.
    pub rank: &'a Rank,
    /// The recording and the parent's group, if it is a forked child.
    pub forked: Option<(PathBuf, u32)>,
}

/// A location group.
pub struct Group {
    pub name: String,
    pub host: String,
    pub creator: Option<u32>,
    /// Whether it is a device of its creator.
    pub is_accelerator: bool,
    pub locations: Vec<Location>,
}

pub struct Location {
    pub id: u64,
    pub name: String,
    pub events: u64,
}

/// In the order of their groups. The job has `ranks` groups of ranks, or none if it is a child by itself.
pub fn processes<'a>(job: &'a Job, ranks: u32) -> Vec<Recorded<'a>> {
    let of_rank = |rank: &'a Rank| Recorded {
        group: if ranks == 0 { 0 } else { rank.number },
        rank,
        forked: None,
    };
    let mut all: Vec<_> = job.ranks.iter().map(of_rank).collect();
    let paths: Vec<&Path> = job.ranks.iter().map(|rank| &*rank.path).collect();
    let mut group = ranks;
    for (rank, children) in job.ranks.iter().zip(family::descendants(&paths)) {
        let mut by_pid = rustc_hash::FxHashMap::default();
        for child in children {
            let parent = by_pid.get(&child.parent_pid).copied().unwrap_or(rank.number);
            by_pid.insert(child.pid, group);
            all.push(Recorded { group, rank, forked: Some((child.path, parent)) });
            group += 1;
        }
    }
    all
}

impl Group {
    /// It comes after all groups with lower numbers.
    pub fn define(&self, definitions: &mut Definitions) {
        let (name, host) = (definitions.string(&self.name), definitions.host(&self.host));
        let (kind, of_locations) = match self.is_accelerator {
            true => (location_group::ACCELERATOR, location::ACCELERATOR_STREAM),
            false => (location_group::PROCESS, location::THREAD),
        };
        let fields = (name, kind, host, self.creator.unwrap_or(NONE));
        let group = definitions.add(Table::LocationGroups, definition::LOCATION_GROUP, fields);
        for Location { id, name, events } in &self.locations {
            let fields = (*id, definitions.string(name), of_locations, *events, group);
            definitions.push(Table::Locations, definition::LOCATION, fields);
        }
    }
}
