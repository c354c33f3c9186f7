//! The times at which events are collected.

use std::time::Duration;

use crate::Settings;
use crate::value::{Kind, Value, choice, words};

choice! {
    /// The clock that a trace window is measured on. The numbers are Linux's clock ids.
    WindowClock {
        /// The time of day.
        Realtime = "realtime" | "CLOCK_REALTIME" | "0",
        /// The time since boot, less suspension.
        Monotonic = "monotonic" | "CLOCK_MONOTONIC" | "1",
        /// The CPU time of the process.
        CpuTime = "cputime" | "CLOCK_PROCESS_CPUTIME_ID" | "process_cputime_id" | "2",
        /// The monotonic clock, not steered by NTP.
        MonotonicRaw = "monotonic_raw" | "CLOCK_MONOTONIC_RAW" | "4",
        /// The time of day at the last tick.
        RealtimeCoarse = "realtime_coarse" | "CLOCK_REALTIME_COARSE" | "5",
        /// The monotonic clock at the last tick.
        MonotonicCoarse = "monotonic_coarse" | "CLOCK_MONOTONIC_COARSE" | "6",
        /// The time since boot.
        Boottime = "boottime" | "CLOCK_BOOTTIME" | "7",
    }
}

/// A wait and a window after it, repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// How long nothing is collected, from the end of the window before.
    pub delay: Duration,
    /// How long events are then collected; `None` is to the end of the run.
    pub duration: Option<Duration>,
    /// How many times; `None` is without end.
    pub repeat: Option<u32>,
    /// `None` stands for `TRACE_PERIOD_CLOCK_ID`.
    pub clock: Option<WindowClock>,
}

impl Period {
    fn parse(word: &str) -> Option<Self> {
        fn field<T: Value>(text: Option<&str>) -> Option<Option<T>> {
            text.map(|text| T::parse(text, &mut Vec::new())).transpose().ok()
        }
        let mut fields = word.split(':');
        let period = Self {
            delay: field(fields.next())??,
            duration: Some(field::<Duration>(fields.next())??).filter(|time| !time.is_zero()),
            repeat: Some(field(fields.next())?.unwrap_or(1)).filter(|&times| times != 0),
            clock: field(fields.next())?,
        };
        fields.next().is_none().then_some(period)
    }
}

/// The value of `TRACE_PERIODS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Periods(Vec<Period>);

impl Value for Periods {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        let period = |word| {
            Period::parse(word).ok_or_else(|| {
                format!("expected delay:duration[:repeat[:clock]], such as 0.5:2:3, not '{word}'")
            })
        };
        words(text).map(period).collect::<Result<_, _>>().map(Self)
    }
}

impl Settings {
    /// The periods of the run, one after another. None at all means that the whole run is collected.
    pub fn periods(&self) -> Vec<Period> {
        let first = Period {
            delay: self.trace_delay,
            duration: Some(self.trace_duration).filter(|time| !time.is_zero()),
            repeat: Some(1),
            clock: None,
        };
        let is_set = !first.delay.is_zero() || first.duration.is_some();
        is_set.then_some(first).into_iter().chain(self.trace_periods.0.iter().copied()).collect()
    }
}
