//! `rocprof-sys-causal`: runs a program with causal experiments, and ranks what to optimise.

fn main() -> std::process::ExitCode {
    rocprof_sys_launcher::causal(std::env::args_os().collect()).into()
}
