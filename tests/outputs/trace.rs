//! The trace, as Perfetto's own trace processor reads it.

use rocprof_sys_harness::{Scratch, Trace};
use rocprof_sys_recording::block::FILE_HEADER;
use rocprof_sys_recording::probe::{Kind, ValueType};

use crate::script::{MILLISECOND, START_NS, Script, assert_has};

/// The program's slices as name, depth, start and duration, the times in `unit` nanoseconds.
fn slices(trace: &Trace, unit: u64) -> Vec<String> {
    trace.texts(&format!(
        "select printf('%s %d %d+%d', name, depth, (ts - {START_NS}) / {unit}, dur / {unit})
         from slice where category != 'rocprof-sys' order by ts, depth"
    ))
}

fn notes(trace: &Trace) -> String {
    trace.texts("select name from slice where category = 'rocprof-sys'").join("\n")
}

#[test]
fn slices_have_their_exact_times_on_named_threads() {
    let mut script = Script::example();
    script.thread(1).call("work", 5 * MILLISECOND).thread(2).call("work", 6 * MILLISECOND);
    script.process.rank = Some(3);
    let trace = script.report("").0.trace();
    let expected = [
        "app 0 0+2000",
        "solve 1 100+500",
        "solve 1 600+1000",
        "dot 2 800+300",
        "work 0 2000+5",
        "work 0 2005+6",
    ];
    assert_eq!(slices(&trace, MILLISECOND), expected);
    let threads = trace.texts(
        "select distinct printf('%s %d: %s %d %s', process.name, pid, thread.name, tid, category)
         from slice join thread_track on track_id = thread_track.id join thread using (utid)
         join process using (upid) order by tid",
    );
    let names = ["app (rank 3) 4711", "Thread 1 4712", "Thread 2 (writer) 4713"];
    assert_eq!(threads, names.map(|name| format!("app (rank 3) 4711: {name} host")));
}

#[test]
fn the_traces_of_two_processes_can_be_joined_with_cat() {
    let (scratch, mut other) = (Scratch::new(), Script::new());
    other.process.pid = 5000;
    other.pass(50 * MILLISECOND).call("other", MILLISECOND).save(&scratch);
    Script::example().save(&scratch);
    scratch.ours("report").arg("out").succeed();
    let traces =
        scratch.find(r".*\.proto").into_iter().flat_map(|file| std::fs::read(file).unwrap());
    let joined = Trace::open(scratch.write("joined", traces.collect::<Vec<_>>()));
    assert_eq!(
        slices(&joined, MILLISECOND)[..3],
        ["app 0 0+2000", "other 0 50+1", "solve 1 100+500"]
    );
}

#[test]
fn regions_keep_their_category_and_annotations() {
    let mut script = Script::new();
    script.named(Kind::RegionBegin, "step").annotate("count", ValueType::Unsigned, 7);
    script.annotate("offset", ValueType::Signed, -3i64 as u64);
    script.annotate("residual", ValueType::Float, 0.25f64.to_bits());
    script.annotate_with_text("solver", "conjugate gradient").pass(5).named(Kind::Mark, "halfway");
    script.pass(5).annotate("count", ValueType::Unsigned, 8).named(Kind::RegionEnd, "step");
    let annotations =
        "select key || '=' || display_value from slice join args using (arg_set_id) order by key";
    let trace = script.report("").0.trace();
    assert_eq!(slices(&trace, 1), ["step 0 0+10", "halfway 1 5+0"]);
    assert_eq!(trace.texts("select distinct category from slice"), ["user"]);
    let expected =
        ["count=7", "count_2=8", "offset=-3", "residual=0.25", "solver=conjugate gradient"];
    assert_eq!(trace.texts(annotations), expected.map(|text| format!("debug.{text}")));
    assert!(
        script.report("--set PERFETTO_ANNOTATIONS=off").0.trace().texts(annotations).is_empty()
    );
}

#[test]
fn recursion_deeper_than_perfetto_nests_is_folded() {
    let mut script = Script::new();
    (0..700).for_each(|_| _ = script.enter("down").pass(1));
    script.named(Kind::Mark, "bottom");
    (0..700).for_each(|_| _ = script.pass(1).leave());
    let (scratch, finished) = script.call("after", 1).report("");
    let trace = scratch.trace();
    assert_eq!(["down", "bottom", "after"].map(|name| trace.slices(name)), [511, 1, 1]);
    assert_has(&notes(&trace), "folds 189 deeper calls");
    assert_has(&finished.stderr, "folds 189 deeper calls");
    assert_eq!(scratch.profile().calls("down"), 700);
}

/// Each of two threads takes 1,000 steps of 1 ms, each with a call of 10 us that makes 200 of 20 ns.
fn busy_run() -> Script {
    let mut script = Script::new();
    for thread in 0..2 {
        script.thread(thread).enter("main");
        for _ in 0..1000 {
            script.enter("step").enter("kernel");
            (0..200).for_each(|_| _ = script.call("tiny", 20).pass(30));
            script.leave().pass(990_000).leave();
        }
        script.leave();
    }
    script
}

#[test]
fn past_the_budget_only_the_shortest_slices_go() {
    let (scratch, finished) = busy_run().report("--budget 1");
    let trace = scratch.trace();
    assert!(trace.file.metadata().unwrap().len() <= 1_000_000);
    let summary = "select printf('%s %d %d %d', name, depth, dur, count(*)) from slice
                   where category = 'host' group by name, depth, dur order by depth";
    assert_eq!(
        trace.texts(summary),
        ["main 0 1000000000 2", "step 1 1000000 2000", "kernel 2 10000 2000"]
    );
    for text in [notes(&trace), finished.stderr, scratch.read("out/metadata-4711.json")] {
        assert_has(&text, "drops 400,000 slices shorter than 21 ns");
    }
    assert_eq!(scratch.profile().calls("main > step > kernel > tiny"), 400_000);
}

#[test]
fn annotations_count_towards_the_budget() {
    let mut script = Script::new();
    for length in 1..=5000 {
        script.enter("talk").annotate_with_text("text", &"x".repeat(500)).pass(length).leave();
    }
    let (scratch, _) = script.report("--budget 1");
    let trace = scratch.trace();
    assert!(trace.file.metadata().unwrap().len() <= 1_000_000);
    let shortest = trace.integer("select min(dur) from slice where name = 'talk'") as u64;
    assert!(shortest < 4000 && trace.slices("talk") == 5001 - shortest);
}

#[test]
fn a_window_has_every_slice_and_leaves_the_other_files_alone() {
    let mut script = busy_run();
    let (scratch, _) = script.set("TRACE_BUDGET_MB", "1").report("--from 500.5ms --to 0.5025");
    let trace = Trace::open(scratch.path("out/perfetto-trace-4711-0.5005s-to-0.5025s.proto"));
    assert_eq!(scratch.find(".*4711.*").len(), 2);
    assert_eq!(trace.slices("tiny"), 400);
    let outer = slices(&trace, 1000)
        .into_iter()
        .filter(|slice| !slice.contains("tiny") && !slice.contains("kernel"));
    let expected =
        ["main 0 500500+2000", "step 1 500500+500", "step 1 501000+1000", "step 1 502000+500"];
    assert_eq!(outer.collect::<Vec<_>>(), expected);
    let marks = "select display_value from slice join args using (arg_set_id) where name = 'main' order by key";
    assert_eq!(trace.texts(marks), ["before the window", "after the window"]);
}

#[test]
fn perfetto_file_names_the_trace() {
    let (scratch, _) = Script::example().set("PERFETTO_FILE", "elsewhere/run.pftrace").report("");
    assert_eq!(Trace::open(scratch.path("elsewhere/run-4711.pftrace")).slices("dot"), 1);
}

#[test]
fn a_trace_outside_the_output_folder_replaces_only_that_of_its_own_run() {
    let scratch = Scratch::new();
    for (host, function) in [("one", "early"), ("two", "second"), ("one", "first")] {
        let mut script = Script::new();
        script.process.host = host.into();
        script.set("PERFETTO_FILE", "shared/run.proto").call(function, MILLISECOND);
        let recording = scratch.write(format!("{host}/recording-0.rocprofsys"), script.bytes());
        scratch.ours("report").arg(recording).succeed();
    }
    let traces = scratch.find(r".*\.proto.*");
    assert_eq!(
        traces,
        ["run-0.proto", "run-0_2.proto"].map(|name| scratch.path("shared").join(name))
    );
    for (trace, function) in traces.into_iter().zip(["first", "second"]) {
        assert_eq!(Trace::open(trace).slices(function), 1);
    }
    assert_has(&scratch.read("two/metadata-0.json"), "shared/run-0_2.proto");
}

#[test]
fn a_trace_never_replaces_the_recording() {
    let (scratch, _) = Script::example().set("PERFETTO_FILE", "recording.rocprofsys").report("");
    assert!(
        std::fs::read(scratch.path("out/recording-4711.rocprofsys"))
            .unwrap()
            .starts_with(FILE_HEADER)
    );
    assert_eq!(Trace::open(scratch.path("out/recording-4711_2.rocprofsys")).slices("dot"), 1);
}
