//! Amounts that rise and fall as the run goes on, in memory that does not grow with it.

use super::thinned::{Step, Thinned};

/// A time and the amount from then on.
type Point = (u64, u64);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    peak: Point,
    last: Point,
}

impl Step for Span {
    /// More than a screen can show.
    const MOST: usize = 1 << 15;

    fn time(&self) -> u64 {
        self.last.0
    }

    fn join(&mut self, later: Self) {
        let peak = std::cmp::max_by_key(self.peak, later.peak, |&(time, it)| (it, time));
        *self = Self { peak, last: later.last };
    }
}

/// Points come in any order. When there are too many, of those close in time only the highest and the
/// last remain.
#[derive(Clone, Debug, Default)]
pub struct Level(Thinned<Span>);

impl Level {
    pub(super) fn add(&mut self, time: u64, amount: u64) {
        self.0.push(Span { peak: (time, amount), last: (time, amount) });
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }

    /// In order of time, once merged.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        let of_span =
            |span: &Span| [(span.peak != span.last).then_some(span.peak), Some(span.last)];
        self.0.steps().iter().flat_map(of_span).flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_true_points_the_peak_and_the_end() {
        let mut random = fastrand::Rng::with_seed(6);
        let points: Vec<_> = (0..200_000).map(|time| (time * 50, random.u64(..1 << 40))).collect();
        let (mut parts, mut level) = (vec![Level::default(); 3], Level::default());
        points.iter().for_each(|&(time, amount)| parts[random.usize(..3)].add(time, amount));
        parts.into_iter().for_each(|part| level.merge(part));
        let kept: Vec<_> = level.points().collect();
        assert!((Span::MOST / 2..=2 * Span::MOST).contains(&kept.len()) && kept.is_sorted());
        assert!(kept.iter().all(|point| points.binary_search(point).is_ok()));
        assert!(kept.contains(points.iter().max_by_key(|point| point.1).unwrap()));
        assert_eq!(kept.last(), points.last());
    }
}
