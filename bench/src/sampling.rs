//! Sampling at 1,000 Hz: its cost beside an empty handler, and its data and results beside perf's.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Command, Profile, Scratch, Workload, binary, repository};
use serde_json::Value;

use crate::measure::{Effort, file_size, median_pair, recording_size};
use crate::table::{self, Target};

const RUN_SECONDS: f64 = 3.0;
const PERF_RECORD: &str = "perf record --no-buildid-cache -e cpu-clock:u -F 1000 -o perf.data";

pub fn run(effort: Effort) {
    for (workload, rounds) in [(Workload::Python, 50), (Workload::Cc1plus, 4)] {
        cost(effort, workload, effort.pick(1, rounds));
    }
    let (scratch, duck_db) = (Scratch::new(), Workload::DuckDb);
    sampled(&scratch, duck_db.command(&scratch, &duck_db.original(), effort.pick(1, 40))).succeed();
    whole_stacks(&scratch, duck_db);
    split(effort);
    hottest(effort);
}

pub fn sampled(scratch: &Scratch, command: Command) -> Command {
    scratch.remove_outputs();
    command.under(binary("rocprof-sys-sample"), "-f 1000 --")
}

fn under_perf(command: Command, flags: &str) -> Command {
    command.under("/usr/bin/env", &format!("{PERF_RECORD} {flags} --"))
}

/// What the metadata says of the samples of the last run.
fn totals(scratch: &Scratch) -> Value {
    let text = scratch.read(scratch.find_one(r"metadata-.*\.json"));
    let mut metadata: Value = serde_json::from_str(&text).expect("the metadata is JSON");
    metadata["rocprofiler-systems"]["metadata"]["sampling"].take()
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("the run has samples")
}

fn cost(effort: Effort, workload: Workload, rounds: u32) {
    let (scratch, original, name) = (Scratch::new(), workload.original(), workload.name());
    let first = workload.command(&scratch, &original, rounds).succeed().cpu_time.as_secs_f64();
    let rounds = effort.pick(1, (f64::from(rounds) * RUN_SECONDS / first).ceil() as u32);
    let command = || workload.command(&scratch, &original, rounds);

    sampled(&scratch, command()).succeed();
    let main_thread = &totals(&scratch)["series"][0];
    let cpu_seconds = number(&main_thread["cpu_sec"]);
    let rate = number(&main_thread["samples"]) / cpu_seconds;
    let our_bytes = recording_size(&scratch);
    whole_stacks(&scratch, workload);

    let source = repository().join("bench/programs/empty_handler.c");
    let handler = scratch.compile("gcc -O2 -shared -fPIC", source, "empty_handler.so");
    let period = format!("{:.0}", 1e9 / rate);
    let empty = || command().env("LD_PRELOAD", &handler).env("PERIOD_NS", &period);
    let only_stacks = ["TRACE", "PROFILE", "USE_PROCESS_SAMPLING"]
        .map(|setting| (format!("ROCPROFSYS_{setting}"), "off"));
    let ours = || sampled(&scratch, command().envs(only_stacks.clone()));
    let percent_more = |repeats, pair: &dyn Fn() -> [Command; 2]| {
        let [first, second] = median_pair(effort.pick(1, repeats), pair);
        100.0 * (second / first - 1.0)
    };
    let floor = percent_more(3, &|| [command(), empty()]);
    let above = percent_more(3, &|| [empty(), ours()]) * (1.0 + floor / 100.0);
    table::judged(
        format!("{name}: slow-down without the export, above that of an empty handler"),
        format!("{:.1}% and {floor:.1}% of the CPU time, at {rate:.0} Hz", floor + above),
        above,
        " points",
        Target::AtMost(1.0),
    );
    let whole = percent_more(1, &|| [command(), sampled(&scratch, command())]);
    table::figure(
        format!("{name}: slow-down with process metrics, naming and export"),
        format!("{whole:.1}% of {cpu_seconds:.1} s of CPU time"),
    );

    under_perf(command(), "--call-graph dwarf").succeed();
    let perf_bytes = file_size(scratch.path("perf.data"));
    table::judged(
        format!("{name}: data of `perf record --call-graph dwarf`, to ours"),
        format!("{} and {:.3} MB", table::megabytes(perf_bytes), our_bytes as f64 / 1e6),
        (perf_bytes / our_bytes) as f64,
        "x",
        Target::AtLeast(20.0),
    );
}

fn whole_stacks(scratch: &Scratch, workload: Workload) {
    let totals = totals(scratch);
    table::judged(
        format!("{}: stacks that reach the first frame", workload.name()),
        format!("{} of {}", totals["whole_stacks"], totals["samples"]),
        100.0 * number(&totals["whole_stack_share"]),
        "%",
        Target::AtLeast(99.9),
    );
}

fn split(effort: Effort) {
    let scratch = Scratch::new();
    scratch.compile("gcc -O2", "sampling/split.c", "split");
    let microseconds_and_rounds = effort.pick("737 2", "737 40");
    sampled(&scratch, scratch.command("./split").words(microseconds_and_rounds)).succeed();
    let profile = Profile::read(scratch.find_one(r"sampling_cpu_clock-.*\.json"));
    let time = |name| profile.matching(name).map(|row| row.sum).sum::<f64>();
    let shares = ["fifty", "thirty", "twenty"].map(|name| 100.0 * time(name) / time("main"));
    let errors = shares.iter().zip([50.0, 30.0, 20.0]).map(|(share, known)| (share - known).abs());
    table::judged(
        "A split of 50/30/20: largest error",
        shares.map(|share| format!("{share:.2}")).join("/"),
        errors.fold(0.0, f64::max),
        " points",
        Target::AtMost(2.0),
    );
}

/// Both tools watch the same run, so that only they differ.
fn hottest(effort: Effort) {
    let (scratch, python) = (Scratch::new(), Workload::DebugPython);
    let command = python.command(&scratch, &python.original(), effort.pick(1, 150));
    under_perf(sampled(&scratch, command), "").succeed();
    let ours = shares(scratch.read(scratch.find_one(r".*\.folded")).lines().filter_map(innermost));
    let report = "report -i perf.data --stdio --quiet --comms python3.11d --percentage relative";
    let report = scratch.tool("perf").words(report).words("--sort comm,symbol").succeed().stdout;
    let row = |line: &str| {
        let (percent, rest) = line.trim().split_once('%')?;
        Some((
            rest.split_once("[.] ")?.1.split(' ').next()?.to_owned(),
            percent.parse::<f64>().ok()?,
        ))
    };
    // perf has a row for each copy of a static function.
    let mut perfs = shares(report.lines().filter_map(row));
    perfs.truncate(10);
    assert!(!perfs.is_empty(), "perf names no function:\n{report}");

    let our_share = |name: &str| ours.iter().find(|(our, _)| our == name).map_or(0.0, |row| row.1);
    let differences = perfs.iter().map(|(name, share)| (share - our_share(name)).abs());
    let in_both = ours.iter().take(10).filter(|our| perfs.iter().any(|row| row.0 == our.0)).count();
    let (first, share) = &perfs[0];
    table::judged(
        "python3.11d: perf's ten hottest functions, largest difference from ours",
        format!("{in_both} are among our ten; `{first}` {share:.1}% and {:.1}%", our_share(first)),
        differences.fold(0.0, f64::max),
        " points",
        Target::AtMost(2.0),
    );
}

/// The last function of a folded stack, and the stack's weight.
fn innermost(line: &str) -> Option<(String, f64)> {
    let (stack, weight) = line.rsplit_once(' ')?;
    Some((stack.rsplit(';').next()?.to_owned(), weight.parse().ok()?))
}

/// Each name's percentage of all the weight, highest first.
fn shares(rows: impl Iterator<Item = (String, f64)>) -> Vec<(String, f64)> {
    let mut weights = BTreeMap::<String, f64>::new();
    rows.for_each(|(name, weight)| *weights.entry(name).or_default() += weight);
    let total: f64 = weights.values().sum();
    let mut shares =
        Vec::from_iter(weights.into_iter().map(|(name, own)| (name, 100.0 * own / total)));
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}
