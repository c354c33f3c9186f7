//! The text table and the JSON file.

use rocprof_sys_harness::{Profile, Scratch, read_with_hatchet};
use rocprof_sys_recording::probe::Kind;
use serde_json::{Value, json};

use crate::script::{MILLISECOND, Script, assert_has};

const TABLE: &str = "out/wall_clock-4711.txt";
const JSON: &str = "out/wall_clock-4711.json";

/// Each row's prefix and count.
fn rows(scratch: &Scratch) -> Vec<String> {
    let row = |row: &rocprof_sys_harness::Row| {
        format!("{} {}", row.json["prefix"].as_str().unwrap(), row.count)
    };
    scratch.profile().rows.iter().map(row).collect()
}

fn json_of(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&scratch.read(file)).unwrap()
}

fn two_threads() -> Script {
    let mut script = Script::example();
    script.thread(1).enter("app").call("dot", 7).call("solve", 9).leave();
    script
}

#[test]
fn the_table_has_upstreams_layout() {
    let (scratch, finished) = Script::example().report("");
    let table = "\
|----------------------------------------------------------------------------------------------------------------------------------|
|                                             REAL-CLOCK TIMER (I.E. WALL-CLOCK TIMER)                                             |
|----------------------------------------------------------------------------------------------------------------------------------|
|     LABEL     | COUNT  | DEPTH  |   METRIC   | UNITS  |   SUM    |   MEAN   |   MIN    |   MAX    |   VAR    |  STDDEV  | % SELF |
|---------------|--------|--------|------------|--------|----------|----------|----------|----------|----------|----------|--------|
| |0>>> app     |      1 |      0 | wall_clock | sec    | 2.000000 | 2.000000 | 2.000000 | 2.000000 | 0.000000 | 0.000000 |   25.0 |
| |0>>> |_solve |      2 |      1 | wall_clock | sec    | 1.500000 | 0.750000 | 0.500000 | 1.000000 | 0.125000 | 0.353553 |   80.0 |
| |0>>>   |_dot |      1 |      2 | wall_clock | sec    | 0.300000 | 0.300000 | 0.300000 | 0.300000 | 0.000000 | 0.000000 |  100.0 |
|----------------------------------------------------------------------------------------------------------------------------------|
";
    assert_eq!(scratch.read(TABLE), table);
    assert!(finished.stdout.starts_with("app: 2.00 s on 1 thread, in out\n"), "{finished}");
    assert_has(&finished.stderr, "app: run time 2.00 s, peak memory 12.3 MB, 4 calls on 1 thread");
    assert_has(&finished.stderr, "profile: out/wall_clock-4711.txt");
    assert_has(&finished.stderr, "trace: out/perfetto-trace-4711.proto");
}

#[test]
fn the_json_has_the_same_figures_as_a_list_and_as_a_tree() {
    let (scratch, _) = Script::example().report("");
    let file = &json_of(&scratch, JSON)["timemory"]["wall_clock"];
    assert_eq!((&file["unit_value"], &file["unit_repr"]), (&json!(1_000_000_000), &json!("sec")));
    let [app, solve] = [0, 1].map(|row| &file["ranks"][0]["graph"][row]);
    let entry = json!({"laps": 2, "value": 1_500_000_000, "accum": 1_500_000_000, "repr_data": 1.5, "repr_display": 1.5});
    assert_eq!(solve["entry"], entry);
    for (key, expected) in [("min", 0.5), ("max", 1.0), ("sqr", 1.25), ("stddev", 0.125f64.sqrt())]
    {
        assert!((solve["stats"][key].as_f64().unwrap() - expected).abs() < 1e-12, "{key}");
    }
    assert_eq!((&solve["file"], &solve["line"]), (&json!("app.c"), &json!(11)));
    let [app_hash, hash] = [app, solve].map(|row| row["hash"].as_u64().unwrap());
    assert_eq!(solve["rolling_hash"], app_hash.wrapping_add(hash));
    let functions = json_of(&scratch, "out/functions-4711.json");
    assert_eq!(functions["rocprofiler-systems"]["functions"]["solve"], json!([hash]));

    let node = &file["graph"][0][0]["children"][0]["children"][0]["node"];
    assert_eq!((&node["prefix"], &node["depth"]), (&json!("solve"), &json!(2)));
    assert_eq!(node["inclusive"], json!({"entry": entry, "stats": solve["stats"]}));
    assert_eq!(node["exclusive"]["stats"], json!({"sum": 1.2, "count": 2, "mean": 0.6}));
}

#[test]
fn hatchet_reads_threads_awkward_names_and_deep_recursion() {
    let mut script = Script::example();
    let awkward = ["solve [loop app.c:12]", "a/b/c", "say \"hi\"\\"];
    script.thread(2).enter("app").call("solve", 500 * MILLISECOND).leave();
    script.thread(1).enter("worker");
    awkward.iter().for_each(|name| _ = script.call(name, 5));
    let (scratch, _) = script.leave().report("");
    let rows = read_with_hatchet(&scratch.path(JSON));
    let row = |path: &[&str]| {
        let mut found = rows.iter().filter(|row| row.path == path);
        &found.next().unwrap_or_else(|| panic!("no {path:?} in {rows:?}")).columns
    };
    let solve = row(&["app", "solve"]);
    assert_eq!(
        ["count", "sum.wall_clock", "sum.wall_clock (inc)"].map(|key| solve[key].as_f64().unwrap()),
        [3.0, 1.7, 2.0]
    );
    awkward.iter().for_each(|name| assert_eq!(row(&["worker", name])["count"], 1));

    let mut script = Script::new();
    (0..2000).for_each(|_| _ = script.enter("down").pass(1));
    (0..2000).for_each(|_| _ = script.leave());
    let (scratch, _) = script.report("");
    assert_eq!(scratch.profile().rows.len(), 2000);
    assert_has(&scratch.read(JSON), "sums the calls at depth 400 and below");
    let rows = read_with_hatchet(&scratch.path(JSON));
    assert_eq!(rows.iter().map(|row| row.columns["count"].as_u64().unwrap()).sum::<u64>(), 2000);
}

#[test]
fn ranks_and_threads_are_padded_and_can_be_collapsed() {
    let mut script = two_threads();
    (script.process.rank, script.process.rank_count) = (Some(3), Some(12));
    script.thread(10).call("app", 1);
    let apart = rows(&script.report("").0);
    assert_eq!(
        apart[3..],
        ["|03|01>>> app 1", "|03|01>>> |_dot 1", "|03|01>>> |_solve 1", "|03|10>>> app 1"]
    );
    let collapsed = rows(&two_threads().set("COLLAPSE_THREADS", "on").report("").0);
    assert_eq!(collapsed, [">>> app 2", ">>> |_solve 3", ">>>   |_dot 1", ">>> |_dot 1"]);
}

#[test]
fn flat_and_timeline_profiles() {
    let flat = rows(&two_threads().report("--set FLAT_PROFILE=on --set COLLAPSE_THREADS=on").0);
    assert_eq!(flat, [">>> app 2", ">>> solve 3", ">>> dot 2"]);
    let timeline = rows(&Script::example().report("--set TIMELINE_PROFILE=on").0);
    assert_eq!(timeline, ["|0>>> app 1", "|0>>> |_solve 1", "|0>>> |_solve 1", "|0>>>   |_dot 1"]);
    let both = rows(&Script::example().report("--set TIMELINE_PROFILE=on --set FLAT_PROFILE=on").0);
    assert_eq!(both, ["|0>>> app 1", "|0>>> solve 1", "|0>>> solve 1", "|0>>> dot 1"]);
}

#[test]
fn limits_say_what_they_leave_out_and_functions_stay_exact() {
    let (scratch, finished) = Script::example().report("--set MAX_DEPTH=1");
    assert_eq!(rows(&scratch), ["|0>>> app 1", "|0>>> |_solve 2"]);
    assert_has(&finished.stderr, "leaves out 1 row below depth 1");

    let mut script = Script::new();
    script.enter("main").enter("light").call("leaf", 1).leave();
    script.enter("heavy").call("leaf", 50).call("light", 2).leave().leave();
    let (scratch, finished) = script.report("--set MAX_CALL_PATHS=3");
    let kept = ["|0>>> main 1", "|0>>> |_heavy 1", "|0>>>   |_leaf 1"];
    let others = ["|0>>> [other call paths] 0", "|0>>> |_light 2", "|0>>> |_leaf 1"];
    assert_eq!(rows(&scratch), [kept, others].concat());
    for text in [finished.stderr, scratch.read(TABLE), scratch.read(JSON)] {
        assert_has(&text, "at most 3 call paths");
    }

    let (scratch, _) = script.report("--set MAX_CALL_PATHS=2 --set TIMELINE_PROFILE=on");
    assert_eq!(
        rows(&scratch)[..3],
        ["|0>>> main 1", "|0>>> |_light 1", "|0>>> [other call paths] 0"]
    );
    assert_eq!(scratch.profile().calls("leaf"), 2);
}

#[test]
fn units_precision_width_and_notation() {
    let solve = |flags| {
        let table = Script::example().report(flags).0.read(TABLE);
        table.lines().nth(6).unwrap().split(" | ").skip(4).take(2).collect::<Vec<_>>().join("|")
    };
    assert_eq!(solve("--set TIMING_UNITS=msec --set PRECISION=2"), "msec  |1500.00");
    assert_eq!(
        solve("--set TIMING_PRECISION=1 --set PRECISION=2 --set WIDTH=9"),
        "sec   |      1.5"
    );
    assert_eq!(solve("--set TIMING_SCIENTIFIC=on"), "sec   |1.500000e+00");
}

#[test]
fn each_file_can_be_turned_off_and_the_table_printed() {
    let (scratch, finished) =
        Script::example().report("--set FILE_OUTPUT=off --set COUT_OUTPUT=on");
    assert_has(&finished.stdout, "|_solve");
    assert!(scratch.find("wall_clock.*").is_empty());
    let (scratch, _) = Script::example().report("--set TEXT_OUTPUT=off --set JSON_OUTPUT=off");
    let file = &json_of(&scratch, JSON)["timemory"]["wall_clock"];
    assert!(!scratch.path(TABLE).exists() && file["ranks"].is_null() && file["graph"].is_array());
    let (scratch, _) = Script::example().report("--set TREE_OUTPUT=off --set TRACE=off");
    let file = &json_of(&scratch, JSON)["timemory"]["wall_clock"];
    assert!(
        scratch.find(".*proto").is_empty() && file["ranks"].is_array() && file["graph"].is_null()
    );
    let (scratch, _) = Script::example().report("--set PROFILE=off");
    assert!(scratch.find("wall_clock.*").is_empty());
    assert_eq!(scratch.trace().slices("solve"), 2);
}

#[test]
fn names_are_demangled_and_stay_text_on_their_line() {
    let mut script = Script::new();
    script.call("_ZN4heat5solveEi", 1).call("_ZN4heat5solveEd.part.0", 1).call("größe\n\x1b[2J", 1);
    let (scratch, _) = script.call(&"é".repeat(200), 1).report("--set MAX_WIDTH=30");
    assert_eq!(rows(&scratch)[..2], ["|0>>> heat::solve 2", "|0>>> größe\n\x1b[2J 1"]);
    assert_eq!(scratch.trace().slices("größe\n\x1b[2J"), 1);
    let table = scratch.read(TABLE);
    assert_has(&table, "größe\\n\\u{1b}[2J");
    assert_has(&table, &format!("| |0>>> {}... |", "é".repeat(21)));
    let width = table.lines().next().unwrap().len();
    assert!(table.lines().all(|line| line.chars().count() == width), "{table}");
}

#[test]
fn every_output_marks_a_muted_function_and_says_when() {
    let mut script = Script::new();
    script.enter("main").call("tiny", 1).pass(MILLISECOND).mute("tiny", true).pass(MILLISECOND);
    let (scratch, finished) = script.mute("tiny", false).call("tiny", 1).leave().report("");
    assert_has(&finished.stderr, "hot and tiny: 1 function");
    assert_eq!(rows(&scratch), ["|0>>> main 1", "|0>>> |_tiny [muted] 2"]);
    assert_eq!(scratch.profile().rows[1].json["muted"], true);
    assert_has(&scratch.read(TABLE), "|_tiny [muted] |");
    assert_has(&scratch.read(TABLE), "tiny: muted from 0.001000 s to 0.002000 s");
    assert_has(&scratch.read("out/muted-4711.txt"), "to 0.002000 s\n=tiny\n");
    let metadata = json_of(&scratch, "out/metadata-4711.json");
    let muted =
        json!([{"name": "tiny", "periods": [{"from_sec": 0.001000001, "to_sec": 0.002000001}]}]);
    assert_eq!(metadata["rocprofiler-systems"]["metadata"]["muted"], muted);
    let trace = scratch.trace();
    let names = ["tiny", "tiny [muted]", "muted: tiny", "recorded again: tiny"];
    assert_eq!(names.map(|name| trace.slices(name)), [0, 2, 1, 1]);
}

#[test]
fn unwound_unfinished_and_unbalanced_regions_are_marked() {
    let mut script = Script::new();
    script.enter("main").call("risky", 1).enter("risky").pass(2).throw();
    script.named(Kind::RegionEnd, "never pushed").named(Kind::RegionBegin, "never popped").pass(3);
    let (scratch, finished) = script.report("");
    assert_has(&scratch.read(TABLE), "|_risky [1 unwound]");
    assert_has(&scratch.read(TABLE), "main [1 unfinished]");
    let marks = scratch
        .profile()
        .rows
        .into_iter()
        .map(|row| json!([row.json["unwound"], row.json["unfinished"]]));
    assert_eq!(marks.collect::<Value>(), json!([[null, 1], [1, null], [null, 1]]));
    assert_has(&finished.stderr, "popped but not pushed: 'never pushed' (1 time)");
    assert_has(&finished.stderr, "pushed but not popped: 'never popped' (1 time)");
    let ends = "select name || ' ' || extract_arg(arg_set_id, 'debug.end') as mark from slice
                where mark is not null order by name";
    assert_eq!(
        scratch.trace().texts(ends),
        ["main unfinished", "never popped unfinished", "risky unwound"]
    );
}

#[test]
fn each_component_has_its_own_files() {
    let mut script = Script::new();
    script.set("TIMEMORY_COMPONENTS", "page_rss,trip_count,cpu_clock").slots_in_a_block = 3;
    script.enter("main").read("page_rss", 1_000_000);
    for (before, after) in [(2_000_000, 7_000_000), (7_000_000, 5_500_000)] {
        script.enter("grow").read("page_rss", before).pass(1).read("page_rss", after).leave();
    }
    let (scratch, finished) = script.read("page_rss", 6_000_000).leave().report("");
    let figures = |file| {
        let rows = Profile::read(scratch.path(file)).rows.into_iter();
        rows.map(|row| json!([row.name(), row.sum, row.json["stats"]["min"]])).collect::<Value>()
    };
    assert_eq!(figures("out/page_rss-4711.json"), json!([["main", 5.0, 5.0], ["grow", 3.5, -1.5]]));
    assert_eq!(
        figures("out/trip_count-4711.json"),
        json!([["main", 1.0, 1.0], ["grow", 2.0, 1.0]])
    );
    assert_has(&scratch.read("out/page_rss-4711.txt"), "| MB     |  3.500 |  1.750 | -1.500 |");
    assert_has(&finished.stderr, "no readings of cpu_clock");
    assert!(scratch.find("(wall|cpu)_clock.*").is_empty());
}

#[test]
fn the_metadata_describes_the_run_and_lists_the_files() {
    let (scratch, _) = Script::example().set("MAX_WIDTH", "80").report("");
    let metadata = &json_of(&scratch, "out/metadata-4711.json")["rocprofiler-systems"]["metadata"];
    let info = ["USER", "LAUNCH_DATE", "LAUNCH_TIME", "RUN_TIME_SEC", "END", "CPU_MODEL"];
    let info: Value = info.iter().map(|key| metadata["info"][key].clone()).collect();
    assert_eq!(info, json!(["ada", "2023-11-14", "22:13:20", 2.0, "exit", null]));
    let width = &metadata["settings"]["ROCPROFSYS_MAX_WIDTH"];
    assert_eq!(json!([width["initial"], width["value"], width["updated"]]), json!([120, 80, true]));
    assert_eq!(metadata["settings"]["command_line"], json!(["./app", "input"]));
    assert_eq!(metadata["environment"], json!([{"key": "USER", "value": "ada"}]));
    let page = json!({"key": "report", "value": ["out/report.html"]});
    assert_eq!(metadata["output"]["text"], json!([{"key": "wall_clock", "value": [TABLE]}, page]));
    assert_eq!(metadata["output"]["protobuf"][0]["value"][0], "out/perfetto-trace-4711.proto");
}
