//! The runtime, seen from outside: how a program ends, what it starts, and what is left of its data.

mod children;
mod clocks;
mod endings;
mod kills;
mod limits;
mod regions;
mod threads;

use rocprof_sys_harness::{Profile, Scratch};

/// A folder with `app` and, with every function instrumented, `app.inst`.
fn rewritten(program: &str) -> Scratch {
    let scratch = Scratch::new();
    let compiler = "gcc -O1 -pthread -fno-optimize-sibling-calls";
    scratch.compile(compiler, format!("runtime/{program}.c"), "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

/// The calls of a path that were still open when the recording ended.
fn unfinished(profile: &Profile, path_end: &str) -> u64 {
    profile.matching(path_end).filter_map(|row| row.json["unfinished"].as_u64()).sum()
}

/// A private folder for the live buffers, as the value of `ROCPROFSYS_TMPDIR`.
fn live_folder(scratch: &Scratch) -> std::path::PathBuf {
    std::fs::create_dir_all(scratch.path("live")).unwrap();
    scratch.path("live")
}

const RECORDING: &str = r"recording.*\.rocprofsys";
const LIVE_FILE: &str = r"rocprof-sys-.*\.live";
const OUTPUT_FOLDER: &str = "out";

/// `./app.inst`, with its outputs and its live buffers inside the scratch folder.
fn app(scratch: &Scratch) -> rocprof_sys_harness::Command {
    let command = scratch.command("./app.inst").env("ROCPROFSYS_TMPDIR", live_folder(scratch));
    command.env("ROCPROFSYS_OUTPUT_PATH", OUTPUT_FOLDER).env("ROCPROFSYS_TIME_OUTPUT", "off")
}

fn remove_outputs(scratch: &Scratch) {
    std::fs::remove_dir_all(scratch.path(OUTPUT_FOLDER)).unwrap();
}
