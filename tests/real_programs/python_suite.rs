//! CPython passes the same tests of its own suite after it has been rewritten.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use regex::Regex;
use rocprof_sys_harness::{Scratch, Workload};

/// The interpreter's core, and the modules that use threads, signals, fork, callbacks and deep recursion.
const BROAD: &str = "
    abc array ast asyncgen atexit augassign base64 binascii binop bisect bool builtin bytes call class cmath code
    codecs collections compare compile complex contextlib copy coroutines csv ctypes dataclasses decorators
    defaultdict deque descr dict dictviews dis dynamic enum enumerate errno except_star exception_group exceptions
    fcntl file fileio float fork1 format fractions frame fstring funcattrs functools gc generators genexps grammar
    hash heapq index int iter itertools json keywordonlyarg list listcomps long marshal math memoryio memoryview
    mmap numeric_tower opcodes operator ordered_dict patma peepholer pickle posix pow print property pyexpat queue
    raise random range re richcmp scope select set slice sort string struct super symtable syntax sys sys_setprofile
    sys_settrace thread threading threading_local time traceback tuple types typing unary unicode unpack weakref
    weakset with yield_from zlib";

#[test]
fn a_few_modules() {
    compare("bool class generators raise thread", "off");
}

#[test]
#[ignore = "takes minutes"]
fn a_broad_part() {
    // Every function is still a clone. Recording each of tens of billions of calls would take an hour.
    compare(BROAD, "on");
}

fn compare(modules: &str, muting: &str) {
    let scratch = Scratch::new();
    // The suite starts interpreters with an empty environment and checks their stderr and their
    // folder, so the settings are embedded.
    let output = scratch.path("rocprofsys-suite-output");
    let rewritten = scratch.path("python");
    scratch
        .ours("instrument")
        .words("-i 0 --env ROCPROFSYS_VERBOSE=-1 ROCPROFSYS_TRACE=0 ROCPROFSYS_PROFILE=0")
        .arg(format!("ROCPROFSYS_THROTTLE={muting}"))
        .arg(format!("ROCPROFSYS_OUTPUT_PATH={}", output.display()))
        .words("-o python --")
        .arg(Workload::DebugPython.original())
        .succeed();

    let (mut passed, mut broken) = (0, Vec::new());
    for module in modules.split_whitespace() {
        let before = outcomes(&scratch, &Workload::DebugPython.original(), module);
        let after = outcomes(&scratch, &rewritten, module);
        assert!(output.is_dir(), "nothing was recorded");
        scratch.remove_outputs();
        let passing: Vec<&String> =
            before.iter().filter(|&(_, &ok)| ok).map(|(test, _)| test).collect();
        assert!(!passing.is_empty(), "test_{module} passes nothing with the original");
        let lost: Vec<String> = passing
            .iter()
            .filter(|&&test| after.get(test) != Some(&true))
            .map(|&test| test.clone())
            .collect();
        println!(
            "test_{module}: {} pass before, {} of them after",
            passing.len(),
            passing.len() - lost.len()
        );
        passed += passing.len();
        broken.extend(lost);
    }
    println!(
        "{} modules: {passed} tests pass before, {} of them after",
        modules.split_whitespace().count(),
        passed - broken.len()
    );
    assert!(broken.is_empty(), "these passed before: {broken:#?}");
}

/// Whether each test of a module passed. The interpreter's exit status counts as one more.
fn outcomes(scratch: &Scratch, python: &Path, module: &str) -> BTreeMap<String, bool> {
    scratch.write("results.xml", "");
    let run = scratch
        .command(python)
        .envs([("PYTHONHASHSEED", "0"), ("PATH", "/usr/bin:/bin")])
        .env("TMPDIR", scratch.root())
        .words(&format!("-B -m test --junit-xml results.xml test_{module}"))
        .timeout(Duration::from_secs(1800))
        .run();
    if !run.succeeded() {
        eprintln!("{run}");
    }
    let case = Regex::new(
        r#"<testcase name="([^"]*)"[^>]*>(?:<system-(?:out|err)[^<]*(?:</system-...>)?)*(<skipped|<error|<failure)?"#,
    );
    let results = scratch.read("results.xml");
    let ending = (format!("the exit status of test_{module}"), run.succeeded());
    case.expect("a valid pattern")
        .captures_iter(&results)
        .map(|test| (test[1].to_owned(), test.get(2).is_none()))
        .chain([ending])
        .collect()
}
