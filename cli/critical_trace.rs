//! `rocprof-sys-critical-trace`: writes the critical path of a recorded run.

fn main() -> std::process::ExitCode {
    eprintln!("rocprof-sys-critical-trace: not supported yet");
    std::process::ExitCode::FAILURE
}
