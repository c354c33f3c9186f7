//! What a wrapped call did, besides taking time: the messages, transfers and objects of its library.
//!
//! A fact has no time of its own. It belongs to the innermost open call, if that is a wrapped one of
//! its library. A fact of MPI is recorded even where its call is not, as outside a trace window, so that
//! the nth send of a channel is always the nth receive.

mod recent;
mod stored;

pub(crate) use self::recent::Recent;
pub(crate) use self::stored::Stored;
use crate::devices::{Correlation, DeviceId, LaneId};
use crate::probe::SiteId;
use crate::wire::{choice, record};

/// The number in its process of a [`Communicator`].
pub type CommunicatorId = u32;
/// Tells apart the operations of a process that are under way. 0 is one that blocks.
pub type RequestId = u32;

const CODE_BITS: u32 = 5;
/// A tag has 27 bits for a site, which here hold a code and a subject.
const LARGEST_SUBJECT: u32 = (1 << (27 - CODE_BITS)) - 1;
const RANK_BITS: u32 = 24;

/// `MPI_COMM_WORLD`.
pub const WORLD: CommunicatorId = 0;
/// `MPI_COMM_SELF`.
pub const SELF: CommunicatorId = 1;
/// A communicator whose creation was not seen, or that came after all numbers were used.
pub const UNKNOWN_COMMUNICATOR: CommunicatorId = LARGEST_SUBJECT;
/// A larger message reads as one of this size.
pub const LARGEST_MESSAGE: u64 = u64::MAX >> RANK_BITS;
/// The most polls that one [`Fact::Polled`] counts.
pub const MOST_POLLS: u32 = LARGEST_SUBJECT;

record! {
    /// Ranks of `MPI_COMM_WORLD`, evenly spaced.
    Ranks {
        /// The first.
        first: u32,
        /// How many.
        count: u32,
        /// What is added, with wrapping, to get the next.
        step: u32,
    }
}

record! {
    /// A communicator of MPI. A later record with the same id replaces an earlier one.
    ///
    /// Its ids differ between ranks. Those with the same members and the same parent are created in the
    /// same order by each member, and so the nth of them is the same everywhere.
    Communicator {
        /// Its number in the process, in order of creation.
        id: CommunicatorId,
        /// The one that it was made from, if all members have made it from the same.
        parent: Option<CommunicatorId>,
        /// Its members in order of their ranks; `u32::MAX` is one of another job.
        members: Vec<Ranks>,
        /// The same for the other side of an intercommunicator, whose ranks the peers then are.
        remote_members: Vec<Ranks>,
        /// The name that the program gave it.
        name: String,
    }
}

impl Ranks {
    /// A short form of a list of ranks.
    pub fn of(ranks: impl IntoIterator<Item = u32>) -> Vec<Self> {
        let mut runs: Vec<Self> = Vec::new();
        for rank in ranks {
            match runs.last_mut() {
                Some(run) if run.count == 1 => {
                    (run.count, run.step) = (2, rank.wrapping_sub(run.first))
                }
                Some(run) if run.at(run.count) == rank => run.count += 1,
                _ => runs.push(Self { first: rank, count: 1, step: 0 }),
            }
        }
        runs
    }

    /// The rank at `place` of such a list.
    pub fn nth(runs: &[Self], mut place: u32) -> Option<u32> {
        runs.iter().find_map(|run| {
            let rank = (place < run.count).then(|| run.at(place));
            place = place.wrapping_sub(run.count);
            rank
        })
    }

    /// All ranks of such a list, in order.
    pub fn each(runs: &[Self]) -> impl Iterator<Item = u32> {
        runs.iter().flat_map(|run| (0..run.count).map(|place| run.at(place)))
    }

    fn at(&self, place: u32) -> u32 {
        self.first.wrapping_add(self.step.wrapping_mul(place))
    }
}

choice! {
    /// What the members of a communicator do together.
    #[allow(missing_docs)]
    Collective {
        Other = 0,
        Barrier = 1,
        Broadcast = 2,
        Gather = 3,
        Gatherv = 4,
        Scatter = 5,
        Scatterv = 6,
        Allgather = 7,
        Allgatherv = 8,
        Alltoall = 9,
        Alltoallv = 10,
        Alltoallw = 11,
        Allreduce = 12,
        Reduce = 13,
        ReduceScatter = 14,
        ReduceScatterBlock = 15,
        Scan = 16,
        Exscan = 17,
        /// Any exchange with the neighbours in a topology.
        Neighbours = 18,
        /// Makes a communicator, window or file.
        Create = 19,
        /// Frees one.
        Free = 20,
    }
}

choice! {
    /// What is done to the memory of another rank.
    #[allow(missing_docs)]
    Access {
        Put = 0,
        Get = 1,
        Accumulate = 2,
        /// Accumulates or swaps, and gets the old value.
        Fetch = 3,
    }
}

/// A message between two ranks. There is none for `MPI_PROC_NULL`, and no wildcard in one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// Where it travels.
    pub communicator: CommunicatorId,
    /// The other end, by its rank there.
    pub peer: u32,
    /// Its tag.
    pub tag: u32,
    /// Its real size.
    pub bytes: u64,
}

/// One thing that a wrapped call did. Ranks are those in the communicator, and below 2^24.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Fact {
    /// A message leaves, at the start of the call.
    Send {
        message: Message,
        request: RequestId,
    },
    /// A receive takes its place in the order of matching, at the start of the call.
    Posted {
        request: RequestId,
    },
    /// A message has arrived, by the end of the call. With a request, it completes a `Posted`.
    Receive {
        message: Message,
        request: RequestId,
    },
    /// Any other request is complete, or freed.
    Completed {
        request: RequestId,
    },
    /// A send or receive was cancelled, and has no message.
    Cancelled {
        request: RequestId,
    },
    /// The bytes are those of this rank's buffers.
    Collective {
        communicator: CommunicatorId,
        operation: Collective,
        root: Option<u32>,
        sent: u64,
        received: u64,
        request: RequestId,
    },
    /// The communicator is that of the window.
    OneSided {
        communicator: CommunicatorId,
        access: Access,
        target: u32,
        bytes: u64,
    },
    FileRead {
        bytes: u64,
    },
    FileWritten {
        bytes: u64,
    },
    /// The thread has made calls of `site` that found nothing, and were only counted and timed. This
    /// fact belongs to no call. The packer adds up those that follow one another.
    Polled {
        site: SiteId,
        count: u32,
        ticks: u64,
    },
    /// The lock, condition variable, barrier or thread that the call acts on.
    Object {
        address: u64,
    },
    /// The call returned this error.
    Failed {
        code: i32,
    },
    /// The call is a thread's part in a parallel region of OpenMP, whose number the process gives once.
    Member {
        region: u64,
        thread: u32,
    },
    /// The call waits in the barrier that has this number for every thread of the region.
    Barrier {
        region: u64,
        number: u32,
    },
    /// The activities of a device that have this correlation, if any do, come from the call.
    Launched {
        correlation: Correlation,
    },
    /// The call returns only once the activities with this correlation have ended.
    Awaited {
        correlation: Correlation,
    },
    /// What the call launches begins only then.
    Follows {
        correlation: Correlation,
    },
    /// The call returns only once all that was given to a queue or stream has ended.
    AwaitedLane {
        lane: LaneId,
    },
    /// The same for a whole device; None if it is not known which.
    AwaitedDevice {
        device: Option<DeviceId>,
    },
    /// The bytes that the call has devices send to each other, as RCCL's do.
    Exchanged {
        sent: u64,
        received: u64,
    },
    /// The call made this child process, or returned because the child ended or stopped.
    Child {
        pid: u32,
    },
    /// Between these times the thread did nothing but poll MPI in vain. This fact belongs to no call,
    /// and comes before the thread's next call of MPI that is not part of the spin.
    Spun {
        start: u64,
        end: u64,
    },
    /// The thread's innermost task of OpenMP created this one at `time`. The fact belongs to no call.
    /// A number can be given again once its task has ended.
    TaskCreated {
        task: u64,
        time: u64,
    },
    /// The task that the thread created last has a `depend` clause. The fact belongs to no call.
    TaskDepends {
        address: u64,
        /// False for `in`.
        writes: bool,
    },
    /// The call is this task, or a part of it.
    TaskRuns {
        task: u64,
    },
}

#[cfg(test)]
mod tests;
