//! What becomes of each function: the rules' decision, and then the rewriter's word.

use std::fmt;

use rayon::prelude::*;
use rocprof_sys_patterns::{Findings, Purpose, Rule};
use rocprof_sys_rewriter::{Obstacle, Tactic};

use crate::catalog::{Catalog, Entry};
use crate::command_line::{Mode, Options};

/// The fate of one function.
pub struct Verdict<'o> {
    pub findings: Findings<'o>,
    /// The rule that decides on its region or, where none are made, on its counters.
    pub rule: Rule<'o>,
    pub wants_region: bool,
    pub wants_counters: bool,
    /// Why it cannot be rewritten. Some reasons come to light only in the attempt.
    pub obstacle: Option<Obstacle>,
    /// How calls reach its clone, once that has been made.
    pub tactic: Option<Tactic>,
}

/// One verdict for each function, in order of address.
pub fn select<'o>(catalog: &Catalog, options: &'o Options) -> Vec<Verdict<'o>> {
    catalog.entries().map(|entry| Verdict::on(&entry, options)).collect()
}

impl<'o> Verdict<'o> {
    fn on(entry: &Entry, options: &'o Options) -> Self {
        let findings = options.rules.examine(entry);
        let tracing = findings.decision(Purpose::Tracing);
        let coverage = findings.decision(Purpose::Coverage);
        let wants_region = options.mode == Mode::Trace && tracing.takes();
        let wants_counters = options.coverage.is_some() && coverage.takes();
        let is_for_coverage = !wants_region && (wants_counters || options.mode == Mode::Coverage);
        let rule = if is_for_coverage { coverage } else { tracing };
        let obstacle = entry.function.obstacle;
        Self { findings, rule, wants_region, wants_counters, obstacle, tactic: None }
    }

    /// Whether the user's flags ask for it.
    pub fn is_wanted(&self) -> bool {
        self.wants_region || self.wants_counters
    }

    /// Whether it is rewritten, as far as is known yet.
    pub fn is_instrumented(&self) -> bool {
        self.is_wanted() && self.obstacle.is_none()
    }

    /// Whether it is no function of the program's that could be called: start-up code and the like.
    pub fn is_set_aside(&self) -> bool {
        self.rule == Rule::Internal || self.obstacle.is_some_and(Obstacle::is_expected)
    }

    /// Why it is left alone, in words that many functions share; `None` if it is not.
    pub fn reason_for_skipping(&self) -> Option<String> {
        match self.obstacle {
            Some(obstacle) if obstacle.is_expected() => Some(obstacle.to_string()),
            _ if !self.rule.takes() => Some(self.rule.heading()),
            _ if !self.is_wanted() => Some("-M sampling makes no regions".into()),
            obstacle => obstacle.map(|obstacle| obstacle.to_string()),
        }
    }
}

/// What `--explain` says.
impl fmt::Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reason_for_skipping() {
            None => write!(f, "instrumented: {}", self.rule)?,
            Some(reason) if self.rule.takes() => write!(f, "skipped: {reason}")?,
            Some(_) => write!(f, "skipped: {}", self.rule)?,
        }
        match (self.tactic, self.obstacle) {
            (Some(tactic), _) => write!(f, "; reached by {tactic}"),
            (None, Some(obstacle)) if !self.is_wanted() => write!(f, "; besides: {obstacle}"),
            _ => Ok(()),
        }
    }
}
