//! Call counts and callers agree with those of gcov and callgrind.

use std::collections::BTreeMap;

use regex::Regex;
use rocprof_sys_harness::{Profile, Scratch};

/// Its counts depend on pseudo-random data, so they cannot be read off the source.
const SOURCE: &str = "languages/calculator.c";

fn profile_of(scratch: &Scratch) -> Profile {
    scratch.instrument("-i 0", "app", "app.inst");
    scratch.command("./app.inst").env("ROCPROFSYS_TRACE", "0").succeed();
    scratch.profile()
}

#[test]
fn gcov_counts_the_same_calls_in_the_same_run() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O0 --coverage", SOURCE, "app");
    let profile = profile_of(&scratch);

    let listing = scratch
        .tool("gcov")
        .words("--stdout --branch-probabilities")
        .arg(scratch.find_one(r".*\.gcda"))
        .succeed();
    let function = Regex::new(r"(?m)^function (\w+) called (\d+)").expect("a valid pattern");
    let counted: Vec<_> = function.captures_iter(&listing.stdout).collect();
    assert_eq!(counted.len(), 10, "{listing}");
    for counted in counted {
        assert_eq!(profile.calls(&counted[1]).to_string(), counted[2], "{}", &counted[1]);
    }
}

#[test]
fn callgrind_sees_the_same_call_graph() {
    for compiler in ["gcc -O1", "clang -O2"] {
        let scratch = Scratch::new();
        scratch.compile(
            &format!("{compiler} -fno-inline -fno-optimize-sibling-calls"),
            SOURCE,
            "app",
        );
        let profile = profile_of(&scratch);
        let flags = "--tool=callgrind --compress-strings=no --separate-recs=1 --callgrind-out-file=callgrind.out ./app";
        scratch.tool("valgrind").words(flags).succeed();

        let mut ours = BTreeMap::<(&str, &str), u64>::new();
        for row in profile
            .rows
            .iter()
            .filter(|row| row.path.iter().rev().skip(1).any(|outer| outer == "main"))
        {
            *ours.entry((row.parent().expect("below main"), row.name())).or_default() += row.count;
        }
        let is_ours = |name: &str| name == "main" || ours.keys().any(|&(_, callee)| callee == name);
        let output = scratch.read("callgrind.out");
        let mut theirs = call_graph(&output);
        theirs.retain(|&(caller, callee), _| is_ours(caller) && is_ours(callee));
        assert!(ours.len() >= 15, "{profile}");
        assert_eq!(ours, theirs, "{compiler}");
    }
}

/// The calls from each caller to each callee.
fn call_graph(callgrind_output: &str) -> BTreeMap<(&str, &str), u64> {
    let (mut caller, mut callee, mut graph) = ("", "", BTreeMap::new());
    for (key, value) in callgrind_output.lines().filter_map(|line| line.split_once('=')) {
        match (key, value.split(' ').next().map(str::parse::<u64>)) {
            ("fn", _) => caller = value,
            ("cfn", _) => callee = value,
            ("calls", Some(Ok(count))) => *graph.entry((caller, callee)).or_default() += count,
            _ => {}
        }
    }
    graph
}
