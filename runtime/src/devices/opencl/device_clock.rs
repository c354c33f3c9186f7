//! Places a device's times on our clock, knowing nothing of the device's but that it counts nanoseconds.
//!
//! A command is stamped "queued" during the call that enqueues it, and has ended when we hear of it.
//! That bounds the distance between the clocks. The last distance is kept while it is within the
//! bounds, so it settles on the closest one, and follows a clock that drifts or jumps.

use crate::{clock, session, shelter};

/// What the device says of a command, in its nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Stamps {
    pub(super) queued: u64,
    pub(super) start: u64,
    pub(super) end: u64,
}

/// What we know of it, in ticks.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) call_start: u64,
    pub(super) call_end: u64,
    pub(super) heard: u64,
}

/// Our ticks for each nanosecond, measured again whenever the run has doubled its length.
#[derive(Default)]
pub(super) struct Rate {
    ticks_per_ns: f64,
    good_until: u64,
}

impl Rate {
    pub(super) fn at(&mut self, now: u64) -> f64 {
        if now >= self.good_until
            && let Some((session, last)) = session::current().zip(shelter::run(clock::read))
        {
            let ticks = last.ticks.saturating_sub(session.first_clock.ticks);
            let ns = last.monotonic_ns.saturating_sub(session.first_clock.monotonic_ns).max(1);
            *self = Self { ticks_per_ns: ticks as f64 / ns as f64, good_until: last.ticks + ticks };
        }
        self.ticks_per_ns
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct DeviceClock {
    /// The last moment that was placed, on its clock and on ours.
    anchor: Option<(u64, u64)>,
}

impl DeviceClock {
    /// The command's start and end. None if the stamps make no sense.
    pub(super) fn place(
        &mut self,
        stamps: Stamps,
        bounds: Bounds,
        ticks_per_ns: f64,
    ) -> Option<(u64, u64)> {
        let Stamps { queued, start, end } = stamps;
        if end < start || end == 0 {
            return None;
        }
        let ticks = |from: u64, to: u64| {
            (to.wrapping_sub(from).cast_signed() as f64 * ticks_per_ns + 0.5) as i64
        };
        let age = bounds.heard.saturating_sub(bounds.call_start).cast_signed();
        // Some drivers leave "queued" out, or take it from another clock.
        let (known, latest) = match queued <= start && ticks(queued, end) / 2 <= age {
            true => (queued, bounds.call_end),
            false => (start, bounds.heard),
        };
        let latest = latest.min(bounds.heard.saturating_add_signed(-ticks(known, end)));
        let guess = self.anchor.map_or(0, |(ns, at)| at.saturating_add_signed(ticks(ns, known)));
        let placed = guess.min(latest).max(bounds.call_start);
        self.anchor = Some((known, placed));
        let start_ticks = placed.saturating_add_signed(ticks(known, start));
        Some((start_ticks, start_ticks.saturating_add_signed(ticks(start, end))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The largest error, after the first commands, for a device whose clock shows `shown` at each
    /// true nanosecond. A call takes up to 20 µs, and a command comes every millisecond.
    fn largest_error_ns(shown: impl Fn(u64) -> u64, has_queued: bool) -> u64 {
        let (mut random, mut clock) = (fastrand::Rng::with_seed(1), DeviceClock::default());
        let errors = (1..5000).map(|serial| {
            let mut time = serial * 1_000_000;
            let [call_start, queued, call_end, start, end, heard] = [0; 6].map(|_| {
                time += random.u64(1000..10_000);
                time
            });
            let queued = if has_queued { shown(queued) } else { 0 };
            let stamps = Stamps { queued, start: shown(start), end: shown(end) };
            let bounds =
                Bounds { call_start: 3 * call_start, call_end: 3 * call_end, heard: 3 * heard };
            let placed = clock.place(stamps, bounds, 3.0).unwrap();
            assert!(bounds.call_start <= placed.0 && placed.1 <= bounds.heard);
            assert_eq!(placed.1 - placed.0, 3 * (stamps.end - stamps.start));
            placed.0.abs_diff(3 * start) / 3
        });
        errors.skip(200).max().unwrap()
    }

    #[test]
    fn an_unrelated_clock_is_placed_within_the_shortest_way_into_the_driver() {
        assert!(largest_error_ns(|ns| ns + 1_700_000_000_000_000_000, true) < 1200);
        assert!(largest_error_ns(|ns| ns - 999_999, true) < 1200);
    }

    #[test]
    fn drift_jumps_and_missing_stamps_cost_no_more_than_a_call() {
        assert!(largest_error_ns(|ns| ns + ns / 10_000, true) < 10_000);
        assert!(largest_error_ns(|ns| ns - ns / 10_000, true) < 10_000);
        assert!(largest_error_ns(|ns| ns % 1_000_000_000 + 1, true) < 10_000);
        assert!(largest_error_ns(|ns| ns + (1 << 50), false) < 10_000);
    }

    #[test]
    fn stamps_that_make_no_sense_are_refused() {
        let bounds = Bounds { call_start: 1, call_end: 2, heard: 3 };
        for (start, end) in [(0, 0), (5, 4)] {
            let stamps = Stamps { queued: 0, start, end };
            assert_eq!(DeviceClock::default().place(stamps, bounds, 1.0), None);
        }
    }
}
