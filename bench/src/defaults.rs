//! Real programs rewritten with no flags: what the run costs, and whether muting took anything of weight.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rocprof_sys_harness::{Profile, Scratch, Workload};

use crate::call_loop::NO_EXPORT;
use crate::measure::{Effort, recording_size, seconds, side_by_side};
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

        // Recording every call of the long run would take minutes and gigabytes.
        let muted = muted_functions(&scratch);
        let short = (rounds / 10).max(1);
        let plain = workload.command(&scratch, &original, short).succeed().cpu_time;
        scratch.remove_outputs();
        let unmuted = workload
            .command(&scratch, &rewritten, short)
            .envs(NO_EXPORT)
            .envs([("ROCPROFSYS_THROTTLE", "off"), ("ROCPROFSYS_OUTPUT_PATH", "unmuted")]);
        let added = unmuted.succeed().cpu_time.saturating_sub(plain);
        scratch.ours("report").words("--set PROFILE=1 unmuted").succeed();
        compare_with_unmuted(&scratch, name, &muted, added.as_secs_f64());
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

/// `added_seconds` is what recording every call added to the run that is now in the folder.
fn compare_with_unmuted(
    scratch: &Scratch,
    name: &str,
    muted: &BTreeSet<String>,
    added_seconds: f64,
) {
    let profiles = scratch.profiles();
    let calls: u64 = profiles.iter().flat_map(|profile| &profile.rows).map(|row| row.count).sum();
    let bytes_a_call = recording_size(scratch) as f64 / calls as f64;
    table::figure(
        format!("{name}: recording with no muting"),
        format!("{bytes_a_call:.2} bytes a call, for {calls} calls"),
    );

    let probe_seconds = added_seconds / calls as f64;
    let weighty: BTreeSet<&str> =
        profiles.iter().flat_map(|profile| weighty_functions(profile, probe_seconds)).collect();
    let lost: Vec<&str> =
        weighty.iter().copied().filter(|function| muted.contains(*function)).collect();
    let named: String = lost
        .iter()
        .take(5)
        .map(|function| format!("; `{}`", function.replace('|', "\\|")))
        .collect();
    let measured = format!("{} muted in all; {} of weight{named}", muted.len(), weighty.len());
    let figure = format!("{name}: functions muted that hold 1% and take 10 µs a call");
    table::judged(figure, measured, lost.len() as f64, "", Target::AtMost(0.0));
}

#[derive(Default)]
struct Totals {
    calls: u64,
    /// Without the calls that are nested in another of the same function.
    outermost_seconds: f64,
}

/// Judged by the times that the functions would have without the probes inside them.
fn weighty_functions(profile: &Profile, probe_seconds: f64) -> Vec<&str> {
    let mut totals = BTreeMap::<&str, Totals>::new();
    let mut run_seconds = 0.0_f64;
    // Backwards, a row comes after all below it. `calls_at[depth]` gathers them until their parent comes.
    let mut calls_at = Vec::<u64>::new();
    for row in profile.rows.iter().rev() {
        let depth = row.path.len() - 1;
        calls_at.resize(calls_at.len().max(depth + 2), 0);
        let calls_below = std::mem::take(&mut calls_at[depth + 1]);
        calls_at[depth] += calls_below + row.count;
        let seconds = (row.sum - probe_seconds * calls_below as f64).max(0.0);
        run_seconds = run_seconds.max(seconds);

        let total = totals.entry(row.name()).or_default();
        total.calls += row.count;
        if !row.path[..depth].iter().any(|outer| outer == row.name()) {
            total.outermost_seconds += seconds;
        }
    }
    totals.retain(|_, total| {
        total.outermost_seconds >= WEIGHTY_SHARE * run_seconds
            && total.outermost_seconds > WEIGHTY_CALL_SECONDS * total.calls as f64
    });
    totals.into_keys().collect()
}
