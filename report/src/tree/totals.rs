//! Totals that grow as the run goes on, in memory that does not.

use rocprof_sys_recording::probe::SiteId;

use super::thinned::{Step, Thinned};

/// More than a screen can show, and about 2 MB of a trace.
const MOST_STEPS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counted {
    BytesSent,
    BytesReceived,
    /// The same between devices.
    DeviceBytesSent,
    DeviceBytesReceived,
    EmptyPolls(SiteId),
}

/// A time and an amount.
impl Step for (u64, u64) {
    const MOST: usize = MOST_STEPS;

    fn time(&self) -> u64 {
        self.0
    }

    fn join(&mut self, (time, amount): Self) {
        *self = (self.0.max(time), self.1.saturating_add(amount));
    }
}

/// Steps come in any order. When there are too many, those close in time become one, at the time of
/// the last, so the total is exact at each step that remains.
#[derive(Clone, Debug, Default)]
pub struct Total(Thinned<(u64, u64)>);

impl Total {
    #[inline]
    pub(super) fn add(&mut self, time: u64, amount: u64) {
        self.0.join_or_push((time, amount));
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }

    /// Times and amounts, in order of time once merged.
    pub fn steps(&self) -> &[(u64, u64)] {
        self.0.steps()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_is_exact_at_each_step_however_the_work_was_shared() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut steps: Vec<_> =
            (0..300_000).map(|_| (random.u64(..1 << 30), random.u64(..1000))).collect();
        let [alone, shared] = [1, 3].map(|workers| {
            let (mut parts, mut total) = (vec![Total::default(); workers], Total::default());
            for &(time, amount) in &steps {
                parts[random.usize(..workers)].add(time, amount);
            }
            parts.into_iter().for_each(|part| total.merge(part));
            total.steps().to_vec()
        });
        assert!(alone == shared && (MOST_STEPS / 2..=MOST_STEPS).contains(&alone.len()));
        steps.sort_unstable();
        let mut rest = &steps[..];
        for (time, amount) in alone {
            let joined = rest.split_off(..rest.partition_point(|step| step.0 <= time)).unwrap();
            assert_eq!(joined.iter().map(|step| step.1).sum::<u64>(), amount);
        }
        assert_eq!(rest, []);
    }
}
