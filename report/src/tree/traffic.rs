//! What the recorded MPI calls of a process moved, and to whom.

use rocprof_sys_recording::facts::Fact;
use rustc_hash::FxHashMap;

use crate::communicators::Communicators;

/// So many operations, with so many bytes in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    pub count: u64,
    pub bytes: u64,
}

impl Volume {
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// By the other end's rank in `MPI_COMM_WORLD`, which is `None` if it has none that is known.
pub type ByPeer = FxHashMap<Option<u32>, Volume>;

#[derive(Debug, Default)]
pub struct Traffic {
    pub sent: ByPeer,
    pub received: Volume,
    /// With the bytes that this rank gave.
    pub collectives: Volume,
    pub one_sided: ByPeer,
    pub file_reads: Volume,
    pub file_writes: Volume,
}

impl Traffic {
    #[inline]
    pub(super) fn add(&mut self, fact: &Fact, communicators: &Communicators) {
        let (volume, bytes) = match *fact {
            Fact::Send { message, .. } => {
                let peer = communicators.world_rank(message.communicator, message.peer);
                (self.sent.entry(peer).or_default(), message.bytes)
            }
            Fact::OneSided { communicator, target, bytes, .. } => {
                let peer = communicators.world_rank(communicator, target);
                (self.one_sided.entry(peer).or_default(), bytes)
            }
            Fact::Receive { message, .. } => (&mut self.received, message.bytes),
            Fact::Collective { sent, .. } => (&mut self.collectives, sent),
            Fact::FileRead { bytes } => (&mut self.file_reads, bytes),
            Fact::FileWritten { bytes } => (&mut self.file_writes, bytes),
            _ => return,
        };
        volume.add(Volume { count: 1, bytes });
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (own, more) in [(&mut self.sent, other.sent), (&mut self.one_sided, other.one_sided)] {
            more.into_iter().for_each(|(peer, volume)| own.entry(peer).or_default().add(volume));
        }
        self.received.add(other.received);
        self.collectives.add(other.collectives);
        self.file_reads.add(other.file_reads);
        self.file_writes.add(other.file_writes);
    }
}
