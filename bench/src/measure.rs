//! How much is measured, and how repeats become one figure.

use std::path::Path;

use rocprof_sys_harness::{Command, Scratch};

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Quick,
    Full,
}

impl Effort {
    pub fn pick<T>(self, quick: T, full: T) -> T {
        if self == Self::Quick { quick } else { full }
    }

    /// The smallest result of each contender. They take turns, because a machine's speed drifts.
    pub fn best_of<const N: usize>(
        self,
        repeats: u32,
        contenders: [&dyn Fn() -> f64; N],
    ) -> [f64; N] {
        let mut best = [f64::INFINITY; N];
        for _ in 0..self.pick(1, repeats) {
            for (best, contender) in best.iter_mut().zip(contenders) {
                *best = best.min(contender());
            }
        }
        best
    }
}

/// The wall time of a command that must succeed.
#[track_caller]
pub fn seconds(command: Command) -> f64 {
    command.succeed().wall_time.as_secs_f64()
}

pub fn file_size(path: impl AsRef<Path>) -> u64 {
    std::fs::metadata(path).expect("the file exists").len()
}

/// The bytes of all recordings in the folder.
pub fn recording_size(scratch: &Scratch) -> u64 {
    let recordings = scratch.find(r"recording(-.*)?\..*");
    assert!(!recordings.is_empty(), "the run left no recording");
    recordings.iter().map(file_size).sum()
}
