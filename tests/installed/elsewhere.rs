//! Parts of rocprof-sys without the rest.

use std::fs;

use rocprof_sys_harness::{Scratch, Status, binary};

use crate::{bash, install};

#[test]
fn a_program_with_only_its_runtime_runs_and_keeps_its_recording() {
    let home = Scratch::new();
    install(&home, "bin", &["rocprof-sys-instrument", "rocprof-sys-runtime", "rocprof-sys-report"]);
    home.compile("gcc -O1 -fno-optimize-sibling-calls", "control_flow/recursion.c", "app");
    home.command("bin/rocprof-sys-instrument").words("-i 0 -o app.inst -- ./app").succeed();
    let away = Scratch::new();
    for name in ["app.inst", "librocprof-sys.so.1"] {
        fs::copy(home.path(name), away.path(name)).unwrap();
    }
    drop(home);

    let run = away.command("./app.inst").succeed();
    assert_eq!(run.stdout, "55 1\n");
    assert_eq!(away.profiles().len(), 0);
    let recording = away.find_one(r"recording-.*\.rocprofsys");
    let (_, named) = (run.stderr.split_once("rocprof-sys is installed, run: rocprof-sys-report "))
        .unwrap_or_else(|| panic!("{run}"));
    assert_eq!(away.path(named.trim_end()), recording);

    let back = Scratch::new();
    let name = recording.file_name().unwrap();
    fs::copy(&recording, back.path(name)).unwrap();
    away.remove_outputs();
    away.command("./app.inst")
        .env("PATH", binary("rocprof-sys-report").with_file_name(""))
        .succeed();
    assert_eq!(away.profile().calls("fibonacci"), 177);
    drop(away);

    back.ours("report").arg(name).succeed();
    assert_eq!(back.profile().calls("fibonacci"), 177);
}

#[test]
fn a_former_name_hands_on_arguments_signals_and_status() {
    let scratch = Scratch::new();
    for setup in [":", "trap '' PIPE"] {
        let run = |launcher: &str| {
            let program = r#"bash -c 'trap; echo "[$1]"; exit 7' - 'a  b'"#;
            let script = format!("{setup}; exec {launcher} {program}");
            let run = bash(&scratch, &script).arg(binary("omnitrace-run")).run();
            assert_eq!(run.status, Status::Exited(7), "{run}");
            run.stdout
        };
        let alone = run("");
        assert_eq!(alone.contains("SIGPIPE"), setup != ":", "{alone}");
        assert_eq!(run(r#""$0" --"#), alone);
    }
}

#[test]
fn a_former_name_alone_says_what_is_missing() {
    let scratch = Scratch::new();
    install(&scratch, "bin", &["omnitrace-run"]);
    let run = scratch.command("bin/omnitrace-run").words("-- true").run();
    let missing = format!("cannot start {}: ", scratch.path("bin/rocprof-sys-run").display());
    assert!(!run.succeeded() && run.stderr.contains(&missing), "{run}");
}
