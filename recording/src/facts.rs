//! What a wrapped call did, besides taking time: the messages, transfers and objects of its library.
//!
//! A fact has no time of its own. It belongs to the innermost open call, if that is a wrapped one. A
//! fact of MPI is recorded even where its call is not, as outside a trace window, so that the nth send
//! of a channel is always the nth receive.

use crate::probe::{Kind, SiteId, Slot};
use crate::wire::{Field, choice, record};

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
    /// fact belongs to no call.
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
}

/// The fields that every fact is stored in. The last two take a slot of their own, unless both are 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stored {
    /// The code of the fact in the low bits, and a subject above.
    pub(crate) head: u32,
    pub(crate) small: u32,
    pub(crate) large: u64,
    pub(crate) request: RequestId,
    pub(crate) extra: u64,
}

impl Stored {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        let has_more = self.request != 0 || self.extra != 0;
        (self.head << 1 | u32::from(has_more), (self.small, self.large)).put(out);
        if has_more {
            (self.request, self.extra).put(out);
        }
    }

    pub(crate) fn take(input: &mut &[u8]) -> Option<Self> {
        let (head, (small, large)): (u32, _) = Field::take(input)?;
        let (request, extra) = if head & 1 == 1 { Field::take(input)? } else { (0, 0) };
        Some(Self { head: head >> 1, small, large, request, extra })
    }
}

impl Fact {
    /// Its slots, in order.
    #[inline(always)]
    pub fn slots(self) -> (Option<Slot>, Slot) {
        let Stored { head, small, large, request, extra } = self.stored();
        let prefix = Slot::new(Kind::FactPrefix, 0, extra, request);
        ((request != 0 || extra != 0).then_some(prefix), Slot::new(Kind::Fact, head, large, small))
    }

    #[inline(always)]
    fn stored(self) -> Stored {
        let new = |code: u32, subject: u32, small, large| Stored {
            head: subject.min(LARGEST_SUBJECT) << CODE_BITS | code,
            small,
            large,
            ..Stored::default()
        };
        let of_message = |code, Message { communicator, peer, tag, bytes }, request| {
            let large =
                bytes.min(LARGEST_MESSAGE) << RANK_BITS | u64::from(peer % (1 << RANK_BITS));
            Stored { request, ..new(code, communicator, tag, large) }
        };
        match self {
            Self::Send { message, request } => of_message(0, message, request),
            Self::Receive { message, request } => of_message(1, message, request),
            Self::Posted { request } => new(2, 0, request, 0),
            Self::Completed { request } => new(3, 0, request, 0),
            Self::Cancelled { request } => new(4, 0, request, 0),
            Self::Collective { communicator, operation, root, sent, received, request } => {
                let small = root.map_or(0, |root| root.wrapping_add(1)) << 7 | operation as u32;
                Stored { request, extra: received ^ sent, ..new(5, communicator, small, sent) }
            }
            Self::OneSided { communicator, access, target, bytes } => {
                new(6, communicator, target << 7 | access as u32, bytes)
            }
            Self::FileRead { bytes } => new(7, 0, 0, bytes),
            Self::FileWritten { bytes } => new(8, 0, 0, bytes),
            Self::Polled { site, count, ticks } => new(9, count, site, ticks),
            Self::Object { address } => new(10, 0, 0, address),
            Self::Failed { code } => new(11, 0, code.cast_unsigned(), 0),
        }
    }

    /// None for a fact of a later release.
    pub(crate) fn of(Stored { head, small, large, request, extra }: Stored) -> Option<Self> {
        let subject = head >> CODE_BITS;
        let (peer, bytes) = (large as u32 % (1 << RANK_BITS), large >> RANK_BITS);
        let message = Message { communicator: subject, peer, tag: small, bytes };
        let (choice, rank) = ([small as u8 & 0x7f], small >> 7);
        Some(match head % (1 << CODE_BITS) {
            0 => Self::Send { message, request },
            1 => Self::Receive { message, request },
            2 => Self::Posted { request: small },
            3 => Self::Completed { request: small },
            4 => Self::Cancelled { request: small },
            5 => Self::Collective {
                communicator: subject,
                operation: Field::take(&mut &choice[..])?,
                root: rank.checked_sub(1),
                sent: large,
                received: extra ^ large,
                request,
            },
            6 => Self::OneSided {
                communicator: subject,
                access: Field::take(&mut &choice[..])?,
                target: rank,
                bytes: large,
            },
            7 => Self::FileRead { bytes: large },
            8 => Self::FileWritten { bytes: large },
            9 => Self::Polled { site: small, count: subject, ticks: large },
            10 => Self::Object { address: large },
            11 => Self::Failed { code: small.cast_signed() },
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests;
