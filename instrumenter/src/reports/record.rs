//! All that the reports say about one function.

use rocprof_sys_patterns::{Candidate, Linkage, Rule, Visibility};
use rocprof_sys_symbols::{Place, Signature};

use super::{Format, ReportOptions};
use crate::catalog::{Catalog, Entry};
use crate::disassembly::{self, CATEGORIES};
use crate::selection::Verdict;

pub struct Record {
    pub address: u64,
    pub size: u64,
    pub instruction_count: u64,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub module: String,
    pub name: String,
    pub label: String,
    pub has_region: bool,
    pub has_counters: bool,
    pub is_overlapping: bool,
    /// Only JSON and XML need these, and they are slow to work out.
    pub details: Option<Box<Details>>,
}

pub struct Details {
    pub signature: Signature,
    pub place: Option<Place>,
    pub block_count: usize,
    pub loop_count: usize,
    pub explanation: String,
    pub heuristics: Vec<(&'static str, bool)>,
    pub breakdown: [u32; CATEGORIES.len()],
    pub instructions: Option<Vec<String>>,
}

impl Record {
    pub fn of(
        catalog: &Catalog,
        entry: &Entry,
        verdict: &Verdict,
        options: &ReportOptions,
    ) -> Self {
        let has_trees = options.folder.is_some() && options.formats != [Format::Text];
        let details = has_trees.then(|| Details {
            signature: entry.signature(),
            place: entry.place().cloned(),
            block_count: entry.shape().blocks.len(),
            loop_count: entry.shape().loops.len(),
            explanation: verdict.to_string(),
            heuristics: heuristics(entry, verdict),
            breakdown: disassembly::breakdown(catalog.input, entry.function),
            instructions: options.with_instructions.then(|| entry.disassembly()),
        });
        Self {
            address: entry.function.address.0,
            size: entry.size(),
            instruction_count: entry.instruction_count(),
            linkage: entry.linkage(),
            visibility: entry.visibility(),
            module: entry.module().to_owned(),
            name: entry.name().to_owned(),
            label: entry.label(),
            has_region: verdict.is_instrumented() && verdict.wants_region,
            has_counters: verdict.is_instrumented() && verdict.wants_counters,
            is_overlapping: entry.function.is_overlapping,
            details: details.map(Box::new),
        }
    }

    pub fn order(&self) -> (&str, &str, u64) {
        (&self.module, &self.name, self.address)
    }
}

/// The names are those of AMD's reports. Four of its constraints do not exist here, and never hold.
fn heuristics(entry: &Entry, verdict: &Verdict) -> Vec<(&'static str, bool)> {
    let applies = |test: fn(&Rule) -> bool| verdict.findings.applicable().iter().any(test);
    let is_possible = verdict.obstacle.is_none();
    let is_internal = applies(|rule| matches!(rule, Rule::Internal));
    let has_few_bytes = applies(|rule| matches!(rule, Rule::TooFewBytes(_)));
    let has_few_instructions = applies(|rule| matches!(rule, Rule::TooFewInstructions(_)));
    vec![
        ("should_instrument", is_possible && verdict.wants_region),
        ("should_coverage_instrument", is_possible && verdict.wants_counters),
        ("is_instrumentable", is_possible),
        ("can_instrument_entry", is_possible),
        ("can_instrument_exit", is_possible),
        ("contains_dynamic_callsites", entry.has_indirect_call()),
        ("contains_user_callsite", verdict.findings.calls_a_match),
        ("is_user_restricted", applies(|rule| matches!(rule, Rule::OutsideRestriction))),
        ("is_user_included", applies(|rule| matches!(rule, Rule::Matched(_)))),
        ("is_user_excluded", applies(|rule| matches!(rule, Rule::Excluded(_)))),
        ("is_dynamic_callsite_forced", applies(|rule| matches!(rule, Rule::CallsIndirectly))),
        ("is_internal_constrained", is_internal),
        ("is_routine_constrained", is_internal),
        ("is_module_constrained", false),
        ("is_overlapping_constrained", false),
        ("is_entry_trap_constrained", false),
        ("is_exit_trap_constrained", false),
        ("is_linkage_constrained", applies(|rule| matches!(rule, Rule::OtherLinkage))),
        ("is_visibility_constrained", applies(|rule| matches!(rule, Rule::OtherVisibility))),
        ("is_address_range_constrained", has_few_bytes),
        ("is_num_instructions_constrained", has_few_instructions),
        ("is_instruction_constrained", applies(|rule| matches!(rule, Rule::HasInstruction(_)))),
        ("is_loop_address_range_constrained", has_few_bytes && entry.has_loop()),
        ("is_loop_num_instructions_constrained", has_few_instructions && entry.has_loop()),
    ]
}
