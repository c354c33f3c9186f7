//! `coverage.txt` and `coverage.json`: exact counts, whoever runs the code and however it ends.

use rocprof_sys_harness::{Scratch, Status};
use serde_json::Value;

/// Those of `sharing.c`.
const ROUNDS: u64 = 2_000_000;
const WORKERS: u64 = 4;

fn coverage(scratch: &Scratch) -> Value {
    let text = scratch.read(scratch.find_one(r"coverage.*\.json"));
    serde_json::from_str::<Value>(&text).unwrap()["rocprofsys"]["coverage"].take()
}

/// The counts of the points whose field has the value, highest first.
fn counts_with(coverage: &Value, field: &str, value: impl Into<Value>) -> Vec<u64> {
    let (details, value) = (coverage["details"].as_array().unwrap(), value.into());
    details.iter().filter(|it| it[field] == value).map(|it| it["count"].as_u64().unwrap()).collect()
}

#[test]
fn counts_agree_with_gcov() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O0 --coverage", "coverage/branches.c", "reference");
    scratch.command("./reference").succeed();
    let listing = scratch.tool("gcov").words("--stdout reference-branches.gcda").succeed().stdout;
    scratch.compile("gcc -O0 -g", "coverage/branches.c", "app");
    scratch.instrument("-M coverage --coverage basic_block", "app", "app.inst");
    scratch.command("./app.inst").succeed();

    let coverage = coverage(&scratch);
    let marked: Vec<&str> = listing.lines().filter(|line| line.ends_with("// block")).collect();
    assert_eq!(marked.len(), 10);
    for line in marked {
        let mut fields = line.split(':').map(|field| field.trim().replace("#####", "0"));
        let [count, number] = [(); 2].map(|()| fields.next().unwrap().parse::<u64>().unwrap());
        assert_eq!(counts_with(&coverage, "line", number), [count], "{line}");
    }
    assert_eq!(scratch.find(r".*perfetto.*|wall_clock.*"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn function_coverage_has_upstreams_layout_and_leaves_the_profile_as_it_is() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O0 -g", "coverage/branches.c", "app");
    scratch.instrument("-i 0 -R ^(main|classify|never_called)$ --coverage", "app", "app.inst");
    scratch.command("./app.inst").succeed();
    assert_eq!(scratch.profile().calls("main > classify"), 1000);

    let symbols = scratch.tool("nm").arg("app").succeed().stdout;
    let row = |count: u64, name: &str, line: u32| {
        let address = symbols.lines().find(|it| it.ends_with(&format!(" {name}"))).unwrap();
        let address = format!("0x{}", address[..16].trim_start_matches('0'));
        format!("{count:8}  {address:>8}  {name} [branches.c:{line}]\n")
    };
    let expected = [row(1000, "classify", 4), row(1, "main", 29), row(0, "never_called", 27)];
    assert_eq!(scratch.read(scratch.find_one(r"coverage.*\.txt")), expected.concat());

    let summary = &coverage(&scratch)["summary"];
    assert_eq!((&summary["count"], &summary["size"]), (&2.into(), &3.into()));
    assert_eq!(summary["covered"]["functions"], serde_json::json!(["classify", "main"]));
    assert_eq!(summary["possible"]["addresses"].as_array().unwrap().len(), 3);
    assert_eq!(summary["coverage"]["modules"], 1.0);
    assert!((summary["coverage"]["total"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-9);
}

fn sharing() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc -O2 -pthread", "coverage/sharing.c", "app");
    scratch.instrument("-M coverage --coverage basic_block", "app", "app.inst");
    scratch
}

#[test]
fn no_count_is_lost_between_threads_or_forked_children() {
    for workers in ["threads", "children"] {
        let scratch = sharing();
        scratch.command("./app.inst").arg(workers).succeed();
        let counts = counts_with(&coverage(&scratch), "function", "counted");
        assert_eq!(counts, [(WORKERS + 2) * ROUNDS], "{workers}");
    }
}

#[test]
fn a_library_that_is_loaded_again_goes_on_counting() {
    let scratch = sharing();
    scratch.compile("gcc -O2 -shared -fPIC", "coverage/sharing.c", "plugin.so");
    scratch.instrument("-M coverage", "plugin.so", "plugin.inst.so");
    scratch.command("./app.inst").words("plugin ./plugin.inst.so").succeed();
    assert_eq!(counts_with(&coverage(&scratch), "function", "counted"), [ROUNDS, 3]);
}

#[test]
fn counts_outlast_a_kill_and_damage_is_named() {
    let scratch = sharing();
    assert_eq!(scratch.command("./app.inst").arg("kill").run().status, Status::Killed(9));
    scratch.ours("report").arg(".").succeed();
    assert_eq!(counts_with(&coverage(&scratch), "function", "counted"), [ROUNDS]);

    let path = scratch.find_one(r".*\.counts");
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[40] ^= 1;
    scratch.write(&path, bytes);
    let said = scratch.ours("report").arg(".").succeed().stderr;
    assert!(said.contains(".counts is damaged"), "{said}");
}

#[test]
fn the_setting_turns_coverage_off() {
    let scratch = sharing();
    scratch
        .command("./app.inst")
        .arg("threads")
        .env("ROCPROFSYS_USE_CODE_COVERAGE", "off")
        .succeed();
    assert_eq!(scratch.find(r"coverage.*|.*\.counts"), Vec::<std::path::PathBuf>::new());
}
