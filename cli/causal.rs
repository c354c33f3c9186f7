//! `rocprof-sys-causal`: runs a program with causal experiments.

fn main() -> std::process::ExitCode {
    eprintln!("rocprof-sys-causal: not supported yet");
    std::process::ExitCode::FAILURE
}
