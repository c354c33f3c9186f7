//! Builds and runs `programs/calls.c`, which does nothing but call a tiny function.

use std::time::Duration;

use rocprof_sys_harness::{Command, Scratch, repository};

/// The settings that leave only the recording.
pub const NO_EXPORT: [(&str, &str); 2] = [("ROCPROFSYS_TRACE", "0"), ("ROCPROFSYS_PROFILE", "0")];

#[derive(Clone, Copy)]
pub struct CallLoop {
    /// On each thread.
    pub calls: u64,
    pub threads_at_once: u64,
    pub waves: u64,
}

pub struct Outcome {
    /// The loop alone, by the program's own clock.
    pub seconds_inside: f64,
    /// The whole command.
    pub seconds: f64,
    /// Of the program's own process.
    pub peak_memory: u64,
}

/// Builds it as `./<name>`.
pub fn compile(scratch: &Scratch, compiler: &str, name: &str) {
    scratch.compile(
        &format!("{compiler} -O2 -pthread"),
        repository().join("bench/programs/calls.c"),
        name,
    );
}

/// A folder with `./plain` and its rewritten copy `./ours`.
pub fn prepare() -> Scratch {
    let scratch = Scratch::new();
    compile(&scratch, "gcc", "plain");
    scratch.instrument("-i 0", "plain", "ours");
    scratch
}

impl CallLoop {
    pub fn of(calls: u64) -> Self {
        Self { calls, threads_at_once: 1, waves: 1 }
    }

    pub fn run(self, program: Command) -> Outcome {
        let arguments =
            [self.calls, self.threads_at_once, self.waves].map(|number| number.to_string());
        let finished = program.args(arguments).timeout(Duration::from_secs(900)).succeed();
        let printed: Vec<u64> = finished
            .stdout
            .split_whitespace()
            .map(|word| word.parse().expect("a number"))
            .collect();
        Outcome {
            seconds_inside: printed[0] as f64 / 1e9,
            seconds: finished.wall_time.as_secs_f64(),
            peak_memory: printed[1] * 1024,
        }
    }
}
