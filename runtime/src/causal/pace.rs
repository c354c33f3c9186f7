//! How long experiments are, and the progress point at whose visits they begin and end.

use rocprof_sys_recording::probe::SiteId;

use super::points::{Readings, Role};

const SHORTEST_NS: u64 = 100_000_000;
const LONGEST_NS: u64 = SHORTEST_NS << 8;
/// With fewer visits the next experiment is twice as long, and with four times as many half.
const FEWEST_VISITS: u64 = 5;
/// A point that this many experiments in a row have missed belongs to a phase that is over.
const MOST_MISSES: u32 = 3;

pub(super) struct Pace {
    pub(super) length_ns: u64,
    pub(super) point: Option<SiteId>,
    misses: u32,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self { length_ns: SHORTEST_NS, point: None, misses: 0 }
    }

    /// Follows the rarest of the points that the program has marked, or else the busiest function.
    /// Gives its visits between the two readings.
    pub(super) fn follow(&mut self, before: &Readings, after: &Readings) -> u64 {
        let visits = |site| {
            let [before, after] = [before, after].map(|it| it.get(&site).map_or(0, |it| it.visits));
            after.wrapping_sub(before)
        };
        let is_missed = self.point.is_some_and(|site| visits(site) == 0);
        self.misses = if is_missed { self.misses + 1 } else { 0 };
        if !(1..MOST_MISSES).contains(&self.misses) {
            let recurring = after.iter().filter(|&(&site, it)| it.visits > 1 && visits(site) > 0);
            let best = recurring.min_by_key(|&(&site, reading)| match reading.role {
                Role::Implicit => !visits(site),
                _ => visits(site),
            });
            self.point = best.map(|(&site, _)| site).or(self.point);
        }
        self.point.map_or(0, visits)
    }

    /// Learns from an experiment.
    pub(super) fn adapt(&mut self, before: &Readings, after: &Readings) {
        let visits = self.follow(before, after);
        if visits < FEWEST_VISITS {
            self.length_ns = (self.length_ns * 2).min(LONGEST_NS);
        } else if visits >= 4 * FEWEST_VISITS {
            self.length_ns = (self.length_ns / 2).max(SHORTEST_NS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causal::points::Reading;

    /// After `time_ns`, of points with these roles and periods in milliseconds.
    fn readings(points: &[(Role, u64)], time_ns: u64) -> Readings {
        let reading = |&(role, period_ms): &(Role, u64)| Reading {
            role,
            visits: time_ns / 1_000_000 / period_ms,
            ..Reading::default()
        };
        (0..).zip(points.iter().map(reading)).collect()
    }

    fn settled(pace: &mut Pace, points: &[(Role, u64)]) -> (Option<SiteId>, u64) {
        (0..40).fold(0, |time_ns, _| {
            let end_ns = time_ns + pace.length_ns;
            pace.adapt(&readings(points, time_ns), &readings(points, end_ns));
            end_ns
        });
        (pace.point, pace.length_ns / 1_000_000)
    }

    #[test]
    fn experiments_grow_until_they_see_the_rarest_marked_point_and_shrink_again() {
        let mut pace = Pace::new();
        let points = [(Role::Throughput, 1), (Role::Latency, 150), (Role::Implicit, 900)];
        assert_eq!(settled(&mut pace, &points), (Some(1), 800));
        assert_eq!(settled(&mut pace, &points[..1]), (Some(0), 100));
    }

    #[test]
    fn a_rare_function_does_not_lengthen_them() {
        let points = [(Role::Implicit, 70), (Role::Implicit, 2)];
        assert_eq!(settled(&mut Pace::new(), &points), (Some(1), 100));
    }
}
