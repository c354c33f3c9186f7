//! The way from the ticks of a process to the time of its job.

use std::sync::Arc;

use rocprof_sys_recording::Timebase;

/// Turns the ticks of one rank into the nanoseconds of the job, which never go back.
#[derive(Clone)]
pub struct Timeline {
    timebase: Timebase,
    /// Applied one after another to `CLOCK_MONOTONIC`.
    warps: Vec<Warp>,
}

impl Timeline {
    /// That of the process's own `CLOCK_MONOTONIC`.
    pub fn new(timebase: Timebase) -> Self {
        Self { timebase, warps: Vec::new() }
    }

    /// That of another process on the same host.
    pub fn of_neighbour(&self, timebase: Timebase) -> Self {
        Self { timebase, warps: self.warps.clone() }
    }

    pub fn timebase(&self) -> &Timebase {
        &self.timebase
    }

    #[inline]
    pub fn ns(&self, ticks: u64) -> u64 {
        self.warps.iter().fold(self.timebase.monotonic_ns(ticks), |ns, warp| warp.apply(ns))
    }

    /// The first tick that is not before `ns`.
    pub fn ticks(&self, ns: u64) -> u64 {
        let before = (0..62).rev().fold(0, |ticks, bit| {
            if self.ns(ticks | 1 << bit) < ns { ticks | 1 << bit } else { ticks }
        });
        before + u64::from(self.ns(before) < ns)
    }

    /// Goes on to map the first of each pair of times to the second, with straight lines between.
    pub(super) fn bend(&mut self, points: impl IntoIterator<Item = (u64, u64)>) {
        let mut knots: Vec<Knot> = Vec::new();
        for (from, to) in points {
            let to = knots.last().map_or(to, |last| last.to.max(to));
            knots.pop_if(|last| last.from >= from);
            if let Some(last) = knots.last_mut() {
                last.slope = (to - last.to) as f64 / from.saturating_sub(last.from).max(1) as f64;
            }
            knots.push(Knot { from, to, slope: 1.0 });
        }
        if knots.iter().any(|knot| knot.from != knot.to) {
            self.warps.push(Warp(knots.into()));
        }
    }
}

struct Knot {
    from: u64,
    to: u64,
    /// Of the line to the next.
    slope: f64,
}

/// It has at least one knot. Before the first and after the last, it only shifts.
#[derive(Clone)]
struct Warp(Arc<[Knot]>);

impl Warp {
    fn apply(&self, ns: u64) -> u64 {
        let next = self.0.partition_point(|knot| knot.from <= ns);
        let Some(last) = self.0[..next].last() else {
            return self.0[0].to.saturating_sub(self.0[0].from - ns);
        };
        let on_line = last.to.saturating_add(((ns - last.from) as f64 * last.slope) as u64);
        self.0.get(next).map_or(on_line, |next| on_line.min(next.to))
    }
}

#[cfg(test)]
mod tests {
    use rocprof_sys_recording::records::Clock;

    use super::*;

    #[test]
    fn time_never_goes_back_and_passes_through_each_point() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let (mut from, mut to) = (1 << 40, random.u64(1 << 30..1 << 50));
            let mut point = |_| {
                (from, to) = (from + random.u64(1..1 << 20), to + random.u64(..1 << 20));
                (from, to)
            };
            let points: Vec<_> = (0..20).map(&mut point).collect();
            let mut timeline = Timeline::new(Timebase::new(&[Clock::default()]));
            timeline.bend(points.iter().copied());
            for (from, to) in points {
                assert_eq!(timeline.ns(from), to);
                let ticks = from - (1 << 20) + random.u64(..1 << 21);
                assert!(
                    [from - 1, from, ticks].iter().all(|&t| timeline.ns(t) <= timeline.ns(t + 1))
                );
                let first = timeline.ticks(to);
                assert!(timeline.ns(first) >= to && timeline.ns(first - 1) < to);
            }
        }
    }
}
