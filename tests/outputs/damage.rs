//! Recordings that are damaged or were never finished.

use rocprof_sys_harness::{Scratch, Status};

use crate::script::{MILLISECOND, Script, assert_has};

fn steps(count: usize) -> Script {
    let mut script = Script::new();
    script.enter("main");
    (0..count).for_each(|_| _ = script.enter("step").pass(3).call("leaf", 2).leave());
    script.leave();
    script
}

#[test]
fn a_recording_without_an_end_shows_where_each_thread_was() {
    let mut script = Script::new();
    script.enter("main").call("done", MILLISECOND).enter("wait").thread(1).call("finished", 1);
    script.thread(2).enter("worker").pass(MILLISECOND).enter("lock").ends = false;
    let (scratch, finished) = script.report("");
    let expected = "\
[rocprof-sys] thread 0 was last in:
[rocprof-sys]     wait (app.c:12), since 0.001000 s
[rocprof-sys]     main (app.c:10), since 0.000000 s
[rocprof-sys] thread 2 was last in:
[rocprof-sys]     lock (app.c:15), since 0.002000 s
[rocprof-sys]     worker (app.c:14), since 0.001000 s
";
    assert_has(&finished.stderr, expected);
    assert_has(&scratch.read("out/wall_clock-4711.txt"), "The recording has no end");
    assert_eq!(scratch.trace().slices("lock"), 1);
}

#[test]
fn a_damaged_block_costs_only_its_own_calls_and_every_output_says_so() {
    // Large enough to be read in several stretches, side by side.
    let mut bytes = steps(200_000).bytes();
    let length = bytes.len();
    [length / 4, length / 2].into_iter().for_each(|place| bytes[place] ^= 1);
    let scratch = Scratch::new();
    scratch.write("out/recording-4711.rocprofsys", bytes);
    let finished = scratch.ours("report").words("--budget 1 out").succeed();
    assert_eq!(scratch.profile().calls("main > step > leaf"), 200_000 - 2 * 250);
    let trace = scratch.trace();
    assert_eq!(["main", "events are missing from here on"].map(|name| trace.slices(name)), [1, 2]);
    let in_trace = trace.texts("select name from slice where category = 'rocprof-sys'").join("\n");
    let files = ["wall_clock-4711.txt", "wall_clock-4711.json", "metadata-4711.json"];
    let in_files = files.map(|file| scratch.read(format!("out/{file}")));
    for text in in_files.into_iter().chain([finished.stderr, in_trace]) {
        assert_has(&text, "The recording is damaged");
        assert_has(&text, "Events are missing");
    }
}

#[test]
fn whatever_is_damaged_the_outputs_are_valid_and_invent_nothing() {
    let mut script = steps(300);
    script.slots_in_a_block = 101;
    let (whole, mut random) = (script.bytes(), fastrand::Rng::with_seed(4));
    for round in 0..40 {
        let (mut bytes, scratch) = (whole.clone(), Scratch::new());
        let place = random.usize(16..if round % 4 == 0 { 400 } else { whole.len() });
        let end = (place + random.usize(1..600)).min(whole.len());
        match round % 3 {
            0 => bytes[place..end].iter_mut().for_each(|byte| *byte ^= random.u8(1..)),
            1 => drop(bytes.drain(place..end)),
            _ => bytes.truncate(place),
        }
        scratch.write("recording.rocprofsys", bytes);
        let finished = scratch.ours("report").arg("recording.rocprofsys").run();
        assert_eq!(finished.status, Status::Exited(0), "round {round}: {finished}");
        assert!(["is damaged", "has no end"].iter().any(|note| finished.stderr.contains(note)));
        let calls: u64 = scratch.profile().rows.iter().map(|row| row.count).sum();
        let slices = scratch.trace().integer("select count(*) from slice where category = 'host'");
        assert!(calls <= 601 && slices as u64 == calls, "round {round}: {calls}, {slices}");
    }
}
