//! One thread that is sampled: its life, and the sources of its signal.

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rocprof_sys_recording::samples::Trigger;
use rustix::io::{Errno, Result};

use super::births::Origin;
use super::ledger::Ledger;
use super::plan::Series;
use super::shortfall::Problem;
use super::sources::{self, CpuClock, Pace, TASK_CLOCK, TICK, Timer};
use super::state::{Cause, State};
use super::unwind::Registers;
use super::{Sampler, monotonic_ns};
use crate::lock::Lock;
use crate::process::Process;
use crate::{clock, signal};

/// In place of a thread's id: there is none.
const IDLE: u32 = 0;
/// In place of a thread's id: the watcher has yet to take its sources back.
const ABANDONED: u32 = u32::MAX;

/// A timer that has expired by the time that it is set would fire in our own code.
const LEAST_FIRST_NS: u64 = 50_000;

/// Serves one thread after another, so that memory grows only with those that live at once.
pub(super) struct Sampled {
    tid: AtomicU32,
    pub(super) is_exiting: AtomicBool,
    /// Whether the watcher has something to do here.
    pub(super) is_calling: AtomicBool,
    sources: Lock<Sources>,
    pub(super) state: Lock<State>,
}

/// An error stays, so that nothing is tried twice.
#[derive(Default)]
struct Sources {
    /// None for a thread that is left out.
    index: Option<u32>,
    beat_ns: Option<u64>,
    timer: Option<Result<Timer>>,
    fine_clock: Option<Result<OwnedFd>>,
    counter: Option<Result<OwnedFd>>,
}

impl Sampled {
    pub(super) fn new(process: &'static Process) -> Option<Self> {
        let (tid, is_exiting, is_calling) = Default::default();
        let (sources, state) = (Lock::new(Sources::default()), Lock::new(State::new(process)?));
        Some(Self { tid, is_exiting, is_calling, sources, state })
    }

    pub(super) fn tid(&self) -> Option<u32> {
        Some(self.tid.load(Ordering::Acquire)).filter(|tid| ![IDLE, ABANDONED].contains(tid))
    }

    pub(super) fn is_idle(&self) -> bool {
        self.tid.load(Ordering::Acquire) == IDLE
    }

    pub(super) fn index(&self) -> Option<u32> {
        self.sources.lock().index
    }

    /// With the roster locked.
    pub(super) fn serve(&self, sampler: &Sampler, origin: &Origin) {
        let (process, tid) = (sampler.process, origin.tid);
        let index = (!origin.is_left_out)
            .then(|| process.threads.lock().index_of(tid, process.pid, origin.index));
        self.state.lock().begin(process, origin, index);
        // Until this is let go of, the watcher adds no descriptor, which only it may close.
        let sources = &mut *self.sources.lock();
        sources.index = index;
        self.is_exiting.store(false, Ordering::Relaxed);
        self.tid.store(tid, Ordering::Release);
        self.set(sources, sampler, false);
        self.is_calling.store(true, Ordering::Release);
    }

    /// Starts and stops the thread's sources, as the plan has it for now. Only for the watcher.
    pub(super) fn set_sources(&self, sampler: &Sampler, has_own_descriptors: bool) {
        self.set(&mut self.sources.lock(), sampler, has_own_descriptors);
    }

    fn set(&self, sources: &mut Sources, sampler: &Sampler, has_own_descriptors: bool) {
        let plan = sampler.plan;
        let Some(tid) = self.tid() else { return };
        let is_on = sampler.process.takes_events();
        let open = plan.open(sources.index.filter(|_| is_on), monotonic_ns());
        let (overflow, timed): (Vec<&Series>, Vec<_>) =
            open.partition(|series| series.trigger == Trigger::Overflow);
        let beat_ns = timed.iter().map(|series| series.period_ns).min();
        let old_beat_ns = std::mem::replace(&mut sources.beat_ns, beat_ns);
        if old_beat_ns != beat_ns {
            (sources.timer, sources.fine_clock) = (None, None);
        }
        let note = |problem: Problem| sampler.shortfall.note(sampler, problem);
        let open_event = |event, pace| sources::open_event(tid, event, pace);
        let is_news =
            |error: &Errno| *error != Errno::SRCH && signal::send(sampler.process.pid, tid, 0);

        if let Some(beat_ns) = beat_ns {
            let is_fine = beat_ns < plan.tick_ns && plan.wants_fine_clock;
            if has_own_descriptors && (is_fine || plan.timers_interrupt) {
                sources.fine_clock.get_or_insert_with(|| {
                    open_event(TASK_CLOCK, Pace::Events(beat_ns)).inspect_err(|&error| {
                        _ = is_news(&error).then(|| note(Problem::NoFineClock(error)))
                    })
                });
            }
            if !plan.timers_interrupt || matches!(sources.fine_clock, Some(Err(_))) {
                sources.timer.get_or_insert_with(|| {
                    Timer::start(tid, first_ns(beat_ns, plan.tick_ns), beat_ns, TICK).inspect_err(
                        |&error| _ = is_news(&error).then(|| note(Problem::NoTimer(error))),
                    )
                });
            }
        }
        match (overflow.first(), &plan.counter) {
            (Some(series), Some(counter)) if has_own_descriptors => {
                let rate = Pace::PerSecond((1_000_000_000 / series.period_ns).max(1));
                sources.counter.get_or_insert_with(|| {
                    open_event(counter.event, counter.events_per_sample.map_or(rate, Pace::Events))
                        .inspect_err(|&error| {
                            _ = is_news(&error).then(|| note(Problem::NoCounter(error)))
                        })
                });
            }
            _ => sources.counter = None,
        }

        let raw =
            |event: &Option<Result<OwnedFd>>| Some(event.as_ref()?.as_ref().ok()?.as_raw_fd());
        let times = &mut self.state.lock().times;
        if old_beat_ns.is_none() {
            times.ledger = Ledger { seen_ns: CpuClock::Exact.read(tid), waiting_ns: 0 };
        }
        if times.counter.is_none() {
            times.cpu_at_overflow_ns = CpuClock::Exact.read(tid);
        }
        times.beat_ns = beat_ns;
        (times.fine_clock, times.counter) = (raw(&sources.fine_clock), raw(&sources.counter));
    }

    /// For a watcher that is about to end. Its successor opens them again.
    pub(super) fn close_events(&self) {
        let sources = &mut *self.sources.lock();
        (sources.fine_clock, sources.counter) = (None, None);
        let times = &mut self.state.lock().times;
        (times.fine_clock, times.counter) = (None, None);
    }

    /// On the thread itself. Destructors that run later are still sampled.
    pub(super) fn note_exit(&self, sampler: &Sampler) {
        let state = &mut *self.state.lock();
        state.update_name();
        state.check_for_silence(sampler);
        if state.times.beat_ns.is_some() {
            sampler.shortfall.count_tail(state.times.ledger.unshared_ns(CpuClock::Exact.read(0)));
        }
        self.is_exiting.store(true, Ordering::Release);
    }

    /// With the roster locked.
    pub(super) fn abandon(&self) {
        self.tid.store(ABANDONED, Ordering::Release);
        self.is_exiting.store(true, Ordering::Release);
    }

    /// Becomes idle if the thread is gone. Only for the watcher.
    pub(super) fn release_if_gone(&self, sampler: &Sampler) {
        let is_alive = |tid| signal::send(sampler.process.pid, tid, 0);
        let is_gone = || !self.is_idle() && !self.tid().is_some_and(is_alive);
        if let Some(_roster) = is_gone().then(|| sampler.roster.lock()).filter(|_| is_gone()) {
            self.tid().into_iter().for_each(|tid| sampler.process.threads.lock().forget_index(tid));
            *self.sources.lock() = Sources::default();
            // Held until the thread counts as idle.
            let mut state = self.state.lock();
            state.end();
            self.tid.store(IDLE, Ordering::Release);
        }
    }

    pub(super) fn flush(&self, sampler: &Sampler) {
        let state = &mut *self.state.lock();
        if self.tid().is_some() {
            state.update_name();
            state.check_for_silence(sampler);
        }
        state.store.drain();
    }

    /// The handler's work, on the thread itself.
    pub(super) fn on_signal(&self, sampler: &Sampler, cause: Cause, registers: Registers) {
        let Some(mut state) = self.state.try_lock() else { return };
        if state.on_signal(sampler, cause, registers)
            && state.store.is_filling_up()
            && !self.is_calling.swap(true, Ordering::Release)
        {
            drop(state);
            sampler.wake_watcher();
        }
    }
}

/// When a timer first expires: anywhere in its period, less the wait for a tick. Threads that are
/// each shorter than the period so get their share of the samples.
fn first_ns(period_ns: u64, tick_ns: u64) -> u64 {
    let scattered = clock::now().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
    (scattered % period_ns).saturating_sub(tick_ns).max(LEAST_FIRST_NS)
}
