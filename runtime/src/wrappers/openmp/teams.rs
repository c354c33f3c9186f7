//! What the threads of a parallel region share.
//!
//! A worker does not leave the region's last barrier when the region ends: it waits there for the
//! next one. So it ends its slices afterwards, at the time that the primary thread left in the
//! [`Team`]. If the recording ends first, the worker's [`Seat`] lets another thread do that.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use rocprof_sys_recording::probe::{Kind, SiteId, Slot};

use super::constructs::Construct;
use super::places::{NOWHERE, Place};
use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::{shelter, threads};

/// Both are used again, so they grow only with the threads that live at once.
static TEAMS: Roll<Team> = Roll::new();
static SEATS: Roll<Seat> = Roll::new();
static LAST_REGION: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
#[repr(align(64))]
pub(super) struct Team {
    /// The threads that still need it.
    users: AtomicU32,
    region: AtomicU64,
    place: AtomicPtr<Place>,
    is_league: AtomicBool,
    /// Whether the region and its implicit tasks have slices.
    is_shown: AtomicBool,
    /// The return address that libomp has given for the region.
    pub(super) caller: AtomicUsize,
    /// 0 until the region has ended.
    end: AtomicU64,
}

/// An item of `roll` whose `owner` was 0, and is `value` now.
fn claim<T: Default + Sync>(
    roll: &'static Roll<T>,
    owner: impl Fn(&T) -> &AtomicU32,
    value: u32,
) -> Option<&'static T> {
    let is_won = |item: &&T| {
        owner(item).load(Relaxed) == 0
            && owner(item).compare_exchange(0, value, Acquire, Relaxed).is_ok()
    };
    roll.iter().find(is_won).or_else(|| {
        let item = T::default();
        owner(&item).store(value, Relaxed);
        shelter::run(|| roll.push(item, &WIPED.registry.lock()))
    })
}

impl Team {
    /// The calling thread is its one user.
    pub(super) fn new(
        place: &'static Place,
        construct: Construct,
        is_shown: bool,
    ) -> Option<&'static Self> {
        let team = claim(&TEAMS, |team| &team.users, 1)?;
        team.region.store(LAST_REGION.fetch_add(1, Relaxed) + 1, Relaxed);
        team.place.store((&raw const *place).cast_mut(), Relaxed);
        team.is_league.store(construct == Construct::Teams, Relaxed);
        team.is_shown.store(is_shown, Relaxed);
        team.end.store(0, Relaxed);
        Some(team)
    }

    pub(super) fn hold(&self) {
        self.users.fetch_add(1, Relaxed);
    }

    pub(super) fn release(&self) {
        self.users.fetch_sub(1, Release);
    }

    pub(super) fn region(&self) -> u64 {
        self.region.load(Relaxed)
    }

    pub(super) fn place(&self) -> &'static Place {
        // SAFETY: places are never freed.
        unsafe { self.place.load(Relaxed).as_ref() }.unwrap_or(&NOWHERE)
    }

    pub(super) fn is_league(&self) -> bool {
        self.is_league.load(Relaxed)
    }

    pub(super) fn is_shown(&self) -> bool {
        self.is_shown.load(Relaxed)
    }

    pub(super) fn finish(&self, time: u64) {
        self.end.store(time, Release);
    }

    pub(super) fn end(&self) -> Option<u64> {
        Some(self.end.load(Acquire)).filter(|&time| time != 0)
    }
}

/// What other threads can see of a worker.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Seat {
    tid: AtomicU32,
    /// Whoever takes it out ends the slices.
    team: AtomicPtr<Team>,
    /// The sites of its latest barrier and of its implicit task, counted from 1.
    sites: [AtomicU32; 2],
}

impl Seat {
    /// That of the calling thread.
    pub(super) fn own() -> Option<&'static Self> {
        let seat = &super::of_thread().seat;
        if seat.get().is_none() {
            seat.set(claim(&SEATS, |seat| &seat.tid, threads::own_tid()));
        }
        seat.get()
    }

    pub(super) fn give_up(&self) {
        self.tid.store(0, Release);
    }

    pub(super) fn take(&self, team: &'static Team, implicit_task: Option<SiteId>) {
        self.note_barrier(None);
        self.sites[1].store(implicit_task.map_or(0, |site| site + 1), Relaxed);
        self.team.store((&raw const *team).cast_mut(), Release);
    }

    pub(super) fn note_barrier(&self, barrier: Option<SiteId>) {
        self.sites[0].store(barrier.map_or(0, |site| site + 1), Release);
    }

    /// False if another thread has ended the slices.
    pub(super) fn vacate(&self) -> bool {
        !self.team.swap(null_mut(), AcqRel).is_null()
    }

    fn take_overdue_ends(&self) -> Option<impl Iterator<Item = Slot>> {
        // SAFETY: teams are never freed.
        let end = unsafe { self.team.load(Acquire).as_ref() }?.end()?;
        let sites = self.sites.iter().filter_map(|site| site.load(Acquire).checked_sub(1));
        self.vacate().then(|| sites.map(move |site| Slot::new(Kind::RegionEnd, site, end, 0)))
    }
}

/// The slots that an idle worker owes for a region that has ended. It will not record them itself.
pub(crate) fn overdue_ends(tid: u32) -> Vec<Slot> {
    let seats = SEATS.iter().filter(|seat| seat.tid.load(Relaxed) == tid);
    seats.filter_map(Seat::take_overdue_ends).flatten().collect()
}
