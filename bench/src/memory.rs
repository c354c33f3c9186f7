//! The runtime's memory must not grow with the number of calls, or of threads that have ended.

use crate::call_loop::{self, CallLoop, NO_EXPORT};
use crate::measure::Effort;
use crate::table::{self, Target, megabytes};

pub fn run(effort: Effort) {
    let scratch = call_loop::prepare();
    // The ring keeps every call on the recording path without filling the disk. Both runs fill it.
    let ring = [
        ("ROCPROFSYS_RECORDING_LIMIT_MB", "16"),
        ("ROCPROFSYS_PERFETTO_FILL_POLICY", "ring_buffer"),
    ];
    let peak = |of: CallLoop| {
        scratch.remove_outputs();
        of.run(scratch.command("./ours").envs(NO_EXPORT).envs(ring)).peak_memory
    };
    let compare = |name: String, many: CallLoop, few: CallLoop| {
        let (many, few) = (peak(many), peak(few));
        let measured = format!("{} and {}", megabytes(many), megabytes(few));
        table::judged(name, measured, many as f64 / few as f64, "x", Target::AtMost(1.25));
    };

    let calls = effort.pick(10_000_000, 1_000_000_000);
    compare(
        format!("{calls} calls, to a hundredth of them"),
        CallLoop::of(calls),
        CallLoop::of(calls / 100),
    );
    let threads = effort.pick(400, 10_000);
    let short_threads =
        |threads: u64| CallLoop { calls: 100, threads_at_once: 4, waves: threads / 4 };
    compare(
        format!("{threads} short threads, to a hundredth of them"),
        short_threads(threads),
        short_threads(threads / 100),
    );
}
