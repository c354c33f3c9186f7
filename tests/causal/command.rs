//! The runs that `rocprof-sys-causal` makes of its flags.

use std::os::unix::fs::PermissionsExt;

use rocprof_sys_harness::{Scratch, Status};

/// With a script `show`, whose text follows. It is not profiled.
fn with_script(text: &str) -> Scratch {
    let scratch = Scratch::new();
    let path = scratch.write("show", format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    scratch
}

/// The values of the `settings` in each run, as `a/b a/b`.
fn values(flags: &str, settings: &str) -> String {
    let variables = Vec::from_iter(settings.split(' ').map(|name| format!("$ROCPROFSYS_{name}")));
    let scratch = with_script(&format!("echo \"{}\"", variables.join("/")));
    scratch.write("base.cfg", "ROCPROFSYS_USE_PID = on");
    let command = scratch.ours("causal").env("ROCPROFSYS_ENABLED", "off").words(flags);
    command.words("-- ./show").succeed().stdout.trim().replace('\n', " ")
}

#[test]
fn there_is_a_run_for_each_combination() {
    const SPEEDUP: &str = "CAUSAL_FIXED_SPEEDUP";
    assert_eq!(values("-s 0 5,20-40:10", SPEEDUP), "0 5,20-40:10");
    assert_eq!(values("-s 0 5,20-40:10 -e", SPEEDUP), "0 5 20 30 40");
    assert_eq!(
        values("-n 2 -r -F a b;c -s 0", "CAUSAL_FUNCTION_SCOPE CAUSAL_FILE_RESET"),
        "a/true b;c/false a/false b;c/false"
    );
    let scopes =
        ["BINARY", "SOURCE", "FUNCTION"].map(|it| format!("CAUSAL_{it}_SCOPE CAUSAL_{it}_EXCLUDE"));
    assert_eq!(
        values("-B a -BE b -S c -SE=d -F e f -FE g h", &scopes.join(" ")),
        "a/b/c/d/e/g a/b/c/d/e/h a/b/c/d/f/g a/b/c/d/f/h"
    );
    assert_eq!(
        values(
            "-m func -b timer -o x -w 1 -d 2 -v -1 --debug no --monochrome",
            "MODE CAUSAL_MODE CAUSAL_BACKEND CAUSAL_FILE CAUSAL_DELAY CAUSAL_DURATION VERBOSE DEBUG"
        ),
        "causal/func/timer/x/1/2/-1/no"
    );
}

#[test]
fn the_defaults_yield() {
    const DEFAULTS: &str = "TIME_OUTPUT USE_PID USE_OMPT USE_KOKKOSP";
    assert_eq!(values("", DEFAULTS), "false/false/true/true");
    assert_eq!(values("-c base.cfg", DEFAULTS), "false//true/true");
    assert_eq!(values("--no-defaults", DEFAULTS), "///");
}

#[test]
fn generated_configs_hold_all_that_was_given() {
    let scratch = with_script("echo \"${ROCPROFSYS_CONFIG_FILE##*/}$ROCPROFSYS_CAUSAL_MODE\"");
    scratch.write("base.cfg", "ROCPROFSYS_ENABLED = off");
    let command = scratch.ours("causal").env("ROCPROFSYS_CAUSAL_MODE", "function");
    let command = command.words("-g -c base.cfg -m line -F a").arg("f<int, long> #1$");
    assert_eq!(command.words("-- ./show").succeed().stdout, "causal-0.cfg\ncausal-1.cfg\n");
    let file = "rocprof-sys-causal-config/causal-1.cfg";
    let read =
        scratch.ours("avail").env("ROCPROFSYS_CONFIG_FILE", file).words("-S --csv").succeed();
    for expected in ["_ENABLED,off", "CAUSAL_MODE,line", "USE_PID,false", "f<int, long> #1$"] {
        assert!(read.stdout.contains(expected), "{expected}: {read}");
    }
}

#[test]
fn each_run_reads_the_same_input_and_one_that_fails_is_the_last() {
    let scratch = with_script("read word; echo $word; exit ${ROCPROFSYS_CAUSAL_FIXED_SPEEDUP}");
    scratch.write("input", "first\nsecond\n");
    let command = scratch.ours("causal").env("ROCPROFSYS_ENABLED", "off");
    let command = command.words("-s 0 3 0 -- ./show").under("/bin/sh", "redirect");
    scratch.write("redirect", "exec \"$@\" < input");
    let run = command.run();
    assert_eq!((&run.status, &*run.stdout), (&Status::Exited(3), "first\nfirst\n"), "{run}");
    assert!(run.stderr.contains("run 2 ended with status 3, so no more are made"), "{run}");
}

#[test]
fn mistakes_stop_it_before_the_program_runs() {
    let scratch = with_script("echo ran");
    for (words, status, expected) in [
        ("-s 0 120 -- ./show", 2, "--speedups '120': '120' is neither a percentage"),
        ("-FE a( -- ./show", 2, "--function-exclude 'a(': 'a(' is no regular expression"),
        ("-m block -- ./show", 2, "expected one of function, line"),
        ("-o a/b -- ./show", 2, "expected a file name"),
        ("-n 0 -- ./show", 2, "--iterations"),
        ("-n 60000 -s 0 5 -- ./show", 2, "more than 100000 runs"),
        ("-c missing.cfg -- ./show", 2, "missing.cfg"),
        ("-l other -- ./show", 2, "matches no word of the command"),
        ("-F f ./show", 2, "no program; name it after --"),
        ("-g show -- ./show", 1, "give -g another folder"),
        ("--report .", 1, "holds no causal/*.json"),
        ("-n 2 -- ./missing", 127, "cannot run ./missing"),
    ] {
        let run = scratch.ours("causal").words(words).run();
        assert_eq!((&run.status, &*run.stdout), (&Status::Exited(status), ""), "{run}");
        assert!(run.stderr.contains(expected), "{run}");
    }
    let help = scratch.ours("causal").arg("-h").succeed().stdout;
    assert!(help.lines().count() <= 32 && help.lines().nth(2) == Some("Examples:"), "{help}");
}
