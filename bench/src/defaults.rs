//! Real programs rewritten with no flags: what the run costs, and whether muting took anything of weight.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rocprof_sys_harness::{Scratch, Workload};
use serde_json::Value;

use crate::measure::{Effort, recording_size, seconds, side_by_side};
use crate::sampling::sampled;
use crate::table::{self, Target};

const LONG_RUN_SECONDS: f64 = 10.0;
/// A function of weight holds this share of the run, and takes this long a call.
const WEIGHTY_SHARE: f64 = 0.01;
const WEIGHTY_CALL_SECONDS: f64 = 10e-6;

pub fn run(effort: Effort) {
    let workloads = [
        (Workload::Python, 350),
        (Workload::Cc1plus, 32),
        (Workload::DuckDb, 120),
        (Workload::Hpcc { ranks: 2 }, 700),
    ];
    for (workload, rounds) in workloads {
        let scratch = Scratch::new();
        let original = workload.original();
        let (rewritten, _) = workload.instrument(&scratch, "", "rewritten");
        let mut rounds = effort.pick(1, rounds);
        let [plain, ours] = loop {
            let [plain, ours] = times(effort, workload, &scratch, [&original, &rewritten], rounds);
            if plain >= effort.pick(0.0, LONG_RUN_SECONDS) {
                break [plain, ours];
            }
            rounds = (f64::from(rounds) * 1.15 * LONG_RUN_SECONDS / plain).ceil() as u32;
        };
        let name = workload.name();
        let unit = if has_one_thread(workload) { "s of CPU" } else { "s" };
        let measured = format!("{ours:.2} and {plain:.2} {unit}");
        table::judged(
            format!("{name}: time, to the original"),
            measured,
            ours / plain,
            "x",
            Target::AtMost(1.1),
        );

        let muted = muted_functions(&scratch);
        compare(name, &muted, &weighty_functions(workload, &scratch, rounds));
        // Recording every call of the long run would take minutes and gigabytes.
        bytes_a_call(workload, &scratch, &rewritten, (rounds / 10).max(1));
    }
}

fn has_one_thread(workload: Workload) -> bool {
    matches!(workload, Workload::Python | Workload::Cc1plus)
}

/// Leaves the outputs of a run of the second file.
fn times(
    effort: Effort,
    workload: Workload,
    scratch: &Scratch,
    files: [&Path; 2],
    rounds: u32,
) -> [f64; 2] {
    let command = |file| {
        scratch.remove_outputs();
        workload.command(scratch, file, rounds)
    };
    if has_one_thread(workload) {
        side_by_side(files.map(command))
    } else {
        effort.best_of(2, [&|| seconds(command(files[0])), &|| seconds(command(files[1]))])
    }
}

fn muted_functions(scratch: &Scratch) -> BTreeSet<String> {
    assert!(!scratch.profiles().is_empty(), "the run left no profile");
    let lists: Vec<String> =
        scratch.find(r"muted(-.*)?\.txt").iter().map(|list| scratch.read(list)).collect();
    lists
        .iter()
        .flat_map(|list| list.lines())
        .filter_map(|line| line.strip_prefix('='))
        .map(str::to_owned)
        .collect()
}

fn compare(name: &str, muted: &BTreeSet<String>, weighty: &BTreeSet<String>) {
    let lost: Vec<_> = weighty.intersection(muted).collect();
    let named: String = lost
        .iter()
        .take(5)
        .map(|function| format!("; `{}`", function.replace('|', "\\|")))
        .collect();
    let measured = format!("{} muted in all; {} of weight{named}", muted.len(), weighty.len());
    let figure = format!("{name}: functions muted that hold 1% and take 10 µs a call");
    table::judged(figure, measured, lost.len() as f64, "", Target::AtMost(0.0));
}

/// Times come from samples of the original and calls from counters, so that no probe distorts them.
fn weighty_functions(workload: Workload, scratch: &Scratch, rounds: u32) -> BTreeSet<String> {
    let calls = calls_by_function(workload, scratch, rounds);
    let (seconds, run_seconds) = seconds_by_function(workload, scratch, rounds);
    let is_weighty = |function: &str, seconds: f64| {
        seconds >= WEIGHTY_SHARE * run_seconds
            && calls.get(function).is_some_and(|calls| seconds > WEIGHTY_CALL_SECONDS * calls)
    };
    let weighty = seconds.into_iter().filter(|(function, seconds)| is_weighty(function, *seconds));
    let weighty: BTreeSet<_> = weighty.map(|(function, _)| function).collect();
    assert!(!weighty.is_empty(), "the samples and the counters share no function");
    weighty
}

fn calls_by_function(workload: Workload, scratch: &Scratch, rounds: u32) -> BTreeMap<String, f64> {
    let (counting, _) = workload.instrument(scratch, "-M coverage", "counting");
    scratch.remove_outputs();
    workload.command(scratch, &counting, rounds).succeed();
    let mut calls = BTreeMap::new();
    for file in scratch.find(r"coverage-.*\.json") {
        let json: Value = serde_json::from_str(&scratch.read(file)).expect("the coverage is JSON");
        for point in json["rocprofsys"]["coverage"]["details"].as_array().expect("it has points") {
            let function = point["function"].as_str().expect("a point has a function");
            *calls.entry(function.to_owned()).or_default() +=
                point["count"].as_f64().expect("and a count");
        }
    }
    calls
}

/// The CPU time with each function on the stack, and that of the whole run.
fn seconds_by_function(
    workload: Workload,
    scratch: &Scratch,
    rounds: u32,
) -> (BTreeMap<String, f64>, f64) {
    let command = workload.command(scratch, &workload.original(), rounds);
    sampled(scratch, command.env("ROCPROFSYS_TRACE", "off")).succeed();
    let (mut by_function, mut total) = (BTreeMap::new(), 0.0);
    for file in scratch.find(r".*\.folded") {
        for (stack, microseconds) in
            scratch.read(file).lines().filter_map(|line| line.rsplit_once(' '))
        {
            let seconds = microseconds.parse::<f64>().expect("a stack has a weight") / 1e6;
            total += seconds;
            for function in stack.split(';').collect::<BTreeSet<_>>() {
                *by_function.entry(function.to_owned()).or_default() += seconds;
            }
        }
    }
    (by_function, total)
}

fn bytes_a_call(workload: Workload, scratch: &Scratch, rewritten: &Path, rounds: u32) {
    scratch.remove_outputs();
    let settings = [("THROTTLE", "off"), ("TRACE", "off"), ("FLAT_PROFILE", "on")];
    let settings = settings.map(|(name, value)| (format!("ROCPROFSYS_{name}"), value));
    workload.command(scratch, rewritten, rounds).envs(settings).succeed();
    let profiles = scratch.profiles();
    let calls: u64 = profiles.iter().flat_map(|profile| &profile.rows).map(|row| row.count).sum();
    let bytes_a_call = recording_size(scratch) as f64 / calls as f64;
    table::figure(
        format!("{}: recording with no muting", workload.name()),
        format!("{bytes_a_call:.2} bytes a call, for {calls} calls"),
    );
}
