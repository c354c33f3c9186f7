//! `report.html`, in Chromium. Most runs are generated, so that every figure is known.

#[expect(dead_code, reason = "the tests of causal profiling use the rest")]
#[path = "../causal/generated.rs"]
mod experiments;
mod files;
mod job;
mod kinds;
mod process;

use std::path::Path;

use rocprof_sys_harness::{Command, Scratch, SyntheticRank, repository};

const MS: u64 = 1_000_000;

/// A step of `browser.cjs`, and the lines that it must see.
type Step<'a> = (&'a str, &'a [&'a str]);

/// Also fails if the page logs anything, or asks for anything.
#[track_caller]
fn browse(page: impl AsRef<Path>, steps: &[Step]) {
    let page = page.as_ref();
    let script = serde_json::to_vec(&Vec::from_iter(steps.iter().map(|step| step.0))).unwrap();
    let driver = repository().join("tests/html/browser.cjs");
    let command = Command::tool("node", page.parent().unwrap()).arg(driver).arg(page);
    let seen: Vec<Vec<String>> =
        serde_json::from_str(&command.stdin(script).succeed().stdout).unwrap();
    assert_eq!(seen.len(), steps.len());
    let wrong = steps.iter().zip(&seen).filter(|((_, expected), seen)| seen != expected);
    let wrong = wrong
        .map(|((step, expected), seen)| format!("{step}\n  saw {seen:?}\n  not {expected:?}\n"));
    let wrong = String::from_iter(wrong);
    assert!(wrong.is_empty(), "{wrong}");
}

/// A process that is no rank.
fn alone() -> SyntheticRank {
    let mut process = SyntheticRank::new(0, 1);
    (process.process.rank, process.process.rank_count) = (None, None);
    process
}

/// Writes the outputs in `out`.
fn export(process: &SyntheticRank, scratch: &Scratch) -> String {
    let recording = process.save(&scratch.path("out"));
    scratch.ours("report").arg("--at-exit").arg(recording).succeed().stderr
}
