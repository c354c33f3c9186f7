//! One thing that a device did, and its form as a row of numbers.

use super::{ClockId, Correlation, CounterId, DeviceId, KernelId, LaneId};
use crate::probe::SiteId;
use crate::wire::{Field, choice};

const COMMON: usize = 7;
const OWN: usize = 10;
pub(super) const NUMBERS: usize = COMMON + OWN;

/// Activities are recorded in any order, and those of a lane may overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Activity {
    /// The queue or engine that it ran on.
    pub lane: LaneId,
    /// The stream that the program gave it to.
    pub stream: Option<LaneId>,
    /// The clock of its times.
    pub clock: ClockId,
    /// When it began.
    pub start: u64,
    /// When it ended. An end before the start reads as the start.
    pub end: u64,
    /// The kernel's id of the thread that launched it; 0 if none did.
    pub tid: u32,
    /// That of the call that launched it.
    pub correlation: Correlation,
    /// What it was.
    pub work: Work,
}

/// What an [`Activity`] was. A `name` is the site that it is called after.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Work {
    Kernel(Dispatch),
    Copy(Transfer),
    /// Pages moved by themselves.
    Migration(Transfer),
    /// A fill, a mapping or any other.
    Command {
        name: SiteId,
        bytes: u64,
    },
    /// Memory of the lane's device. The size of a release may be 0: the report knows it.
    Memory {
        name: SiteId,
        action: MemoryAction,
        level: MemoryLevel,
        address: u64,
        bytes: u64,
    },
    /// What a counter counted during a dispatch, whose times the activity has.
    Counter {
        counter: CounterId,
        kernel: KernelId,
        dispatch: u64,
        value: f64,
    },
}

/// One run of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dispatch {
    /// Which.
    pub kernel: KernelId,
    /// The number of the dispatch, which no other of the kernel has.
    pub number: u64,
    /// The work items in all, in each dimension.
    pub grid: [u64; 3],
    /// Those of a group; 0 where the library chose.
    pub group: [u32; 3],
    /// The memory of each work item.
    pub private_bytes: u32,
    /// The memory that a group shares.
    pub group_bytes: u32,
}

/// Bytes that moved. An end with no device is the host, and an address of 0 is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Transfer {
    pub name: SiteId,
    pub from: Option<DeviceId>,
    pub to: Option<DeviceId>,
    pub from_address: u64,
    pub to_address: u64,
    pub bytes: u64,
}

choice! {
    /// What happened to memory.
    #[allow(missing_docs)]
    MemoryAction {
        Allocate = 0,
        Release = 1,
        /// The library took it back.
        Reclaim = 2,
    }
}

choice! {
    /// What kind of memory it was.
    #[allow(missing_docs)]
    MemoryLevel {
        Real = 0,
        Virtual = 1,
        Scratch = 2,
    }
}

fn number_of(id: Option<u32>) -> u64 {
    id.map_or(0, |id| u64::from(id) + 1)
}

fn id_of(number: u64) -> Option<u32> {
    number.checked_sub(1).map(|id| id as u32)
}

impl Activity {
    /// The code of its kind, and its numbers.
    #[inline(always)]
    pub(super) fn row(&self) -> (u8, [u64; NUMBERS]) {
        let mut row = [0; NUMBERS];
        row[..COMMON].copy_from_slice(&[
            self.start,
            self.end.saturating_sub(self.start),
            self.correlation,
            self.lane.into(),
            number_of(self.stream),
            self.tid.into(),
            self.clock.into(),
        ]);
        let mut set = |code, own: &[u64]| {
            row[COMMON..][..own.len()].copy_from_slice(own);
            code
        };
        let code = match self.work {
            Work::Kernel(Dispatch { kernel, number, grid, group, private_bytes, group_bytes }) => {
                let ([a, b, c], [x, y, z]) = (grid, group.map(u64::from));
                let (private, shared) = (private_bytes.into(), group_bytes.into());
                set(0, &[number, kernel.into(), a, b, c, x, y, z, private, shared])
            }
            Work::Copy(it) | Work::Migration(it) => {
                let code = if matches!(self.work, Work::Copy(_)) { 1 } else { 2 };
                let (from, to) = (number_of(it.from), number_of(it.to));
                set(code, &[it.name.into(), it.bytes, from, to, it.from_address, it.to_address])
            }
            Work::Command { name, bytes } => set(3, &[name.into(), bytes]),
            Work::Memory { name, action, level, address, bytes } => {
                set(4, &[name.into(), bytes, action as u64, level as u64, address])
            }
            Work::Counter { counter, kernel, dispatch, value } => {
                // The low bits of a whole number are zeros, which then take no room.
                set(5, &[dispatch, kernel.into(), counter.into(), value.to_bits().swap_bytes()])
            }
        };
        (code, row)
    }

    /// None for an activity of a later release.
    #[inline]
    pub(super) fn of_row(code: u8, row: &[u64; NUMBERS]) -> Option<Self> {
        let [start, length, correlation, lane, stream, tid, clock, own @ ..] = *row;
        let (name, bytes) = (own[0] as SiteId, own[1]);
        let (from, to) = (id_of(own[2]), id_of(own[3]));
        let transfer = Transfer { name, from, to, from_address: own[4], to_address: own[5], bytes };
        let work = match code {
            0 => Work::Kernel(Dispatch {
                number: own[0],
                kernel: own[1] as u32,
                grid: [own[2], own[3], own[4]],
                group: [own[5], own[6], own[7]].map(|size| size as u32),
                private_bytes: own[8] as u32,
                group_bytes: own[9] as u32,
            }),
            1 => Work::Copy(transfer),
            2 => Work::Migration(transfer),
            3 => Work::Command { name, bytes },
            4 => Work::Memory {
                name,
                action: Field::take(&mut &[own[2] as u8][..])?,
                level: Field::take(&mut &[own[3] as u8][..])?,
                address: own[4],
                bytes,
            },
            5 => Work::Counter {
                dispatch: own[0],
                kernel: own[1] as u32,
                counter: own[2] as u32,
                value: f64::from_bits(own[3].swap_bytes()),
            },
            _ => return None,
        };
        let (lane, stream, tid, clock) = (lane as u32, id_of(stream), tid as u32, clock as u32);
        let end = start.saturating_add(length);
        Some(Self { lane, stream, clock, start, end, tid, correlation, work })
    }
}
