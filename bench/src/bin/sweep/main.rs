//! Rewrites every dynamic executable and library of the system, then runs harmless programs with
//! and without their rewritten files and compares what they do.

mod comparing;
mod rewriting;

use std::path::PathBuf;
use std::process::ExitCode;

use rocprof_sys_harness::Scratch;

const USAGE: &str = "\
usage: rocprof-sys-sweep [--lint] [--max-mb N] [PATH...]
  --lint      also compare eu-elflint's complaints before and after
  --max-mb N  leave out larger files
  PATH        files and folders to rewrite (default: /usr/bin /usr/sbin /usr/lib /usr/libexec)";

struct Options {
    lint: bool,
    max_bytes: u64,
    roots: Vec<PathBuf>,
}

fn options() -> Option<Options> {
    let mut options = Options { lint: false, max_bytes: u64::MAX, roots: Vec::new() };
    let mut arguments = std::env::args_os().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.to_str() {
            Some("--lint") => options.lint = true,
            Some("--max-mb") => {
                let megabytes: u64 = arguments.next()?.to_str()?.parse().ok()?;
                options.max_bytes = megabytes.saturating_mul(1_000_000);
            }
            Some(flag) if flag.starts_with('-') => return None,
            _ => options.roots.push(PathBuf::from(argument).canonicalize().ok()?),
        }
    }
    if options.roots.is_empty() {
        options.roots =
            ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec"].map(Into::into).into();
    }
    Some(options)
}

fn main() -> ExitCode {
    let Some(options) = options() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let scratch = Scratch::new();
    let trials = comparing::Trials::installed(&scratch);
    let mut totals = rewriting::Totals::default();
    for file in rewriting::linked_files(&options.roots, options.max_bytes) {
        if let Some(output) = totals.rewrite(&scratch, &file, options.lint) {
            trials.keep_if_needed(&file, &output);
        }
    }
    print!("{totals}");
    let differences = trials.run();
    if totals.faults + differences == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
