//! Defines the communicators of MPI.
//!
//! An intercommunicator becomes a plain one of both sides in a row. OTF2 has a definition for it, but
//! its Python module fails on an archive with one, and Scalasca 2.6 does not know it.

use rocprof_sys_recording::facts::{CommunicatorId, Ranks, SELF};

use super::definitions::{Definitions, Table};
use super::schema::{NONE, definition, group, paradigm};
use super::system::location_of;
use crate::job::{Job, Rank};

/// As one of its members sees it.
#[derive(Clone, Copy)]
pub struct Communicator {
    /// That of its definition.
    pub number: u32,
    /// Where the member's peers begin in it, and how many they are.
    peers: (u32, u32),
    pub has_two_sides: bool,
}

impl Communicator {
    /// The rank in the archive of what a fact calls `peer`.
    #[inline]
    pub fn rank_of(&self, peer: u32) -> Option<u32> {
        (peer < self.peers.1).then(|| self.peers.0 + peer)
    }
}

/// The number of the definition and the size of each side, by their places in the job's list. OTF2 has
/// no way to name a member in another job, so one with such a member is missing.
#[derive(Default)]
pub struct Communicators(Vec<Option<(u32, [u32; 2])>>);

impl Communicators {
    pub fn define(job: &Job, definitions: &mut Definitions) -> Self {
        let main_threads: Vec<_> = (0..job.size).map(|rank| location_of(rank, 0)).collect();
        definitions.group(paradigm::MPI, group::COMM_LOCATIONS, &main_threads);
        let mut is_self = vec![false; job.communicators.len()];
        for place in job.ranks.iter().filter_map(|rank| rank.communicator(SELF)) {
            is_self[place] = true;
        }
        let mut defined: Vec<Option<(u32, [u32; 2])>> = Vec::new();
        for (known, is_self) in job.communicators.iter().zip(is_self) {
            let sides = [&known.members, &known.remote_members];
            let [Some(members), Some(remote)] = sides.map(|runs| checked(runs, job.size)) else {
                defined.push(None);
                continue;
            };
            let sizes = [members.len() as u32, remote.len() as u32];
            let (name, flags) = (definitions.string(&known.name), 0u32);
            let number = if is_self {
                let group = definitions.group(paradigm::MPI, group::COMM_SELF, &[]);
                let fields = (name, group, NONE, flags);
                definitions.intern(Table::Communicators, definition::COMM, fields)
            } else {
                let all = [members, remote].concat();
                let group = definitions.group(paradigm::MPI, group::COMM_GROUP, &all);
                let parent = known.parent.and_then(|parent| defined[parent]);
                let fields = (name, group, parent.map_or(NONE, |(number, _)| number), flags);
                definitions.add(Table::Communicators, definition::COMM, fields)
            };
            defined.push(Some((number, sizes)));
        }
        Self(defined)
    }

    /// The one that the facts of `rank` know by this `id`.
    pub fn of(&self, job: &Job, rank: &Rank, id: CommunicatorId) -> Option<Communicator> {
        let place = rank.communicator(id)?;
        let (number, [first, second]) = (*self.0.get(place)?)?;
        let has_two_sides = second > 0;
        let is_on_the_first = has_two_sides
            && Ranks::each(&job.communicators[place].members).any(|it| it == rank.number);
        let peers = if is_on_the_first { (first, second) } else { (0, first) };
        Some(Communicator { number, peers, has_two_sides })
    }
}

/// None unless all are ranks of the job.
fn checked(runs: &[Ranks], size: u32) -> Option<Vec<u64>> {
    let check = |(place, rank): (u32, u32)| (place < size && rank < size).then_some(rank.into());
    (0..).zip(Ranks::each(runs)).map(check).collect()
}
