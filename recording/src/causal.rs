//! Causal profiling: the code that can be sped up, and the experiments that were made on it.
//!
//! The runtime reads no symbols. It starts `rocprof-sys-report` with [`SCOPE_FLAG`], the settings as
//! `NAME=VALUE`, `--`, and the paths of the loaded files from the executable on. That command prints
//! a [`Scope`], or says why there is none and fails. All times here are nanoseconds.

use std::path::PathBuf;

use crate::wire::{choice, record};

/// With the version of the [`Scope`].
pub const SCOPE_FLAG: &str = "--internal-causal-scope-1";

/// The number of a [`Target`] in its process: its place in [`Scope::targets`].
pub type TargetId = u32;

record! {
    /// Addresses of a file, before the load bias, whose code belongs to one target.
    Span {
        /// The first.
        start: u64,
        /// How many.
        length: u32,
        /// Whose they are.
        target: TargetId,
    }
}

record! {
    /// A file that has code in the scope.
    ScopedFile {
        /// Its place among the paths that the command was given.
        index: u32,
        /// That path.
        path: PathBuf,
        /// By address, and none overlaps another.
        spans: Vec<Span>,
    }
}

impl ScopedFile {
    /// The target that `address`, an address before the load bias, belongs to. It does not allocate.
    pub fn target_at(&self, address: u64) -> Option<TargetId> {
        let after = self.spans.partition_point(|span| span.start <= address);
        let span = self.spans.get(after.checked_sub(1)?)?;
        (address - span.start < u64::from(span.length)).then_some(span.target)
    }
}

record! {
    /// A [`Target`] whose texts stand once, in [`Scope::names`].
    ScopedTarget {
        /// Its place in [`Scope::files`].
        binary: u32,
        /// The place of the symbol of its function.
        symbol: u32,
        /// The place of the name of that function.
        function: u32,
        /// The place of its source file.
        file: u32,
        /// Its line; 0 if unknown.
        line: u32,
        /// Its lowest address.
        address: u64,
    }
}

record! {
    /// The code that experiments may choose from.
    Scope {
        /// The files that have any, in the order in which they were given.
        files: Vec<ScopedFile>,
        /// Those of one file after those of the one before.
        targets: Vec<ScopedTarget>,
        /// What the targets refer to.
        names: Vec<String>,
        /// Whether the targets are lines, and not functions.
        is_of_lines: bool,
    }
}

impl Scope {
    /// The record that names a target in the recording.
    pub fn target(&self, id: TargetId) -> Option<Target> {
        let target = self.targets.get(id as usize)?;
        let name = |place: u32| self.names.get(place as usize).cloned();
        Some(Target {
            id,
            is_line: self.is_of_lines,
            binary: self.files.get(target.binary as usize)?.path.clone(),
            symbol: name(target.symbol)?,
            function: name(target.function)?,
            file: name(target.file)?,
            line: target.line,
            address: target.address,
        })
    }
}

record! {
    /// A function or a line that was sampled or sped up.
    Target {
        /// Its number in the process.
        id: TargetId,
        /// Whether it is a line.
        is_line: bool,
        /// The file that holds its code.
        binary: PathBuf,
        /// The symbol of its function.
        symbol: String,
        /// The name of that function, demangled.
        function: String,
        /// The source file; empty if unknown.
        file: String,
        /// The line, or the function's first; 0 if unknown.
        line: u32,
        /// Its lowest address in the file.
        address: u64,
    }
}

choice! {
    /// What a progress point measures.
    PointKind {
        /// How often the program passes it.
        Throughput = 0,
        /// How long the program takes from its begin to its end.
        Latency = 1,
    }
}

record! {
    /// What a progress point counted during one experiment.
    Progress {
        /// The name that the program gave it.
        name: String,
        /// What it measures.
        kind: PointKind,
        /// The visits of a throughput point, or the ends of a latency point.
        visits: u64,
        /// The begins of a latency point.
        arrivals: u64,
        /// How many had begun and not ended when the experiment ended.
        in_flight: u64,
        /// The integral of that number over the experiment's time less its delays; 0 if not measured.
        in_flight_ns: u64,
    }
}

record! {
    /// For a while, one target was sped up by delaying all else.
    Experiment {
        /// What was sped up.
        target: TargetId,
        /// By how many percent of its time; 0 for a baseline.
        speedup: u32,
        /// When it began, by `CLOCK_REALTIME`.
        start_ns: u64,
        /// How long it took, with the delays.
        elapsed_ns: u64,
        /// The delay that each thread was charged. `elapsed_ns` less this is the time that counts.
        delay_ns: u64,
        /// The samples that fell into the target.
        selected_samples: u64,
        /// The time that one sample stands for.
        period_ns: u64,
        /// Whether it spans the whole run, which is then its progress.
        is_end_to_end: bool,
        /// The points that the program had reached by its end.
        points: Vec<Progress>,
    }
}

record! {
    /// What was sampled in the process so far. A later one replaces an earlier one.
    CausalTotals {
        /// When sampling began, by `CLOCK_REALTIME`.
        start_ns: u64,
        /// For how long it has gone on, with the delays.
        elapsed_ns: u64,
        /// The sum of the delays of all experiments, the unrecorded ones included.
        delay_ns: u64,
        /// The samples of each target that has any, in and between experiments.
        samples: Vec<(TargetId, u64)>,
        /// The samples that fell into no target.
        samples_outside: u64,
    }
}
