//! OpenCL on PoCL, which is a real driver with threads and a clock of its own.

mod commands;
mod programs;
mod transcript;

use rocprof_sys_harness::{Command, Scratch};
use rocprof_sys_recording::Recording;

const RECORDING: &str = r"recording-.*\.rocprofsys";

/// Builds `testdata/gpu/opencl_<name>.c` as `app`, and rewrites that to `app.inst`.
pub(crate) fn build(name: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(&format!("gcc -O0 -pthread {flags}"), format!("gpu/opencl_{name}.c"), "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

/// Leaves PoCL as the only platform. It runs the linker, and keeps the kernels that it has built.
pub(crate) fn on_pocl(command: Command) -> Command {
    command
        .env("OCL_ICD_VENDORS", "pocl.icd")
        .env("PATH", "/usr/bin:/bin")
        .env("POCL_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/pocl"))
}

fn recording(scratch: &Scratch) -> Recording {
    Recording::open(&scratch.find_one(RECORDING)).unwrap()
}

fn activity_count(scratch: &Scratch) -> u64 {
    let mut count = 0;
    recording(scratch).replay_activities(|_| count += 1);
    count
}
