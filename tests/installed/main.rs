//! rocprof-sys as its users get it: from the tarball, from the wheel, or as `cargo install` leaves it.
//!
//! The packages are made of the binaries that are already built, so they need this system's glibc.

mod elsewhere;
mod extras;
mod packages;

use std::path::Path;

use rocprof_sys_harness::{Command, Scratch, binary};

/// Each of these is both a `rocprof-sys-` and an `omnitrace-` command.
const RENAMED: [&str; 6] = ["avail", "causal", "critical-trace", "instrument", "run", "sample"];

/// Copies some of our binaries into one folder, as `cargo install` does.
fn install(scratch: &Scratch, folder: &str, names: &[&str]) {
    std::fs::create_dir_all(scratch.path(folder)).unwrap();
    for name in names {
        std::fs::copy(binary(name), scratch.path(folder).join(name)).unwrap();
    }
}

/// A script that stops at the first failure, with the system's own commands.
fn bash(scratch: &Scratch, script: &str) -> Command {
    scratch.command("/bin/bash").args(["-ec", script]).env("PATH", "/usr/bin:/bin")
}

/// Rewrites and runs a program with the commands in `bin`, and checks its profile.
fn assert_main_job_runs(bin: &Path, family: &str) {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -fno-optimize-sibling-calls", "control_flow/recursion.c", "app");
    let instrument = bin.join(format!("{family}-instrument"));
    scratch.command(instrument).words("-i 0 -o app.inst -- ./app").succeed();
    assert_eq!(scratch.command("./app.inst").succeed().stdout, "55 1\n");
    assert_eq!(scratch.profile().calls("fibonacci"), 177);

    // Away from its copy of the runtime, the program uses the installed one.
    scratch.remove_outputs();
    std::fs::remove_file(scratch.path("librocprof-sys.so.1")).unwrap();
    scratch.command("./app.inst").succeed();
    assert_eq!(scratch.profile().calls("fibonacci"), 177);
}
