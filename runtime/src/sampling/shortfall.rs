//! Says, in notes of the recording, why there are fewer samples than were asked for.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use rocprof_sys_recording::records::Note;
use rocprof_sys_recording::samples::{Sample, Trigger};
use rocprof_sys_settings::CausalBackend;
use rustix::io::Errno;

use super::Sampler;
use super::sources::{TASK_CLOCK, explain};
use crate::clock;
use crate::console::describe;

/// A shorter run says little about a rate.
const FEWEST_PERIODS: u64 = 500;
/// Less CPU time than this is not worth a note.
const SHORTEST_TAILS_NS: u64 = 50_000_000;

#[derive(Clone, Copy)]
pub(super) enum Problem {
    NoFineClock(Errno),
    NoTimer(Errno),
    NoCounter(Errno),
    NoBlockedThreads(Errno),
    NoOwnDescriptors,
    NoWatcher,
    /// The percentage of the CPU time that threads used between their last sample and their end.
    ShortThreads(u64),
    SilentThread(u32),
    /// Samples a second, as they were taken.
    LowRate(Trigger, u64),
}

impl Problem {
    /// Each is noted once.
    fn number(self) -> u32 {
        match self {
            Self::NoFineClock(_) | Self::NoOwnDescriptors | Self::LowRate(Trigger::CpuTime, _) => 0,
            Self::NoTimer(_) => 1,
            Self::NoCounter(_) => 2,
            Self::NoBlockedThreads(_) => 3,
            Self::SilentThread(_) => 4,
            Self::LowRate(..) => 5,
            Self::NoWatcher => 6,
            Self::ShortThreads(_) => 7,
        }
    }

    fn text(self, sampler: &Sampler) -> String {
        let plan = sampler.plan;
        let tick_rate = 1_000_000_000 / plan.tick_ns.max(1);
        match self {
            Self::NoFineClock(error) if plan.timers_interrupt => format!(
                "Sampling used a CPU timer, which fires at most {tick_rate} times a second and on \
                 this kernel can interrupt a system call, because {}.",
                explain(TASK_CLOCK, error)
            ),
            Self::NoFineClock(error) => format!(
                "Running threads were sampled at most {tick_rate} times a second, at the kernel's \
                 tick, because {}.",
                explain(TASK_CLOCK, error)
            ),
            Self::NoTimer(error) => format!(
                "A thread got no CPU timer ({}), so samples of it are missing; see `ulimit -i`.",
                describe(error)
            ),
            Self::NoCounter(error) => format!(
                "There are no overflow samples of {}, because {}.",
                plan.counter.as_ref().map_or("", |counter| &counter.name),
                explain(plan.counter.as_ref().map_or(TASK_CLOCK, |counter| counter.event), error)
            ),
            Self::NoBlockedThreads(error) => format!(
                "Blocked threads were not sampled, because /proc/self cannot be read ({}); their \
                 real time is counted where they ran next.",
                describe(error)
            ),
            Self::NoOwnDescriptors => "Samples are missing, because neither close_range nor \
                unshare is allowed here; allow one of them in the container."
                .to_owned(),
            Self::NoWatcher => {
                "Samples and metrics are missing, because the sampler's thread could \
                not be started; see `ulimit -u`."
                    .to_owned()
            }
            Self::ShortThreads(percent) => format!(
                "{percent}% of the CPU time is in no sample, because threads ended before their next \
                 one. {}",
                match sampler.experimenter {
                    Some(_) => "No experiment speeds that time up.",
                    None => "A higher ROCPROFSYS_SAMPLING_FREQ sees more of short threads.",
                }
            ),
            Self::SilentThread(index) => format!(
                "Samples of thread {index} are missing, because it blocked SIGURG, or the program \
                 took that signal over, other than through the usual functions of libc."
            ),
            Self::LowRate(Trigger::CpuTime, rate) => format!(
                "CPU time was sampled {rate} times a second, which is less than was asked for: time \
                 in the kernel is sampled at most {tick_rate} times a second, and a thread never \
                 spends more than half of its time on samples. The samples weigh more to match."
            ),
            Self::LowRate(_, rate) => format!(
                "Real time was sampled {rate} times a second, which is less than was asked for: \
                 threads waited for a CPU, or ran in the kernel. The samples weigh more to match."
            ),
        }
    }
}

#[derive(Default)]
pub(super) struct Shortfall {
    noted: AtomicU32,
    /// For each timed trigger: the samples, and the time that they stand for.
    tallies: [[AtomicU64; 2]; 2],
    /// The CPU time of the threads that have ended, after their last samples.
    tails_ns: AtomicU64,
}

impl Shortfall {
    /// Safe in the handler.
    pub(super) fn count(&self, sample: &Sample<'_>) {
        if let Some([count, time]) = self.tallies.get(sample.trigger as usize) {
            let is_cpu = sample.trigger == Trigger::CpuTime;
            count.fetch_add(1, Ordering::Relaxed);
            time.fetch_add(if is_cpu { sample.cpu_ns } else { sample.wall_ns }, Ordering::Relaxed);
        }
    }

    pub(super) fn count_tail(&self, cpu_ns: u64) {
        self.tails_ns.fetch_add(cpu_ns, Ordering::Relaxed);
    }

    pub(super) fn note(&self, sampler: &Sampler, problem: Problem) {
        let bit = 1 << problem.number();
        if self.noted.fetch_or(bit, Ordering::Relaxed) & bit == 0 {
            let (settings, text) = (&sampler.process.session.settings, problem.text(sampler));
            if settings.use_causal
                && settings.causal_backend == CausalBackend::Perf
                && matches!(problem, Problem::NoFineClock(_))
            {
                let remark = "ROCPROFSYS_CAUSAL_BACKEND is perf, but a timer had to do.";
                let text = format!("{remark} {text}");
                return sampler.process.journal.lock().append_record(&Note { text });
            }
            sampler.process.journal.lock().append_record(&Note { text });
        }
    }

    pub(super) fn lacks_fine_clock(&self) -> bool {
        self.noted.load(Ordering::Relaxed) & 1 << Problem::NoOwnDescriptors.number() != 0
    }

    /// Notes the triggers that gave less than nine tenths of their rate, or of the CPU time.
    pub(super) fn note_rates(&self, sampler: &Sampler) {
        let tails_ns = self.tails_ns.load(Ordering::Relaxed);
        let percent = 100 * tails_ns / clock::kernel_ns(libc::CLOCK_PROCESS_CPUTIME_ID).max(1);
        if tails_ns >= SHORTEST_TAILS_NS && percent >= 10 {
            self.note(sampler, Problem::ShortThreads(percent));
        }
        for series in &sampler.plan.series {
            let Some(tally) = self.tallies.get(series.trigger as usize) else { continue };
            let [count, time_ns] = tally.each_ref().map(|number| number.load(Ordering::Relaxed));
            let periods = time_ns / series.period_ns;
            if periods >= FEWEST_PERIODS && count < periods / 10 * 9 {
                let rate = count as f64 * 1e9 / time_ns as f64;
                self.note(sampler, Problem::LowRate(series.trigger, rate as u64));
            }
        }
    }
}
