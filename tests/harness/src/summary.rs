//! Reads the instrumenter's summary.

use regex::Regex;

use crate::Finished;

/// How many functions were instrumented, and how many the file has.
#[track_caller]
pub fn instrumented_functions(instrumenter: &Finished) -> (u64, u64) {
    let pattern = Regex::new(r"([\d,]+) of ([\d,]+) functions").expect("a valid pattern");
    let counts = pattern
        .captures(&instrumenter.stderr)
        .unwrap_or_else(|| panic!("no summary: {instrumenter}"));
    let number = |group: usize| counts[group].replace(',', "").parse().expect("matched as digits");
    (number(1), number(2))
}
