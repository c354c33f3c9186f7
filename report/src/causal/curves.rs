//! What the program gains from a speed-up of each target, with errors.
//!
//! A *cost* is the time per visit of a throughput point, or the mean latency of a latency point. A
//! *gain* is the part of the cost of the target's baselines that is saved. All are fractions of 1.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rocprof_sys_recording::causal::{PointKind, Progress};

pub use super::estimate::Estimate;
use super::phases;
use super::results::{ProcessResult, Trial};

/// With fewer baselines or fewer speed-ups than this, a target is not rated.
pub const FEWEST_EXPERIMENTS: usize = 3;
/// More speed-ups than this are pooled into quarters, for a short table.
const MOST_STEPS: usize = 5;

/// What is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    RunTime,
    Throughput,
    Latency,
}

/// The curves of one progress point, from the surest gain down.
pub struct Chart {
    pub measure: Measure,
    pub point: String,
    pub curves: Vec<Curve>,
}

/// The experiments on one function or line.
pub struct Curve {
    pub target: String,
    /// The function of a line; empty for a function.
    pub function: String,
    pub baselines: usize,
    pub speedups: usize,
    /// The gain per speed-up, by a line through the origin; `None` if the experiments are too few.
    pub slope: Option<Estimate>,
    /// The gain at each speed-up that was tried; empty without a baseline.
    pub steps: Vec<Step>,
    /// The same in at most five steps.
    pub coarse_steps: Vec<Step>,
    /// The share of the run in which the target is active. The gains have been scaled by it.
    pub share: Option<Estimate>,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub speedup: f64,
    pub gain: Estimate,
}

/// What one experiment says of one point.
#[derive(Clone, Copy)]
struct Observation {
    percent: u32,
    time: f64,
    visits: f64,
}

impl Observation {
    fn new(trial: &Trial, measure: Measure, point: &Progress) -> Self {
        // Little's law: the mean latency is the mean number in flight over the rate of departures.
        let time = match (measure, point.in_flight_ns) {
            (Measure::RunTime | Measure::Throughput, _) => trial.duration_ns as f64,
            (Measure::Latency, 0) => point.in_flight as f64 * trial.duration_ns as f64,
            (Measure::Latency, integral) => integral as f64,
        };
        Self { percent: trial.speedup, time, visits: point.visits as f64 }
    }

    fn speedup(&self) -> f64 {
        f64::from(self.percent) / 100.0
    }
}

/// A chart for each progress point of `runs`, which are of one program. The fullest comes first,
/// and of those that of the rarest point, which is most likely to stand for a whole piece of work.
pub fn charts(runs: &[&ProcessResult]) -> Vec<Chart> {
    let shares = phases::shares(runs);
    let mut charts = Vec::new();
    for ((measure, point), targets) in observations(runs) {
        let is_whole = measure == Measure::RunTime;
        let all = targets.values().flat_map(|(_, seen)| seen.iter().copied());
        // Whole runs without a speed-up are alike, whatever their target. Parts of runs are not.
        let shared = is_whole.then(|| Vec::from_iter(all.filter(|it| it.percent == 0)));
        let visited = targets.iter().filter(|(_, (_, seen))| seen.iter().any(|it| it.visits > 0.0));
        let mut curves = Vec::from_iter(visited.map(|(&target, (function, seen))| {
            let (own, sped_up): (Vec<_>, Vec<_>) = seen.iter().partition(|it| it.percent == 0);
            let share = shares.get(target).copied().filter(|_| !is_whole);
            let curve = curve(shared.as_ref().unwrap_or(&own), &sped_up, share);
            Curve { target: target.to_owned(), function: (*function).to_owned(), ..curve }
        }));
        let surest = |curve: &Curve| curve.slope.map_or(f64::NEG_INFINITY, Estimate::lowest);
        curves.sort_by(|a, b| surest(b).total_cmp(&surest(a)));
        let visited = targets.values().flat_map(|(_, seen)| seen).filter(|it| it.visits > 0.0);
        let visits = visited.clone().map(|it| it.visits).sum::<f64>() as u64;
        if let count @ 1.. = visited.count() {
            let order = (!is_whole, Reverse(count), visits);
            charts.push((order, Chart { measure, point: point.to_owned(), curves }));
        }
    }
    charts.sort_by_key(|(order, _)| *order);
    charts.into_iter().map(|(_, chart)| chart).collect()
}

/// For each target its function, and what its experiments say of one point.
type ByTarget<'a> = BTreeMap<&'a str, (&'a str, Vec<Observation>)>;

fn observations<'a>(runs: &[&'a ProcessResult]) -> BTreeMap<(Measure, &'a str), ByTarget<'a>> {
    let points_of = |trial: &'a Trial| {
        trial.points.iter().map(|point| match point.kind {
            _ if trial.is_end_to_end => ((Measure::RunTime, point.name.as_str()), point),
            PointKind::Throughput => ((Measure::Throughput, point.name.as_str()), point),
            PointKind::Latency => ((Measure::Latency, point.name.as_str()), point),
        })
    };
    let mut all = BTreeMap::<_, ByTarget>::new();
    for run in runs {
        let known = BTreeSet::from_iter(run.trials.iter().flat_map(points_of).map(|(key, _)| key));
        for trial in &run.trials {
            // The time of an experiment counts for the points that it did not see, too.
            let mut sums = BTreeMap::from_iter(known.iter().map(|&key| (key, Progress::default())));
            // Overloads of an instrumented function have one name.
            for (key, point) in points_of(trial) {
                let sum = sums.entry(key).or_default();
                sum.visits = sum.visits.saturating_add(point.visits);
                (sum.in_flight, sum.in_flight_ns) = (point.in_flight, point.in_flight_ns);
            }
            for (key, sum) in sums {
                let of_target = all.entry(key).or_default().entry(&trial.target);
                let (_, seen) = of_target.or_insert((&trial.function, Vec::new()));
                seen.push(Observation::new(trial, key.0, &sum));
            }
        }
    }
    all
}

fn curve(baselines: &[Observation], sped_up: &[Observation], share: Option<Estimate>) -> Curve {
    let base = cost(baselines.iter()).filter(|base| base.value > 0.0);
    let in_whole_run = |gain: Estimate| gain.times(share.unwrap_or(Estimate::ONE));
    let steps_by = |key: fn(u32) -> u32| {
        let mut groups = BTreeMap::<u32, Vec<&Observation>>::new();
        sped_up.iter().for_each(|it| groups.entry(key(it.percent)).or_default().push(it));
        let steps = groups.values().filter_map(|group| step(base?, group));
        Vec::from_iter(steps.map(|step| Step { gain: in_whole_run(step.gain), ..step }))
    };
    let steps = steps_by(|percent| percent);
    let is_enough =
        |all: &[Observation]| all.iter().filter(|it| it.visits > 0.0).count() >= FEWEST_EXPERIMENTS;
    let base_to_rate = base.filter(|_| is_enough(baselines) && is_enough(sped_up));
    Curve {
        target: String::new(),
        function: String::new(),
        baselines: baselines.len(),
        speedups: sped_up.len(),
        slope: base_to_rate.and_then(|base| slope(base, sped_up)).map(in_whole_run),
        coarse_steps: match steps.len() {
            ..=MOST_STEPS => steps.clone(),
            _ => steps_by(|percent| percent.div_ceil(25)),
        },
        steps,
        share,
    }
}

fn cost<'a>(observations: impl Iterator<Item = &'a Observation> + Clone) -> Option<Estimate> {
    Estimate::ratio(observations.map(|it| (it.time, it.visits)))
}

/// Each visit weighs the same in the cost, and so it does in the speed-up.
fn step(base: Estimate, group: &[&Observation]) -> Option<Step> {
    let speedup = Estimate::ratio(group.iter().map(|it| (it.speedup() * it.visits, it.visits)))?;
    let cost = cost(group.iter().copied())?;
    let left = cost.value / base.value;
    let gain = Estimate { value: 1.0 - left, margin: cost.margin / base.value };
    Some(Step { speedup: speedup.value, gain: gain.widened(base.margin / base.value, left) })
}

/// Least squares for `time = visits * base * (1 - slope * speedup)`, with the visits as weights.
fn slope(base: Estimate, sped_up: &[Observation]) -> Option<Estimate> {
    let weight = |it: &Observation| it.speedup().powi(2) * it.visits * base.value;
    let saved = |it: &Observation| it.speedup() * (it.visits * base.value - it.time);
    let slope = Estimate::ratio(sped_up.iter().map(|it| (saved(it), weight(it))))?;
    // All experiments share the error of the baseline, so more of them do not average it out.
    let lever = Estimate::ratio(sped_up.iter().map(|it| (it.speedup() * it.time, weight(it))))?;
    Some(slope.widened(base.margin / base.value, lever.value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_intervals_hold_the_truth_19_times_in_20() {
        const ROUNDS: usize = 2000;
        let mut random = fastrand::Rng::with_seed(8);
        for count in [4, 30] {
            let mut observe = |percent: u32| {
                let visits = f64::from(random.u32(5..15));
                let noise: f64 = (0..visits as u32).map(|_| random.f64() - 0.5).sum();
                let time = visits * (1.0 - 0.006 * f64::from(percent)) + 0.3 * noise;
                Observation { percent, time, visits }
            };
            let mut hits = [0; 2];
            for _ in 0..ROUNDS {
                let baselines = Vec::from_iter((0..count).map(|_| observe(0)));
                let sped_up = Vec::from_iter((0..count).map(|it| observe(20 + it % 2 * 30)));
                let curve = curve(&baselines, &sped_up, None);
                let holds = |it: Estimate, truth: f64| (it.value - truth).abs() <= it.margin;
                hits[0] += usize::from(holds(curve.slope.unwrap(), 0.6));
                hits[1] += usize::from(holds(curve.steps[1].gain, 0.3));
            }
            // With few experiments they err on the safe side.
            let most = if count == 30 { 0.975 } else { 1.0 };
            let rates = hits.map(|hits| hits as f64 / ROUNDS as f64);
            assert!(rates.iter().all(|rate| (0.935..most).contains(rate)), "{count}: {rates:?}");
        }
    }
}
