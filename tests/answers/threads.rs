//! Threads: those that are idle, those that are uneven, and what several do to the figures.

use rocprof_sys_harness::{Scratch, SyntheticJob, SyntheticRank};
use rocprof_sys_recording::records::Muting;
use serde_json::{Value, json};

use super::{MS, assert_refused, json, process, rows, saved, text};

/// Goes back to the start, on another thread.
fn restart(app: &mut SyntheticRank, thread: u32) -> &mut SyntheticRank {
    app.thread(thread).now = 0;
    app
}

#[test]
fn idle_time_is_a_note_unless_threads_are_named() {
    let mut app = process();
    restart(&mut app, 2).call("epoll_wait", 900 * MS).call("pthread_cond_wait", 80 * MS);
    restart(&mut app, 3).call("pthread_cond_wait", 700 * MS);
    app.enter("task").call("pthread_cond_wait", 20 * MS).leave();
    app.thread(0).until(1000 * MS).call("usleep", 30 * MS);
    let scratch = saved(&app);
    let answer = |flags: &str| json(&scratch, &format!("out --match wait|sleep|lock {flags}"));
    let waits = |flags| rows(&answer(flags)["functions"], "name self_ns");
    assert_eq!(waits(""), ["pthread_mutex_lock 50", "usleep 30", "pthread_cond_wait 20"]);
    assert_eq!(waits("--thread all")[..2], ["epoll_wait 900", "pthread_cond_wait 800"]);
    assert_eq!(waits("--thread 2"), ["epoll_wait 900", "pthread_cond_wait 80"]);
    let note = |time| {
        format!(
            "Left out of the calls: {time} in which 2 threads sat idle, in epoll_wait, \
             pthread_cond_wait. rocprof-sys-report --thread all includes it."
        )
    };
    assert_eq!(answer("")["notes"], json!([note("1.68 s")]));
    assert_eq!(answer("--from 0.6")["notes"], json!([note("480 ms")]));
    assert_eq!(answer("--thread all")["notes"], json!([]));
    assert_refused(&scratch, "out --callers epoll", 1, &note("1.68 s"));
}

#[test]
fn threads_that_run_the_same_function_are_compared() {
    let team = |times: [u64; 3]| {
        let mut app = process();
        for (thread, ms) in (2..).zip(times) {
            restart(&mut app, thread).enter("worker").call("relax", ms * MS);
            app.call("pthread_barrier_wait", (900 - ms) * MS).leave();
        }
        app.until(1000 * MS);
        app
    };
    let uneven = |app: &SyntheticRank, flags: &str| {
        json(&saved(app), &format!("out {flags}"))["thread_imbalance"].take()
    };
    let mut app = team([800, 900, 100]);
    let expected = json!({
        "name": "relax", "rank": null, "pid": 4000, "thread": 3, "threads": 3,
        "max_ns": 900 * MS, "mean_ns": 600 * MS, "percent": 50.0,
    });
    assert_eq!(uneven(&app, ""), expected);
    let line = "Threads        thread 3 spends 900 ms in relax, 50.0% above the mean of the 3 that run it\n";
    assert!(text(&saved(&app), "--summary out").contains(line));
    assert_eq!(uneven(&app, "--thread 2,4")["mean_ns"], 450 * MS);
    assert_eq!(uneven(&app, "--to 0.4")["mean_ns"], 300 * MS);
    assert_eq!(uneven(&team([800, 860, 800]), ""), Value::Null);
    let (site, time) = (app.work_name("relax"), app.ticks(app.now));
    assert_eq!(uneven(app.record(&Muting { site, time, muted: true }), ""), Value::Null);
}

#[test]
fn the_overhead_of_threads_does_not_add_up() {
    let mut app = SyntheticRank::new(0, 1);
    for thread in 0..8 {
        restart(&mut app, thread);
        (0..1000).for_each(|_| _ = app.call("step", 1000));
    }
    let overhead = &json(&saved(&app), "out")["estimated_overhead"];
    let found = ["time_ns", "max_thread_ns", "percent"].map(|key| overhead[key].to_string());
    assert_eq!(found, ["320000", "40000", "4.0"]);
}

#[test]
fn a_thread_that_listens_for_messages_does_not_hide_the_imbalance_of_ranks() {
    let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(2));
    job.ranks.iter_mut().zip([100, 300]).for_each(|(rank, ms)| _ = rank.call("work", ms * MS));
    job.save(scratch.path("no-mpi"));
    let line = "rank 1 runs for 300 ms, 50.0% above the mean of 200 ms\n";
    assert!(text(&scratch, "--summary no-mpi").contains(line));
    for rank in &mut job.allreduce(8).ranks {
        let end = rank.now;
        restart(rank, 1).call("MPI_Probe", end);
    }
    job.save(scratch.path("out"));
    let imbalance = json!({ "rank": 1, "max_ns": 300 * MS, "mean_ns": 200 * MS, "percent": 50.0 });
    assert_eq!(json(&scratch, "out")["imbalance"], imbalance);
}

#[test]
fn samples_of_uneven_idle_and_recursive_threads() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O0 -g -pthread", "answers/uneven.c", "app");
    scratch.ours("sample").words("-o cpu -- ./app").succeed();
    let all = json(&scratch, "cpu --match ^descend$");
    let uneven = &all["thread_imbalance"];
    assert_eq!(rows(&json!([uneven]), "name thread threads"), ["work 2 3"]);
    assert!((300e6..450e6).contains(&uneven["max_ns"].as_f64().unwrap()), "{uneven}");
    // Each sample of `work` has five calls of `descend` from itself, and counts once.
    let count = |flags: &str| json(&scratch, &format!("cpu {flags}"))["callers"][0]["count"].take();
    let of_recursion = count("--callers ^descend$ --match ^descend$").as_u64().unwrap();
    assert!(count("--callers ^work$").as_u64().unwrap() <= of_recursion);
    assert!(of_recursion <= all["functions"][0]["count"].as_u64().unwrap());

    scratch.ours("sample").words("--realtime --cputime -o real -- ./app").succeed();
    let answer = |flags: &str| json(&scratch, &format!("real --match ^(waiter|.*pause)$ {flags}"));
    let all = answer("");
    assert_eq!(rows(&all["functions"], "name"), ["waiter"]);
    assert_eq!(rows(&answer("--thread all")["functions"], "name").len(), 2);
    assert!(
        all["notes"][0].as_str().unwrap().contains("in which 1 thread sat idle, in pause"),
        "{all}"
    );
    let metadata: Value =
        serde_json::from_str(&scratch.read(scratch.find("metadata.*").last().unwrap())).unwrap();
    let taken = &metadata["rocprofiler-systems"]["metadata"]["sampling"]["samples"];
    assert_eq!(&all["estimated_overhead"]["samples"]["count"], taken);

    assert_refused(
        &scratch,
        "diff cpu real",
        1,
        "one was sampled by real time and one by CPU time",
    );
    process().save(&scratch.path("calls"));
    assert_refused(&scratch, "diff calls cpu", 1, "are from calls, and those in cpu");
}
