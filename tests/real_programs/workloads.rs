//! With every function instrumented and none muted, real programs give the same results.

use std::collections::BTreeSet;
use std::time::Duration;

use rocprof_sys_harness::{Profile, Row, Scratch, Workload, instrumented_functions};

/// Returns the folder with the rewritten program's outputs, and the result that both gave.
fn compare(workload: Workload, rounds: u32, flags: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    let (rewritten, summary) = workload.instrument(&scratch, &format!("-i 0 {flags}"), "rewritten");
    let (instrumented, all) = instrumented_functions(&summary);
    println!("{}: {instrumented} of {all} functions instrumented", workload.name());
    assert!(instrumented * 100 >= all * 99, "{summary}");

    let [expected, found] = [workload.original(), rewritten].map(|file| {
        let run =
            workload.command(&scratch, &file, rounds).timeout(Duration::from_secs(1200)).succeed();
        workload.result(&scratch, &run)
    });
    assert!(found == expected, "the result changed from\n{expected:.2000}\nto\n{found:.2000}");
    (scratch, found)
}

/// In a program with no exception or `longjmp`, a call that seems unwound has lost its exit probe.
fn assert_every_call_returned(profile: &Profile) {
    let unwound =
        profile.rows.iter().filter(|row| row.json["unwound"].as_u64().is_some_and(|n| n > 0));
    let names: BTreeSet<&str> = unwound.map(Row::name).collect();
    assert!(names.is_empty(), "these lost their exits: {names:?}");
}

const NO_TRACE: &str = "--env ROCPROFSYS_TRACE=0";

#[test]
fn python_with_debug_information() {
    let (scratch, checksums) = compare(Workload::DebugPython, 1, NO_TRACE);
    assert_eq!(checksums.lines().count(), 1);
    let profile = scratch.profile();
    assert_eq!(profile.calls("main > Py_BytesMain > pymain_main > Py_RunMain"), 1);
    assert_eq!(profile.calls("zlib_crc32"), 1);
    assert_every_call_returned(&profile);
}

#[test]
fn optimised_python() {
    let (scratch, checksums) = compare(Workload::Python, 2, NO_TRACE);
    assert_eq!(checksums.lines().count(), 2);
    let profile = scratch.profile();
    assert_eq!(profile.calls("Py_RunMain"), 1);
    assert_every_call_returned(&profile);
}

#[test]
fn cc1plus_emits_the_same_assembly() {
    let (scratch, assembly) = compare(Workload::Cc1plus, 1, NO_TRACE);
    assert!(assembly.contains("_Z3runl:"));
    let profile = scratch.profile();
    assert_eq!(profile.calls("c_common_parse_file > c_parse_file"), 1);
    assert_every_call_returned(&profile);
}

#[test]
#[ignore = "takes minutes"]
fn cc1plus_emits_the_same_assembly_for_a_large_file() {
    let (scratch, assembly) = compare(Workload::Cc1plus, 25, NO_TRACE);
    let calls: u64 = scratch.profile().calls_by_name().values().sum();
    println!(
        "cc1plus: the same {} lines of assembly, with {calls} calls recorded",
        assembly.lines().count()
    );
    assert!(assembly.contains("_Z3runl:"));
}

#[test]
fn duckdb_answers_queries_and_reports_failing_ones() {
    let (scratch, answers) = compare(Workload::DuckDb, 1, NO_TRACE);
    assert!(answers.contains("[(20100,)]"), "{answers}");
    assert_eq!(answers.lines().filter(|line| line.starts_with("failed:")).count(), 5);
    assert_eq!(scratch.profile().calls("PyInit__duckdb"), 1);
}

#[test]
fn hpcc_on_four_ranks_leaves_four_traces_in_one_folder() {
    // How often a rank polls depends on timing; the budget keeps the traces quick to load.
    let (scratch, results) =
        compare(Workload::Hpcc { ranks: 4 }, 1, "--env ROCPROFSYS_TRACE_BUDGET_MB=2");
    assert!(results.starts_with("Success=1\nCommWorldProcs=4\nHPL_RnormI="), "{results}");

    let profiles = scratch.profiles();
    let folder = profiles[0].file.parent().expect("a folder");
    let named = |pattern: &str| {
        (0..4).map(|rank| folder.join(pattern.replace('#', &rank.to_string()))).collect::<Vec<_>>()
    };
    assert_eq!(scratch.find(r"wall_clock.*\.json"), named("wall_clock-#.json"));
    assert_eq!(scratch.find(r"perfetto-trace.*"), named("perfetto-trace-#.proto"));
    for (profile, trace) in profiles.iter().zip(scratch.traces()) {
        let longest =
            trace.texts("select name from slice where depth = 1 order by dur desc limit 1");
        assert_eq!(trace.slices(&longest[0]), profile.calls(&longest[0]));
    }
}
