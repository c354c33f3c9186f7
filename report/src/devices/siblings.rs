//! The activities that share their call with others, as the kernels of a graph do.

use rocprof_sys_recording::devices::Correlation;

/// Each with the ticks that it lasts, in order.
#[derive(Default)]
pub struct Siblings(Vec<(Correlation, u64)>);

impl Siblings {
    pub(super) fn among(mut all: Vec<(Correlation, u64)>) -> Self {
        all.sort_unstable();
        let families = all.chunk_by(|a, b| a.0 == b.0).filter(|family| family.len() > 1);
        Self(families.flatten().copied().collect())
    }

    /// How many of a call's last at least `shortest` ticks. None if it has launched only one.
    pub fn count(&self, correlation: Correlation, shortest: u64) -> Option<u64> {
        let before = &self.0[..self.0.partition_point(|it| it.0 <= correlation)];
        before.last().filter(|it| it.0 == correlation)?;
        Some((before.len() - before.partition_point(|&it| it < (correlation, shortest))) as u64)
    }
}
