//! Counts the calls of each site and their time: first for one thread, then for the process.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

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
    calls: u64,
    sites: Vec<SiteId>,
}

impl Tally {
    pub(super) fn new(states: &'static SiteStates) -> Self {
        Self { states, recent: Box::new([Sum::default(); _]), calls: 0, sites: Vec::new() }
    }

    #[inline]
    pub(super) fn add(&mut self, site: SiteId, ticks: u64) {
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

    /// Adds all sums to the process's. Gives the number of calls since the last time, and their sites.
    pub(super) fn settle(&mut self) -> (u64, Vec<SiteId>) {
        (0..RECENT_SITES).for_each(|place| self.hand_over(place));
        (std::mem::take(&mut self.calls), std::mem::take(&mut self.sites))
    }
}
