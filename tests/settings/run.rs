//! `rocprof-sys-run`.

use rocprof_sys_harness::{Scratch, Status, binary};

use crate::{files, rewritten};

#[test]
fn flags_beat_the_environment_which_beats_config_files() {
    let scratch = rewritten("gcc", "calls.c");
    scratch.write("my.cfg", "use_pid = off\r\ntime_output = on\r\noutput_path = file\r\n");
    let command = scratch
        .ours("run")
        .env("ROCPROFSYS_TIME_OUTPUT", "off")
        .env("ROCPROFSYS_OUTPUT_PATH", "variable");
    let run =
        command.words("-c my.cfg -o flag pre -T off --profile-format json -- ./app.inst").succeed();
    assert_eq!(run.stdout, "done\n");
    assert!(run.stderr.contains("[rocprof-sys] ROCPROFSYS_OUTPUT_PATH=flag\n"), "{run}");
    assert_eq!(files(&scratch, ".*(wall_clock|perfetto).*"), ["flag/pre-wall_clock.json"]);
}

#[test]
fn a_plain_program_is_recorded_and_its_plain_children_are_not() {
    let scratch = Scratch::new();
    let run = scratch.ours("run").arg("/bin/sh").args(["-c", "/bin/echo child; exit 3"]).run();
    assert_eq!((&run.status, run.stdout.as_str()), (&Status::Exited(3), "child\n"));
    assert_eq!(scratch.profile().calls("sh"), 1);
    assert_eq!(scratch.find("recording.*").len(), 1);
    let unsampled = scratch.ours("run").words("--use-sampling off -- /bin/true").succeed();
    assert!(unsampled.stderr.contains("was not rewritten"), "{unsampled}");
}

#[test]
fn it_preloads_from_a_folder_with_a_blank() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("my tools")).unwrap();
    for name in ["rocprof-sys-run", "rocprof-sys-runtime", "rocprof-sys-report"] {
        scratch.tool("cp").arg(binary(name)).arg("my tools").succeed();
    }
    scratch.command("./my tools/rocprof-sys-run").arg("/bin/true").succeed();
    assert_eq!(scratch.profile().calls("true"), 1);
}

#[test]
fn a_script_or_a_launcher_is_left_alone() {
    let scratch = rewritten("gcc", "calls.c");
    scratch.write("text", "#!/bin/sh\n./app.inst\n./app\n");
    // A file that this process wrote can be busy, while another test's child has not yet run `exec`.
    scratch.tool("install").words("-m 755 text job").succeed();
    for (words, expected) in
        [("-- ./job", "outer"), (r"-l ^\./app$ -- /usr/bin/env A=B ./app", "app")]
    {
        scratch.remove_outputs();
        scratch.ours("run").words(words).succeed();
        assert_eq!(scratch.find("recording.*").len(), 1, "{words}");
        assert!(scratch.profile().calls(expected) > 0, "{words}");
    }
}

#[test]
fn the_status_and_ignored_signals_are_the_programs() {
    let scratch = Scratch::new();
    let dies = |flags| {
        scratch.ours("run").words(flags).args(["/bin/sh", "-c", "kill -PIPE $$"]).run().status
    };
    assert_eq!(dies("--"), Status::Killed(libc::SIGPIPE));
    assert_eq!(dies("--fork --"), Status::Exited(128 + libc::SIGPIPE));
    let script = "trap '' PIPE; exec \"$0\" -- /bin/sh -c 'kill -PIPE $$'";
    scratch.command("/bin/sh").args(["-c", script]).arg(binary("rocprof-sys-run")).succeed();
}

#[test]
fn a_missing_feature_says_so_once() {
    let scratch = rewritten("gcc", "calls.c");
    let run = scratch
        .ours("run")
        .words("--diff-output -v -1 --perfetto-backend system -- ./app.inst")
        .succeed();
    let about_settings: Vec<_> =
        run.stderr.lines().filter(|line| line.contains("ROCPROFSYS_DIFF_OUTPUT")).collect();
    assert_eq!(
        about_settings,
        [
            "[rocprof-sys] warning: ROCPROFSYS_PERFETTO_BACKEND=system, ROCPROFSYS_DIFF_OUTPUT=true are not supported yet, and have no effect"
        ]
    );
}

#[test]
fn mistakes_stop_it_before_the_program_runs() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "settings/calls.c", "app");
    scratch.compile("gcc -static", "settings/calls.c", "static");
    for (words, status, expected) in [
        ("-o out ./app", 2, "no program; name it after --"),
        ("--trace-wait soon -- ./app", 2, "'soon': expected a number of seconds"),
        ("--ouput x -- ./app", 2, "a similar argument exists: '--output"),
        ("-c gone.cfg -- ./app", 2, "gone.cfg: cannot read it"),
        ("-l other -- ./app", 2, "matches no word"),
        ("-- ./static", 1, "./static is not a dynamically linked program"),
        ("-- app", 127, "did you mean ./app?"),
    ] {
        let run = scratch.ours("run").words(words).run();
        assert!(run.status == Status::Exited(status) && run.stderr.contains(expected), "{run}");
        assert_eq!((run.stdout.as_str(), run.own_stderr().as_str()), ("", ""));
    }
}
