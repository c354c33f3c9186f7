//! Converts the times of a device to ticks.
//!
//! Activities keep the times that their library gave. The recording has readings of that clock and of
//! ours, and the line through them has no step, so what did not overlap does not come to.

use std::collections::BTreeMap;

use super::Activity;
use crate::reader::Recording;
use crate::timebase::Timebase;
use crate::wire::record;

/// The number in its process of a clock. All but [`TICKS`] count nanoseconds.
pub type ClockId = u32;
/// The clock of the events.
pub const TICKS: ClockId = 0;

/// Between closer readings, their own errors would bend the line more than the clocks drift.
const SHORTEST_STRETCH_NS: u64 = 50_000_000;

record! {
    /// A clock and that of the events, read at one moment.
    ClockPair {
        /// Which.
        clock: ClockId,
        /// Its time.
        ns: u64,
        /// That of the events.
        ticks: u64,
    }
}

/// The readings of each clock, in order.
#[derive(Debug)]
pub struct DeviceClocks {
    pairs: BTreeMap<ClockId, Vec<ClockPair>>,
    timebase: Timebase,
}

impl DeviceClocks {
    pub(super) fn of(recording: &Recording) -> Self {
        Self::new(recording.records(), recording.timebase())
    }

    /// Before the first reading and after the last, a clock runs at the rate of `timebase`.
    pub fn new(readings: impl IntoIterator<Item = ClockPair>, timebase: Timebase) -> Self {
        let mut pairs = BTreeMap::<_, Vec<ClockPair>>::new();
        for pair in readings {
            let kept = pairs.entry(pair.clock).or_default();
            let follows = |last: &ClockPair| {
                pair.ns.saturating_sub(last.ns) >= SHORTEST_STRETCH_NS && pair.ticks > last.ticks
            };
            if kept.last().is_none_or(follows) {
                kept.push(pair);
            }
        }
        Self { pairs, timebase }
    }

    /// A clock that was never read is taken for that of the events.
    #[inline]
    pub fn ticks(&self, clock: ClockId, ns: u64) -> u64 {
        let Some(pairs) = self.pairs.get(&clock) else { return ns };
        let (before, after) = pairs.split_at(pairs.partition_point(|pair| pair.ns <= ns));
        match (before.last(), after.first()) {
            (Some(from), Some(to)) => {
                let part = u128::from(ns - from.ns) * u128::from(to.ticks - from.ticks);
                from.ticks + (part / u128::from(to.ns - from.ns)) as u64
            }
            (Some(from), None) => from.ticks.saturating_add(self.timebase.ticks_in(ns - from.ns)),
            (None, Some(to)) => to.ticks.saturating_sub(self.timebase.ticks_in(to.ns - ns)),
            (None, None) => ns,
        }
    }

    #[inline]
    pub(super) fn in_ticks(&self, activity: &Activity) -> Activity {
        let [start, end] = [activity.start, activity.end].map(|ns| self.ticks(activity.clock, ns));
        Activity { clock: TICKS, start, end, ..*activity }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::Clock;

    #[test]
    fn the_line_follows_distant_readings_and_runs_on_at_the_usual_rate() {
        const S: u64 = 1_000_000_000;
        let two_ticks_a_ns = [(0, 5), (2 * S, S + 5)].map(|(ticks, monotonic_ns)| Clock {
            ticks,
            monotonic_ns,
            realtime_ns: 0,
        });
        let pairs = [(7 * S, S), (7 * S + 10, S + 999), (8 * S, 4 * S)]
            .map(|(ns, ticks)| ClockPair { clock: 1, ns, ticks });
        let clocks = DeviceClocks::new(pairs, Timebase::new(&two_ticks_a_ns));
        let ticks = [7 * S - 10, 7 * S + 10, 8 * S + 10].map(|ns| clocks.ticks(1, ns));
        assert_eq!(ticks, [S - 20, S + 30, 4 * S + 20]);
        assert_eq!(clocks.ticks(TICKS, 77), 77);
    }
}
