//! `rocprof-sys-report diff`: what changed between two runs, and whether that is too much.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgMatches};
use serde_json::json;

use super::findings::Findings;
use super::listings::whole_ns;
use super::question::{Format, Question};
use super::screen;
use super::table::{Column, Row, Table, Unit, percent};
use crate::command::parse_time;
use crate::error::Error;
use crate::labels::Label;
use crate::overview::{Function, Source};
use crate::profile::print;
use crate::wording::{counted, duration};

const ROWS_ON_A_SCREEN: usize = 20;
/// Unless the user says otherwise, a time must grow by one part in so many of the first run's.
const LEAST_PART: f64 = 100.0;
const MUTED: &str = "Functions that were muted in either run are not judged. Their callers' self times \
                     hold the calls that were not recorded; ROCPROFSYS_THROTTLE=off avoids that.";

/// What is compared, and how much it may grow.
pub struct Rule {
    metric: String,
    /// In percent.
    threshold: Option<f64>,
    least: Option<Duration>,
}

pub fn flags() -> [Arg; 3] {
    let option = |name, value| Arg::new(name).long(name).value_name(value);
    [
        option("threshold", "PERCENT")
            .value_parser(parse_percent)
            .help("Exit with status 3 if the run time or a function grew by more than this"),
        option("min-time", "TIME")
            .value_parser(parse_time)
            .requires("threshold")
            .help("Less growth than this never counts [default: 1% of the first run's times]"),
        option("metric", "METRIC")
            .value_parser(["self", "total", "count"])
            .default_value("self")
            .help("What to compare of each function"),
    ]
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').parse::<f64>().ok();
    let number = number.filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or_else(|| "expected a percentage from 0 up, such as 10 or 2.5%".into())
}

impl Rule {
    /// From [`flags`].
    pub fn new(matches: &ArgMatches) -> Result<Self, String> {
        let rule = Self {
            metric: matches.get_one("metric").cloned().unwrap_or_default(),
            threshold: matches.get_one("threshold").copied(),
            least: matches.get_one("min-time").copied(),
        };
        match rule.least {
            Some(_) if !rule.is_of_time() => Err("--min-time does not apply to counts".into()),
            _ => Ok(rule),
        }
    }

    fn is_of_time(&self) -> bool {
        self.metric != "count"
    }

    fn amount(&self, function: &Function) -> u64 {
        match self.metric.as_str() {
            "count" => function.calls,
            "total" => function.total_ns,
            _ => function.own.sum as u64,
        }
    }

    /// `whole_ns` is what the first run's times of this kind add up to.
    fn is_broken_by(&self, [before, after]: [u64; 2], whole_ns: f64) -> bool {
        let growth = after.saturating_sub(before) as f64;
        let least = self.least.map_or(whole_ns / LEAST_PART, |least| least.as_nanos() as f64);
        self.threshold.is_some_and(|threshold| 100.0 * growth > threshold * before as f64)
            && (growth >= least || !self.is_of_time())
    }
}

/// One function in both runs.
struct Change<'a> {
    label: &'a Label,
    amounts: [u64; 2],
    is_too_much: bool,
}

/// Prints the changes, and says whether any is past the threshold.
pub fn compare(
    question: &Question,
    rule: &Rule,
    recordings: [Vec<PathBuf>; 2],
    fail: &dyn Fn(Error),
) -> Result<bool, Error> {
    let [before, after] = recordings.map(|it| Findings::of(&it, &question.filter, false, fail));
    let runs = [before?, after?];
    let source = common_source(&runs, question.source)?;
    let changes = changes(&runs, source, question, rule)?;
    let times = runs.each_ref().map(Findings::run_ns);
    let is_slower =
        rule.is_of_time() && question.names.is_none() && rule.is_broken_by(times, times[0] as f64);
    let too_much = changes.iter().filter(|change| change.is_too_much).count() as u64;

    let mut notes = Vec::new();
    for (side, run) in ["Before", "After"].iter().zip(&runs) {
        notes.extend(run.notes.iter().map(|note| format!("{side}: {note}")));
    }
    notes.extend(changes.iter().any(|it| !it.label.muted.is_empty()).then(|| MUTED.into()));
    let table = table(&changes, rule, question.rows(ROWS_ON_A_SCREEN));
    let is_too_much = is_slower || too_much > 0;
    print(|out| match question.format {
        Format::Text => {
            write_head(&runs, source, rule, out)?;
            match table.rows.is_empty() {
                true => writeln!(out, "  No function has changed.")?,
                false => table.write_text(out)?,
            }
            screen::write_notes(&notes, out)?;
            rule.threshold
                .map_or(Ok(()), |it| writeln!(out, "\n{}", verdict(it, is_slower, too_much)))
        }
        Format::Csv => table.write_csv(&notes, out),
        Format::Json => {
            let fields = vec![
                ("before", runs[0].describe()),
                ("after", runs[1].describe()),
                ("source", json!(source.name())),
                ("metric", json!(rule.metric)),
                ("threshold_percent", json!(rule.threshold)),
                ("run_time_past_threshold", json!(is_slower)),
                ("past_threshold", json!(is_too_much)),
            ];
            table.write_json(fields, &notes, out)
        }
    })?;
    Ok(is_too_much)
}

/// Refuses runs whose times do not mean the same.
fn common_source(runs: &[Findings; 2], wanted: Option<Source>) -> Result<Source, Error> {
    let [before, after] = [runs[0].source(wanted)?, runs[1].source(wanted)?];
    // A run that has recorded nothing must not pass for a faster one.
    runs[0].source(Some(before)).and(runs[1].source(Some(after)))?;
    let [first, second] = runs.each_ref().map(|run| run.folder.display());
    let clocks = runs.each_ref().map(|run| run.overview.samples_real_time());
    let refusal = if before != after {
        let (before, after) = (before.name(), after.name());
        format!(
            "the times in {first} are from {before}, and those in {second} from {after}; record \
             both in the same way, or choose a --source"
        )
    } else if before == Source::Samples && clocks[0] != clocks[1] {
        format!(
            "of {first} and {second}, one was sampled by real time and one by CPU time; sample both \
             in the same way"
        )
    } else {
        return Ok(before);
    };
    Err(Error::Question(refusal))
}

/// Those past the threshold come first, and then the largest.
fn changes<'a>(
    runs: &'a [Findings; 2],
    source: Source,
    question: &Question,
    rule: &Rule,
) -> Result<Vec<Change<'a>>, Error> {
    let mut by_name = BTreeMap::new();
    for (side, Findings { overview, .. }) in runs.iter().enumerate() {
        for function in &overview.view(source).functions {
            let label = overview.label(function.label);
            if question.names.as_ref().is_none_or(|names| names.is_match(&label.name)) {
                let first = Change { label, amounts: [0; 2], is_too_much: false };
                let change = by_name.entry((&label.name, &label.category)).or_insert(first);
                change.amounts[side] = rule.amount(function);
                if change.label.muted.is_empty() {
                    change.label = label;
                }
            }
        }
    }
    if let Some(names) = question.names.as_ref().filter(|_| by_name.is_empty()) {
        return Err(Error::Question(format!("no function of either run matches '{names}'")));
    }
    let whole = whole_ns(&runs[0].overview, source);
    let mut changes =
        Vec::from_iter(by_name.into_values().filter(|it| it.amounts[0] != it.amounts[1]));
    for change in &mut changes {
        change.is_too_much =
            change.label.muted.is_empty() && rule.is_broken_by(change.amounts, whole);
    }
    changes.sort_by_key(|it| Reverse((it.is_too_much, it.amounts[0].abs_diff(it.amounts[1]))));
    Ok(changes)
}

fn table<'a>(changes: &[Change<'a>], rule: &Rule, most: usize) -> Table<'a> {
    let row = |&Change { label, amounts: [before, after], is_too_much }: &Change<'a>| {
        let growth = after.wrapping_sub(before).cast_signed();
        let share = percent(growth as f64, before as f64);
        let values = vec![json!(before), json!(after), json!(growth), share, json!(is_too_much)];
        Row {
            values,
            label,
            text: format!("{} {}", if is_too_much { '!' } else { ' ' }, label.text),
        }
    };
    let unit = if rule.is_of_time() { Unit::Nanoseconds } else { Unit::Count };
    Table {
        key: "changes",
        columns: vec![
            Column::shown("before", "BEFORE", unit),
            Column::shown("after", "AFTER", unit),
            Column { is_change: true, ..Column::shown("change", "CHANGE", unit) },
            Column { is_change: true, ..Column::shown("change_percent", "BY", Unit::Percent) },
            Column::hidden("past_threshold"),
        ],
        subject: "  FUNCTION",
        rows: changes.iter().take(most).map(row).collect(),
        left_out: changes.len().saturating_sub(most),
    }
}

fn write_head(
    runs: &[Findings; 2],
    source: Source,
    rule: &Rule,
    out: &mut impl Write,
) -> io::Result<()> {
    let [before, after] = runs.each_ref().map(Findings::run_ns);
    let growth = 100.0 * (after as f64 - before as f64) / before.max(1) as f64;
    writeln!(out, "Before    {}", screen::headline(&runs[0]))?;
    writeln!(out, "After     {}", screen::headline(&runs[1]))?;
    writeln!(out, "Run time  {} to {}, {growth:+.1}%", duration(before), duration(after))?;
    let time = if rule.is_of_time() { " time" } else { "" };
    writeln!(out, "\nThe {}{time} of each function, from {}\n", rule.metric, source.name())
}

fn verdict(threshold: f64, is_slower: bool, functions: u64) -> String {
    let marked = format!("{} (marked !)", counted(functions, "function"));
    let what = match (is_slower, functions) {
        (false, 0) => "nothing".into(),
        (true, 0) => "the run time".into(),
        (true, _) => format!("the run time and {marked}"),
        (false, _) => marked,
    };
    format!("Past the threshold of {threshold}%: {what}.")
}
