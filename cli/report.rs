//! `rocprof-sys-report`: writes the trace and the profile of a recorded run.

fn main() -> std::process::ExitCode {
    rocprof_sys_report::main()
}
