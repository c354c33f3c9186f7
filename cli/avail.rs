//! `rocprof-sys-avail`: lists settings, components, counters and categories.

use std::process::ExitCode;

fn main() -> ExitCode {
    let other_commands = || {
        let instrumenter = rocprof_sys_instrumenter::definition();
        rocprof_sys_report::definitions().into_iter().chain([instrumenter]).collect()
    };
    rocprof_sys_launcher::avail(std::env::args_os().collect(), other_commands).into()
}
