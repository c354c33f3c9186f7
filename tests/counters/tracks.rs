//! Counter tracks, as Perfetto's trace processor reads them.

use std::path::Path;

use rocprof_sys_harness::{Cell, Trace};

use crate::{has_counted, rewritten, run};

/// The unit and the highest value of a track.
#[track_caller]
fn highest(trace: &Trace, name: &str) -> (String, f64) {
    let rows = trace.query(&format!(
        "select unit, max(value) from counter join process_counter_track t on t.id = track_id
         where name = '{name} (S)' group by t.id"
    ));
    match &rows.concat()[..] {
        [Cell::Text(unit), Cell::Real(value)] => (unit.clone(), *value),
        cells => panic!("{name}: {cells:?} among {:?}", names(trace)),
    }
}

#[track_caller]
fn assert_reaches(trace: &Trace, name: &str, least: f64, unit: &str) {
    let found = highest(trace, name);
    assert!(found.0 == unit && found.1 >= least, "{name}: {found:?}");
}

fn names(trace: &Trace) -> Vec<String> {
    trace.texts("select name from counter_track order by name")
}

#[test]
fn the_samples_of_a_plain_program_carry_its_threads_metrics() {
    let scratch = rewritten();
    let run = run(scratch.ours("sample").words("-C page-faults -- ./app"), "");
    let trace = scratch.trace();
    for (thread, faults) in [(0, 5000.0), (1, 1000.0)] {
        assert_reaches(&trace, &format!("Thread CPU time [{thread}]"), 0.01, "sec");
        assert_reaches(&trace, &format!("Thread Page Faults [{thread}]"), faults, "count");
        assert_reaches(&trace, &format!("Thread Context Switches [{thread}]"), 0.0, "count");
        let counted = format!("Thread Page faults of any kind [{thread}]");
        if has_counted(&run) {
            assert_reaches(&trace, &counted, faults, "count");
            assert!(highest(&trace, &counted).1 < faults + 2000.0);
        } else {
            assert!(!names(&trace).contains(&format!("{counted} (S)")));
        }
    }
    assert_reaches(&trace, "Thread Peak Memory Usage [0]", 20.0, "MB");
    for memory in ["CPU Memory Usage", "CPU Peak Memory"] {
        assert!((20.0..60.0).contains(&highest(&trace, memory).1), "{memory}");
    }
    // At the default rate, few readings have the I/O, but the last one does.
    if Path::new("/proc/self/io").exists() {
        assert_reaches(&trace, "I/O Read", 2.95, "MB");
    }
}

#[test]
fn the_process_is_sampled_without_its_stacks() {
    let scratch = rewritten();
    let settings = "CPU_FREQ_ENABLED=on NETWORK_INTERFACE=lo,none7 PROCESS_SAMPLING_FREQ=1000";
    let run = run(scratch.command("./app.inst"), settings);
    let trace = scratch.trace();
    for memory in ["Memory Usage", "Virtual Memory Usage", "Peak Memory"] {
        assert_reaches(&trace, &format!("CPU {memory}"), 20.0, "MB");
    }
    assert_reaches(&trace, "CPU Page Faults", 6000.0, "count");
    assert_reaches(&trace, "CPU Context Switches", 1.0, "count");
    let [user, kernel] = ["CPU User Time", "CPU Kernel Time"].map(|name| highest(&trace, name).1);
    assert!(user + kernel > 0.39, "{user} {kernel}");
    // A kernel can be built without the accounting of I/O.
    if Path::new("/proc/self/io").exists() {
        let [read, written] = ["I/O Read", "I/O Written"].map(|name| highest(&trace, name).1);
        assert!((read - 3.0).abs() < 0.05 && (written - 1.5).abs() < 0.05, "{read} {written}");
    }
    assert!(run.stderr.contains("no network interface 'none7'"), "{run}");
    if !run.stderr.contains("no network interface 'lo'") {
        assert_reaches(&trace, "Network Received [lo]", 0.0, "MB");
        assert_reaches(&trace, "Network Packets Sent [lo]", 0.0, "count");
    }
    let names = names(&trace);
    match names.iter().find_map(|name| name.strip_prefix("CPU Freq")?.strip_suffix(" (S)")) {
        Some(rest) => assert_reaches(&trace, &format!("CPU Freq{rest}"), 100.0, "MHz"),
        None => assert!(run.stderr.contains("the frequency of no CPU"), "{run}"),
    }
    assert!(!names.iter().any(|name| name.starts_with("Thread")), "{names:?}");
}

#[test]
fn settings_turn_tracks_off() {
    let scratch = rewritten();
    for (settings, expected) in [
        ("", &[][..]),
        ("USE_PROCESS_SAMPLING=on PROCESS_SAMPLING_DELAY=100000", &[]),
        (
            "USE_PROCESS_SAMPLING=on ENABLE_CATEGORIES=host,process_memory_hwm",
            &["CPU Peak Memory (S)"],
        ),
    ] {
        scratch.remove_outputs();
        run(scratch.command("./app.inst").arg("threads"), settings);
        assert_eq!(names(&scratch.trace()), expected, "{settings}");
    }
}

#[test]
fn a_window_begins_with_the_values_from_before_it() {
    let scratch = rewritten();
    run(scratch.command("./app.inst"), "USE_PROCESS_SAMPLING=on OUTPUT_PATH=out TIME_OUTPUT=off");
    // The program computes for 0.4 s.
    scratch.ours("report").words("--from 0.3 --to 0.3001 out").succeed();
    let trace = Trace::open(scratch.find_one(r".*-to-.*\.proto"));
    assert_reaches(&trace, "CPU Virtual Memory Usage", 1.0, "MB");
    assert!(trace.integer("select max(ts) - min(ts) from counter") <= 101_000);
}
