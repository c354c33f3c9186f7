//! How much is measured, and how repeats become one figure.

use std::path::Path;

use rocprof_sys_harness::{Command, Scratch};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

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

/// The CPU time of each command, children included, when all share one core at once.
///
/// A shared host changes speed by tens of percent within seconds. Commands that take turns of a few
/// milliseconds see the same speeds, so that a difference of 1% shows. They must have one thread.
pub fn side_by_side<const N: usize>(commands: [Command; N]) -> [f64; N] {
    let mut one_core = CpuSet::new();
    one_core.set(sched_getcpu());
    let run = |command: Command| {
        sched_setaffinity(None, &one_core).expect("a thread may stay on its core");
        command.succeed().cpu_time.as_secs_f64()
    };
    std::thread::scope(|scope| {
        let threads = commands.map(|command| scope.spawn(|| run(command)));
        threads.map(|thread| thread.join().expect("the command succeeds"))
    })
}

/// Of several runs [`side_by_side`], the one whose ratio of the second time to the first is the median.
pub fn median_pair(repeats: u32, pair: impl Fn() -> [Command; 2]) -> [f64; 2] {
    let mut pairs: Vec<_> = (0..repeats).map(|_| side_by_side(pair())).collect();
    pairs.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
    pairs[pairs.len() / 2]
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
