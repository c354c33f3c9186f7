//! The order in which the user's flags decide on a function.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use crate::{Candidate, Linkage, Minimums, Pattern, PatternSet, Visibility, pattern_file};

static INTERNAL_FUNCTIONS: LazyLock<PatternSet> = LazyLock::new(|| {
    let text = include_str!("../lists/internal-functions.txt");
    PatternSet::new(pattern_file::parse(Path::new("internal-functions.txt"), text))
        .expect("the built-in list is valid")
});

/// What the user asked for. The default takes every function of the program's own.
#[derive(Debug, Default)]
pub struct Rules {
    /// `-I`, `--include-file`
    pub include: PatternSet,
    /// `-E`, `--exclude-file`
    pub exclude: PatternSet,
    /// `-R`
    pub restrict: PatternSet,
    /// `-MI`
    pub module_include: PatternSet,
    /// `-ME`
    pub module_exclude: PatternSet,
    /// `-MR`
    pub module_restrict: PatternSet,
    /// `--caller-include`
    pub caller_include: PatternSet,
    /// `--instruction-exclude`
    pub instruction_exclude: PatternSet,
    /// `--internal-function-include`
    pub internal_include: PatternSet,
    /// `--internal-module-include`
    pub internal_module_include: PatternSet,
    /// `--linkage`; empty allows every kind.
    pub linkages: Vec<Linkage>,
    /// `--visibility`; empty allows every kind.
    pub visibilities: Vec<Visibility>,
    /// `--dynamic-callsites`
    pub takes_indirect_callers: bool,
    /// From the size flags, if any was given.
    pub minimums: Option<Minimums>,
}

/// What a function is chosen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A region in the trace and the profile.
    Tracing,
    /// Counters, to which linkage, visibility and `--dynamic-callsites` do not apply.
    Coverage,
}

/// The rule that decides on a function, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule<'r> {
    /// Skipped: it is on the built-in list.
    Internal,
    /// Skipped: this pattern matches it or its module.
    Excluded(&'r Pattern),
    /// Taken: `--dynamic-callsites`.
    CallsIndirectly,
    /// Skipped: `-R` or `-MR` was given, and does not match.
    OutsideRestriction,
    /// Taken: this pattern matches it, its module or a function that it calls.
    Matched(&'r Pattern),
    /// Skipped: `--linkage`.
    OtherLinkage,
    /// Skipped: `--visibility`.
    OtherVisibility,
    /// Skipped: it has fewer bytes than this.
    TooFewBytes(u64),
    /// Skipped: it has fewer instructions than this.
    TooFewInstructions(u64),
    /// Skipped: this pattern matches one of its instructions.
    HasInstruction(&'r Pattern),
    /// Taken: it passes the size flags.
    LargeEnough,
    /// Taken: no size flag was given.
    Automatic,
}

/// Every rule that applies to one function, whatever its precedence.
#[derive(Clone, Debug)]
pub struct Findings<'r> {
    applicable: Vec<Rule<'r>>,
    /// Whether a pattern picks it by name. Such a function is never muted.
    pub is_named: bool,
    /// Whether `--caller-include` matches a function that it calls.
    pub calls_a_match: bool,
}

impl Rules {
    /// Tries every rule, so that a pattern counts as having matched even where another wins.
    pub fn examine(&self, function: &impl Candidate) -> Findings<'_> {
        let by_name = |set| PatternSet::find(set, || function.names());
        let by_module = |set| PatternSet::find(set, || [function.module()]);
        let (included, restricted) = (by_name(&self.include), by_name(&self.restrict));
        let module_restricted = by_module(&self.module_restrict);
        let callee = self.caller_include.find(|| function.callees());

        let is_lifted =
            by_name(&self.internal_include).or(by_module(&self.internal_module_include));
        let is_internal = INTERNAL_FUNCTIONS.find(|| function.symbols()).is_some()
            || function.is_static_in_sanitizer();
        let is_outside = (!self.restrict.is_empty() && restricted.is_none())
            || (!self.module_restrict.is_empty() && module_restricted.is_none());
        let matched =
            [restricted, module_restricted, included, by_module(&self.module_include), callee];

        let applicable = [
            (is_internal && is_lifted.is_none()).then_some(Rule::Internal),
            by_name(&self.exclude).or(by_module(&self.module_exclude)).map(Rule::Excluded),
            (self.takes_indirect_callers && function.has_indirect_call())
                .then_some(Rule::CallsIndirectly),
            is_outside.then_some(Rule::OutsideRestriction),
            matched.into_iter().flatten().next().map(Rule::Matched),
            is_left_out(&self.linkages, function.linkage()).then_some(Rule::OtherLinkage),
            is_left_out(&self.visibilities, function.visibility()).then_some(Rule::OtherVisibility),
        ];
        let instruction = self.instruction_exclude.find(|| function.disassembly());
        let last = if self.minimums.is_some() { Rule::LargeEnough } else { Rule::Automatic };
        let applicable = (applicable.into_iter().chain(self.size_rules(function)))
            .chain([instruction.map(Rule::HasInstruction), Some(last)]);
        Findings {
            applicable: applicable.flatten().collect(),
            is_named: included.or(restricted).is_some(),
            calls_a_match: callee.is_some(),
        }
    }

    /// Each set of patterns, with the word for what it is tried on.
    pub fn pattern_sets(&self) -> [(&PatternSet, &'static str); 10] {
        [
            (&self.include, "function"),
            (&self.exclude, "function"),
            (&self.restrict, "function"),
            (&self.internal_include, "function"),
            (&self.module_include, "module"),
            (&self.module_exclude, "module"),
            (&self.module_restrict, "module"),
            (&self.internal_module_include, "module"),
            (&self.caller_include, "function that is called directly"),
            (&self.instruction_exclude, "instruction"),
        ]
    }

    fn size_rules(&self, function: &impl Candidate) -> [Option<Rule<'_>>; 2] {
        let Some(Minimums { plain, with_loop }) = self.minimums else { return [None, None] };
        let least = if plain != with_loop && function.has_loop() { with_loop } else { plain };
        [
            (function.size() < least.bytes).then_some(Rule::TooFewBytes(least.bytes)),
            (function.instruction_count() < least.instructions)
                .then_some(Rule::TooFewInstructions(least.instructions)),
        ]
    }
}

fn is_left_out<T: PartialEq>(allowed: &[T], kind: T) -> bool {
    !allowed.is_empty() && !allowed.contains(&kind)
}

impl<'r> Findings<'r> {
    /// The rule of highest precedence.
    pub fn decision(&self, purpose: Purpose) -> Rule<'r> {
        let is_for_tracing_only = |rule: &Rule| {
            matches!(rule, Rule::CallsIndirectly | Rule::OtherLinkage | Rule::OtherVisibility)
        };
        let mut rules = self.applicable.iter().copied();
        let first = rules.find(|rule| purpose == Purpose::Tracing || !is_for_tracing_only(rule));
        first.expect("the last rule always applies")
    }

    /// The rules that apply, highest precedence first.
    pub fn applicable(&self) -> &[Rule<'r>] {
        &self.applicable
    }
}

impl Rule<'_> {
    /// Whether the function is instrumented under this rule.
    pub fn takes(self) -> bool {
        matches!(
            self,
            Self::CallsIndirectly | Self::Matched(_) | Self::LargeEnough | Self::Automatic
        )
    }

    /// The reason without the line of a pattern file, under which a summary counts functions.
    pub fn heading(self) -> String {
        match self {
            Self::Excluded(Pattern { origin: crate::Origin::File(path, _), .. }) => {
                format!("excluded by {}", path.display())
            }
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Rule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Internal => {
                f.write_str("start-up code, a sanitizer's or the profiler's own (built-in list)")
            }
            Self::Excluded(pattern) => write!(f, "excluded by {pattern}"),
            Self::CallsIndirectly => f.write_str("makes an indirect call (--dynamic-callsites)"),
            Self::OutsideRestriction => f.write_str("outside the restriction (-R, -MR)"),
            Self::Matched(pattern) => write!(f, "selected by {pattern}"),
            Self::OtherLinkage => f.write_str("of another linkage (--linkage)"),
            Self::OtherVisibility => f.write_str("of another visibility (--visibility)"),
            Self::TooFewBytes(least) => write!(f, "fewer than {least} bytes (-r)"),
            Self::TooFewInstructions(least) => write!(f, "fewer than {least} instructions (-i)"),
            Self::HasInstruction(pattern) => write!(f, "has an instruction that matches {pattern}"),
            Self::LargeEnough => f.write_str("reaches the minimum size"),
            Self::Automatic => f.write_str("taken by default, and muted if it proves hot and tiny"),
        }
    }
}

#[cfg(test)]
mod tests;
