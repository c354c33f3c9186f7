//! Finds the offset and the drift of one clock: a straight line between a floor and a ceiling.

/// How far the line keeps from both if it can, in nanoseconds: about what a message takes. In a
/// narrower corridor it takes the middle. In a wider one the middle would mean nothing, for a
/// message may lie long before it is received.
const MARGIN: f64 = 10_000.0;
/// Far more than any quartz is off.
const STEEPEST: f64 = 2e-3;

/// A time, and a correction for it.
pub type Point = (f64, f64);

/// What is added to a clock's time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    pub offset: f64,
    pub slope: f64,
}

impl Line {
    pub fn at(self, time: f64) -> f64 {
        self.offset + self.slope * time
    }

    pub fn corrected(self, time: f64) -> f64 {
        time + self.at(time)
    }

    /// The time that is corrected to `corrected`.
    pub fn original(self, corrected: f64) -> f64 {
        (corrected - self.offset) / (1.0 + self.slope)
    }

    fn through((time, value): Point, slope: f64) -> Self {
        Self { offset: value - slope * time, slope }
    }

    /// Moves it to the middle of `points`, unswayed by a few that are far off. Its slope changes
    /// only if they lie far enough apart, for a clock that runs for `duration`.
    pub fn among(self, points: &mut [Point], duration: f64) -> Self {
        let middle = |points: &[Point], slope: f64| {
            let mut points = points.to_vec();
            let (half, height) = (points.len() / 2, |point: &Point| point.1 - slope * point.0);
            *points.select_nth_unstable_by(half, |a, b| height(a).total_cmp(&height(b))).1
        };
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (Some(&(first, _)), Some(&(last, _))) = (points.first(), points.last()) else {
            return self;
        };
        let mut slope = self.slope;
        if last - first > duration / 4.0 {
            let third = (last - first) / 3.0;
            let early = &points[..points.partition_point(|point| point.0 <= first + third)];
            let late = &points[points.partition_point(|point| point.0 < last - third)..];
            for _ in 0..3 {
                let (from, to) = (middle(early, slope), middle(late, slope));
                slope = ((to.1 - from.1) / (to.0 - from.0)).clamp(-STEEPEST, STEEPEST);
            }
        }
        Self::through(middle(points, slope), slope)
    }

    /// The nearest line that is above `floor` and below `ceiling`, or else the least wrong one.
    /// With `hugs`, it goes right up to the one if the other is missing.
    pub fn between(self, floor: &[Point], ceiling: &[Point], duration: f64, hugs: bool) -> Self {
        let times = || floor.iter().chain(ceiling).map(|point| point.0);
        let Some((first, last)) = times().reduce(f64::min).zip(times().reduce(f64::max)) else {
            return self;
        };
        let centre = first.midpoint(last);
        let (present, hugs) = (self.at(centre), hugs && (floor.is_empty() || ceiling.is_empty()));
        // For a slope: what it costs, and the best height at the centre.
        let judge = |slope: f64| {
            let height = |&(time, value): &Point| value - slope * (time - centre) - present;
            let low = floor.iter().map(height).fold(f64::NEG_INFINITY, f64::max);
            let high = ceiling.iter().map(height).fold(f64::INFINITY, f64::min);
            let turn = (slope - self.slope).abs() * duration / 20.0;
            let width = high - low;
            if hugs {
                let (cost, shift) = if floor.is_empty() { (-high, high) } else { (low, low) };
                return (cost + turn / 100.0, shift);
            }
            let margin = MARGIN.min(width / 2.0);
            let shift = 0f64.max(low + margin).min(high - margin);
            (1000.0 * (-width).max(0.0) + 8.0 * (MARGIN - margin) + shift.abs() + turn, shift)
        };
        if judge(self.slope).0 == 0.0 && !hugs {
            return self;
        }
        let (mut low, mut high) = (-STEEPEST, STEEPEST);
        while (high - low) * duration > 1.0 && high - low > 1e-15 {
            let step = (high - low) * 0.45;
            if judge(low + step).0 < judge(high - step).0 {
                high -= step;
            } else {
                low += step;
            }
        }
        let slope = low.midpoint(high);
        let slope = if judge(self.slope).0 <= judge(slope).0 { self.slope } else { slope };
        Self::through((centre, present + judge(slope).1), slope)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: f64 = 1e9;

    #[test]
    fn a_narrow_corridor_gives_the_true_line() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..50 {
            let truth = Line { offset: (random.f64() - 0.5) * 1e10, slope: random.f64() * 2e-4 };
            let [floor, ceiling] = [-1.0, 1.0].map(|side: f64| {
                let mut point = |_| {
                    let time = random.f64() * SECOND;
                    (time, truth.at(time) + side * (2000.0 + random.f64().powi(8) * 1e6))
                };
                Vec::from_iter((0..200).map(&mut point))
            });
            let found = Line::default().between(&floor, &ceiling, SECOND, false);
            for time in [0.0, SECOND] {
                assert!((found.at(time) - truth.at(time)).abs() < 200.0, "{found:?} {truth:?}");
            }
        }
    }

    #[test]
    fn in_a_wide_corridor_it_moves_no_further_than_it_must() {
        let (floor, ceiling) = ([(0.0, -1e6), (SECOND, -1e6)], [(0.0, 5e7), (SECOND, 5e7)]);
        assert_eq!(Line::default().between(&floor, &ceiling, SECOND, false), Line::default());
        let found = Line { offset: -3e6, slope: 0.0 }.between(&floor, &[], SECOND, false);
        assert_eq!(found, Line { offset: MARGIN - 1e6, slope: 0.0 });
    }
}
