//! Hot, tiny functions are muted and marked so, and every other count stays exact.

use rocprof_sys_harness::{Command, Profile, Scratch, Status};

const COMPILER: &str = "gcc -O1 -g -pthread -fno-optimize-sibling-calls";
const ROUNDS: u64 = 1000;
const TINY_CALLS: u64 = ROUNDS * 3000;
const TINY_FUNCTIONS: [&str; 2] = ["mostly_tiny", "tiny"];

fn rewritten(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(COMPILER, "muting/hot.c", "app");
    scratch.instrument(flags, "app", "app.inst");
    scratch
}

/// With no trace, which would be large, and no recheck within the test's time.
fn app(scratch: &Scratch, scene: &str) -> Command {
    let command = scratch.command("./app.inst").arg(scene).env("ROCPROFSYS_TRACE", "off");
    command.env("ROCPROFSYS_THROTTLE_RECHECK", "100000")
}

fn muted(profile: &Profile) -> Vec<String> {
    let names = profile.calls_by_name().into_keys();
    names.filter_map(|name| Some(name.strip_suffix(" [muted]")?.to_owned())).collect()
}

#[test]
fn every_output_marks_muted_functions_and_their_list_excludes_them() {
    let scratch = rewritten("");
    let run = app(&scratch, "").env("ROCPROFSYS_TRACE", "on").succeed();
    let profile = scratch.profile();
    assert_eq!(muted(&profile), TINY_FUNCTIONS);
    assert_eq!([profile.calls("slow"), profile.calls("main > rounds")], [2 * ROUNDS, 1]);
    assert_eq!(profile.parents("slow"), ["mostly_tiny [muted]", "rounds"]);
    assert!((100_000..TINY_CALLS).contains(&profile.calls("tiny [muted]")), "{profile}");
    assert!(scratch.read(scratch.find_one(r"wall_clock.*\.txt")).contains("|_tiny [muted]"));
    assert_eq!(scratch.trace().slices("tiny [muted]"), profile.calls("tiny [muted]"));
    assert!(run.stderr.contains("Muted for being hot and tiny"), "{run}");

    let second = Scratch::new();
    std::fs::copy(scratch.path("app"), second.path("app")).unwrap();
    std::fs::copy(scratch.find_one(r"muted.*\.txt"), second.path("list")).unwrap();
    second.instrument("--exclude-file list", "app", "app.inst");
    app(&second, "").succeed();
    let calls = [("main", 1), ("rounds", 1), ("slow", 2 * ROUNDS)];
    assert_eq!(second.profile().calls_by_name(), calls.map(|(name, n)| (name.into(), n)).into());
}

#[test]
fn the_time_of_a_recursion_counts_once() {
    let scratch = rewritten("");
    app(&scratch, "recursion").succeed();
    assert_eq!(muted(&scratch.profile()), ["deep", "tiny"]);
    assert_eq!(scratch.profile().calls("slow_tree"), 20 * ROUNDS + 1);
}

#[test]
fn one_burst_of_tiny_calls_mutes_nothing() {
    let scratch = rewritten("");
    app(&scratch, "burst").succeed();
    assert_eq!(scratch.profile().calls("busy_at_first"), 800);
}

#[test]
fn a_short_run_has_every_call() {
    let scratch = rewritten("");
    app(&scratch, "short").succeed();
    assert_eq!(scratch.profile().calls("mostly_tiny > tiny"), 30_000);
}

#[test]
fn a_function_that_the_user_names_is_never_muted() {
    let scratch = rewritten("-I ^tiny$");
    app(&scratch, "").succeed();
    assert_eq!(scratch.profile().calls("tiny"), TINY_CALLS);
    assert_eq!(muted(&scratch.profile()), ["mostly_tiny"]);
}

#[test]
fn a_size_flag_turns_muting_off_and_the_setting_overrides() {
    for (flags, setting, expected) in
        [("-i 0", "auto", &[][..]), ("-i 0", "on", &TINY_FUNCTIONS), ("", "off", &[])]
    {
        let scratch = rewritten(flags);
        app(&scratch, "").env("ROCPROFSYS_THROTTLE", setting).succeed();
        let profile = scratch.profile();
        assert_eq!(muted(&profile), expected, "{flags} {setting}");
        assert_eq!(profile.calls("tiny"), if expected.is_empty() { TINY_CALLS } else { 0 });
    }
}

#[test]
fn threads_keep_their_counts_and_parents_while_gates_open_and_close() {
    let scratch = rewritten("");
    app(&scratch, "threads").env("ROCPROFSYS_THROTTLE_RECHECK", "0.001").succeed();
    let profile = scratch.profile();
    assert_eq!(muted(&profile), TINY_FUNCTIONS);
    assert_eq!([profile.calls("slow"), profile.calls("rounds")], [8 * ROUNDS, 4]);
    assert!(!profile.parents("slow").contains(&"tiny [muted]"), "{profile}");
    assert!(profile.calls("mostly_tiny [muted] > slow") <= 4 * ROUNDS, "{profile}");
    assert_eq!(profile.parents("mostly_tiny [muted]"), ["rounds"]);
}

#[test]
fn a_muted_function_is_recorded_again_after_a_while() {
    let scratch = rewritten("");
    app(&scratch, "recheck").env("ROCPROFSYS_THROTTLE_RECHECK", "0.05").succeed();
    assert_eq!(scratch.profile().calls("after_the_recheck > mostly_tiny [muted] > slow"), 10);
}

#[test]
fn a_forked_child_says_what_its_parent_had_muted() {
    let scratch = rewritten("");
    let run = app(&scratch, "fork").env("ROCPROFSYS_THROTTLE_RECHECK", "0").succeed();
    assert!(run.stderr.contains("began with 2 functions and loops that its parent had muted"));
    let child = scratch.profiles().into_iter().find(|profile| profile.calls("main") == 0).unwrap();
    assert_eq!(child.calls("after_the_recheck > slow"), 10);
}

#[test]
fn libc_still_sees_one_thread_and_without_rechecks_there_is_no_other() {
    let scratch = rewritten("");
    let run = app(&scratch, "count_threads").succeed();
    assert_eq!(run.stdout, "libc sees one thread: 1, threads: 2\n");
    let run = app(&scratch, "count_threads").env("ROCPROFSYS_THROTTLE_RECHECK", "0").succeed();
    assert_eq!(run.stdout, "libc sees one thread: 1, threads: 1\n");
}

#[test]
fn the_runtimes_thread_is_gone_for_a_change_of_user_or_namespace_and_muting_goes_on() {
    let scratch = rewritten("");
    let run = app(&scratch, "privileges").succeed();
    assert_eq!(run.stdout, "threads: 2 1, 2 1\n");
    assert_eq!(scratch.profile().calls("slow"), 4 * ROUNDS);
}

#[test]
fn loops_are_muted_with_their_function() {
    let scratch = rewritten("-l");
    app(&scratch, "").env("ROCPROFSYS_THROTTLE", "on").succeed();
    let profile = scratch.profile();
    let muted = muted(&profile);
    assert!(muted.len() == 3 && muted[1].starts_with("tiny [loop"), "{profile}");
    assert_eq!([profile.calls("slow"), profile.calls("rounds")], [2 * ROUNDS, 1]);
}

#[test]
fn a_library_that_is_opened_again_stays_muted() {
    let scratch = rewritten("");
    scratch.compile(&format!("{COMPILER} -shared -fPIC"), "muting/hot.c", "plain.so");
    scratch.instrument("", "plain.so", "plugin.so");
    app(&scratch, "plugin").succeed();
    let profile = scratch.profile();
    assert_eq!([profile.calls("slow"), profile.calls("use_plugin > rounds")], [4 * ROUNDS, 2]);
    assert!(profile.calls("tiny [muted]") < TINY_CALLS, "{profile}");
}

#[test]
fn a_killed_run_is_recovered_with_its_marks() {
    let scratch = rewritten("");
    let run = app(&scratch, "kill").env("ROCPROFSYS_OUTPUT_PATH", "out");
    assert_eq!(run.env("ROCPROFSYS_TIME_OUTPUT", "off").run().status, Status::Killed(9));
    scratch.ours("report").arg("out").succeed();
    let profile = scratch.profile();
    assert_eq!(muted(&profile), TINY_FUNCTIONS);
    assert_eq!(profile.calls("slow"), 2 * ROUNDS);
}
