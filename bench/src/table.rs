//! Prints the results as Markdown, each row as soon as it is known.

use std::fmt::Display;

use crate::measure::Effort;

/// The bound that a ratio or figure should keep.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

pub fn begin(effort: Effort) {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!(
        "{}, {cores} cores. Times are the best of interleaved repeats.\n",
        model.map_or("x86-64", |(_, name)| name)
    );
    if effort == Effort::Quick || cfg!(debug_assertions) {
        println!("This is a quick run or an unoptimised build: its figures mean nothing.\n");
    }
    println!("| Figure | Measured | Result | Target | |\n|---|---|---|---|---|");
}

pub fn heading(title: &str) {
    println!("| **{title}** | | | | |");
}

/// A figure that has no target.
pub fn figure(name: impl Display, measured: impl Display) {
    println!("| {name} | {measured} | | | |");
}

/// A figure whose `result`, in `unit`, has a target.
pub fn judged(name: impl Display, measured: impl Display, result: f64, unit: &str, target: Target) {
    let (words, bound, met) = match target {
        Target::AtMost(bound) => ("at most", bound, result <= bound),
        Target::AtLeast(bound) => ("at least", bound, result >= bound),
    };
    let decimals = if result.fract() == 0.0 {
        0
    } else if result < 1.5 {
        3
    } else {
        2
    };
    let verdict = if met { "met" } else { "**missed**" };
    println!(
        "| {name} | {measured} | {result:.decimals$}{unit} | {words} {bound}{unit} | {verdict} |"
    );
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}
