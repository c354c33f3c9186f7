//! Merging the recordings of many ranks: its time, its memory and its open files.

use std::cell::Cell;

use rocprof_sys_harness::{Scratch, SyntheticRank};
use rocprof_sys_recording::facts::{Collective, Fact, Message, WORLD};

use crate::measure::{Effort, file_size};
use crate::table::{self, Target, megabytes};

const RANKS_ON_A_HOST: u32 = 8;
const OPEN_FILES: u32 = 32;
const STEP_NS: u64 = 1_000_000;
const KERNELS: u64 = 10;
/// The enters and leaves of a step: itself, its kernels, two sends, two receives and a reduction.
pub const EVENTS_IN_A_STEP: u64 = 2 * (KERNELS + 6);

pub fn run(effort: Effort) {
    let (ranks, steps) = effort.pick((64, 10), (1024, 200));
    let jobs = [(ranks, steps), (ranks, 4 * steps), (ranks / 4, 4 * steps)];
    let scratches = jobs.map(|(ranks, steps)| generate(ranks, steps, &[]));
    let memory = Cell::new(0);
    let merge = |scratch: &Scratch| {
        let command = scratch.ours("report").words("--job-only --budget 0 out");
        let unbounded = command.under("/usr/bin/prlimit", &format!("--nofile={OPEN_FILES}"));
        let finished = unbounded.succeed();
        memory.set(memory.get().max(finished.peak_memory));
        finished.wall_time.as_secs_f64()
    };
    let fresh = |scratch: &Scratch| {
        let seconds = merge(scratch);
        std::fs::remove_file(scratch.path("out/merged.proto")).expect("the merged trace");
        seconds
    };
    let [short, long, narrow] = &scratches;
    let by_default = || {
        let finished = long.ours("report").words("--job-only -o default out").succeed();
        memory.set(memory.get().max(finished.peak_memory));
        finished.wall_time.as_secs_f64()
    };
    let [short, whole, narrow, budgeted] =
        effort.best_of(3, [&|| fresh(short), &|| fresh(long), &|| fresh(narrow), &by_default]);

    let millions = (u64::from(ranks) * 4 * steps * EVENTS_IN_A_STEP) as f64 / 1e6;
    let linear = |name: String, quarter: f64| {
        let measured = format!("{whole:.2} s and {quarter:.2} s");
        table::judged(name, measured, whole / quarter / 4.0, "x", Target::AtMost(1.25));
    };
    let job = format!("{ranks} ranks with {millions:.1} million events");
    linear(format!("Time for each event, {job}, to a quarter of the steps"), short);
    linear("The same, to a quarter of the ranks".into(), narrow);
    let size = file_size(long.path("default/merged.proto"));
    let measured = format!("{} in {budgeted:.2} s", megabytes(size));
    table::judged(
        "The same job within the budget",
        measured,
        size as f64 / 1e6,
        " MB",
        Target::AtMost(100.0),
    );
    let measured = format!("with at most {OPEN_FILES} files open");
    table::judged(
        "Peak memory",
        measured,
        memory.get() as f64 / 1e6,
        " MB",
        Target::AtMost(1000.0),
    );
}

/// A halo exchange round a ring, on hosts whose clocks and calendars all differ.
pub fn generate(ranks: u32, steps: u64, settings: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for number in 0..ranks {
        let (mut rank, host) = (SyntheticRank::new(number, ranks), number / RANKS_ON_A_HOST);
        rank.host(&format!("node{host}"), u64::from(host) << 34, f64::from(host * 37 % 100) - 50.0);
        settings.iter().for_each(|(name, value)| _ = rank.set(name, value));
        rank.calendar_error_ns = i64::from(host * 61 % 100) * 100_000;
        let neighbours = [(number + 1) % ranks, (number + ranks - 1) % ranks];
        let [right, left] =
            neighbours.map(|peer| Message { communicator: WORLD, peer, tag: 0, bytes: 800 });
        let (communicator, operation) = (WORLD, Collective::Allreduce);
        let sum = Fact::Collective {
            communicator,
            operation,
            root: None,
            sent: 8,
            received: 8,
            request: 0,
        };
        rank.enter("main");
        for step in 0..steps {
            let start = step * STEP_NS;
            rank.until(start).enter("step");
            for kernel in 0..KERNELS {
                let ns = 100 + (step * 7919 + u64::from(number) * 104_729 + kernel * 1009) % 50_000;
                rank.call(if kernel % 2 == 0 { "flux" } else { "update" }, ns);
            }
            rank.until(start + 600_000);
            for message in [right, left] {
                rank.mpi("MPI_Send", 300, &[Fact::Send { message, request: 0 }]);
            }
            for message in [left, right] {
                rank.mpi("MPI_Recv", 2000, &[Fact::Receive { message, request: 0 }]);
            }
            rank.mpi("MPI_Allreduce", 20_000, &[sum]).leave();
        }
        rank.call("MPI_Finalize", 1000).leave().save(&scratch.path("out"));
    }
    scratch
}
