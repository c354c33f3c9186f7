//! One thread that is sampled.

use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rocprof_sys_recording::OwnStack;
use rocprof_sys_recording::records;
use rocprof_sys_recording::samples::{MOST_VALUES, Sample, Trigger};
use rustix::io::{Errno, Result};

use super::births::Origin;
use super::ledger::{Account, Beat, Ledger};
use super::plan::Series;
use super::shortfall::Problem;
use super::sources::{self, CpuClock, Pace, TASK_CLOCK, TICK, Timer};
use super::store::Store;
use super::unwind::{OwnMemory, Registers, Unwinder};
use super::{Sampler, metrics, monotonic_ns};
use crate::lock::Lock;
use crate::process::Process;
use crate::{causal, clock, signal, threads};

/// In place of a thread's id: there is none.
const IDLE: u32 = 0;
/// In place of a thread's id: the watcher has yet to take its sources back.
const ABANDONED: u32 = u32::MAX;

/// A timer that has expired by the time that it is set would fire in our own code.
const LEAST_FIRST_NS: u64 = 50_000;

/// Where a signal came from.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Timer,
    /// The watcher's descriptor of an event.
    Event(i32),
}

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

pub(super) struct State {
    /// None for a thread that is left out.
    record: Option<records::Thread>,
    stack: OwnStack,
    pub(super) store: Store,
    pub(super) unwinder: Unwinder,
    metrics: Option<metrics::OfThread>,
    pub(super) times: Times,
}

/// What starts anew with each thread.
#[derive(Default)]
pub(super) struct Times {
    /// The period of the thread's clocks, while they run.
    beat_ns: Option<u64>,
    /// The descriptors of its events.
    fine_clock: Option<i32>,
    counter: Option<i32>,
    /// Until then any tick counts, so that a thread which is shorter than a period has a chance.
    has_beaten: bool,
    ledger: Ledger,
    accounts: [Account; 3],
    kernel_ticks_ns: u64,
    cpu_at_overflow_ns: u64,
    /// The thread's CPU clock when the unwinder last found it blocked.
    pub(super) blocked_at_ns: Option<u64>,
    /// What the last two samples took, and until when the handler leaves the thread alone for that.
    costs: [u64; 2],
    rests_until: u64,
}

impl Sampled {
    pub(super) fn new(process: &'static Process) -> Option<Self> {
        let state = State {
            record: None,
            stack: OwnStack::default(),
            store: Store::new(process)?,
            unwinder: Unwinder::new()?,
            metrics: None,
            times: Times::default(),
        };
        let (tid, is_exiting, is_calling) = Default::default();
        let (sources, state) = (Lock::new(Sources::default()), Lock::new(state));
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
        let mut state = self.state.lock();
        state.record = index.map(|index| records::Thread { index, tid, name: String::new() });
        state.stack = origin.stack.unwrap_or_default();
        state.times = Times::default();
        state.times.accounts.iter_mut().for_each(|account| account.wall_ns = monotonic_ns());
        state.times.cpu_at_overflow_ns = CpuClock::Exact.read(tid);
        state.metrics = index.map(|index| metrics::OfThread::start(process, index, tid));
        state.store.assign(index.unwrap_or(0));
        state.update_name();
        drop(state);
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
            let mut state = self.state.lock();
            (state.record, state.metrics) = (None, None);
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
        let time = clock::now();
        if time >= state.times.rests_until && state.sample(sampler, cause, registers, time) {
            // However deep its stack, the program keeps half of its time. Of two costs the lower
            // counts, because the thread may have lost the CPU meanwhile.
            let (times, end) = (&mut state.times, clock::now());
            times.costs = [times.costs[1], end.saturating_sub(time)];
            times.rests_until = end + times.costs[0].min(times.costs[1]);
            if state.store.is_filling_up() && !self.is_calling.swap(true, Ordering::Release) {
                drop(state);
                sampler.wake_watcher();
            }
        }
    }
}

/// When a timer first expires: anywhere in its period, less the wait for a tick. Threads that are
/// each shorter than the period so get their share of the samples.
fn first_ns(period_ns: u64, tick_ns: u64) -> u64 {
    let scattered = clock::now().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
    (scattered % period_ns).saturating_sub(tick_ns).max(LEAST_FIRST_NS)
}

impl Times {
    /// The CPU time that a signal of a clock stands for; none if the other clock covers it.
    fn share_of(&mut self, cause: Cause, tick_ns: u64) -> Option<u64> {
        let beat = match cause {
            Cause::Event(_) => Beat::InUserMode { period_ns: self.beat_ns?, tick_ns },
            Cause::Timer if self.fine_clock.is_none() || !self.has_beaten => Beat::Tick,
            Cause::Timer => {
                let in_kernel =
                    CpuClock::UserAndKernel.read(0).saturating_sub(CpuClock::User.read(0));
                let before = std::mem::replace(&mut self.kernel_ticks_ns, in_kernel);
                (in_kernel > before).then_some(Beat::Tick)?
            }
        };
        self.has_beaten = true;
        Some(self.ledger.share(beat, CpuClock::Exact.read(0))).filter(|&share| share > 0)
    }
}

impl State {
    /// False if no sample was due.
    fn sample(&mut self, sampler: &Sampler, cause: Cause, registers: Registers, time: u64) -> bool {
        let times = &mut self.times;
        let is_overflow = matches!(cause, Cause::Event(event) if Some(event) == times.counter);
        let share_ns = match cause {
            _ if is_overflow => {
                let cpu_ns = CpuClock::Exact.read(0);
                Some(
                    cpu_ns.saturating_sub(std::mem::replace(&mut times.cpu_at_overflow_ns, cpu_ns)),
                )
            }
            Cause::Event(event) if Some(event) != times.fine_clock => None,
            _ => times.share_of(cause, sampler.plan.tick_ns),
        };
        let Some(share_ns) = share_ns else { return false };

        let cpu_ns = if is_overflow { times.cpu_at_overflow_ns } else { times.ledger.seen_ns };
        let (now_ns, mut values, mut value_count) = (monotonic_ns(), [0; MOST_VALUES], None);
        let index = self.record.as_ref().map(|record| record.index);
        let open = sampler.plan.open(index, now_ns);
        for series in open.filter(|series| (series.trigger == Trigger::Overflow) == is_overflow) {
            let beat_ns = self.times.beat_ns.filter(|_| !is_overflow).unwrap_or(u64::MAX);
            let account = &mut self.times.accounts[series.trigger as usize];
            if account.add(share_ns, series.period_ns, beat_ns.min(series.period_ns)) {
                let count = *value_count.get_or_insert_with(|| {
                    let count = self.metrics.as_mut().map_or(0, |it| it.read(cpu_ns, &mut values));
                    self.times.blocked_at_ns = None;
                    self.unwinder.walk(registers, &mut OwnMemory::new(self.stack, &registers));
                    count
                });
                if sampler.experimenter.is_some() {
                    let account = &mut self.times.accounts[series.trigger as usize];
                    causal::on_sample(self.unwinder.frames(), std::mem::take(&mut account.cpu_ns));
                } else {
                    self.record_stack(sampler, series, (time, now_ns), &values[..count]);
                }
            }
        }
        value_count.is_some()
    }

    /// Stores the unwinder's last stack as a sample of `series`, given the time by both clocks.
    pub(super) fn record_stack(
        &mut self,
        sampler: &Sampler,
        series: &Series,
        (time, now_ns): (u64, u64),
        values: &[u64],
    ) {
        let Times { accounts, ledger, blocked_at_ns, .. } = &mut self.times;
        let (account, is_blocked) =
            (&mut accounts[series.trigger as usize], blocked_at_ns.is_some());
        let from_ns = account.wall_ns.max(series.window.start);
        // CPU time that waits for its sample takes its real time along.
        let held_ns = if series.trigger == Trigger::Overflow { 0 } else { ledger.waiting_ns };
        let sample = Sample {
            trigger: series.trigger,
            time,
            wall_ns: now_ns.saturating_sub(held_ns).saturating_sub(from_ns),
            cpu_ns: if is_blocked { 0 } else { account.cpu_ns },
            is_whole: self.unwinder.is_whole(),
            is_blocked,
            frames: self.unwinder.frames(),
            values,
        };
        if self.store.push(&sample) {
            account.wall_ns = from_ns + sample.wall_ns;
            account.cpu_ns -= sample.cpu_ns;
            sampler.shortfall.count(&sample);
        }
    }

    fn update_name(&mut self) {
        if let Some(record) = &mut self.record
            && let Some(name) = threads::name_of(record.tid).filter(|name| *name != record.name)
        {
            record.name = name;
            self.store.keep_record(record);
        }
    }

    /// A thread that has used the CPU for many periods without a beat does not get the signal.
    fn check_for_silence(&self, sampler: &Sampler) {
        if let (Some(record), Some(beat_ns)) = (&self.record, self.times.beat_ns) {
            let unseen_ns =
                CpuClock::Exact.read(record.tid).saturating_sub(self.times.ledger.seen_ns);
            if unseen_ns > 500_000_000 + 2 * beat_ns {
                sampler.shortfall.note(sampler, Problem::SilentThread(record.index));
            }
        }
    }
}
