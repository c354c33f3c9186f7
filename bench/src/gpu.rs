//! Our work for each dispatch of an AMD GPU, beside two `rdtsc`, and the memory that it takes.
//!
//! The double of the SDK times our callbacks itself, so its own work is no part of the figure.

use rocprof_sys_harness::{RocmDouble, Scratch};
use rocprof_sys_recording::Recording;

use crate::call_loop::NO_EXPORT;
use crate::measure::{Effort, recording_size};
use crate::table::{self, Target, megabytes};

pub fn run(effort: Effort) {
    let scratch = Scratch::new();
    RocmDouble::with_flags(&scratch, "-O2 -DSDK_VERSION=10000").app("");
    let dispatches: u64 = effort.pick(20_000, 1_000_000);
    let launch = |count: u64, domains: &str| {
        scratch.remove_outputs();
        let command = scratch.command("./app.inst").args(["launch", &count.to_string()]);
        command
            .envs(NO_EXPORT)
            .env("ROCPROFSYS_ROCM_DOMAINS", domains)
            .env("DOUBLE_TIME", "1")
            .succeed()
    };
    let recording =
        || Recording::open(&scratch.find_one(r"recording.*\.rocprofsys")).expect("it can be read");
    // The cycles for a record, for its launch, for both callbacks of the call, and for two `rdtsc`.
    let cycles = |domains: &str| {
        let printed = launch(dispatches, domains).stdout;
        let numbers = printed.lines().last().expect("the double prints its times").split(' ');
        let numbers = Vec::from_iter(numbers.map(|word| word.parse::<f64>().expect("a number")));
        let [count, records, launches, calls, floor] = numbers[..] else { panic!("{printed}") };
        assert_eq!(count, dispatches as f64);
        [records / count, launches / count, calls / count, floor]
    };
    let runs =
        Vec::from_iter((0..effort.pick(1, 5)).map(|_| cycles("hip_runtime_api,kernel_dispatch")));
    let least = |part: usize| runs.iter().map(|run| run[part]).fold(f64::INFINITY, f64::min);
    let [record, told, call, floor] = [0, 1, 2, 3].map(least);

    let mut kept = 0;
    recording().replay_activities(|_| kept += 1);
    assert_eq!(kept, dispatches, "we lost dispatches");
    table::judged(
        "A dispatch's record and the notice of its launch, to two `rdtsc`",
        format!("{record:.0} + {told:.0} and {floor:.0} cycles"),
        (record + told) / floor,
        "x",
        Target::AtMost(10.0),
    );
    let bytes = recording_size(&scratch) as f64 / dispatches as f64;
    table::figure(
        "Its call of `hipLaunchKernel`, with ten arguments; the recording of both",
        format!("{call:.0} cycles; {bytes:.0} bytes"),
    );

    let [many, few] = [10 * dispatches, dispatches / 10].map(|count| {
        launch(count, "kernel_dispatch");
        recording().end().expect("the run has ended").peak_memory_bytes
    });
    table::judged(
        format!("Memory for {} dispatches, to a hundredth of them", 10 * dispatches),
        format!("{} and {}", megabytes(many), megabytes(few)),
        many as f64 / few as f64,
        "x",
        Target::AtMost(1.25),
    );
}
