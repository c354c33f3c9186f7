//! What the user is told about one binary.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rocprof_sys_patterns::{Candidate, Origin, Pattern, PatternSet};

use crate::catalog::{Catalog, Entry};
use crate::console::{Console, Level, counted};
use crate::failure::Result;
use crate::selection::Verdict;

/// How many functions were instrumented and by which tactic, and how many skipped for each reason.
pub fn summarise(console: &Console, catalog: &Catalog, verdicts: &[Verdict], loops: Option<usize>) {
    list_functions(console, catalog, verdicts);
    let say = |line: String| console.say(Level::Summary, line);
    let done = verdicts.iter().filter(|verdict| verdict.is_instrumented()).count();
    let total = verdicts.iter().filter(|verdict| !verdict.is_set_aside()).count();
    // Rounded down, so that 100% means all.
    let share = (done * 10_000).checked_div(total).unwrap_or(0);
    say(format!(
        "{}: instrumented {done} of {} ({}.{:02}%){}",
        catalog.file_name,
        counted(total, "function"),
        share / 100,
        share % 100,
        loops.map(|count| format!(" and {}", counted(count, "loop"))).unwrap_or_default(),
    ));
    for (count, tactic) in tally(verdicts.iter().filter_map(|it| Some(it.tactic?.to_string()))) {
        say(format!("  {count} reached by {tactic}"));
    }
    for (are_set_aside, remark) in [(false, ""), (true, " (not counted above)")] {
        let group = verdicts.iter().filter(|verdict| verdict.is_set_aside() == are_set_aside);
        for (count, reason) in tally(group.filter_map(Verdict::reason_for_skipping)) {
            say(format!("  skipped {count}{remark}: {reason}"));
        }
    }
    let is_thwarted = |verdict: &Verdict| {
        verdict.is_wanted() && !verdict.is_instrumented() && !verdict.is_set_aside()
    };
    if verdicts.iter().any(is_thwarted) && !console.wants(Level::Obstacles) {
        say("  -v names the functions that could not be rewritten".into());
    }
}

fn tally(words: impl Iterator<Item = String>) -> Vec<(usize, String)> {
    let mut counts = BTreeMap::new();
    words.for_each(|word| *counts.entry(word).or_insert(0) += 1);
    let mut counts: Vec<_> = counts.into_iter().map(|(word, count)| (count, word)).collect();
    counts.sort_by_key(|(count, _)| Reverse(*count));
    counts
}

fn list_functions(console: &Console, catalog: &Catalog, verdicts: &[Verdict]) {
    for (id, verdict) in (0..).map(rocprof_sys_rewriter::FunctionId).zip(verdicts) {
        let is_thwarted = verdict.is_wanted() && !verdict.is_instrumented();
        let level = match is_thwarted {
            // The user asked for this one by name, and would look for it in vain.
            true if verdict.findings.is_named && is_one_of_few(verdicts) => Level::Summary,
            true => Level::Obstacles,
            false => Level::Decisions,
        };
        if console.wants(level) {
            console.say(level, explanation(&catalog.entry(id), verdict));
        }
    }
}

fn is_one_of_few(verdicts: &[Verdict]) -> bool {
    let is_named_in_vain = |it: &&Verdict| it.findings.is_named && it.obstacle.is_some();
    verdicts.iter().filter(is_named_in_vain).nth(10).is_none()
}

/// The lines of `--explain`.
pub fn explain(catalog: &Catalog, verdicts: &[Verdict], patterns: &PatternSet) -> Vec<String> {
    (catalog.entries().zip(verdicts))
        .filter(|(entry, _)| patterns.find(|| entry.names()).is_some())
        .map(|(entry, verdict)| explanation(&entry, verdict))
        .collect()
}

fn explanation(entry: &Entry, verdict: &Verdict) -> String {
    let place = entry.place().map(|place| format!("{}:{}", place.file, place.line));
    format!(
        "{}: {verdict} [{}, {:#x}, {}, {}]",
        entry.label(),
        place.as_deref().unwrap_or(entry.module()),
        entry.function.address.0,
        counted(entry.instruction_count() as usize, "instruction"),
        counted(entry.size() as usize, "byte"),
    )
}

/// One warning for each pattern of the command line, and one for each file of patterns.
pub fn warn_of_unmatched(console: &Console, set: &PatternSet, subject: &str) -> Result<()> {
    let same_file = |one: &&Pattern, other: &&Pattern| match (&one.origin, &other.origin) {
        (Origin::File(one, _), Origin::File(other, _)) => one == other,
        _ => false,
    };
    for group in set.unmatched().collect::<Vec<_>>().chunk_by(same_file) {
        let first = group[0];
        let advice = match group.len() - 1 {
            0 if first.text.starts_with("_Z") => "; write the demangled name".into(),
            0 if first.text.ends_with(')') && !first.text.contains('|') => {
                "; names have no parameter list, unless --label args is given".into()
            }
            0 => String::new(),
            others => format!(", like {} in that file", counted(others, "other pattern")),
        };
        console.warn(format_args!("{first} matches no {subject}{advice}"))?;
    }
    Ok(())
}
