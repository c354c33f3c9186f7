//! What is collected: windows, the interval and components.

use rocprof_sys_harness::{Profile, Scratch};

use crate::rewritten;

fn run_windows(
    scratch: &Scratch,
    setting: &str,
    value: &str,
    arguments: &[&str],
) -> Vec<(u64, u64)> {
    scratch.remove_outputs();
    let command =
        scratch.command("./app.inst").args(arguments).env(format!("ROCPROFSYS_{setting}"), value);
    let run = command.env("ROCPROFSYS_TRACE_PERIOD_CLOCK_ID", "cputime").succeed();
    assert!(run.stderr.contains("trace windows"), "{run}");
    let mut counts: Vec<_> = scratch
        .profiles()
        .iter()
        .map(|profile| (profile.calls("early"), profile.calls("late")))
        .collect();
    counts.sort();
    counts
}

#[test]
fn only_calls_in_a_window_are_recorded() {
    let scratch = rewritten("gcc", "windows.c");
    assert_eq!(run_windows(&scratch, "TRACE_DELAY", "0.3", &[]), [(0, 1)]);
    assert_eq!(run_windows(&scratch, "TRACE_DELAY", "0.3", &["fork"]), [(0, 0), (0, 1)]);
    assert_eq!(
        run_windows(&scratch, "TRACE_PERIODS", "0:0.3 0.01:0.01:2:monotonic 0.01:0", &[]),
        [(1, 1)]
    );
    assert_eq!(run_windows(&scratch, "TRACE_DURATION", "0.3", &[]), [(1, 0)]);
    assert_eq!(scratch.trace().slices("main"), 1);
    assert!(scratch.profile().rows.iter().all(|row| row.json.get("unfinished").is_none()));
}

#[test]
fn a_run_that_its_settings_leave_without_results_says_why_and_only_once() {
    let scratch = rewritten("gcc", "windows.c");
    for (setting, value, reason) in [
        (
            "ROCPROFSYS_MODE",
            "coverage",
            "rewrite the program with rocprof-sys-instrument --coverage",
        ),
        ("ROCPROFSYS_INIT_ENABLED", "off", "begins only at rocprofsys_user_start_trace"),
    ] {
        let run = scratch.command("./app.inst").arg("fork").env(setting, value).succeed();
        assert_eq!(run.stderr.matches(reason).count(), 1, "{run}");
    }
}

#[test]
fn an_interval_keeps_every_nth_call_of_each_function() {
    let scratch = rewritten("gcc", "calls.c");
    scratch.command("./app.inst").env("ROCPROFSYS_INSTRUMENTATION_INTERVAL", "4").succeed();
    let profile = scratch.profile();
    // Calls 0, 4 and 8 of outer; calls 0, 4, ... 28 of inner, of which 0, 12 and 24 lie in those.
    let counts = ["main", "outer", "outer > inner", "main > inner"].map(|path| profile.calls(path));
    assert_eq!(counts, [1, 3, 3, 5]);
}

#[test]
fn a_component_that_is_read_in_a_forked_child_starts_from_that_child() {
    let scratch = rewritten("gcc", "windows.c");
    let command = scratch.command("./app.inst").arg("fork");
    command.env("ROCPROFSYS_TIMEMORY_COMPONENTS", "thread_cpu_clock").succeed();
    let profiles: Vec<_> =
        scratch.find(r"thread_cpu_clock-\d+\.json").iter().map(Profile::read).collect();
    assert_eq!(profiles.iter().map(|profile| profile.calls("late")).sum::<u64>(), 1);
    assert!(profiles.iter().flat_map(|profile| &profile.rows).all(|row| row.sum >= 0.0));
}

#[test]
fn components_measure_each_region() {
    let scratch = rewritten("gcc", "resources.c");
    let components = "cpu_clock thread_cpu_clock peak_rss page_rss num_minor_page_faults \
                      voluntary_context_switch read_char written_char trip_count";
    let command = scratch.command("./app.inst").env("ROCPROFSYS_TIMEMORY_COMPONENTS", components);
    let run = command.env("ROCPROFSYS_MEMORY_UNITS", "B").succeed();
    let sum = |component: &str, function: &str| -> f64 {
        let profile = Profile::read(scratch.find_one(&format!(r"{component}-\d+\.json")));
        assert!(profile.calls(function) > 0, "{component} has no {function}");
        profile.matching(function).map(|row| row.sum).sum()
    };
    for clock in ["cpu_clock", "thread_cpu_clock"] {
        assert!(sum(clock, "main > compute") >= 0.049, "{clock}");
    }
    for memory in ["peak_rss", "page_rss"] {
        assert!(sum(memory, "touch") > 64e6 && sum(memory, "doze") < 64e6, "{memory}");
    }
    assert!(sum("num_minor_page_faults", "touch") >= 1.0);
    assert!(sum("voluntary_context_switch", "doze") >= 3.0);
    assert_eq!(sum("trip_count", "copy"), 3000.0);
    // A kernel can be built without the accounting of I/O.
    if std::path::Path::new("/proc/thread-self/io").exists() {
        for function in ["main", "copy"] {
            assert_eq!(
                (sum("read_char", function), sum("written_char", function)),
                (21_000.0, 15_000.0)
            );
        }
    } else {
        assert!(run.stderr.contains("read_char is not measured"), "{run}");
    }
}
