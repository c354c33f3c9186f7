//! The ranking as text, and what to do when the data are too few.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::curves::{self, Chart, Curve, Estimate, FEWEST_EXPERIMENTS, Measure};
use super::export::FOLDER;
use super::results::{ProcessResult, Results};
use crate::command::{DEEPEST_SUBFOLDER, search};
use crate::wording::{counted, printable, say, some_of};

pub const NEEDS_PROGRESS: &str = "Experiments need a progress point that the program passes often: \
    ROCPROFSYS_CAUSAL_PROGRESS or COZ_PROGRESS in its main loop. Or compare whole runs, as in: \
    rocprof-sys-causal -e -n 3 -s 0 25 50 -F FUNCTION -- PROGRAM";

/// What a short ranking shows.
const CHARTS_SHOWN: usize = 3;
const ROWS_SHOWN: usize = 8;
/// A slope below this, half a point for each 10%, is no gain to speak of; a margin below it is good.
const SMALL_SLOPE: f64 = 0.05;

/// Takes `[--short] FILE or FOLDER...`. The short ranking goes to stderr, for it follows a program.
pub fn command(arguments: &[OsString]) -> Result<(), String> {
    let is_short = arguments.first().is_some_and(|word| word == "--short");
    let paths = Vec::from_iter(arguments.iter().skip(is_short.into()).map(PathBuf::from));
    if paths.is_empty() {
        return Err(format!("no experiment was made. {NEEDS_PROGRESS}"));
    }
    let mut series = BTreeMap::<String, (Vec<ProcessResult>, Vec<String>)>::new();
    for file in files(&paths)? {
        let results =
            Results::read(&file).map_err(|why| format!("cannot rank {}: {why}", file.display()))?;
        let own_name = || file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = Some(results.name).filter(|name| !name.is_empty()).unwrap_or_else(own_name);
        let (runs, files) = series.entry(name).or_default();
        runs.extend(results.runs);
        files.push(file.display().to_string());
    }
    let mut all = Vec::new();
    for (mut runs, files) in series.into_values() {
        // A copy of a file must not narrow the intervals.
        let mut seen = BTreeSet::new();
        runs.retain(|run| seen.insert((run.id.clone(), run.start_ns)));
        all.push(format!("Results in {}", some_of(files.clone())));
        let folder = files[0].rsplit_once(&format!("/{FOLDER}/")).map(|(folder, _)| folder);
        all.extend(lines(&runs, is_short.then(|| folder.unwrap_or(&files[0]))));
    }
    if is_short {
        say(all);
        return Ok(());
    }
    let text = String::from_iter(all.iter().map(|line| printable(line).into_owned() + "\n"));
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("cannot print the ranking: {error}"))
        }
        _ => Ok(()),
    }
}

fn files(paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>, String> {
    let is_results = |path: &Path| {
        let folder = path.parent().and_then(|it| it.canonicalize().ok());
        path.extension().is_some_and(|it| it == "json")
            && folder.is_some_and(|folder| folder.ends_with(FOLDER))
    };
    let mut all = BTreeSet::new();
    for path in paths {
        let mut found = Vec::new();
        if path.is_dir() {
            search(path, DEEPEST_SUBFOLDER + 1, &is_results, &mut found)
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        } else {
            let is_for_coz = path.extension().is_some_and(|it| it == "coz");
            found.push(if is_for_coz { path.with_extension("json") } else { path.clone() });
        }
        if found.is_empty() {
            let path = path.display();
            return Err(format!(
                "{path} holds no {FOLDER}/*.json; give the output folder of a run"
            ));
        }
        all.extend(found);
    }
    Ok(all)
}

/// The ranking of each program in `runs`. A short one says that `--report` on `source` has the rest.
pub fn lines(runs: &[ProcessResult], source: Option<&str>) -> Vec<String> {
    let mut programs = BTreeMap::<&str, Vec<&ProcessResult>>::new();
    runs.iter().for_each(|run| programs.entry(&run.program).or_default().push(run));
    let (most_charts, most_rows) =
        source.map_or((usize::MAX, usize::MAX), |_| (CHARTS_SHOWN, ROWS_SHOWN));
    let (mut lines, mut is_cut) = (Vec::new(), false);
    for (program, mut runs) in programs {
        lines.extend(keep_latest_build(&mut runs));
        let experiments = runs.iter().map(|run| run.trials.len() as u64).sum();
        lines.push(format!(
            "{}: {} in {}",
            if program.is_empty() { "The program" } else { program },
            counted(experiments, "experiment"),
            counted(runs.len() as u64, "run")
        ));
        lines.extend(differences(&runs));
        let charts = curves::charts(&runs);
        if charts.is_empty() {
            lines.push(why_nothing(&runs));
        }
        for chart in charts.iter().take(most_charts) {
            lines.extend(table(chart, most_rows));
            lines.extend(advice(chart));
            is_cut |= rated(chart).count() > most_rows || charts.len() > most_charts;
        }
    }
    lines.extend(
        source.filter(|_| is_cut).map(|it| format!("For all: rocprof-sys-causal --report {it}")),
    );
    lines
}

/// The experiments on a program that has been changed since would blur those on the new one.
pub fn keep_latest_build(runs: &mut Vec<&ProcessResult>) -> Option<String> {
    let (latest, before) = (*runs.iter().max_by_key(|run| run.start_ns)?, runs.len());
    runs.retain(|run| run.build == latest.build);
    let left_out = Some(before - runs.len()).filter(|&count| count > 0)?;
    Some(format!(
        "Left out, for the program has been built again: {}.",
        counted(left_out as u64, "run")
    ))
}

/// What the runs do not have in common.
pub fn differences(runs: &[&ProcessResult]) -> impl Iterator<Item = String> {
    let arguments = runs.iter().any(|run| run.command != runs[0].command);
    let arguments =
        arguments.then(|| "The runs had different arguments, and are ranked together.".into());
    arguments.into_iter().chain(mixed_scopes(runs))
}

/// A target gets the time of its callees that are out of the scope, so it is not the same in each.
fn mixed_scopes(runs: &[&ProcessResult]) -> Option<String> {
    let mut scopes = BTreeMap::<&str, BTreeSet<&str>>::new();
    for run in runs {
        for trial in run.trials.iter().filter(|trial| trial.speedup > 0) {
            scopes.entry(&trial.target).or_default().insert(&run.scope);
        }
    }
    scopes.retain(|_, scopes| scopes.len() > 1);
    (!scopes.is_empty()).then(|| {
        format!(
            "Runs with different scopes are ranked together for {}, although the scope decides which \
             callees are sped up too. Keep them apart with -o, or begin again with -r.",
            some_of(scopes.into_keys().map(str::to_owned))
        )
    })
}

pub fn why_nothing(runs: &[&ProcessResult]) -> String {
    if runs.iter().any(|run| !run.trials.is_empty()) {
        format!("Too few data: no progress point was passed in an experiment. {NEEDS_PROGRESS}")
    } else if runs.iter().all(|run| run.samples.is_empty()) {
        "Too few data: no sample fell into the scope. Widen it, or give the program more work."
            .into()
    } else {
        "Too few data: the program ended before its first experiment did. Give it more work, or \
         compare whole runs with -e."
            .into()
    }
}

fn rated(chart: &Chart) -> impl Iterator<Item = (&Curve, Estimate)> {
    chart.curves.iter().filter_map(|curve| Some((curve, curve.slope?)))
}

pub fn title(Chart { measure, point, .. }: &Chart) -> String {
    match measure {
        Measure::RunTime => "Gain in the time of the whole run".to_owned(),
        Measure::Throughput => format!("Gain in the time between visits of '{point}'"),
        Measure::Latency => format!("Gain in the latency of '{point}'"),
    }
}

fn table(chart: &Chart, most_rows: usize) -> Vec<String> {
    let mut lines = vec![title(chart) + ", in percent, with 95% confidence:"];
    if rated(chart).next().is_some() {
        lines.push("  per 10% speed-up  verdict     experiments  of".into());
    }
    for (curve, slope) in rated(chart).take(most_rows) {
        let Curve { target, function, baselines, speedups, .. } = curve;
        let function = if function.is_empty() { String::new() } else { format!(" in {function}") };
        let (gain, count) = (with_margin(slope, 10.0), baselines + speedups);
        lines
            .push(format!("  {gain:>16}  {:<10}  {count:>11}  {target}{function}", verdict(slope)));
        if slope.lowest() > 0.0 || slope.highest() < 0.0 {
            lines.push(format!("{:20}{}", "", steps(curve, most_rows == usize::MAX)));
        }
    }
    lines
}

pub fn verdict(slope: Estimate) -> &'static str {
    match (slope.lowest(), slope.highest()) {
        (lowest, highest) if lowest > -SMALL_SLOPE && highest < SMALL_SLOPE => "no gain",
        (lowest, _) if lowest > 0.0 => "gain",
        (_, highest) if highest < 0.0 => "slows down",
        _ => "unclear",
    }
}

/// The long ranking has every step if each was measured often enough to have a margin.
fn steps(curve: &Curve, is_long: bool) -> String {
    let is_fine = is_long && curve.steps.iter().all(|step| step.gain.margin < SMALL_SLOPE);
    let steps = if is_fine { &curve.steps } else { &curve.coarse_steps }.iter();
    let steps =
        steps.map(|it| format!("at {:.0}%: {}", it.speedup * 100.0, with_margin(it.gain, 100.0)));
    let share = curve.share.map(|it| format!("active in {:.0}% of the run", it.value * 100.0));
    Vec::from_iter(steps.chain(share)).join(", ")
}

fn with_margin(Estimate { value, margin }: Estimate, scale: f64) -> String {
    // Adding 0 takes the sign from a rounded -0.
    let value = (value * scale * 10.0).round() / 10.0 + 0.0;
    match margin.is_finite() {
        true => format!("{value:.1} ± {:.1}", margin * scale),
        false => format!("{value:.1} ± ?"),
    }
}

pub fn advice(chart: &Chart) -> Vec<String> {
    let mut lines = Vec::new();
    let unrated = Vec::from_iter(chart.curves.iter().filter(|curve| curve.slope.is_none()));
    if !unrated.is_empty() {
        let remedy = if chart.curves.iter().all(|curve| curve.baselines == 0) {
            "Add 0 to the speed-ups (-s)"
        } else if chart.curves.iter().all(|curve| curve.speedups == 0) {
            "Add others than 0 to the speed-ups (-s)"
        } else {
            "Add runs (-n), or narrow the scope (-F, -S)"
        };
        lines.push(format!(
            "Too few data for {}: each needs {FEWEST_EXPERIMENTS} experiments with a speed-up and \
             {FEWEST_EXPERIMENTS} without. {remedy}.",
            some_of(unrated.iter().map(|curve| curve.target.clone()))
        ));
    }
    // What may yet turn out best decides whether the first place is settled.
    let rival = rated(chart).max_by(|(_, a), (_, b)| a.highest().total_cmp(&b.highest()));
    if let Some((curve, slope)) = rival.filter(|(_, slope)| slope.margin > 2.0 * SMALL_SLOPE) {
        lines.push(format!(
            "Too few data to be sure of {}: ± 1.0 takes about {:.0} times as many experiments. Add \
             runs (-n), narrow the scope (-F, -S), or try large speed-ups (-s 0,50).",
            curve.target,
            (slope.margin / (2.0 * SMALL_SLOPE)).powi(2).ceil().min(1e6)
        ));
    }
    lines
}
