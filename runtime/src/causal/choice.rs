//! Chooses the target and the speed-up of each experiment.

use fastrand::Rng;
use rocprof_sys_recording::causal::TargetId;

pub(super) struct Chooser {
    /// The speed-ups have a source of their own, so that a seed gives the same series in every run.
    of_speedups: Rng,
    of_targets: Rng,
    pool: Vec<u32>,
    /// What is left of the shuffled pool. Dealing it out spreads each speed-up evenly over the run.
    deck: Vec<u32>,
    /// The samples of each target at the last choice.
    samples: Vec<u64>,
}

impl Chooser {
    /// If 0 is among the `percents`, or there are none, at least half of the pool is baselines.
    pub(super) fn new(percents: &[u32], seed: u64, samples: Vec<u64>) -> Self {
        let mut pool = match percents {
            [] => (0..=100).step_by(5).collect(),
            _ => percents.to_vec(),
        };
        let baselines = pool.iter().filter(|&&percent| percent == 0).count();
        if baselines > 0 {
            pool.extend(std::iter::repeat_n(0, pool.len().saturating_sub(2 * baselines)));
        }
        let [of_speedups, of_targets] = [seed, !seed].map(Rng::with_seed);
        Self { of_speedups, of_targets, pool, deck: Vec::new(), samples }
    }

    pub(super) fn speedup(&mut self) -> u32 {
        if self.deck.is_empty() {
            self.deck.clone_from(&self.pool);
            self.of_speedups.shuffle(&mut self.deck);
        }
        self.deck.pop().unwrap_or(0)
    }

    /// That of any one sample since the last choice, given the `samples` of each target so far.
    pub(super) fn target(&mut self, samples: Vec<u64>) -> Option<TargetId> {
        let before = std::mem::replace(&mut self.samples, samples);
        let before = before.iter().chain(std::iter::repeat(&0));
        let news = self.samples.iter().zip(before).map(|(now, then)| now.saturating_sub(*then));
        let count = Some(news.clone().sum::<u64>()).filter(|&count| count > 0)?;
        let (chosen, mut passed) = (self.of_targets.u64(..count), 0);
        (0..).zip(news).find_map(|(target, count)| {
            passed += count;
            (passed > chosen).then_some(target)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn speedups(percents: &[u32], seed: u64, count: usize) -> Vec<u32> {
        let mut chooser = Chooser::new(percents, seed, Vec::new());
        (0..count).map(|_| chooser.speedup()).collect()
    }

    #[test]
    fn a_round_holds_each_speedup_once_and_as_many_baselines() {
        let mut round = speedups(&[0, 10, 20, 30], 1, 6);
        round.sort_unstable();
        assert_eq!(round, [0, 0, 0, 10, 20, 30]);
        assert_eq!(speedups(&[], 1, 40).iter().filter(|&&percent| percent == 0).count(), 20);
        assert_eq!(speedups(&[25], 1, 3), [25; 3]);
    }

    #[test]
    fn the_seed_settles_the_series() {
        assert_eq!(speedups(&[], 7, 50), speedups(&[], 7, 50));
        assert_ne!(speedups(&[], 7, 50), speedups(&[], 8, 50));
    }

    #[test]
    fn only_a_target_that_has_run_since_the_last_choice_is_chosen() {
        let mut chooser = Chooser::new(&[], 1, vec![900, 0]);
        assert_eq!(chooser.target(vec![900, 0, 1]), Some(2));
        assert_eq!(chooser.target(vec![900, 0, 1]), None);
        assert_eq!(chooser.target(vec![900, 5, 1]), Some(1));
    }
}
