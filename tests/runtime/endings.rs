//! Every way to end leaves the outputs, with the open calls marked, and the program's own status.

use std::os::unix::fs::PermissionsExt;

use rocprof_sys_harness::{Finished, Scratch, Status};

use crate::{LIVE_FILE, OUTPUT_FOLDER, RECORDING, app, remove_outputs, rewritten, unfinished};

#[track_caller]
fn assert_ended_inside_end(scratch: &Scratch, run: &Finished) {
    assert_eq!(scratch.find(r"wall_clock.*\.json").len(), 1, "{run}");
    let profile = scratch.profile();
    assert_eq!(profile.calls("main > work"), 10000, "{run}");
    assert_eq!((profile.calls("main > end"), unfinished(&profile, "main > end")), (1, 1), "{run}");
    assert_eq!(unfinished(&profile, "work"), 0, "{run}");
    assert!(scratch.find(LIVE_FILE).is_empty(), "{run}");
}

#[test]
fn the_program_ends_itself() {
    use Status::{Exited, Killed};
    let scratch = rewritten("endings");
    for (way, status) in [
        ("exit", Exited(3)),
        ("_exit", Exited(4)),
        ("_Exit", Exited(5)),
        ("quick_exit", Exited(6)),
        ("exec", Exited(7)),
        ("abort", Killed(libc::SIGABRT)),
        ("assert", Killed(libc::SIGABRT)),
        ("handled_abort", Killed(libc::SIGABRT)),
        ("crash", Killed(libc::SIGSEGV)),
        ("handled_crash", Killed(libc::SIGSEGV)),
        ("crash_in_thread", Killed(libc::SIGSEGV)),
        ("kill_in_thread", Killed(libc::SIGTERM)),
        ("overflow", Killed(libc::SIGSEGV)),
        ("division", Killed(libc::SIGFPE)),
        ("broken_pipe", Killed(libc::SIGPIPE)),
        ("suspend", Killed(libc::SIGTERM)),
    ] {
        let (original, run) =
            (scratch.command("./app").arg(way).run(), app(&scratch).arg(way).run());
        assert_eq!((original.status, run.status), (status, status), "{run}");
        assert_eq!(run.stdout, original.stdout, "{run}");
        assert_ended_inside_end(&scratch, &run);
        remove_outputs(&scratch);
    }
}

#[test]
fn a_signal_from_outside_ends_it() {
    let scratch = rewritten("endings");
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGXCPU, libc::SIGTERM] {
        let mut running = app(&scratch).arg("wait").spawn();
        running.wait_for_line("waiting");
        running.signal(signal);
        // What `timeout` and launchers do.
        if signal == libc::SIGTERM {
            running.signal_group(signal);
        }
        let run = running.finish();
        assert_eq!(
            (run.status, run.stdout.as_str()),
            (Status::Killed(signal), "waiting\n"),
            "{run}"
        );
        assert_ended_inside_end(&scratch, &run);
        if signal == libc::SIGTERM {
            assert_eq!(scratch.trace().slices("work"), 10000);
        }
        remove_outputs(&scratch);
    }
}

#[test]
fn without_the_handler_a_signal_leaves_what_a_kill_does() {
    let scratch = rewritten("endings");
    let run = app(&scratch).arg("crash").env("ROCPROFSYS_ENABLE_SIGNAL_HANDLER", "off").run();
    assert_eq!(run.status, Status::Killed(libc::SIGSEGV), "{run}");
    assert!(scratch.profiles().is_empty());
    assert_ended_inside_end(&scratch, &scratch.ours("report").arg(OUTPUT_FOLDER).succeed());
}

#[test]
fn a_plain_library_that_is_loaded_later_keeps_its_run_path_and_is_hooked() {
    let scratch = Scratch::new();
    let source = "runtime/late_library.c";
    scratch.compile("gcc -shared -fPIC -DLAST", source, "hidden/liblast.so");
    let middle =
        r#"gcc -shared -fPIC -DNEXT="liblast.so" -Wl,--enable-new-dtags,-rpath,$ORIGIN/hidden"#;
    scratch.compile(middle, source, "libmiddle.so");
    scratch.compile(r#"gcc -DFIRST -DNEXT="./libmiddle.so""#, source, "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let run = app(&scratch).run();
    assert_eq!((run.status, run.stdout.as_str()), (Status::Exited(9), "default 1\n"), "{run}");
    assert_eq!(unfinished(&scratch.profile(), "main > run"), 1);
}

/// Instruments with copies of the commands, so that the export can be replaced by `script`.
fn with_export(script: Option<&str>) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -pthread", "runtime/endings.c", "app");
    std::fs::create_dir(scratch.path("bin")).unwrap();
    for name in ["instrument", "runtime", "report"].map(|name| format!("rocprof-sys-{name}")) {
        scratch.tool("cp").arg(rocprof_sys_harness::binary(&name)).arg("bin").succeed();
    }
    scratch.command("./bin/rocprof-sys-instrument").words("-i 0 -o app.inst -- ./app").succeed();
    std::fs::remove_file(scratch.path("bin/rocprof-sys-report")).unwrap();
    if let Some(script) = script {
        // By another process: a file that one of ours had open for writing may not be executable yet.
        let source = scratch.write("script", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(&source, std::fs::Permissions::from_mode(0o755)).unwrap();
        scratch.tool("cp").words("script bin/rocprof-sys-report").succeed();
    }
    scratch
}

#[test]
fn the_recording_is_whole_if_the_export_is_killed_or_missing() {
    for (script, problem) in [(Some("kill -KILL $$"), "was stopped"), (None, "cannot be started")] {
        let scratch = with_export(script);
        let run = app(&scratch).arg("exit").run();
        assert_eq!(run.status, Status::Exited(3), "{run}");
        let recording = scratch.find_one(RECORDING);
        assert!(run.stderr.contains(problem), "{run}");
        assert!(
            run.stderr.contains(&format!("rocprof-sys-report {}", recording.display())),
            "{run}"
        );
        assert_ended_inside_end(&scratch, &scratch.ours("report").arg(recording).succeed());
    }
}

#[test]
fn the_export_gets_neither_the_environment_nor_the_descriptors() {
    let scratch = with_export(Some(
        r#"echo to stdout; echo "[$SECRET]" >&2; test -e /proc/self/fd/7 || echo closed >&2"#,
    ));
    let run = scratch
        .command("/bin/sh")
        .args(["-c", "exec ./app.inst exit 7<app"])
        .env("SECRET", "x")
        .run();
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", "[]\nclosed\n"));
}

#[test]
fn a_signal_during_the_export_does_not_change_the_status() {
    // The export is the program's grandchild.
    let script = "read _ _ _ program _ < /proc/$PPID/stat; kill -ALRM $program && echo sent >&2";
    let scratch = with_export(Some(script));
    for (way, status) in [("exit", 3), ("_exit", 4)] {
        let run = app(&scratch).arg(way).run();
        assert_eq!((run.status, run.stderr.as_str()), (Status::Exited(status), "sent\n"), "{run}");
    }
}

#[test]
fn other_threads_do_nothing_during_the_export() {
    use Status::{Exited, Killed};
    // The pause only gives a thread that still runs the time to show it.
    let scratch = with_export(Some("echo > pipe && echo sent >&2; /bin/sleep 0.2"));
    scratch.tool("mkfifo").arg("pipe").succeed();
    for (way, status) in [
        ("exit", Exited(3)),
        ("_exit", Exited(4)),
        ("abort", Killed(libc::SIGABRT)),
        ("exec", Exited(7)),
        ("execlp", Exited(7)),
        ("fexecve", Exited(7)),
    ] {
        let run = app(&scratch).args([way, "with bystanders"]).run();
        assert_eq!((run.status, &*run.stdout, &*run.stderr), (status, "", "sent\n"), "{run}");
    }
}

#[test]
fn other_threads_go_on_after_an_exec_that_fails() {
    let scratch = rewritten("failed_exec");
    let script = scratch.write("script", "#!/no/such/interpreter\n");
    std::fs::set_permissions(script, std::fs::Permissions::from_mode(0o755)).unwrap();
    let run = app(&scratch).succeed();
    assert_eq!(run.stdout.matches("setuid 0, the thread got 1\n").count(), 4, "{run}");
    assert!(run.stdout.contains(&format!("sh: error {},", libc::E2BIG)), "{run}");
    assert_eq!(scratch.profile().calls("work"), 8);
}

#[test]
fn the_last_destructor_is_recorded_and_the_programs_output_comes_before_the_export() {
    let scratch = Scratch::new();
    let source = "runtime/last_destructor.c";
    scratch.compile("gcc -shared -fPIC -DINNER", source, "libinner.so");
    let link = "-Wl,--no-as-needed,-rpath,$ORIGIN,-rpath-link,. -L.";
    scratch.compile(&format!("gcc -shared -fPIC -DOUTER {link} -linner"), source, "libouter.so");
    scratch.compile(&format!("gcc {link} -louter"), source, "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let run = scratch.command("/bin/sh").args(["-c", "./app.inst 2>&1"]).succeed();
    assert!(run.stdout.starts_with("goodbye\n[rocprof-sys]"), "{run}");
    assert_eq!(scratch.profile().calls("goodbye"), 1);
}

#[test]
fn a_disabled_run_writes_nothing() {
    let scratch = rewritten("endings");
    let files = scratch.find(".*");
    for way in ["exit", "crash"] {
        let run = app(&scratch).arg(way).env("ROCPROFSYS_ENABLED", "0").run();
        assert_eq!(run.status, scratch.command("./app").arg(way).run().status);
        assert_eq!((run.stderr.as_str(), &scratch.find(".*")), ("", &files));
    }
}
