//! What the settings ask of the sampler.

use std::ops::Range;
use std::time::Duration;

use rocprof_sys_recording::samples::{Sampler, Trigger};
use rocprof_sys_settings::{CausalBackend, Settings, ThreadList};
use rustix::time::{ClockId, clock_getres};

use super::metrics;
use crate::console;

/// Samples a second. Past the upper end, the signals alone would leave a program little time.
const RATES: Range<f64> = 0.001..20_000.0;

/// The samples of one trigger.
pub(super) struct Series {
    pub(super) trigger: Trigger,
    pub(super) period_ns: u64,
    /// By `CLOCK_MONOTONIC`.
    pub(super) window: Range<u64>,
    threads: ThreadList,
}

/// The counter whose overflow is a trigger.
pub(super) struct Counter {
    pub(super) name: String,
    /// The type and config of `perf_event_open`.
    pub(super) event: (u32, u64),
    /// With none, the kernel picks the number that gives the series' period.
    pub(super) events_per_sample: Option<u64>,
}

pub(super) struct Plan {
    pub(super) series: Vec<Series>,
    pub(super) counter: Option<Counter>,
    /// The kernel's tick, which is the shortest period of a CPU timer.
    pub(super) tick_ns: u64,
    /// Before Linux 5.10, a CPU timer sends its signal in the middle of a system call too.
    pub(super) timers_interrupt: bool,
    /// Whether a period that is shorter than the tick is worth an event of `perf_event_open`.
    pub(super) wants_fine_clock: bool,
}

impl Plan {
    /// Delays count from `start_ns`.
    pub(super) fn new(settings: &Settings, start_ns: u64) -> Self {
        let series = |trigger, rate: f64, delay: f64, threads: &ThreadList| {
            let delay = Duration::try_from_secs_f64(delay).ok().filter(|delay| !delay.is_zero());
            let ns = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
            let start = start_ns.saturating_add(ns(delay.unwrap_or(settings.sampling_delay)));
            let length = Some(ns(settings.sampling_duration)).filter(|&length| length > 0);
            Series {
                trigger,
                period_ns: period_of(if rate > 0.0 { rate } else { settings.sampling_freq }),
                window: start..start.saturating_add(length.unwrap_or(u64::MAX)),
                threads: if threads.is_all() { &settings.sampling_tids } else { threads }.clone(),
            }
        };
        let it = settings;
        let counter = (it.use_sampling && it.sampling_overflow).then(|| counter(it)).flatten();
        let mut all = Vec::new();
        if it.use_sampling && (it.sampling_cputime || !it.sampling_realtime && counter.is_none()) {
            let (rate, delay) = (it.sampling_cputime_freq, it.sampling_cputime_delay);
            all.push(series(Trigger::CpuTime, rate, delay, &it.sampling_cputime_tids));
        }
        if it.use_sampling && it.sampling_realtime {
            let (rate, delay) = (it.sampling_realtime_freq, it.sampling_realtime_delay);
            all.push(series(Trigger::RealTime, rate, delay, &it.sampling_realtime_tids));
        }
        if counter.is_some() {
            all.push(series(Trigger::Overflow, 0.0, 0.0, &it.sampling_overflow_tids));
        }
        if it.use_causal {
            let (period_ns, threads) = (crate::causal::PERIOD_NS, ThreadList::default());
            all.push(Series { trigger: Trigger::CpuTime, period_ns, window: 0..u64::MAX, threads });
        }
        let release = rustix::system::uname().release().to_string_lossy().into_owned();
        Self {
            series: all,
            counter,
            tick_ns: clock_getres(ClockId::MonotonicCoarse).tv_nsec as u64,
            timers_interrupt: is_before([5, 10], &release),
            wants_fine_clock: !it.use_causal || it.causal_backend != CausalBackend::Timer,
        }
    }

    pub(super) fn takes_stacks(&self) -> bool {
        !self.series.is_empty()
    }

    pub(super) fn of(&self, trigger: Trigger) -> Option<&Series> {
        self.series.iter().find(|series| series.trigger == trigger)
    }

    /// The series that sample the thread `index` at this time. None is a thread that is left out.
    pub(super) fn open(&self, index: Option<u32>, now_ns: u64) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(move |series| {
            series.window.contains(&now_ns) && index.is_some_and(|it| series.threads.contains(it))
        })
    }

    /// When a window next opens or closes.
    pub(super) fn next_change(&self, now_ns: u64) -> u64 {
        let bounds = self.series.iter().flat_map(|series| [series.window.start, series.window.end]);
        bounds.filter(|&bound| bound > now_ns).min().unwrap_or(u64::MAX)
    }

    pub(super) fn records(&self) -> Vec<Sampler> {
        let record = |&Series { trigger, period_ns, .. }| match (trigger, &self.counter) {
            (Trigger::Overflow, Some(counter)) => Sampler {
                trigger,
                period: counter.events_per_sample.unwrap_or(0),
                event: counter.name.clone(),
            },
            _ => Sampler { trigger, period: period_ns, event: String::new() },
        };
        self.series.iter().map(record).collect()
    }
}

fn period_of(rate: f64) -> u64 {
    let possible = rate.clamp(RATES.start, RATES.end);
    if possible != rate {
        console::warn(format_args!(
            "cannot take {rate} samples a second, and takes {possible}; ROCPROFSYS_SAMPLING_FREQ and \
             its kin go from {} to {}",
            RATES.start, RATES.end
        ));
    }
    (1e9 / possible) as u64
}

fn counter(settings: &Settings) -> Option<Counter> {
    let name = settings.sampling_overflow_event.clone();
    let event = metrics::event_by_name(&name).inspect_err(|problem| {
        console::warn(format_args!("ROCPROFSYS_SAMPLING_OVERFLOW_EVENT: {problem}"));
    });
    let events = settings.sampling_overflow_freq;
    let events_per_sample = (events > 0.0).then_some(events.ceil() as u64);
    Some(Counter { event: event.ok()?, name, events_per_sample })
}

fn is_before(version: [u32; 2], release: &str) -> bool {
    let numbers =
        release.split(|c: char| !c.is_ascii_digit()).map_while(|it| it.parse::<u32>().ok());
    numbers.take(2).lt(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(settings: &[(&str, &str)]) -> Plan {
        let pair = |&(name, text): &(&str, &str)| (format!("ROCPROFSYS_{name}"), text.to_owned());
        let stored: Vec<_> = [("USE_SAMPLING", "on")].iter().chain(settings).map(pair).collect();
        Plan::new(&Settings::from_stored(&stored), 7)
    }

    #[test]
    fn a_trigger_inherits_what_it_does_not_set() {
        let plan = plan(&[
            ("SAMPLING_FREQ", "100"),
            ("SAMPLING_DELAY", "1"),
            ("SAMPLING_DURATION", "2"),
            ("SAMPLING_TIDS", "0 2-3"),
            ("SAMPLING_CPUTIME", "on"),
            ("SAMPLING_REALTIME", "on"),
            ("SAMPLING_REALTIME_FREQ", "50"),
            ("SAMPLING_REALTIME_DELAY", "2"),
            ("SAMPLING_REALTIME_TIDS", "1,3"),
        ]);
        let periods = |index, seconds: u64| -> Vec<_> {
            let open = plan.open(Some(index), 7 + seconds * 1_000_000_000);
            open.map(|series| series.period_ns / 1_000_000).collect()
        };
        assert_eq!(
            [0, 1, 2, 3, 4].map(|at| periods(3, at)),
            [&[][..], &[10], &[10, 20], &[20], &[]]
        );
        assert_eq!([0, 1, 4].map(|index| periods(index, 2)), [&[10][..], &[20], &[]]);
    }

    #[test]
    fn cpu_time_is_the_trigger_only_if_no_other_is_chosen() {
        assert!(plan(&[]).of(Trigger::CpuTime).is_some());
        assert!(plan(&[("SAMPLING_REALTIME", "on")]).of(Trigger::CpuTime).is_none());
    }

    #[test]
    fn releases_compare_by_number() {
        let answers =
            ["4.18.0-553.el8", "5.9", "5.10-rc1", "6.1.0"].map(|it| is_before([5, 10], it));
        assert_eq!(answers, [true, true, false, false]);
    }
}
