//! `rocprof-sys-critical-trace`: writes the critical path of a recorded run.

fn main() -> std::process::ExitCode {
    rocprof_sys_report::critical_main()
}
