//! The summary, warnings, notes and help.

use rocprof_sys_harness::{Scratch, Status};

use crate::sample::{assert_says, built, instrumenter};

#[test]
fn the_summary_counts_each_reason() {
    let finished = built().instrument("-i 200 -I ^t -E ^lo", "app", "app.inst");
    for line in [
        "[rocprof-sys] app: instrumented 3 of 11 functions (27.27%)\n",
        "[rocprof-sys]   3 reached by ",
        "[rocprof-sys]   skipped 6: fewer than 200 instructions (-i)\n",
        "[rocprof-sys]   skipped 2: excluded by -E '^lo'\n",
        "[rocprof-sys] wrote 'app.inst'",
    ] {
        assert_says(&finished, line);
    }
    assert_eq!(finished.stdout, "");
    assert_eq!(finished.own_stderr(), "", "a line lacks the prefix, or a progress bar was drawn");
}

#[test]
fn a_pattern_that_matches_nothing_gets_a_warning_which_can_be_fatal() {
    let scratch = built();
    let finished = scratch.instrument("-I tiny nothing -ME nowhere", "app", "app.inst");
    assert_says(&finished, "warning: -I 'nothing' matches no function\n");
    assert_says(&finished, "warning: -ME 'nowhere' matches no module\n");
    assert_eq!(finished.stderr.matches("warning").count(), 2, "{finished}");

    let fatal = instrumenter(&scratch, "-e -I nothing -o fatal.inst -- app").run();
    assert_says(&fatal, "error: -I 'nothing' matches no function");
    assert!(!fatal.succeeded() && !scratch.path("fatal.inst").exists());
}

#[test]
fn a_size_that_no_function_reaches_is_no_mistake() {
    let scratch = built();
    assert_says(&scratch.instrument("-e -i 100000", "app", "app.inst"), "note: no function is");
    scratch.command("./app.inst").succeed();
    assert_eq!(scratch.find("recording.*").len(), 1);
}

#[test]
fn an_empty_pattern_does_not_match_everything() {
    let scratch = built();
    let finished = instrumenter(&scratch, "-E").arg("").words("-o app.inst -- app").succeed();
    assert_says(&finished, "warning: -E has an empty pattern");
    assert_says(&finished, "instrumented 11 of 11");
}

#[test]
fn verbosity_chooses_what_is_shown_and_the_log_has_it_all() {
    let scratch = built();
    assert_eq!(scratch.instrument("-v -1 -E weak --log-file all", "app", "app.inst").stderr, "");
    let log = scratch.read("rocprofsys-app.inst-output/instrumentation/all.log");
    assert!(log.contains("weak: skipped: excluded") && log.contains("instrumented 10 of"), "{log}");
    assert_says(&scratch.instrument("-v 2 -E weak", "app", "app.inst"), "weak: skipped: excluded");
}

#[test]
fn flags_that_are_not_needed_say_so() {
    let scratch = built();
    let flags = "-b 10 --dyninst-rt a --dyninst-options SaveFPR MergeTramp --traps --loop-traps \
                 --allow-overlapping --parse-all-modules --all-functions --mpi -m main -L a \
                 --prefer shared --log -1";
    let finished = scratch.instrument(&format!("{flags} --cache-dir unused"), "app", "app.inst");
    assert_eq!(finished.stderr.matches(" is not needed: ").count(), 13, "{finished}");
    assert_says(&finished, "--cache-dir has no effect");
}

#[test]
fn arguments_for_a_program_that_is_not_run_get_a_note() {
    let finished = instrumenter(&built(), "-o app.inst -- app -i 0").succeed();
    assert_says(&finished, "the words after the target have no effect");
}

#[test]
fn short_help_fits_a_screen_and_starts_with_examples() {
    let scratch = Scratch::new();
    let help = instrumenter(&scratch, "-h").succeed().stdout;
    assert!(help.starts_with("Examples:\n  rocprof-sys-instrument -o app.inst -- ./app"), "{help}");
    assert!(help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 80), "{help}");
    assert_eq!(instrumenter(&scratch, "").run().status, Status::Exited(2));
}

#[test]
fn the_manual_names_every_flag() {
    let help = instrumenter(&Scratch::new(), "--help").succeed().stdout;
    let manual = concat!(
        include_str!("../../docs/instrument.md"),
        include_str!("../../docs/choosing-functions.md"),
        include_str!("../../docs/upstream.md")
    );
    let flag = regex::Regex::new(r"(?m)^ +(?:-\w, )?(--[a-z-]+)").unwrap();
    let flags: Vec<_> = flag.captures_iter(&help).map(|found| found[1].to_owned()).collect();
    let missing: Vec<_> = flags.iter().filter(|flag| !manual.contains(*flag)).collect();
    assert!(flags.len() > 60 && missing.is_empty(), "{missing:?} of {}", flags.len());
}
