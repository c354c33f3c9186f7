//! `rocprof-sys-report diff`.

use rocprof_sys_harness::{Scratch, Status, SyntheticRank};
use rocprof_sys_recording::records::Muting;

use super::{MS, assert_refused, json, rows};

fn run(calls: &[(&str, u64)]) -> SyntheticRank {
    let mut app = SyntheticRank::new(0, 1);
    calls.iter().for_each(|&(name, ms)| _ = app.call(name, ms * MS));
    app
}

/// Both last 1 s.
fn two_runs() -> Scratch {
    let scratch = Scratch::new();
    run(&[("solve", 500), ("io", 398), ("gone", 100), ("tiny", 2)]).save(&scratch.path("a"));
    run(&[("solve", 600), ("io", 389), ("new", 5), ("tiny", 3), ("tiny", 3)])
        .save(&scratch.path("b"));
    scratch
}

fn status(scratch: &Scratch, words: &str) -> Status {
    scratch.ours("report").arg("diff").words(words).run().status
}

#[test]
fn the_changes_and_the_verdict() {
    let scratch = two_runs();
    let finished = scratch.ours("report").words("diff a b --threshold 10%").run();
    let screen = "\
Before    app: 1.00 s on 1 thread, in a
After     app: 1.00 s on 1 thread, in b
Run time  1.00 s to 1.00 s, +0.0%

The self time of each function, from calls

   BEFORE    AFTER    CHANGE       BY    FUNCTION
   500 ms   600 ms   +100 ms   +20.0%  ! solve
   100 ms     0 ns   -100 ms  -100.0%    gone
   398 ms   389 ms  -9.00 ms    -2.3%    io
     0 ns  5.00 ms  +5.00 ms        -    new
  2.00 ms  6.00 ms  +4.00 ms  +200.0%    tiny

Past the threshold of 10%: 1 function (marked !).
";
    assert_eq!((finished.status, finished.stdout.as_str()), (Status::Exited(3), screen));
    let counts = json(&scratch, "diff a b --metric count");
    let expected = ["gone 1 0 -100.0", "new 0 1 null", "tiny 1 2 100.0"];
    assert_eq!(rows(&counts["changes"], "name before after change_percent"), expected);
    assert_eq!(scratch.find(".*").len(), 2);
}

#[test]
fn only_growth_past_the_threshold_gives_status_3() {
    let scratch = two_runs();
    let mut idle = run(&[("solve", 500), ("io", 398), ("gone", 100), ("tiny", 2)]);
    idle.pass(500 * MS).save(&scratch.path("idle"));
    let mut muted = run(&[("solve", 1000)]);
    let time = muted.ticks(muted.now);
    muted.record(&Muting { site: 0, time, muted: true }).save(&scratch.path("muted"));
    for (words, expected) in [
        ("a b", 0),
        ("a a --threshold 0", 0),
        ("a b --threshold 19.9", 3),
        ("a b --threshold 20", 0),
        ("a b --threshold 20 --min-time 5ms", 3),
        ("a b --threshold 20 --min-time 6ms", 0),
        ("a b --threshold 1 --match io", 0),
        ("a b --threshold 1 --top 1 --to 0.5", 0),
        ("a b --threshold 99 --metric count --match tiny", 3),
        ("a idle --threshold 49", 3),
        ("a idle --threshold 50", 0),
        ("idle a --threshold 1", 0),
        ("a muted --threshold 1", 0),
    ] {
        assert_eq!(status(&scratch, words), Status::Exited(expected), "{words}");
    }
}

#[test]
fn an_error_is_never_taken_for_a_verdict() {
    let scratch = two_runs();
    run(&[]).save(&scratch.path("empty"));
    for (words, status, message) in [
        ("diff a missing --threshold 1", 1, "cannot read missing"),
        ("diff a empty --threshold 1", 1, "has no times from calls"),
        ("diff a b --threshold 1 --match nobody", 1, "no function of either run matches"),
        ("diff a b --threshold much", 2, "expected a percentage"),
        ("diff a b --min-time 1", 2, "--threshold"),
        ("diff a b --threshold 1 --min-time 1 --metric count", 2, "does not apply to counts"),
        ("diff a", 2, "AFTER"),
    ] {
        assert_refused(&scratch, words, status, message);
    }
    scratch.write("b/recording-1.rocprofsys", "not a recording");
    assert_eq!(status(&scratch, "a b --threshold 1"), Status::Exited(1));
}
