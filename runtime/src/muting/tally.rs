//! Counts the calls of each site and their time: first for one thread, then for the process.
//!
//! Time in calls of a function that are nested in one another counts once. Otherwise a deep recursion
//! would make the tiniest function look slow.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rocprof_sys_recording::Packer;
use rocprof_sys_recording::probe::SiteId;

const SITES_PER_PAGE: usize = 1024;
/// Sites past these pages, the first four million, are never muted.
const PAGES: usize = 4096;
const RECENT_SITES: usize = 512;

/// What the process knows of one site.
#[derive(Default)]
pub(super) struct SiteState {
    /// Since its gate was last opened.
    pub(super) calls: AtomicU64,
    pub(super) ticks: AtomicU64,
    /// The end of its last muting: 0 if there was none, `u64::MAX` while it lasts.
    pub(super) muted_until: AtomicU64,
    /// When it first looked hot and tiny, in nanoseconds of the run; 0 if it has not.
    pub(super) suspected_ns: AtomicU64,
    pub(super) is_exempt: AtomicBool,
}

impl SiteState {
    pub(super) fn is_muted(&self) -> bool {
        self.muted_until.load(Relaxed) == u64::MAX
    }
}

/// Takes memory only for the sites that run.
pub(super) struct SiteStates(Box<[OnceLock<Box<[SiteState]>>]>);

impl SiteStates {
    pub(super) fn new() -> Self {
        Self((0..PAGES).map(|_| OnceLock::new()).collect())
    }

    #[inline]
    pub(super) fn existing(&self, site: SiteId) -> Option<&SiteState> {
        self.0.get(site as usize / SITES_PER_PAGE)?.get()?.get(site as usize % SITES_PER_PAGE)
    }

    pub(super) fn of(&self, site: SiteId) -> Option<&SiteState> {
        let new_page = || (0..SITES_PER_PAGE).map(|_| SiteState::default()).collect();
        let page = self.0.get(site as usize / SITES_PER_PAGE)?.get_or_init(new_page);
        page.get(site as usize % SITES_PER_PAGE)
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    site: SiteId,
    calls: u32,
    ticks: u64,
}

/// One thread's sums, which spare it most writes to memory that threads share.
pub(super) struct Tally {
    states: &'static SiteStates,
    recent: Box<[Sum; RECENT_SITES]>,
    /// By site: how many of its calls are open.
    nesting: Vec<u32>,
    settled_at: u64,
    calls: u64,
    sites: Vec<SiteId>,
}

impl Tally {
    pub(super) fn new(states: &'static SiteStates) -> Self {
        let (recent, nesting) = (Box::new([Sum::default(); _]), Vec::new());
        Self { states, recent, nesting, settled_at: 0, calls: 0, sites: Vec::new() }
    }

    #[inline]
    pub(super) fn enter(&mut self, site: SiteId) {
        let site = site as usize;
        if site >= self.nesting.len() {
            std::hint::cold_path();
            self.nesting.resize((site + 1).min(PAGES * SITES_PER_PAGE), 0);
        }
        if let Some(nesting) = self.nesting.get_mut(site) {
            *nesting += 1;
        }
    }

    #[inline]
    pub(super) fn leave(&mut self, site: SiteId, ticks: u64) {
        let Some(nesting) = self.nesting.get_mut(site as usize) else { return };
        *nesting = nesting.saturating_sub(1);
        let ticks = if *nesting == 0 { ticks } else { 0 };
        let place = site as usize % RECENT_SITES;
        if self.recent[place].site != site {
            self.hand_over(place);
        }
        let sum = &mut self.recent[place];
        *sum = Sum { site, calls: sum.calls + 1, ticks: sum.ticks.saturating_add(ticks) };
    }

    #[inline(never)]
    fn hand_over(&mut self, place: usize) {
        let Sum { site, calls, ticks } = std::mem::take(&mut self.recent[place]);
        if let Some(state) = (calls > 0).then(|| self.states.of(site)).flatten() {
            // Time first: a thread that reads both in between must not find the site too quick.
            state.ticks.fetch_add(ticks, Relaxed);
            state.calls.fetch_add(calls.into(), Relaxed);
            self.calls += u64::from(calls);
            self.sites.push(site);
        }
    }

    /// The time of a recursion is that of its outermost call, which may not return for a long while.
    /// When it does, it counts again: that errs on the side of not muting.
    fn charge_open_calls(&mut self, packer: &Packer) {
        let mut seen = BTreeSet::new();
        for (site, start) in packer.open_sites() {
            if seen.insert(site) {
                let ticks = packer.now().saturating_sub(start.max(self.settled_at));
                self.states.of(site).inspect(|state| _ = state.ticks.fetch_add(ticks, Relaxed));
            }
        }
        self.settled_at = packer.now();
    }

    /// Adds all sums to the process's. Gives the number of calls since the last time, and their sites.
    pub(super) fn settle(&mut self, packer: &Packer) -> (u64, Vec<SiteId>) {
        self.charge_open_calls(packer);
        (0..RECENT_SITES).for_each(|place| self.hand_over(place));
        (std::mem::take(&mut self.calls), std::mem::take(&mut self.sites))
    }
}
