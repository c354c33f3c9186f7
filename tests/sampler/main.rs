//! The sampler inside the process, judged by its recordings.
//!
//! The programs work for a set CPU time. Where a machine forbids `perf_event_open` or `/proc`, a test
//! expects the note that says so.

mod hazards;
mod samples;
mod stacks;
mod triggers;

use rocprof_sys_harness::{Command, Scratch, binary};

const COMPILER: &str = "gcc -O2 -pthread -fomit-frame-pointer -fno-optimize-sibling-calls";

/// A folder with the program as `app`.
fn built(program: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(COMPILER, format!("sampler/{program}.c"), "app");
    scratch
}

/// Adds the settings to sample at `rate`, with the outputs and live buffers in the scratch folder.
fn sampling(command: Command, rate: u32) -> Command {
    let settings = [("USE_SAMPLING", "true"), ("TRACE", "off"), ("TMPDIR", ".")];
    let command = command.envs(settings.map(|(name, value)| (format!("ROCPROFSYS_{name}"), value)));
    command.env("ROCPROFSYS_SAMPLING_FREQ", rate.to_string())
}

/// `./app`, which was not rewritten, sampled at `rate`.
fn app(scratch: &Scratch, rate: u32) -> Command {
    preloaded(scratch.command("./app"), rate)
}

fn preloaded(command: Command, rate: u32) -> Command {
    sampling(command, rate).env("LD_PRELOAD", binary("rocprof-sys-runtime"))
}
