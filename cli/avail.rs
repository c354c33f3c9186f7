//! `rocprof-sys-avail`: lists settings, components, counters and categories.

use std::process::ExitCode;

fn main() -> ExitCode {
    rocprof_sys_launcher::avail(std::env::args_os().collect()).into()
}
