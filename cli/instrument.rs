//! `rocprof-sys-instrument`: rewrites a program so that it records its own calls.

use std::process::ExitCode;

fn main() -> ExitCode {
    rocprof_sys_instrumenter::run(std::env::args_os().collect())
}
