//! Amounts that rise and fall as the run goes on, in memory that does not grow with it.

/// More than a screen can show.
const MOST_SPANS: usize = 1 << 15;

/// A time and the amount from then on.
type Point = (u64, u64);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    peak: Point,
    last: Point,
}

/// Points come in any order. When there are too many, of those close in time only the highest and the
/// last remain.
#[derive(Clone, Debug, Default)]
pub struct Level {
    spans: Vec<Span>,
    /// Spans become one if their times differ only in this many low bits.
    blur: u32,
}

impl Level {
    pub(super) fn add(&mut self, time: u64, amount: u64) {
        self.spans.push(Span { peak: (time, amount), last: (time, amount) });
        if self.spans.len() >= 2 * MOST_SPANS {
            self.tidy();
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.spans.extend(other.spans);
        self.blur = self.blur.max(other.blur);
        self.tidy();
    }

    fn tidy(&mut self) {
        self.spans.sort_by_key(|span| span.last.0);
        loop {
            self.spans.dedup_by(|later, span| {
                let is_close = (span.last.0 ^ later.last.0) >> self.blur == 0;
                if is_close {
                    let peak =
                        std::cmp::max_by_key(span.peak, later.peak, |&(time, it)| (it, time));
                    *span = Span { peak, last: later.last };
                }
                is_close
            });
            if self.spans.len() <= MOST_SPANS {
                return;
            }
            self.blur += 1;
        }
    }

    /// In order of time, once merged.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        let of_span =
            |span: &Span| [(span.peak != span.last).then_some(span.peak), Some(span.last)];
        self.spans.iter().flat_map(of_span).flatten()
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
        assert!((MOST_SPANS / 2..=2 * MOST_SPANS).contains(&kept.len()) && kept.is_sorted());
        assert!(kept.iter().all(|point| points.binary_search(point).is_ok()));
        assert!(kept.contains(points.iter().max_by_key(|point| point.1).unwrap()));
        assert_eq!(kept.last(), points.last());
    }
}
