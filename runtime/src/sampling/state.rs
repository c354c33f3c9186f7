//! What a sampled thread keeps from one signal to the next, and how a signal becomes a sample.

use rocprof_sys_recording::OwnStack;
use rocprof_sys_recording::records;
use rocprof_sys_recording::samples::{MOST_VALUES, Sample, Trigger};

use super::births::Origin;
use super::ledger::{Account, Beat, Ledger};
use super::plan::Series;
use super::shortfall::Problem;
use super::sources::CpuClock;
use super::store::Store;
use super::unwind::{OwnMemory, Registers, Unwinder};
use super::{Sampler, metrics, monotonic_ns};
use crate::process::Process;
use crate::{causal, clock, threads};

/// Where a signal came from.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Timer,
    /// The watcher's descriptor of an event.
    Event(i32),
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
    pub(super) beat_ns: Option<u64>,
    /// The descriptors of its events.
    pub(super) fine_clock: Option<i32>,
    pub(super) counter: Option<i32>,
    /// Until then any tick counts, so that a thread which is shorter than a period has a chance.
    has_beaten: bool,
    pub(super) ledger: Ledger,
    accounts: [Account; 3],
    kernel_ticks_ns: u64,
    pub(super) cpu_at_overflow_ns: u64,
    /// The thread's CPU clock when the unwinder last found it blocked.
    pub(super) blocked_at_ns: Option<u64>,
    /// What the last two samples took, and until when the handler leaves the thread alone for that.
    costs: [u64; 2],
    rests_until: u64,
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
    pub(super) fn new(process: &'static Process) -> Option<Self> {
        Some(Self {
            record: None,
            stack: OwnStack::default(),
            store: Store::new(process)?,
            unwinder: Unwinder::new()?,
            metrics: None,
            times: Times::default(),
        })
    }

    /// Starts anew for a thread. It has no `index` if it is left out.
    pub(super) fn begin(&mut self, process: &'static Process, origin: &Origin, index: Option<u32>) {
        let tid = origin.tid;
        self.record = index.map(|index| records::Thread { index, tid, name: String::new() });
        self.stack = origin.stack.unwrap_or_default();
        self.times = Times::default();
        self.times.accounts.iter_mut().for_each(|account| account.wall_ns = monotonic_ns());
        self.times.cpu_at_overflow_ns = CpuClock::Exact.read(tid);
        self.metrics = index.map(|index| metrics::OfThread::start(process, index, tid));
        self.store.assign(index.unwrap_or(0));
        self.update_name();
    }

    pub(super) fn end(&mut self) {
        (self.record, self.metrics) = (None, None);
    }

    /// Whether a sample was taken.
    pub(super) fn on_signal(
        &mut self,
        sampler: &Sampler,
        cause: Cause,
        registers: Registers,
    ) -> bool {
        let time = clock::now();
        if time < self.times.rests_until || !self.sample(sampler, cause, registers, time) {
            return false;
        }
        // However deep its stack, the program keeps half of its time. Of two costs the lower
        // counts, because the thread may have lost the CPU meanwhile.
        let (times, end) = (&mut self.times, clock::now());
        times.costs = [times.costs[1], end.saturating_sub(time)];
        times.rests_until = end + times.costs[0].min(times.costs[1]);
        true
    }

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

    pub(super) fn update_name(&mut self) {
        if let Some(record) = &mut self.record
            && let Some(name) = threads::name_of(record.tid).filter(|name| *name != record.name)
        {
            record.name = name;
            self.store.keep_record(record);
        }
    }

    /// A thread that has used the CPU for many periods without a beat does not get the signal.
    pub(super) fn check_for_silence(&self, sampler: &Sampler) {
        if let (Some(record), Some(beat_ns)) = (&self.record, self.times.beat_ns) {
            let unseen_ns =
                CpuClock::Exact.read(record.tid).saturating_sub(self.times.ledger.seen_ns);
            if unseen_ns > 500_000_000 + 2 * beat_ns {
                sampler.shortfall.note(sampler, Problem::SilentThread(record.index));
            }
        }
    }
}
