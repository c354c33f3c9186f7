use super::*;
use crate::SizeFlags;
use crate::pattern_set::set_of;

/// A weak function of 10 instructions and a loop in `solver.c`, which calls `MPI_Send`.
struct Named(&'static str);

impl Candidate for Named {
    fn symbols(&self) -> impl Iterator<Item = &str> {
        [self.0].into_iter()
    }
    fn names(&self) -> impl Iterator<Item: AsRef<str>> {
        [self.0].into_iter()
    }
    fn is_static_in_sanitizer(&self) -> bool {
        false
    }
    fn module(&self) -> &str {
        "/src/solver.c"
    }
    fn linkage(&self) -> Linkage {
        Linkage::Weak
    }
    fn visibility(&self) -> Visibility {
        Visibility::Default
    }
    fn size(&self) -> u64 {
        40
    }
    fn instruction_count(&self) -> u64 {
        10
    }
    fn has_loop(&self) -> bool {
        true
    }
    fn has_indirect_call(&self) -> bool {
        true
    }
    fn callees(&self) -> Vec<String> {
        vec!["MPI_Send".into()]
    }
    fn disassembly(&self) -> Vec<String> {
        vec!["rdtsc".into()]
    }
}

fn decide(rules: &Rules, name: &'static str) -> String {
    rules.examine(&Named(name)).decision(Purpose::Tracing).to_string()
}

#[test]
fn each_rule_beats_those_below_it() {
    let sizes = |instructions, bytes| SizeFlags { instructions, bytes, ..SizeFlags::default() };
    let mut rules = Rules::default();
    let mut add = |change: &dyn Fn(&mut Rules), expected: &str| {
        change(&mut rules);
        let reason = decide(&rules, "solve");
        assert!(reason.starts_with(expected), "{reason}");
    };
    add(&|_| (), "taken by default");
    add(&|r| r.minimums = sizes(Some(10), Some(40)).minimums(), "reaches the minimum");
    add(&|r| r.instruction_exclude = set_of(&["^rdtsc"]), "has an instruction");
    add(&|r| r.minimums = sizes(Some(11), None).minimums(), "fewer than 11 instructions");
    add(&|r| r.minimums = sizes(Some(11), Some(41)).minimums(), "fewer than 41 bytes");
    add(&|r| r.visibilities = vec![Visibility::Hidden], "of another visibility");
    add(&|r| r.linkages = vec![Linkage::Global], "of another linkage");
    add(&|r| r.caller_include = set_of(&["^MPI_"]), "selected by -I '^MPI_'");
    add(&|r| r.module_include = set_of(&["src"]), "selected by -I 'src'");
    add(&|r| r.include = set_of(&["olv"]), "selected by -I 'olv'");
    add(&|r| r.restrict = set_of(&["other"]), "outside the restriction");
    add(&|r| r.takes_indirect_callers = true, "makes an indirect call");
    add(&|r| r.module_exclude = set_of(&[r"\.c$"]), "excluded by");
}

#[test]
fn both_restrictions_must_match() {
    let rules = |function, module| Rules {
        restrict: set_of(&[function]),
        module_restrict: set_of(&[module]),
        ..Rules::default()
    };
    assert!(decide(&rules("solve", "solver"), "solve").starts_with("selected"));
    assert!(decide(&rules("other", "solver"), "solve").starts_with("outside"));
    assert!(decide(&rules("solve", "other"), "solve").starts_with("outside"));
}

#[test]
fn only_its_own_flag_lifts_the_built_in_list() {
    let mut rules = Rules { include: set_of(&["."]), ..Rules::default() };
    assert!(decide(&rules, "frame_dummy").contains("built-in list"));
    for name in ["target", "solve_internal", "optim::step", "my_init"] {
        assert!(decide(&rules, name).starts_with("selected"), "{name}");
    }
    rules.internal_include = set_of(&["dummy"]);
    assert!(decide(&rules, "frame_dummy").starts_with("selected"));
}

#[test]
fn a_function_with_a_loop_has_its_own_minimum() {
    let sizes = SizeFlags { loop_instructions: Some(10), ..SizeFlags::default() };
    let rules = Rules { minimums: sizes.minimums(), ..Rules::default() };
    assert_eq!(decide(&rules, "solve"), "reaches the minimum size");
}

#[test]
fn coverage_pays_no_heed_to_linkage() {
    let rules = Rules { linkages: vec![Linkage::Local], ..Rules::default() };
    let findings = rules.examine(&Named("solve"));
    assert_eq!(findings.decision(Purpose::Tracing), Rule::OtherLinkage);
    assert_eq!(findings.decision(Purpose::Coverage), Rule::Automatic);
}

#[test]
fn a_pattern_that_loses_has_still_matched() {
    let rules = Rules { include: set_of(&["sol"]), exclude: set_of(&["lve"]), ..Rules::default() };
    assert!(decide(&rules, "solve").starts_with("excluded"));
    assert_eq!(rules.include.unmatched().count(), 0);
}

#[test]
fn only_a_pattern_on_its_name_pins_a_function() {
    let by_name = Rules { include: set_of(&["solve"]), ..Rules::default() };
    let by_module = Rules { module_include: set_of(&["solve"]), ..Rules::default() };
    assert!(by_name.examine(&Named("solve")).is_named);
    assert!(!by_module.examine(&Named("solve")).is_named);
}
