//! What the settings of counters and metrics mean together.

use std::ops::RangeInclusive;

use crate::value::{Kind, Value, words};
use crate::{Component, Definition, Settings};

/// The value of `SAMPLING_CPUS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpus(Vec<RangeInclusive<u32>>);

impl Value for Cpus {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        let expected = || "expected all, none, or numbers of CPUs such as 0-3,8".to_owned();
        ranges(&text.to_ascii_lowercase()).map(Self).ok_or_else(expected)
    }
}

/// Reads `all`, `none`, or a list such as `0-3,8`.
pub(crate) fn ranges(text: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let range = |word: &str| {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
    };
    match text {
        "none" => Some(Vec::new()),
        "all" | "" => Some(vec![0..=u32::MAX]),
        list => words(list).map(range).collect(),
    }
}

impl Settings {
    /// Whether `PAPI_EVENTS` are read at each entry and exit. That is slow, so a run that has samples
    /// to read them in must ask for it.
    pub fn counts_regions(&self) -> bool {
        let is_asked_for = self.timemory_components.contains(&Component::Counters);
        self.profile && !self.papi_events.is_empty() && (is_asked_for || !self.use_sampling)
    }

    /// Whether the frequency of any CPU is sampled.
    pub fn samples_frequencies(&self) -> bool {
        !self.sampling_cpus.0.is_empty() || (self.cpu_freq_enabled && !self.gives("SAMPLING_CPUS"))
    }

    /// Whether that of this one is.
    pub fn samples_frequency_of(&self, cpu: u32) -> bool {
        let Cpus(ranges) = &self.sampling_cpus;
        self.samples_frequencies() && (ranges.is_empty() || ranges.iter().any(|r| r.contains(&cpu)))
    }

    /// Whether `USE_PROCESS_SAMPLING` was left open, and another setting calls for it.
    pub(crate) fn implies_process_sampling(&self) -> bool {
        !self.gives("USE_PROCESS_SAMPLING")
            && (self.use_sampling
                || self.cpu_freq_enabled
                || self.samples_frequencies()
                || self.asks_for_gpu_metrics()
                || !self.network_interface.is_empty())
    }

    /// Whether the setting of this name, which has no prefix, was given a value.
    pub fn gives(&self, name: &str) -> bool {
        Definition::named(name).is_some_and(|setting| self.given_text(setting).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cpus(given: &[(&str, &str)]) -> Result<Vec<u32>, String> {
        let mut settings = Settings::default();
        for (name, value) in given {
            settings.set(Definition::named(name).unwrap(), value)?;
        }
        Ok((0..6).filter(|&cpu| settings.samples_frequency_of(cpu)).collect())
    }

    #[test]
    fn the_cpus_follow_the_list_or_else_the_switch() {
        const ON: (&str, &str) = ("CPU_FREQ_ENABLED", "on");
        assert_eq!(cpus(&[]), Ok(vec![]));
        assert_eq!(cpus(&[ON]), Ok(vec![0, 1, 2, 3, 4, 5]));
        assert_eq!(cpus(&[ON, ("SAMPLING_CPUS", "None")]), Ok(vec![]));
        assert_eq!(cpus(&[("SAMPLING_CPUS", "1-2, 5")]), Ok(vec![1, 2, 5]));
        assert!(["3-1", "x", "-1"].iter().all(|bad| cpus(&[("SAMPLING_CPUS", bad)]).is_err()));
    }
}
