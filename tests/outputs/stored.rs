//! Recordings that earlier releases wrote still give the same outputs. The files in
//! `testdata/recordings/` are never made again: a new format version adds one.

use rocprof_sys_harness::{Scratch, testdata};

/// Made with [`crate::script::Script`], in blocks of 50 slots.
#[test]
fn format_version_1() {
    let scratch = Scratch::new();
    let recording = testdata("recordings/version-1.rocprofsys");
    let finished = scratch.ours("report").args(["-o", "out"]).arg(recording).succeed();
    let headline = "app: run time 2.00 s, peak memory 12.3 MB, 317 calls on 2 threads";
    assert!(finished.stderr.contains(headline), "{finished}");

    let profile = scratch.profile();
    for (path, calls, ns) in [
        ("main", 1, 2_000_000_000u64),
        ("main > step", 100, 100 * 5_020),
        ("main > step > leaf", 100, 100 * 20),
        ("main > phase > solve", 1, 500_000_000),
        ("main > thrower", 1, 700),
        ("main > hot [muted]", 12, 12 * 5),
        ("worker", 1, 100 * 40),
        ("worker > leaf", 100, 100 * 40),
    ] {
        let seconds: f64 = profile.matching(path).map(|row| row.sum).sum();
        assert_eq!((profile.calls(path), (seconds * 1e9).round() as u64), (calls, ns), "{path}");
    }
    assert_eq!(profile.matching("thrower").next().unwrap().json["unwound"], 1);

    let trace = scratch.trace();
    assert_eq!(["leaf", "tick"].map(|name| trace.slices(name)), [200, 1]);
    let annotations = "select display_value from slice join args using (arg_set_id) \
                       where name = 'phase' and key like 'debug.%' order by key";
    assert_eq!(trace.texts(annotations), ["a text that fills several slots", "7"]);
}
