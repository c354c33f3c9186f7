//! Mutes functions that prove hot and tiny, and now and then gives them another chance.
//!
//! After each drain a thread adds its calls to the process's [`tally`], and mutes the sites that the
//! [`policy`] names by closing their gates. Every change is recorded with its time, which also tells
//! each packer where the calls that were open then stop being followed.

mod policy;
mod tally;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{self, Muting, Note};
use rocprof_sys_recording::site_table::{LOOP, PINNED};
use rocprof_sys_recording::{MutingHistory, Packer, Timebase, Watcher};
use rocprof_sys_settings::Throttle;

use self::tally::{SiteState, SiteStates, Tally};
use crate::alarm::Alarm;
use crate::lock::Lock;
use crate::modules::{self, MODULES, Module, Registry};
use crate::process::Process;
use crate::wiped::WIPED;
use crate::{clock, gates};

/// A forked child inherits this with the gates.
static HAS_MUTED: AtomicBool = AtomicBool::new(false);

/// The muting of one process.
pub(crate) struct Muter {
    states: OnceLock<SiteStates>,
    calls: AtomicU64,
    /// Locked before the registry.
    ledger: Lock<Ledger>,
}

#[derive(Default)]
struct Ledger {
    history: MutingHistory,
    muted: Vec<SiteId>,
    /// Muted by a parent. The recording says so only once it can have calls of them.
    inherited: Vec<SiteId>,
    alarm: Alarm,
    is_recheck_due: bool,
}

impl Muter {
    pub(crate) fn new() -> Self {
        let ledger = Lock::new(Ledger::default());
        Self { states: OnceLock::new(), calls: AtomicU64::new(0), ledger }
    }

    fn states(&self) -> &SiteStates {
        self.states.get_or_init(SiteStates::new)
    }

    /// Whether anything has been counted; a short run never needs the memory for that.
    pub(crate) fn has_begun(&self) -> bool {
        self.states.get().is_some()
    }

    /// Takes no lock.
    pub(crate) fn is_muted(&self, site: SiteId) -> bool {
        self.states.get().and_then(|states| states.existing(site)).is_some_and(SiteState::is_muted)
    }
}

/// A thread's part in the muting.
pub(crate) struct Watch {
    process: &'static Process,
    states: &'static SiteStates,
    tally: Tally,
}

impl Watch {
    /// None as long as the process has nothing that may be muted.
    pub(crate) fn new(process: &'static Process) -> Option<Self> {
        (owns_the_gates(process) && MODULES.iter().any(|module| may_mute(process, module))).then(
            || {
                let states = process.muter.states();
                Self { process, states, tally: Tally::new(states) }
            },
        )
    }

    #[inline]
    pub(crate) fn entered(&mut self, site: SiteId) {
        self.tally.enter(site);
    }

    #[inline]
    pub(crate) fn returned(&mut self, site: SiteId, ticks: u64) {
        self.tally.leave(site, ticks);
    }

    /// As [`Watcher::muted_after`].
    #[inline]
    pub(crate) fn muted_after(&self, site: SiteId, start: u64) -> Option<u64> {
        if self.states.existing(site)?.muted_until.load(Relaxed) <= start {
            return None;
        }
        std::hint::cold_path();
        self.process.muter.ledger.lock().history.muted_after(site, start)
    }

    /// Mutes what the calls since the last review have shown to be hot and tiny.
    pub(crate) fn review(&mut self, packer: &Packer) {
        let process = self.process;
        let (calls, mut sites) = self.tally.settle(packer);
        let calls = calls + process.muter.calls.fetch_add(calls, Relaxed);
        let (timebase, elapsed_ns) = time_of(process);
        let is_over_budget =
            policy::is_over_budget(calls.saturating_mul(cost_of_a_call(process)), elapsed_ns);
        sites.retain(|&site| {
            self.states.existing(site).is_some_and(|state| {
                let (calls, ticks) = (state.calls.load(Relaxed), state.ticks.load(Relaxed));
                let total_ns = timebase.duration_ns(ticks);
                let was_muted = state.muted_until.load(Relaxed) != 0;
                (is_over_budget || was_muted)
                    && policy::is_hot_and_tiny(calls, total_ns, was_muted)
                    && (was_muted || {
                        let _ =
                            state.suspected_ns.compare_exchange(0, elapsed_ns, Relaxed, Relaxed);
                        let since_ns = elapsed_ns.saturating_sub(state.suspected_ns.load(Relaxed));
                        policy::is_more_than_a_burst(calls, since_ns)
                    })
                    && !state.is_muted()
                    && !state.is_exempt.load(Relaxed)
            })
        });
        if !sites.is_empty() {
            sites.sort_unstable();
            sites.dedup();
            mute(process, &sites);
        }
    }
}

/// What each call that is counted stands for, in plain calls. Components take system calls, and an
/// interval leaves out calls whose probes ran all the same.
fn cost_of_a_call(process: &Process) -> u64 {
    let readings = if crate::components::are_read() { 100 } else { 1 };
    readings * u64::from(process.session.settings.instrumentation_interval.get())
}

/// A `vfork` child does not: they are its parent's.
fn owns_the_gates(process: &Process) -> bool {
    Process::of_memory().is_some_and(|owner| std::ptr::eq(owner, process))
}

fn may_mute(process: &Process, module: &Module) -> bool {
    match process.session.settings.throttle {
        Throttle::Auto => module.asks_for_muting,
        Throttle::On => true,
        Throttle::Off => false,
    }
}

/// The clock's rate so far, and the time for which the process has run.
fn time_of(process: &Process) -> (Timebase, u64) {
    let now = clock::read();
    let elapsed = now.ticks.saturating_sub(process.start);
    let timebase = Timebase::new(&[process.session.first_clock.clone(), now]);
    (timebase, timebase.duration_ns(elapsed))
}

/// The site and, if it is a function, its loops; None if it must not be muted.
fn with_loops(process: &Process, site: SiteId, registry: &Registry) -> Option<Vec<SiteId>> {
    let (module, row) = modules::of_site(site).filter(|(module, _)| may_mute(process, module))?;
    let table = module.table(registry)?;
    let is_loop = |row| table.flags(row).is_some_and(|flags| flags & LOOP != 0);
    let function = (0..=row).rfind(|&row| !is_loop(row))?;
    let loops = (row + 1..).take_while(|&next| function == row && is_loop(next)).count();
    (table.flags(function)? & PINNED == 0).then(|| (site..=site + loops as SiteId).collect())
}

fn mute(process: &'static Process, sites: &[SiteId]) {
    let (states, ledger) = (process.muter.states(), &mut *process.muter.ledger.lock());
    let mut changes = Vec::new();
    let registry = WIPED.registry.lock();
    HAS_MUTED.store(true, SeqCst);
    for &site in sites {
        let Some(group) = with_loops(process, site, &registry) else {
            states.of(site).inspect(|state| state.is_exempt.store(true, Relaxed));
            continue;
        };
        for site in group {
            if let Some(state) = states.of(site).filter(|state| !state.is_muted()) {
                changes.push(Muting { site, time: clock::now(), muted: true });
                state.muted_until.store(u64::MAX, SeqCst);
                gates::set_muted(site, true, &registry);
                ledger.muted.push(site);
            }
        }
    }
    drop(registry);
    record(process, ledger, &changes);
    arrange_recheck(process, ledger);
}

fn record(process: &Process, ledger: &mut Ledger, changes: &[Muting]) {
    changes.iter().for_each(|change| ledger.history.add(change));
    process.describe(changes.iter().map(|change| change.site));
    let mut block = Vec::new();
    records::append_block(changes, &mut block);
    process.append(&block);
}

fn arrange_recheck(process: &'static Process, ledger: &mut Ledger) {
    let shortest = process.session.settings.throttle_recheck;
    let has_muted = !(ledger.muted.is_empty() && ledger.inherited.is_empty());
    if has_muted && !ledger.is_recheck_due && !shortest.is_zero() {
        let wait = policy::time_to_recheck(shortest, Duration::from_nanos(time_of(process).1));
        ledger.is_recheck_due = ledger.alarm.set(wait, recheck, process);
    }
}

/// Records every muted site again. Those that are still hot and tiny are soon muted anew.
fn recheck(process: &'static Process) {
    let (states, ledger) = (process.muter.states(), &mut *process.muter.ledger.lock());
    ledger.is_recheck_due = false;
    if !process.takes_events() {
        return;
    }
    let inherited = std::mem::take(&mut ledger.inherited);
    let from_the_start = |&site| Muting { site, time: process.start, muted: true };
    let mut changes: Vec<_> = inherited.iter().map(from_the_start).collect();
    let sites = [inherited, std::mem::take(&mut ledger.muted)].concat();
    let time = clock::now();
    changes.extend(sites.iter().map(|&site| Muting { site, time, muted: false }));
    record(process, ledger, &changes);

    let registry = WIPED.registry.lock();
    for (site, state) in sites.into_iter().filter_map(|site| Some((site, states.of(site)?))) {
        state.calls.store(0, Relaxed);
        state.ticks.store(0, Relaxed);
        state.muted_until.store(time, SeqCst);
        gates::set_muted(site, false, &registry);
    }
}

/// Brings the next recheck forward, so that the process has no thread that waits for it.
pub(crate) fn recheck_now(process: &Process) {
    // The recheck locks the ledger.
    let alarm = std::mem::take(&mut process.muter.ledger.lock().alarm);
    alarm.ring_now();
}

/// Takes over the sites that the parent of a new child had muted.
pub(crate) fn inherit(process: &'static Process) {
    if !HAS_MUTED.load(Relaxed) {
        return;
    }
    let ledger = &mut *process.muter.ledger.lock();
    let sites = gates::muted_sites(&WIPED.registry.lock());
    if sites.is_empty() {
        return;
    }
    let text = format!(
        "This process began with {} functions and loops that its parent had muted, and their calls \
         are missing here; the parent's list of muted functions names them.",
        sites.len()
    );
    process.journal.lock().append_record(&Note { text });
    if owns_the_gates(process) {
        let states = sites.iter().filter_map(|&site| process.muter.states().of(site));
        states.for_each(|state| state.muted_until.store(u64::MAX, Relaxed));
        ledger.inherited = sites;
        arrange_recheck(process, ledger);
    }
}
