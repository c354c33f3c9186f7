//! What the pass over the events learns besides the call tree.

use std::collections::{BTreeMap, BTreeSet};

use rocprof_sys_recording::probe::SiteId;

use super::levels::Level;
use super::{Counted, Total, Traffic};

/// What a slice takes in the trace, with room for long times and many names. Most take 24 to 27.
pub const SLICE_BYTES: u64 = 30;

/// Durations fall into eight classes for each power of two.
const CLASSES: usize = 512;
/// A float's bits from here up are its exponent and the first three of its fraction.
const CLASS_SHIFT: u32 = 49;
const CLASS_OF_ONE: u64 = 1f64.to_bits() >> CLASS_SHIFT;

#[derive(Debug)]
pub struct Census {
    /// What the slices of each class of duration would take in the trace.
    trace_bytes: [u64; CLASSES],
    /// The sites of named instants.
    pub marks: BTreeSet<SiteId>,
    /// How often each region was ended while it was not open.
    pub stray_ends: BTreeMap<SiteId, u64>,
    /// Stretches of time whose events are missing: thread, from and to.
    pub gaps: Vec<(u32, u64, u64)>,
    pub totals: BTreeMap<Counted, Total>,
    pub levels: BTreeMap<SiteId, Level>,
    pub traffic: Traffic,
    /// The time of the last event.
    pub last_time: u64,
}

impl Default for Census {
    fn default() -> Self {
        Self {
            trace_bytes: [0; CLASSES],
            marks: BTreeSet::new(),
            stray_ends: BTreeMap::new(),
            gaps: Vec::new(),
            totals: BTreeMap::new(),
            levels: BTreeMap::new(),
            traffic: Traffic::default(),
            last_time: 0,
        }
    }
}

impl Census {
    #[inline(always)]
    pub fn add_slice(&mut self, ticks: i64, bytes: u64) {
        let class = ((ticks as f64 + 1.0).to_bits() >> CLASS_SHIFT).wrapping_sub(CLASS_OF_ONE);
        self.trace_bytes[class as usize % CLASSES] += bytes;
    }

    #[inline]
    pub(super) fn count(&mut self, counted: Counted, time: u64, amount: u64) {
        if amount > 0 {
            self.totals.entry(counted).or_default().add(time, amount);
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (bytes, more) in self.trace_bytes.iter_mut().zip(other.trace_bytes) {
            *bytes += more;
        }
        self.marks.extend(other.marks);
        for (site, count) in other.stray_ends {
            *self.stray_ends.entry(site).or_default() += count;
        }
        for (counted, total) in other.totals {
            self.totals.entry(counted).or_default().merge(total);
        }
        for (site, level) in other.levels {
            self.levels.entry(site).or_default().merge(level);
        }
        self.traffic.merge(other.traffic);
        self.gaps.extend(other.gaps);
        self.gaps.sort_unstable();
        self.last_time = self.last_time.max(other.last_time);
    }

    /// What all slices would take in the trace.
    pub fn trace_bytes(&self) -> u64 {
        self.trace_bytes.iter().sum()
    }

    /// The ticks that a slice must last for all such slices to fit into `bytes`; 0 if all fit.
    pub fn shortest_within(&self, bytes: u64) -> u64 {
        let mut total = 0;
        let first_to_go = self.trace_bytes.iter().rposition(|class_bytes| {
            total += class_bytes;
            total > bytes
        });
        first_to_go.map_or(0, first_above)
    }

    /// The longest duration of each class that has slices, and what they would take.
    pub fn slices(&self) -> impl Iterator<Item = (u64, u64)> {
        let classes = self.trace_bytes.iter().enumerate().filter(|(_, bytes)| **bytes > 0);
        classes.map(|(class, bytes)| (first_above(class).saturating_sub(1), *bytes))
    }
}

/// The shortest duration that is too long for a class.
fn first_above(class: usize) -> u64 {
    f64::from_bits((class as u64 + 1 + CLASS_OF_ONE) << CLASS_SHIFT).ceil() as u64 - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slices_that_stay_fit_and_slightly_shorter_ones_would_not() {
        let mut random = fastrand::Rng::with_seed(2);
        let ticks: Vec<i64> =
            (0..5000).map(|_| random.i64(0..1 << 40) >> random.u32(..41)).collect();
        let mut census = Census::default();
        ticks.iter().for_each(|&ticks| census.add_slice(ticks, 1));
        let staying = |least: u64| ticks.iter().filter(|&&t| t as u64 >= least).count() as u64;
        assert_eq!(census.shortest_within(5000), 0);
        for budget in (0..5000).step_by(37) {
            let shortest = census.shortest_within(budget);
            assert!(staying(shortest) <= budget);
            assert!(staying((shortest * 7 / 8).saturating_sub(1)) > budget);
        }
    }
}
