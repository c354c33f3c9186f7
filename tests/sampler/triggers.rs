//! Each trigger gives the samples that were asked for, with their weights, or a note says why not.

use rocprof_sys_harness::Scratch;
use rocprof_sys_recording::samples::Trigger;

use crate::samples::Samples;
use crate::{COMPILER, app, built, sampling};

const NO_PERF: &str = "no overflow samples";

fn assert_split(samples: &Samples) {
    for (function, expected_ms) in [("half", 500.0), ("three_tenths", 300.0), ("fifth", 200.0)] {
        let cpu_ms = samples.cpu_ms(function);
        assert!((cpu_ms - expected_ms).abs() < 80.0, "{cpu_ms} ms in {function}");
    }
}

/// However busy the machine, a rate is per second of CPU time.
fn assert_rate_or_note(samples: &Samples, rate: usize) {
    let count = samples.all.len();
    let is_explained = samples.notes.contains("times a second");
    assert!(count < rate * 13 / 10 && (count > rate * 8 / 10 || is_explained), "{count} samples");
}

#[test]
fn samples_weigh_the_cpu_time_in_user_mode_and_in_the_kernel() {
    let scratch = built("split");
    app(&scratch, 1000).succeed();
    let samples = Samples::of(&scratch);
    assert_split(&samples);
    assert_rate_or_note(&samples, 1000);
}

#[test]
fn without_perf_the_weights_are_the_same_and_a_note_explains_the_rate() {
    let scratch = built("split");
    scratch.compile("gcc", "sampler/without_perf.c", "without_perf");
    let run = scratch.command("./without_perf").arg(rocprof_sys_harness::binary("rocprof-sys-run"));
    sampling(run.words("-- ./app"), 5000).succeed();
    let samples = Samples::of(&scratch);
    assert_split(&samples);
    assert_rate_or_note(&samples, 5000);
}

#[test]
fn real_time_finds_a_blocked_thread_with_or_without_frame_pointers() {
    let scratch = built("waiting");
    for flags in ["-O2 -fomit-frame-pointer", "-O0"] {
        scratch.compile(&format!("gcc {flags}"), "sampler/waiting.c", "app");
        let triggers = ["ROCPROFSYS_SAMPLING_REALTIME", "ROCPROFSYS_SAMPLING_CPUTIME"];
        app(&scratch, 500).envs(triggers.map(|name| (name, "on"))).succeed();
        let samples = Samples::of(&scratch);
        scratch.remove_outputs();
        for trigger in [Trigger::CpuTime, Trigger::RealTime] {
            assert!(samples.under("main > work").any(|sample| sample.trigger == trigger));
        }
        let real = samples.all.iter().filter(|sample| sample.trigger == Trigger::RealTime);
        assert!(real.map(|sample| sample.wall_ms).sum::<f64>() > 600.0);
        if !samples.notes.contains("Blocked threads were not sampled") {
            samples.assert_whole("_start > main > nap > libc.so.6");
            let mut asleep = samples.under("nap").filter(|sample| sample.is_blocked).peekable();
            assert!(asleep.peek().is_some());
            assert!(asleep.all(|it| it.trigger == Trigger::RealTime && it.cpu_ms == 0.0));
        }
    }
}

#[test]
fn a_counter_overflows_where_its_events_happen() {
    let scratch = built("waiting");
    let command = app(&scratch, 300).env("ROCPROFSYS_SAMPLING_OVERFLOW", "on");
    let command = command.env("ROCPROFSYS_SAMPLING_OVERFLOW_EVENT", "page-faults");
    let run = command.env("ROCPROFSYS_SAMPLING_OVERFLOW_FREQ", "100").succeed();
    let samples = Samples::of(&scratch);
    if !samples.notes.contains(NO_PERF) && !run.stderr.contains(NO_PERF) {
        samples.assert_whole("main > touch");
        assert!(samples.all.iter().all(|sample| sample.trigger == Trigger::Overflow));
        assert!(samples.all.len() <= samples.under("touch").count() + 3);
    }
}

#[test]
fn nothing_is_sampled_before_the_delay_or_after_the_duration() {
    let scratch = built("waiting");
    app(&scratch, 1000).env("ROCPROFSYS_SAMPLING_DELAY", "3600").succeed();
    assert_eq!(Samples::of(&scratch).all.len(), 0);
    scratch.remove_outputs();
    // The program has slept for longer than that when it touches its pages.
    app(&scratch, 1000).env("ROCPROFSYS_SAMPLING_DURATION", "0.4").succeed();
    assert_eq!(Samples::of(&scratch).under("touch").count(), 0);
    scratch.remove_outputs();
    app(&scratch, 1000).env("ROCPROFSYS_SAMPLING_DELAY", "0.3").succeed();
    let samples = Samples::of(&scratch);
    samples.assert_whole("main > touch");
    assert!(samples.cpu_ms("touch") < 150.0);
}

#[test]
fn new_threads_and_forked_children_are_sampled_and_our_thread_is_not() {
    let scratch = built("family");
    app(&scratch, 1000).succeed();
    let mut processes = Samples::of_each_process(&scratch);
    processes.sort_by_key(|samples| samples.under("in_child").count());
    let [parent, child] = &processes[..] else { panic!("{} recordings", processes.len()) };
    for (function, thread) in [("first", 1), ("second", 2), ("unannounced", 3)] {
        parent.assert_whole(function);
        assert_eq!(parent.threads_in(function), [thread]);
    }
    assert_eq!(parent.recording.threads().map(|it| &it.name[..]).collect::<Vec<_>>(), ["app"; 4]);
    child.assert_whole("_start > main > in_child");
    assert_eq!(child.threads_in("in_child"), [0]);
}

#[test]
fn the_thread_list_chooses_by_order_of_creation() {
    let scratch = built("family");
    app(&scratch, 1000).arg("short").env("ROCPROFSYS_SAMPLING_TIDS", "2").succeed();
    let samples = Samples::of(&scratch);
    samples.assert_whole("second");
    assert!(samples.recording.sampled_threads().eq([2]));
}

#[test]
fn threads_that_are_shorter_than_a_period_get_samples_and_a_note_says_how_much_is_missing() {
    let scratch = built("brief_threads");
    app(&scratch, 100).succeed();
    let samples = Samples::of(&scratch);
    samples.assert_whole("brief");
    assert!(samples.under("brief").count() < 250);
    assert!(samples.notes.contains("% of the CPU time is in no sample"), "{}", samples.notes);
}

#[test]
fn the_samplers_thread_spoils_no_change_of_ids_or_namespaces_and_sampling_goes_on() {
    let scratch = Scratch::new();
    scratch.compile(COMPILER, "runtime/identity.c", "app");
    let original = scratch.command("./app").succeed();
    let run = app(&scratch, 1000).arg("at once").succeed();
    assert_eq!(run.stdout, original.stdout);
    assert!(run.stderr.contains("others: 7\n"), "{run}");

    let scratch = built("split");
    app(&scratch, 1000).arg("after a change of ids").succeed();
    let samples = Samples::of(&scratch);
    assert_split(&samples);
    assert_rate_or_note(&samples, 1000);
}
