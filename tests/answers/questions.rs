//! The summary, the tree, the callers and the filters.

use rocprof_sys_harness::{Scratch, SyntheticJob, SyntheticRank};
use rocprof_sys_recording::records::{End, EndCause, Muting};
use serde_json::json;

use super::{MS, assert_refused, job, json, process, rows, saved, text};

const FUNCTIONS: &str = "name count self_ns total_ns";

#[test]
fn the_summary_of_a_process() {
    let screen = "\
app: 1.00 s on 2 threads, in out
Real time of recorded calls, summed over all threads

     SELF  SHARE    TOTAL  CALLS  FUNCTION
   300 ms  28.6%   300 ms      2  dot
   300 ms  28.6%   500 ms      1  solve
   300 ms  28.6%   300 ms      2  walk
   100 ms   9.5%   1.00 s      1  main
  50.0 ms   4.8%  50.0 ms      1  pthread_mutex_lock

Locks          50.0 ms in 1 call to take one
Critical path  not recorded; run with ROCPROFSYS_CRITICAL_TRACE=1
Our overhead   an estimate: up to 240 ns on a thread, 0.0% of the run time (in all, 6 calls at 40 ns, 1 wrapped call at 60 ns)
";
    assert_eq!(text(&saved(&process()), "out"), screen);
    for (name, value) in [("FLAT_PROFILE", "on"), ("TIMELINE_PROFILE", "on"), ("PROFILE", "off")] {
        assert_eq!(text(&saved(process().set(name, value)), "--summary out"), screen, "{name}");
    }
}

#[test]
fn the_tree_and_the_callers() {
    let scratch = saved(&process());
    let tree = |flags: &str| {
        rows(
            &json(&scratch, &format!("out --tree {flags}"))["tree"],
            "id parent name total_ns self_ns",
        )
    };
    let all = ["0 null main 1000 100", "1 0 solve 500 300", "2 1 dot 200 200", "3 0 walk 300 100"];
    let rest = ["4 3 walk 200 200", "5 0 dot 100 100", "6 null pthread_mutex_lock 50 50"];
    assert_eq!(tree(""), [&all[..], &rest].concat());
    assert_eq!(tree("--top 3"), [all[0], all[1], "2 0 walk 300 100"]);
    assert_eq!(tree("--match ^sol"), all[..3]);
    assert_eq!(tree("--match dot"), [all[0], all[1], all[2], "3 0 dot 100 100"]);
    assert!(text(&scratch, "out --tree").contains(" 1      dot\n"));

    let callers = |flags: &str| {
        rows(
            &json(&scratch, &format!("out --callers {flags}"))["callers"],
            "caller name count total_ns",
        )
    };
    assert_eq!(callers("dot"), ["solve dot 1 200", "main dot 1 100"]);
    assert_eq!(callers("dot --match main"), ["main dot 1 100"]);
    assert_eq!(callers("walk|main"), ["null main 1 1000", "main walk 1 300", "walk walk 1 200"]);
}

#[test]
fn threads_names_and_times_are_filtered() {
    for slots in [2, 3, 8192] {
        let mut app = process();
        app.slots_in_a_block = slots;
        let scratch = saved(&app);
        let found =
            |flags: &str| rows(&json(&scratch, &format!("out {flags}"))["functions"], FUNCTIONS);
        assert_eq!(found("--thread 1"), ["pthread_mutex_lock 1 50 50"]);
        assert_eq!(found("--match ^(dot|main)$"), ["dot 2 300 300", "main 1 100 1000"]);
        assert_eq!(
            found("--from 350ms --to 650ms"),
            ["dot 2 250 250", "solve 1 50 250", "main 1 0 300"]
        );
        assert_eq!(found("--from 0.2 --to 0.21"), ["solve 1 10 10", "main 1 0 10"]);
        assert_eq!(found("--from 0.7"), ["walk 2 300 300", "main 1 0 300"]);
        assert_eq!(found("--to 0.1 --thread 0"), ["main 1 100 100"]);
        assert_eq!(found("--to 5"), found(""));
    }
}

#[test]
fn a_job_has_time_in_mpi_imbalance_and_a_critical_path() {
    let scratch = Scratch::new();
    job().set("CRITICAL_TRACE", "on").save(scratch.path("out"));
    let all = json(&scratch, "out");
    assert_eq!(
        rows(&all["functions"], "name self_ns processes max_self_ns max_rank"),
        ["work 600 3 300 2", "MPI_Allreduce 300.006 3 200.002 0", "main 0 3 0 0"]
    );
    assert_eq!(all["mpi"], json!({ "time_ns": 300_006_000, "percent": 33.334 }));
    let imbalance = json!({ "rank": 2, "max_ns": 300 * MS, "mean_ns": 200 * MS, "percent": 50.0 });
    assert_eq!(all["imbalance"], imbalance);
    assert_eq!(rows(&all["critical_path"]["functions"], "name on_path_ns")[0], "work 300");
    let line = "Imbalance      rank 2 spends 300 ms outside MPI, 50.0% above the mean of 200 ms\n";
    assert!(text(&scratch, "--summary out").contains(line));

    let part = json(&scratch, "out --rank 0-1 --from 50ms --to 150ms");
    let expected = ["work 2 150 150", "MPI_Allreduce 1 50 50", "main 2 0 200"];
    assert_eq!(rows(&part["functions"], FUNCTIONS), expected);
}

#[test]
fn a_child_belongs_to_its_parents_run_and_an_earlier_run_does_not() {
    let other = |pid, parent_pid, start_ms: u64, name| {
        let mut other = SyntheticRank::new(0, 1);
        (other.process.rank, other.process.rank_count) = (None, None);
        (other.process.pid, other.process.parent_pid) = (pid, parent_pid);
        other.start_ns = start_ms * MS;
        other.until(start_ms * MS).call(name, 400 * MS);
        other
    };
    let scratch = saved(&process());
    other(4100, 4000, 500, "child").save(&scratch.path("out"));
    other(3000, 1, 0, "earlier").save(&scratch.path("out"));
    let all = json(&scratch, "out --match child|earlier");
    assert_eq!(rows(&all["functions"], FUNCTIONS), ["child 1 400 400"]);
    assert_eq!(all["notes"], json!(["This is the latest run. Left out: 1 other recording."]));
    let part = json(&scratch, "out --match child --from 0.45 --to 0.6");
    assert_eq!(rows(&part["functions"], FUNCTIONS), ["child 1 100 100"]);
    assert_eq!(json(&scratch, "out --to 0.4")["run"]["processes"], 1);
    let named = json(&scratch, "out/recording-3000.rocprofsys");
    assert_eq!(rows(&named["functions"], FUNCTIONS), ["earlier 1 400 400"]);
}

#[test]
fn a_script_around_each_rank_gives_way_to_the_program_that_has_most_of_its_time() {
    for (ms, expected) in [(800, "solve 2"), (400, "script 2")] {
        let scratch = Scratch::new();
        let mut job = SyntheticJob::new(2);
        job.ranks.iter_mut().for_each(|rank| _ = rank.call("script", 1000 * MS));
        job.save(scratch.path("out/1"));
        for (folder, name, start, ms) in [(2, "solve", 10, ms), (3, "copy", 900, 50)] {
            let mut job = SyntheticJob::new(2);
            for rank in &mut job.ranks {
                rank.process.parent_pid = rank.process.pid;
                (rank.process.pid, rank.start_ns) = (rank.process.pid + folder, start * MS);
                rank.until(start * MS).call(name, ms * MS);
            }
            job.save(scratch.path(format!("out/{folder}")));
        }
        assert_eq!(rows(&json(&scratch, "out")["functions"], "name count"), [expected]);
    }
}

#[test]
fn a_run_begins_before_its_exec_and_is_one_process() {
    let (mut script, mut app) = (SyntheticRank::new(0, 1), SyntheticRank::new(0, 1));
    script.process.executable = "/bin/sh".into();
    script.call("prepare", 300 * MS).set("INSTRUMENTATION_INTERVAL", "10").ends = false;
    let time = script.ticks(script.now);
    script.record(&End { time, cause: EndCause::Exec, ..End::default() });
    app.start_ns = 300 * MS;
    app.until(300 * MS).call("solve", 700 * MS);
    let scratch = Scratch::new();
    for (mut part, id) in [(script, "4000"), (app, "4000_2")] {
        (part.process.rank, part.process.rank_count) = (None, None);
        let name = format!("recording-{id}.rocprofsys");
        std::fs::rename(part.save(&scratch.path("new")), scratch.path(name)).unwrap();
    }
    let screen = text(&scratch, "--summary .");
    assert!(screen.starts_with("app: 1.00 s on 1 thread, in"), "{screen}");
    assert!(screen.contains("Note: sh: Only one call in 10"), "{screen}");
    let found = |flags: &str| rows(&json(&scratch, &format!(". {flags}"))["functions"], FUNCTIONS);
    assert_eq!(found("--to 0.2"), ["prepare 1 200 200"]);
    assert_eq!(found("--from 0.2 --to 0.5"), ["solve 1 200 200", "prepare 1 100 100"]);
    assert_eq!(found("--from 0.9"), ["solve 1 100 100"]);
}

#[test]
fn a_run_without_times_says_where_its_results_are() {
    for (name, value, file) in
        [("MODE", "coverage", "coverage*.txt"), ("USE_CAUSAL", "on", "causal/")]
    {
        let notes = &json(&saved(SyntheticRank::new(0, 1).set(name, value)), "out")["notes"];
        assert!(notes[0].as_str().unwrap().contains(file), "{notes}");
    }
}

#[test]
fn kernels_polls_and_what_is_muted_or_missing() {
    let mut app = process();
    let gpu = app.gpu(0);
    let kernel = app.kernel(gpu, "saxpy", 1);
    (0..2).for_each(|_| _ = app.dispatch(gpu, kernel, (0, 3 * MS)));
    app.enter("spin").polls("MPI_Test", 10, 100).leave().pass(10 * MS);
    let time = app.ticks(app.now);
    app.record(&Muting { site: 2, time, muted: true }).ends = false;
    let scratch = saved(&app);
    let all = json(&scratch, "out --source devices");
    assert_eq!(rows(&all["functions"], FUNCTIONS), ["saxpy 2 6 6"]);
    let gpus = json!({ "kernels": 2, "kernel_ns": 6 * MS, "transfers": 0, "transfer_ns": 0 });
    assert_eq!((&all["gpus"], &all["muted"]), (&gpus, &json!(["dot"])));
    assert_eq!(all["estimated_overhead"]["time_ns"], 7 * 40 + 3 * 60 + 10 * 40);
    assert_eq!(json(&scratch, "out --thread all")["gpus"], gpus);
    let callers = json(&scratch, "out --source devices --callers .");
    assert_eq!(rows(&callers["callers"], "caller name count"), ["GPU 0 saxpy 2"]);
    let screen = text(&scratch, "--summary out");
    for part in ["dot [muted]\n", "Muted          dot\n", "Note: The recording has no end"] {
        assert!(screen.contains(part), "{screen}");
    }
}

#[test]
fn a_question_without_an_answer_says_why() {
    let scratch = saved(&process());
    for (words, status, message) in [
        ("out --rank 1", 1, "has none of these ranks"),
        ("out --thread 7", 1, "has none of these threads"),
        ("out --tree --from 9", 1, "has nothing in this window"),
        ("out --source samples", 1, "has no times from samples"),
        ("out --callers nobody", 1, "matches 'nobody'"),
        ("out --match nobody --format csv", 1, "matches 'nobody'"),
        ("missing --tree", 1, "cannot read missing"),
        ("out --match (", 2, "invalid value '('"),
        ("out --rank 3-1", 2, "expected numbers and ranges"),
        ("out --tree --callers dot", 2, "cannot be used with"),
        ("out --tree -o elsewhere", 2, "cannot be used with"),
    ] {
        assert_refused(&scratch, words, status, message);
    }
    assert_eq!(scratch.find(".*").len(), 1);
}
