//! The counters of a process, in as many points as a small chart can show.

use serde_json::{Value, json};

use crate::run::Run;

/// The page has so many colours for lines.
pub const MOST_RANKS: usize = 8;
pub const MOST_TRACKS: usize = 96;
/// The run is cut into so many spans. Each keeps its lowest, its highest and its last point.
const SPANS: u128 = 200;

/// Ticks, and the value from then on.
type Point = (u64, f64);

struct Line {
    name: String,
    unit: &'static str,
    spans: Vec<(u128, [Point; 3])>,
}

#[derive(Default)]
pub struct Counters {
    pub lines: Vec<Value>,
    /// Whether there are more.
    pub is_cut: bool,
}

impl Counters {
    pub fn of(run: &Run, rank: Option<u32>) -> Self {
        let (mut lines, mut is_cut) = (Vec::<Line>::new(), false);
        let (start, length) = (run.start_time(), (run.end_time() - run.start_time()).max(1));
        crate::counters::replay(run, 1, |track, time, value| {
            if track.handle.is_none() && lines.len() < MOST_TRACKS {
                track.handle = Some(lines.len() as u64);
                lines.push(Line {
                    name: track.name.clone(),
                    unit: track.unit.0,
                    spans: Vec::new(),
                });
            }
            let span = u128::from(time.saturating_sub(start)) * SPANS / u128::from(length);
            match track.handle {
                Some(_) if !value.is_finite() => {}
                Some(index) => lines[index as usize].add(span, (time, value)),
                None => is_cut = true,
            }
        });
        let lines = lines.iter().filter(|line| !line.spans.is_empty()).map(|line| {
            let in_seconds = |(time, value): Point| (run.ns_at(time) as f64 / 1e9, value);
            let points = Vec::from_iter(line.points().into_iter().map(in_seconds));
            json!({ "name": line.name, "unit": line.unit, "rank": rank, "points": points })
        });
        Self { lines: lines.collect(), is_cut }
    }
}

impl Line {
    fn add(&mut self, span: u128, point: Point) {
        match self.spans.last_mut() {
            Some((latest, [lowest, highest, last])) if *latest >= span => {
                *lowest = if point.1 < lowest.1 { point } else { *lowest };
                *highest = if point.1 > highest.1 { point } else { *highest };
                *last = point;
            }
            _ => self.spans.push((span, [point; 3])),
        }
    }

    fn points(&self) -> Vec<Point> {
        let mut points = Vec::from_iter(self.spans.iter().flat_map(|&(_, points)| points));
        points.sort_by_key(|&(time, _)| time);
        points.dedup();
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_true_points_both_extremes_and_the_end() {
        let mut random = fastrand::Rng::with_seed(3);
        let all = Vec::from_iter((0..5000).map(|time| (time, random.f64())));
        let mut line = Line { name: String::new(), unit: "", spans: Vec::new() };
        all.iter().for_each(|&point| line.add(u128::from(point.0) / 100, point));
        let kept = line.points();
        let by_value = |a: &&Point, b: &&Point| a.1.total_cmp(&b.1);
        assert!(kept.len() <= 150 && kept.iter().all(|&point| all[point.0 as usize] == point));
        assert_eq!(kept.iter().min_by(by_value), all.iter().min_by(by_value));
        assert_eq!(kept.iter().max_by(by_value), all.iter().max_by(by_value));
        assert_eq!(kept.last(), all.last());
    }
}
