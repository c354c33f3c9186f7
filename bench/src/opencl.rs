//! What recording adds to each kernel that a program enqueues on PoCL, and to the program's memory.

use rocprof_sys_harness::{Command, Scratch};

use crate::call_loop::NO_EXPORT;
use crate::measure::{Effort, recording_size};
use crate::table;

pub fn run(effort: Effort) {
    let scratch = Scratch::new();
    scratch.compile("gcc -O2 -pthread -lOpenCL", "gpu/opencl_flood.c", "plain");
    scratch.instrument("", "plain", "ours");
    // The nanoseconds for each kernel, and the peak memory in KiB.
    let flood = |program: Command, kernels: u64| -> [f64; 2] {
        scratch.remove_outputs();
        let program = program.on_pocl().words(&format!("{kernels} 1 return"));
        let printed = program.succeed().own_stderr();
        let numbers = printed.split_whitespace().filter_map(|word| word.parse().ok());
        Vec::from_iter(numbers).try_into().expect("two numbers")
    };
    let ours = || scratch.command("./ours").envs(NO_EXPORT);

    let kernels = effort.pick(1000, 50_000);
    let [plain, traced] = effort.best_of(
        7,
        [&|| flood(scratch.command("./plain"), kernels)[0], &|| flood(ours(), kernels)[0]],
    );
    let bytes = recording_size(&scratch) as f64 / kernels as f64;
    table::figure(
        "A tiny kernel from its enqueue to its end, with and without recording",
        format!("{:.2} and {:.2} µs; {bytes:.0} bytes", traced / 1e3, plain / 1e3),
    );
    let peaks =
        [1, 10].map(|times| flood(ours(), times * kernels)[1] as u64 * 1024).map(table::megabytes);
    table::figure(
        format!("Peak memory for {kernels} kernels, and for ten times as many"),
        peaks.join(" and "),
    );
}
