//! Runs every program in `testdata/` that has a `//@` header: builds it each way the header asks,
//! rewrites it, runs both, and checks behaviour and counts. docs/testing.md describes the header.

mod addresses;
mod check;
mod header;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use rocprof_sys_harness::testdata;

fn main() -> ExitCode {
    let trials = source_files(&testdata("")).iter().flat_map(|source| trials_of(source)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn source_files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).expect("listing testdata");
    let mut paths: Vec<PathBuf> =
        entries.map(|entry| entry.expect("listing testdata").path()).collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { source_files(&path) } else { vec![path] })
        .collect()
}

fn trials_of(source: &Path) -> Vec<Trial> {
    let name =
        source.strip_prefix(testdata("")).expect("found under testdata").display().to_string();
    let text = std::fs::read(source).expect("reading testdata");
    match header::cases(source, &String::from_utf8_lossy(&text)) {
        Ok(cases) => cases
            .into_iter()
            .map(|case| {
                Trial::test(format!("{name} [{}]", case.build), move || {
                    check::run(&case);
                    Ok(())
                })
            })
            .collect(),
        Err(problem) => vec![Trial::test(name, move || Err(problem.into()))],
    }
}
