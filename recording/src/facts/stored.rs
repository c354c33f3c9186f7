//! How a fact is stored: in slots, and in a block of events.

use super::{CODE_BITS, Fact, LARGEST_MESSAGE, LARGEST_SUBJECT, Message, RANK_BITS, RequestId};
use crate::events;
use crate::probe::{Kind, Slot};
use crate::wire::{Field, put_number};

/// The code of [`Fact::Polled`]. Those before it are MPI's.
const POLLED: u32 = 9;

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
    /// The longest event of a fact that has one slot. A second slot adds less.
    pub(crate) const LONGEST_OF_A_SLOT: usize = 20;
    pub(crate) const ROOM: usize = 2 * Self::LONGEST_OF_A_SLOT;

    #[inline(always)]
    pub(crate) fn of(prefix: Option<&Slot>, slot: &Slot) -> Self {
        let (request, extra) = prefix.map_or((0, 0), |prefix| (prefix.frame, prefix.time));
        Self { head: slot.site(), small: slot.frame, large: slot.time, request, extra }
    }

    #[inline(always)]
    pub(crate) fn is_polled(&self) -> bool {
        self.head % (1 << CODE_BITS) == POLLED
    }

    /// Whether it is kept where its call is not.
    pub(crate) fn outlives_its_call(&self) -> bool {
        self.head % (1 << CODE_BITS) < POLLED
    }

    /// Writes its event at the start of `room`, and gives the length.
    #[inline(always)]
    pub(crate) fn put(&self, room: &mut [u8; Self::ROOM]) -> usize {
        let has_more = self.request != 0 || self.extra != 0;
        room[0] = events::FACT;
        let mut length = 1;
        let mut put = |number| length += put_number(number, &mut room[length..]);
        put((self.head << 1 | u32::from(has_more)).into());
        put(self.small.into());
        put(self.large);
        if has_more {
            put(self.request.into());
            put(self.extra);
        }
        length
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
        let prefix = Slot::new(Kind::FactPrefix, head, extra, request);
        ((request != 0 || extra != 0).then_some(prefix), Slot::new(Kind::Fact, head, large, small))
    }

    #[inline(always)]
    pub(crate) fn stored(self) -> Stored {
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
        let of_correlation = |code, it: u64| new(code, 0, it as u32, it >> 32);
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
            Self::Polled { site, count, ticks } => new(POLLED, count, site, ticks),
            Self::Object { address } => new(10, 0, 0, address),
            Self::Failed { code } => new(11, 0, code.cast_unsigned(), 0),
            Self::Member { region, thread } => new(12, 0, thread, region),
            Self::Barrier { region, number } => new(13, 0, number, region),
            Self::Launched { correlation } => of_correlation(14, correlation),
            Self::Awaited { correlation } => of_correlation(15, correlation),
            Self::Follows { correlation } => of_correlation(16, correlation),
            Self::AwaitedLane { lane } => new(17, 0, lane, 0),
            Self::AwaitedDevice { device } => {
                new(18, 0, device.unwrap_or(0), device.is_some().into())
            }
            Self::Exchanged { sent, received } => {
                Stored { extra: received ^ sent, ..new(19, 0, 0, sent) }
            }
            Self::Child { pid } => new(20, 0, pid, 0),
            Self::Spun { start, end } => {
                Stored { extra: end.wrapping_sub(start), ..new(21, 0, 0, start) }
            }
            Self::TaskCreated { task, time } => Stored { extra: time, ..new(22, 0, 0, task) },
            Self::TaskDepends { address, writes } => new(23, 0, writes.into(), address),
            Self::TaskRuns { task } => new(24, 0, 0, task),
        }
    }

    /// None for a fact of a later release.
    #[inline]
    pub(crate) fn of(Stored { head, small, large, request, extra }: Stored) -> Option<Self> {
        let subject = head >> CODE_BITS;
        let (peer, bytes) = (large as u32 % (1 << RANK_BITS), large >> RANK_BITS);
        let message = Message { communicator: subject, peer, tag: small, bytes };
        let (choice, rank) = ([small as u8 & 0x7f], small >> 7);
        let correlation = large << 32 | u64::from(small);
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
            POLLED => Self::Polled { site: small, count: subject, ticks: large },
            10 => Self::Object { address: large },
            11 => Self::Failed { code: small.cast_signed() },
            12 => Self::Member { region: large, thread: small },
            13 => Self::Barrier { region: large, number: small },
            14 => Self::Launched { correlation },
            15 => Self::Awaited { correlation },
            16 => Self::Follows { correlation },
            17 => Self::AwaitedLane { lane: small },
            18 => Self::AwaitedDevice { device: (large != 0).then_some(small) },
            19 => Self::Exchanged { sent: large, received: extra ^ large },
            20 => Self::Child { pid: small },
            21 => Self::Spun { start: large, end: large.wrapping_add(extra) },
            22 => Self::TaskCreated { task: large, time: extra },
            23 => Self::TaskDepends { address: large, writes: small != 0 },
            24 => Self::TaskRuns { task: large },
            _ => return None,
        })
    }
}
