//! OpenCL on PoCL, which is a real driver with threads and a clock of its own.

mod commands;
mod programs;
mod trace;
mod transcript;

use rocprof_sys_harness::Scratch;
use rocprof_sys_recording::Recording;

const RECORDING: &str = r"recording-.*\.rocprofsys";

/// Builds `testdata/gpu/opencl_<name>.c` as `app`, and rewrites that to `app.inst`.
pub(crate) fn build(name: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(&format!("gcc -O0 -pthread {flags}"), format!("gpu/opencl_{name}.c"), "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

fn recording(scratch: &Scratch) -> Recording {
    Recording::open(&scratch.find_one(RECORDING)).unwrap()
}

fn activity_count(scratch: &Scratch) -> u64 {
    let mut count = 0;
    recording(scratch).replay_activities(|_| count += 1);
    count
}
