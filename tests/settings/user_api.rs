//! The user library and the runtime's entry points.

use rocprof_sys_harness::{Scratch, binary};

use crate::files;

/// Builds `app` against the installed headers and library, with every warning an error.
fn build(compiler: &str, source: &str, more_flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let flags = scratch.ours("avail").words("--install-user-api api").succeed().stdout;
    assert!(flags.ends_with("/api/lib -lrocprof-sys-user\n"), "{flags}");
    std::fs::copy(binary("rocprof-sys-runtime"), scratch.path("api/lib/librocprof-sys.so.1"))
        .unwrap();
    let flags =
        "-O1 -Wall -Wextra -pedantic -Werror -pthread -Iapi/include -Lapi/lib -lrocprof-sys-user";
    scratch.compile(
        &format!("{compiler} {flags} {more_flags}"),
        format!("settings/{source}"),
        "app",
    );
    scratch
}

const RUN_PATH: &str = "-Wl,-rpath,$ORIGIN/api/lib";

#[test]
fn without_a_runtime_the_library_does_nothing() {
    for compiler in ["gcc -std=c99", "g++"] {
        let scratch = build(compiler, "regions.c", RUN_PATH);
        let run = scratch.command("./app").succeed();
        assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("1\n", ""));
        assert_eq!(files(&scratch, "recording.*"), [""; 0]);
    }
}

#[test]
fn regions_nest_with_functions_and_carry_annotations() {
    let scratch = build("gcc", "regions.c", RUN_PATH);
    scratch.instrument("-i 0 -E push_renamed", "app", "app.inst");
    let run = scratch.command("./app.inst").succeed();
    assert_eq!(run.stdout, "0\n");
    assert!(!run.stderr.contains("Unbalanced"), "{run}");
    let profile = scratch.profile();
    let paths = ["main > outer > step > work", "outer > solve", "outer > renamed", "lost"];
    assert_eq!(paths.map(|path| profile.calls(path)), [3, 1, 1, 0]);

    let trace = scratch.trace();
    assert_eq!(trace.integer("select count(*) from slice where name = 'tick' and dur = 0"), 3);
    assert_eq!(trace.texts("select category from slice where name = 'solve'"), ["user"]);
    let annotations = trace.texts(
        "select key || '=' || display_value from slice join args using (arg_set_id) \
         where name = 'solve' and key like 'debug.%' order by key",
    );
    assert_eq!(
        annotations.join(" ").replace("debug.", ""),
        "half=0.5 large=4000000000 residual=0.25 small=-3 text=longer than \"one\" slot"
    );
}

#[test]
fn categories_choose_between_functions_and_regions() {
    let scratch = build("gcc", "regions.c", RUN_PATH);
    scratch.instrument("-i 0", "app", "app.inst");
    for (setting, expected) in
        [("ROCPROFSYS_ENABLE_CATEGORIES", (3, 0)), ("ROCPROFSYS_DISABLE_CATEGORIES", (0, 3))]
    {
        scratch.remove_outputs();
        scratch.command("./app.inst").env(setting, "user").succeed();
        let profile = scratch.profile();
        assert_eq!((profile.calls("step"), profile.calls("work")), expected, "{setting}");
    }
}

#[test]
fn the_launcher_records_the_regions_of_a_plain_program_and_supplies_the_library() {
    let scratch = build("gcc", "regions.c", "");
    assert_eq!(scratch.ours("run").words("-- ./app").succeed().stdout, "0\n");
    let profile = scratch.profile();
    assert_eq!((profile.calls("app > outer > step"), profile.calls("work")), (3, 0));
}

#[test]
fn unbalanced_regions_are_reported() {
    let scratch = build("gcc", "regions.c", RUN_PATH);
    scratch.instrument("-i 0", "app", "app.inst");
    let run = scratch.command("./app.inst").arg("unbalanced").succeed();
    assert!(run.stderr.contains("popped but not pushed: 'never pushed'"), "{run}");
    assert!(run.stderr.contains("pushed but not popped: 'never popped'"), "{run}");
}

#[test]
fn tracing_stops_and_starts_for_one_thread_or_for_later_ones_too() {
    let scratch = build("gcc", "switches.c", RUN_PATH);
    scratch.instrument("-i 0", "app", "app.inst");
    let counts = |settings: &[(&str, &str)]| {
        scratch.remove_outputs();
        scratch.command("./app.inst").envs(settings.iter().copied()).succeed();
        let profile = scratch.profile();
        ["at_first", "started", "stopped", "region"].map(|name| profile.calls(name))
    };
    assert_eq!(counts(&[]), [0, 4, 0, 1], "a program that starts and stops tracing begins stopped");
    assert_eq!(counts(&[("ROCPROFSYS_INIT_ENABLED", "on")]), [1, 4, 0, 1]);
}

#[test]
fn a_program_can_drive_the_runtime_itself() {
    let scratch = build("gcc", "entry_points.c", &format!("{RUN_PATH} -l:librocprof-sys.so.1"));
    let run = scratch
        .command("./app")
        .env("PATH", binary("rocprof-sys-report").parent().unwrap())
        .succeed();
    assert!(run.stderr.contains("rocprofsys_set_env of ROCPROFSYS_TRACE has no effect"), "{run}");
    assert!(files(&scratch, r".*\.proto")[0].starts_with("chosen/"));
    let slices = "select depth || ' ' || category || ' ' || name from slice where category != 'rocprof-sys' order by depth";
    assert_eq!(
        scratch.trace().texts(slices),
        ["0 host root", "1 host function", "2 overflow_sampling last"]
    );
}
