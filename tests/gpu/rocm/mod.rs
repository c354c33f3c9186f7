//! The back end for AMD's GPUs, against the double of ROCm in `testdata/gpu/rocm/`.

mod attaching;
mod counters;
mod endings;
mod tracing;
mod transcript;
mod versions;

use rocprof_sys_harness::{Command, Finished, RocmDouble, Scratch};
use rocprof_sys_recording::Recording;
use rocprof_sys_recording::devices::Work;

const ALL_DOMAINS: &str = "hip_api,marker_api,rccl_api,rocdecode_api,rocjpeg_api,kernel_dispatch,\
                           memory_copy,memory_allocation,scratch_memory,page_migration";

/// With the double in version 1.0, `app` and `app.inst`.
fn prepare() -> Scratch {
    let scratch = Scratch::new();
    RocmDouble::new(&scratch).app("");
    scratch
}

/// The rewritten program, in a folder without outputs.
fn app(scratch: &Scratch, words: &str) -> Command {
    scratch.remove_outputs();
    scratch.command("./app.inst").words(words)
}

/// How many kernels each recording has, in ascending order.
fn kernel_counts(scratch: &Scratch) -> Vec<u64> {
    let count = |path: &std::path::PathBuf| {
        let (recording, mut count) = (Recording::open(path).unwrap(), 0);
        recording.replay_activities(|it| count += u64::from(matches!(it.work, Work::Kernel(_))));
        count
    };
    let mut counts = Vec::from_iter(scratch.find(r"recording.*\.rocprofsys").iter().map(count));
    counts.sort();
    counts
}

/// The notes that the export has printed. Each gives its cause.
fn notes(run: &Finished) -> Vec<&str> {
    let ours = run.stderr.lines().filter_map(|line| line.strip_prefix("[rocprof-sys] "));
    ours.filter(|line| line.contains(" because ")).collect()
}
