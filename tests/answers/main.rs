//! What `rocprof-sys-report` prints. Most recordings are generated, so that every time is known.

mod diff;
mod files;
mod formats;
mod questions;
mod real;
mod threads;

use rocprof_sys_harness::{Scratch, Status, SyntheticJob, SyntheticRank};
use serde_json::Value;

const MS: u64 = 1_000_000;

/// `main` lasts 1 s: 100 ms of its own, `solve` of 500 ms with `dot` of 200 ms at its end, `dot` of
/// 100 ms, and `walk` of 300 ms with `walk` of 200 ms at its start. Thread 1 takes a lock for 50 ms.
fn process() -> SyntheticRank {
    let mut app = SyntheticRank::new(0, 1);
    (app.process.rank, app.process.rank_count) = (None, None);
    app.enter("main").pass(100 * MS).enter("solve").pass(300 * MS).call("dot", 200 * MS).leave();
    app.call("dot", 100 * MS).enter("walk").call("walk", 200 * MS).pass(100 * MS).leave().leave();
    app.thread(1).now = 0;
    app.call("pthread_mutex_lock", 50 * MS).thread(0).until(1000 * MS);
    app
}

/// Rank r works for (r + 1) × 100 ms, and then all meet.
fn job() -> SyntheticJob {
    let mut job = SyntheticJob::new(3);
    for (rank, ms) in job.ranks.iter_mut().zip([100, 200, 300]) {
        rank.enter("main").call("work", ms * MS);
    }
    job.allreduce(8).ranks.iter_mut().for_each(|rank| _ = rank.leave());
    job
}

fn saved(process: &SyntheticRank) -> Scratch {
    let scratch = Scratch::new();
    process.save(&scratch.path("out"));
    scratch
}

#[track_caller]
fn text(scratch: &Scratch, words: &str) -> String {
    scratch.ours("report").words(words).succeed().stdout
}

#[track_caller]
fn json(scratch: &Scratch, words: &str) -> Value {
    serde_json::from_str(&text(scratch, &format!("{words} --format json"))).unwrap()
}

/// The values of `keys` in each row, with times in milliseconds.
fn rows(list: &Value, keys: &str) -> Vec<String> {
    let cell = |row: &Value, key: &str| match &row[key] {
        Value::String(text) => text.clone(),
        value if key.ends_with("_ns") => (value.as_f64().unwrap() / MS as f64).to_string(),
        value => value.to_string(),
    };
    let line = |row| Vec::from_iter(keys.split(' ').map(|key| cell(row, key))).join(" ");
    list.as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn assert_refused(scratch: &Scratch, words: &str, status: i32, message: &str) {
    let run = scratch.ours("report").words(words).run();
    assert_eq!((run.status, run.stdout.as_str()), (Status::Exited(status), ""), "{run}");
    assert!(run.stderr.contains(message), "{run}");
}
