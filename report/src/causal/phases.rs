//! The correction for phases, as Coz proposes it.
//!
//! A target is chosen only while it runs, so its experiments tell what it gains in that phase. The
//! phase lasts as long as all its samples take at the pace that its baselines show. Over the whole
//! run, the gain shrinks by the share of that phase.

use std::collections::BTreeMap;

use super::estimate::Estimate;
use super::results::{ProcessResult, Trial};

/// The share of the run in which a target is active, for those that clearly are not all the time.
pub fn shares<'a>(runs: &[&'a ProcessResult]) -> BTreeMap<&'a str, Estimate> {
    // Upstream counts its samples by address, and its run time from the first experiment.
    let runs = Vec::from_iter(runs.iter().filter(|run| !run.id.is_empty()).map(|&run| {
        let mut by_target = BTreeMap::<&str, Vec<&Trial>>::new();
        for trial in run.trials.iter().filter(|trial| !trial.is_end_to_end) {
            by_target.entry(&trial.target).or_default().push(trial);
        }
        (run, by_target)
    }));
    let mut baselines = BTreeMap::<&str, Vec<(f64, f64)>>::new();
    for trial in runs.iter().flat_map(|(_, by_target)| by_target.values().flatten()) {
        let pair = (trial.elapsed_ns as f64, trial.selected_samples as f64);
        baselines.entry(&trial.target).or_default().extend((trial.speedup == 0).then_some(pair));
    }
    let pace = |(target, pairs): (_, Vec<_>)| Some((target, Estimate::ratio(pairs.into_iter())?));
    let paces = BTreeMap::<&str, Estimate>::from_iter(baselines.into_iter().filter_map(pace));

    let mut totals = BTreeMap::<&str, Total>::new();
    for (run, by_target) in &runs {
        let lost = |pace_of: fn(Estimate) -> f64| {
            let each = by_target.iter().map(|(target, trials)| {
                delays(trials, paces.get(target).map_or(0.0, |&pace| pace_of(pace).max(0.0)))
            });
            let (measured, lost) = each.fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
            // The delays between the experiments are taken to have cost as much as those in them.
            lost * (run.delay_ns as f64 / measured.max(1.0)).max(1.0)
        };
        let (most_lost, lost) = (lost(Estimate::lowest), lost(|pace| pace.value));
        for &target in by_target.keys() {
            let total = totals.entry(target).or_default();
            total.samples += run.samples.get(target).map_or(0.0, |&count| count as f64);
            total.shortest_ns += run.elapsed_ns as f64 - most_lost;
            total.likely_ns += run.elapsed_ns as f64 - lost;
        }
    }
    let share = |(target, total): (&'a str, Total)| {
        let samples = Estimate { value: total.samples, margin: 1.96 * total.samples.sqrt() };
        let active = paces.get(target)?.times(samples);
        let (value, margin) = (active.value / total.likely_ns, active.margin / total.likely_ns);
        // Where there may be no phases, the correction would add nothing but its noise.
        let is_a_phase = total.samples > 0.0 && active.highest() < total.shortest_ns;
        is_a_phase.then_some((target, Estimate { value, margin }))
    };
    totals.into_iter().filter_map(share).collect()
}

/// Of one target, over the runs that tried it.
#[derive(Default)]
struct Total {
    samples: f64,
    /// What the runs would have taken without experiments: at least, and most likely.
    shortest_ns: f64,
    likely_ns: f64,
}

/// The delays of a target's experiments, and how much of them has really lengthened the run.
fn delays(trials: &[&Trial], pace: f64) -> (f64, f64) {
    let sum = |of: fn(&Trial) -> u64| -> f64 {
        trials.iter().filter(|trial| trial.speedup > 0).map(|trial| of(trial) as f64).sum()
    };
    let delay = sum(|trial| trial.elapsed_ns.saturating_sub(trial.duration_ns));
    let undisturbed = pace * sum(|trial| trial.selected_samples);
    (delay, (sum(|trial| trial.elapsed_ns) - undisturbed).clamp(0.0, delay))
}
