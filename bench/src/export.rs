//! How fast a recording becomes a Perfetto trace or a rocpd database, and in how much memory.

use std::cell::Cell;

use rocprof_sys_harness::Scratch;

use crate::call_loop::{self, CallLoop, NO_EXPORT};
use crate::measure::{Effort, file_size, seconds};
use crate::peers::Peer;
use crate::table::{self, Target, megabytes};

pub fn run(effort: Effort) {
    let scratch = call_loop::prepare();
    let small = CallLoop::of(effort.pick(20_000, 1_000_000));
    let large = CallLoop::of(small.calls * 10);
    for (folder, calls) in [("small", small), ("large", large)] {
        calls.run(scratch.command("./ours").envs(NO_EXPORT).env("ROCPROFSYS_OUTPUT_PATH", folder));
    }
    small.run(Peer::Uftrace.command(&scratch));
    let (uftrace_calls, _) = Peer::Uftrace.recorded(&scratch);

    let (_, small_memory) = export(&scratch, "small");
    let large_memory = Cell::new(0);
    let ours = || {
        let (seconds, memory) = export(&scratch, "large");
        large_memory.set(large_memory.get().max(memory));
        seconds
    };
    let dump = format!("uftrace dump --chrome -d {} > chrome.json", Peer::Uftrace.log_folder());
    let [ours, uftrace] =
        effort.best_of(3, [&ours, &|| seconds(scratch.tool("sh").args(["-c", &dump]))]);

    let millions_a_second = |calls: u64, seconds: f64| 2.0 * calls as f64 / seconds / 1e6;
    let (ours, uftrace) =
        (millions_a_second(large.calls, ours), millions_a_second(uftrace_calls, uftrace));
    let measured = format!("{ours:.1} and {uftrace:.2} million events a second");
    table::judged(
        "Event rate, to `uftrace dump --chrome`",
        measured,
        ours / uftrace,
        "x",
        Target::AtLeast(20.0),
    );

    let trace = megabytes(file_size(scratch.find_one(TRACE)));
    let measured = format!(
        "{} for a trace of {trace}; {} for a tenth",
        megabytes(large_memory.get()),
        megabytes(small_memory)
    );
    let growth = large_memory.get() as f64 / small_memory as f64;
    table::judged("Memory for ten times the events", measured, growth, "x", Target::AtMost(1.25));

    let [(_, small_memory), (seconds, large_memory)] =
        ["small", "large"].map(|folder| export_to_rocpd(&scratch, folder));
    let bytes = file_size(scratch.find_one(DATABASE)) / large.calls;
    let rate = millions_a_second(large.calls, seconds);
    table::figure("rocpd", format!("{rate:.1} million events a second; {bytes} bytes a call"));
    let measured = format!("{}; {} for a tenth", megabytes(large_memory), megabytes(small_memory));
    let growth = large_memory as f64 / small_memory as f64;
    table::judged(
        "Its memory for ten times the events",
        measured,
        growth,
        "x",
        Target::AtMost(1.25),
    );
}

const DATABASE: &str = r"rocpd.*\.db";

/// Returns the seconds and the peak memory.
fn export_to_rocpd(scratch: &Scratch, folder: &str) -> (f64, u64) {
    for database in scratch.find(DATABASE) {
        std::fs::remove_file(database).expect("removing the last database");
    }
    let finished = scratch.ours("report").words("--set USE_ROCPD=1").arg(folder).succeed();
    (finished.wall_time.as_secs_f64(), finished.peak_memory)
}

const TRACE: &str = r"perfetto-trace.*\.proto";

/// Writes every slice of a recording, and no profile. Returns the seconds and the peak memory.
fn export(scratch: &Scratch, folder: &str) -> (f64, u64) {
    for trace in scratch.find(TRACE) {
        std::fs::remove_file(trace).expect("removing the last trace");
    }
    let finished = scratch
        .ours("report")
        .words("--set TRACE=1 --set PROFILE=0 --set TRACE_BUDGET_MB=0")
        .arg(folder)
        .succeed();
    (finished.wall_time.as_secs_f64(), finished.peak_memory)
}
