//! Converts the ticks of a recording to time.

use crate::records::Clock;

/// The straight line through the first and the last reading of the clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timebase {
    origin_ticks: u64,
    origin_ns: u64,
    realtime_ns: u64,
    /// Nanoseconds a tick, with 48 bits after the point: a day's run is off by under 1 ns.
    scale: u64,
    calibrated: bool,
}

const FRACTION_BITS: u32 = 48;

impl Timebase {
    /// The readings may be in any order.
    pub fn new(readings: &[Clock]) -> Self {
        let first = readings.iter().min_by_key(|clock| clock.ticks).cloned().unwrap_or_default();
        let last = readings.iter().max_by_key(|clock| clock.ticks).unwrap_or(&first);
        let ns = u128::from(last.monotonic_ns.saturating_sub(first.monotonic_ns));
        let scale = (ns << FRACTION_BITS).checked_div(u128::from(last.ticks - first.ticks));
        let scale = scale.and_then(|scale| u64::try_from(scale).ok()).filter(|&scale| scale > 0);
        let ticks_are_ns = !readings.is_empty() && first.ticks == first.monotonic_ns;
        Self {
            origin_ticks: first.ticks,
            origin_ns: first.monotonic_ns,
            realtime_ns: first.realtime_ns,
            scale: scale.unwrap_or(1 << FRACTION_BITS),
            calibrated: scale.is_some() || ticks_are_ns,
        }
    }

    /// Whether the length of a tick is known. If not, it is taken as 1 ns.
    pub fn is_calibrated(&self) -> bool {
        self.calibrated
    }

    /// The length of a tick.
    pub fn ns_per_tick(&self) -> f64 {
        self.scale as f64 / (1u64 << FRACTION_BITS) as f64
    }

    /// A duration in nanoseconds.
    #[inline]
    pub fn duration_ns(&self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.scale)) >> FRACTION_BITS) as u64
    }

    /// A moment on `CLOCK_MONOTONIC`.
    #[inline]
    pub fn monotonic_ns(&self, ticks: u64) -> u64 {
        match ticks.checked_sub(self.origin_ticks) {
            Some(later) => self.origin_ns.saturating_add(self.duration_ns(later)),
            None => self.origin_ns.saturating_sub(self.duration_ns(self.origin_ticks - ticks)),
        }
    }

    /// A moment in nanoseconds since 1970.
    pub fn realtime_ns(&self, ticks: u64) -> u64 {
        self.monotonic_ns(ticks).wrapping_sub(self.origin_ns).wrapping_add(self.realtime_ns)
    }

    /// The number of ticks in a duration.
    pub fn ticks_in(&self, ns: u64) -> u64 {
        ((u128::from(ns) << FRACTION_BITS) / u128::from(self.scale)).try_into().unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_readings_give_the_line_and_one_does_not() {
        let first = Clock { ticks: 1000, monotonic_ns: 50_000, realtime_ns: 7_000_000 };
        let last = Clock { ticks: 5000, monotonic_ns: 51_000, realtime_ns: 7_001_000 };
        assert!(!Timebase::new(std::slice::from_ref(&first)).is_calibrated());
        let timebase = Timebase::new(&[last, first]);
        assert!(timebase.is_calibrated());
        assert_eq!([600, 3000].map(|ticks| timebase.monotonic_ns(ticks)), [49_900, 50_500]);
        assert_eq!(timebase.realtime_ns(9000), 7_002_000);
        assert_eq!(timebase.ticks_in(10), 40);
    }
}
