//! Stacks are whole without frame pointers, and name the files that were loaded at their time.

use rocprof_sys_harness::{Scratch, Workload};

use crate::samples::Samples;
use crate::{COMPILER, app, built, preloaded, sampling};

fn assert_every_kind_of_frame(samples: &Samples) {
    for path in [
        "_start > main > sort > libc.so.6 > compare > leaf",
        "_start > main > signalled > libc.so.6 > on_signal > leaf",
        "_start > main > signalled_on_another_stack > on_signal > leaf",
        "_start > main > read_clock > libc.so.6 > [vdso]",
        "_start > main > realigned > leaf",
        "_start > main > call_often",
        "libc.so.6 > worker > leaf",
    ] {
        samples.assert_whole(path);
    }
    samples.assert_whole("main > recurse > leaf");
    for sample in samples.under("recurse > leaf") {
        assert_eq!(sample.frames.iter().filter(|frame| *frame == "recurse").count(), 1000);
    }
    samples.assert_cut_at_most_one_in(200);
}

#[test]
fn stacks_pass_through_libc_signal_frames_and_the_vdso() {
    let scratch = built("stacks");
    app(&scratch, 2000).succeed();
    assert_every_kind_of_frame(&Samples::of(&scratch));
}

#[test]
fn stacks_pass_through_clones_and_probes_and_share_the_events_threads() {
    let scratch = built("stacks");
    scratch.instrument("-i 0", "app", "app.inst");
    sampling(scratch.command("./app.inst"), 2000).env("ROCPROFSYS_THROTTLE", "off").succeed();
    let samples = Samples::of(&scratch);
    assert_every_kind_of_frame(&samples);
    samples.assert_whole("_start > main > call_often > librocprof-sys.so.1");
    assert_eq!(samples.threads_in("worker"), [1]);
    assert_eq!(samples.recording.threads().count(), 2);
    assert!(samples.recording.event_bytes(1) > 0);
}

#[test]
fn a_library_in_the_place_of_another_has_its_own_frames() {
    let scratch = built("plugins");
    for (name, flags) in [("one", ""), ("two", "-O0")] {
        let compiler = format!("{COMPILER} -shared -fPIC -DWORK={name} {flags}");
        scratch.compile(&compiler, "sampler/plugins.c", &format!("lib{name}.so"));
    }
    app(&scratch, 1000).succeed();
    let samples = Samples::of(&scratch);
    for (caller, right, wrong) in
        [("early", "one", "two"), ("between", "two", "one"), ("late", "one", "two")]
    {
        samples.assert_whole(&format!("main > {caller} > use > {right}"));
        assert_eq!(samples.under(&format!("{caller} > {wrong}")).count(), 0);
    }
}

#[test]
fn stacks_of_real_programs_reach_the_first_frame() {
    for workload in [Workload::Python, Workload::Cc1plus, Workload::DuckDb] {
        let scratch = Scratch::new();
        preloaded(workload.command(&scratch, &workload.original(), 1), 5000).succeed();
        let processes = Samples::of_each_process(&scratch);
        let samples = processes.iter().max_by_key(|samples| samples.all.len()).unwrap();
        samples.assert_cut_at_most_one_in(200);
    }
}
