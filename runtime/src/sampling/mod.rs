//! Samples the call stacks of a program, whether it was rewritten or not.
//!
//! The [`sources`] raise one signal, and only as a thread returns to user mode, so it interrupts no
//! system call. The [`handler`] [`unwind`]s into the thread's [`store`]. One [`watcher`] thread holds
//! the descriptors, appends the samples to the recording, and looks at [`blocked`] threads.
//!
//! Locks come after the ending's and before all others: roster, a thread's sources, its state. The
//! handler waits for none: if the state is in use it leaves, and the next sample gets the time.

pub(crate) mod births;
mod blocked;
pub(crate) mod carrier;
pub(crate) mod handler;
mod ledger;
pub(crate) mod libraries;
mod metrics;
mod plan;
mod sampled;
mod shortfall;
mod sources;
mod state;
mod store;
mod unwind;
mod watcher;

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering};

use rocprof_sys_recording::records;
use rustix::thread::futex;

use crate::causal::{self, experiments::Experimenter};
use crate::clock;
use crate::image::Image;
use crate::lock::Lock;
use crate::process::Process;
use crate::roll::Roll;
use crate::session::Session;
use crate::wiped::WIPED;
use births::Origin;
use plan::Plan;
use sampled::Sampled;
use shortfall::Shortfall;

static PLAN: OnceLock<Plan> = OnceLock::new();
/// In a forked child, at first the parent's.
static SAMPLER: AtomicPtr<Sampler> = AtomicPtr::new(null_mut());

/// The sampling of one process.
struct Sampler {
    process: &'static Process,
    plan: &'static Plan,
    threads: Roll<Sampled>,
    /// Held to give one of those to a thread, or to take it back.
    roster: Lock<()>,
    /// Where in `threads` a thread probably is, by the low bits of its id.
    hints: [AtomicUsize; 1024],
    /// Counts the requests for the watcher, which sleeps on it.
    requests: AtomicU32,
    shortfall: Shortfall,
    metrics: Lock<metrics::OfProcess>,
    /// If there is one, the samples go to its experiments and are not stored.
    experimenter: Option<Lock<Experimenter>>,
}

/// Whether the program has a watcher, and its new threads are followed.
pub(crate) fn is_on() -> bool {
    PLAN.get().is_some()
}

/// Whether stacks are sampled, which takes the signal.
pub(crate) fn takes_stacks() -> bool {
    PLAN.get().is_some_and(Plan::takes_stacks)
}

/// Runs once, for the process that loaded the runtime. The last arguments are [`Image::all`]'s.
pub(crate) fn prepare(session: &Session, images: &[Image], unloaded: u64) {
    if !session.settings.use_sampling && !causal::is_on() && !metrics::is_wanted(&session.settings)
    {
        return;
    }
    PLAN.get_or_init(|| Plan::new(&session.settings, session.first_clock.monotonic_ns));
    births::watch();
    if takes_stacks() {
        libraries::update(images, unloaded);
        causal::note_images(session, images);
        handler::install();
    }
    Process::of_memory().into_iter().for_each(start);
}

/// Starts to sample the first process, or a forked child.
pub(crate) fn start(process: &'static Process) {
    let Some(plan) = PLAN.get().filter(|_| process.takes_events()) else { return };
    let sampler = Box::leak(Box::new(Sampler {
        process,
        plan,
        threads: Roll::new(),
        roster: Lock::new(()),
        hints: [const { AtomicUsize::new(0) }; 1024],
        requests: AtomicU32::new(0),
        shortfall: Shortfall::default(),
        metrics: Lock::new(metrics::OfProcess::new(process)),
        experimenter: causal::is_on().then(|| Lock::new(Experimenter::new(process))),
    }));
    let mut blocks = Vec::new();
    if !causal::is_on() {
        records::append_block(&plan.records(), &mut blocks);
    }
    let registry = WIPED.registry.lock();
    records::append_block(&libraries::loaded_records(), &mut blocks);
    process.append(&blocks);
    SAMPLER.store(sampler, Ordering::Release);
    drop(registry);

    process.own_threads.start(process, watcher::DUTY);
    sampler.add(Origin::calling_thread(None));
}

/// Brings the recording up to date with every thread's samples.
pub(crate) fn flush(process: &Process) {
    if let Some(sampler) = Sampler::current().filter(|it| std::ptr::eq(it.process, process)) {
        sampler.experimenter.iter().for_each(|experimenter| experimenter.lock().flush());
        let roster = sampler.roster.lock();
        sampler.threads.iter().for_each(|thread| thread.flush(sampler));
        drop(roster);
        sampler.shortfall.note_rates(sampler);
        sampler.metrics.lock().flush();
    }
}

/// The CPU time that a sample of a causal experiment stands for.
pub(crate) fn shortest_period_ns() -> u64 {
    let is_coarse =
        |sampler: &&Sampler| !sampler.plan.wants_fine_clock || sampler.shortfall.lacks_fine_clock();
    let tick_ns = Sampler::current().filter(is_coarse).map_or(0, |sampler| sampler.plan.tick_ns);
    causal::PERIOD_NS.max(tick_ns)
}

pub(crate) fn monotonic_ns() -> u64 {
    clock::kernel_ns(libc::CLOCK_MONOTONIC)
}

impl Sampler {
    /// That of the process which this memory belongs to.
    fn current() -> Option<&'static Self> {
        // SAFETY: a sampler is never freed.
        let sampler = unsafe { SAMPLER.load(Ordering::Acquire).as_ref() }?;
        std::ptr::eq(sampler.process, Process::of_memory()?).then_some(sampler)
    }

    /// Takes no lock.
    fn find(&self, tid: u32) -> Option<&Sampled> {
        let hint = &self.hints[tid as usize % self.hints.len()];
        let at = |place| self.threads.get(place).filter(|thread| thread.tid() == Some(tid));
        at(hint.load(Ordering::Relaxed)).or_else(|| {
            let place = (0..self.threads.len()).find(|&place| at(place).is_some())?;
            hint.store(place, Ordering::Relaxed);
            at(place)
        })
    }

    /// Starts to sample a thread.
    fn add(&'static self, origin: Origin) {
        let roster = self.roster.lock();
        if let Some(known) = self.find(origin.tid) {
            if origin.stack.is_none() {
                return;
            }
            // The watcher was quicker than the thread itself, or the kernel has used the id again.
            known.abandon();
        }
        let idle = self.threads.iter().find(|thread| thread.is_idle());
        let new = || Some(self.threads.push(Sampled::new(self.process)?, &roster));
        if let Some(thread) = idle.or_else(new) {
            thread.serve(self, &origin);
        }
        drop(roster);
        self.wake_watcher();
    }

    fn wake_watcher(&self) {
        self.requests.fetch_add(1, Ordering::Release);
        let _ = futex::wake(&self.requests, futex::Flags::PRIVATE, 1);
    }
}
