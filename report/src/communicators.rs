//! The communicators of one MPI process, which say whom its peers stand for.

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::facts::{Communicator, CommunicatorId, Ranks, SELF, WORLD};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Communicators {
    own_rank: Option<u32>,
    /// The ranks that peers count in.
    peers: FxHashMap<CommunicatorId, Vec<Ranks>>,
}

impl Communicators {
    pub fn of(recording: &Recording) -> Self {
        let peers =
            recording.records().map(|Communicator { id, members, remote_members, .. }| {
                (id, if remote_members.is_empty() { members } else { remote_members })
            });
        Self { own_rank: recording.process().rank, peers: peers.collect() }
    }

    /// A peer's rank in `MPI_COMM_WORLD`. None if that is unknown, or it belongs to another job.
    pub fn world_rank(&self, communicator: CommunicatorId, peer: u32) -> Option<u32> {
        match communicator {
            WORLD => Some(peer),
            SELF => self.own_rank,
            _ => Ranks::nth(self.peers.get(&communicator)?, peer).filter(|&rank| rank != u32::MAX),
        }
    }
}
