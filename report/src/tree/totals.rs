//! Totals that grow as the run goes on, in memory that does not.

use rocprof_sys_recording::probe::SiteId;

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

/// Steps come in any order. When there are too many, those close in time become one, at the time of
/// the last, so the total is exact at each step that remains.
#[derive(Clone, Debug, Default)]
pub struct Total {
    /// Time and amount.
    steps: Vec<(u64, u64)>,
    /// Steps become one if their times differ only in this many low bits.
    blur: u32,
}

impl Total {
    #[inline]
    pub(super) fn add(&mut self, time: u64, amount: u64) {
        let step = (time, amount);
        if !self.steps.last_mut().is_some_and(|last| join(last, step, self.blur)) {
            self.steps.push(step);
            if self.steps.len() >= 2 * MOST_STEPS {
                self.tidy();
            }
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.steps.extend(other.steps);
        self.blur = self.blur.max(other.blur);
        self.tidy();
    }

    #[cold]
    fn tidy(&mut self) {
        self.steps.sort();
        loop {
            self.steps.dedup_by(|step, last| join(last, *step, self.blur));
            if self.steps.len() <= MOST_STEPS {
                return;
            }
            self.blur += 1;
        }
    }

    /// Times and amounts, in order of time once merged.
    pub fn steps(&self) -> &[(u64, u64)] {
        &self.steps
    }
}

#[inline]
fn join(last: &mut (u64, u64), (time, amount): (u64, u64), blur: u32) -> bool {
    let is_close = (last.0 ^ time) >> blur == 0;
    if is_close {
        *last = (last.0.max(time), last.1.saturating_add(amount));
    }
    is_close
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
            total.steps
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
