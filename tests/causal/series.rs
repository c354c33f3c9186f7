//! Real runs, from the command to the ranking. No test here looks at a gain, which depends on timing.

use rocprof_sys_harness::{Mpi, Scratch, Status, binary, read_with_coz};

use crate::experiments::{awaited, built};
use crate::generated::{ranking, records};

const FOLDER: &str = "rocprofsys-app-output";

/// For each run, its experiments as `function@speed-up`.
fn runs(scratch: &Scratch, name: &str) -> Vec<String> {
    let experiment = |it: &serde_json::Value| {
        format!("{}@{}", it["selection"]["info"]["dfunc"].as_str().unwrap(), it["virtual_speedup"])
    };
    let run = |record: &serde_json::Value| {
        Vec::from_iter(record["experiments"].as_array().unwrap().iter().map(experiment)).join(" ")
    };
    records(scratch, &format!("{FOLDER}/causal/{name}.json")).iter().map(run).collect()
}

#[test]
fn whole_runs_add_up_until_a_reset_and_are_ranked_once() {
    let scratch = built("gcc", "burner.c");
    let causal = |flags| scratch.ours("causal").words(flags).words("-e -- ./app").succeed();
    let run = causal("-n 3 -s 0 50 -F second");
    assert_eq!(run.stdout, "done\n".repeat(6));
    assert_eq!(runs(&scratch, "experiments"), ["second@0", "second@50"].repeat(3));
    assert_eq!(run.stderr.matches("Gain in the time of the whole run").count(), 1, "{run}");
    let again = ranking(&scratch, FOLDER);
    assert!(
        again[1] == "app: 6 experiments in 6 runs" && again[4].ends_with(" 6 second"),
        "{again:?}"
    );

    causal("-r -g -s 10 -F first second");
    assert_eq!(runs(&scratch, "experiments"), ["first@10", "second@10"]);

    let by_settings = scratch.ours("run").words("--use-causal --causal-end-to-end --use-pid off");
    let flags =
        "--time-output off --causal-fixed-speedup 20 --causal-function-scope first -- ./app";
    let run = by_settings.words(flags).succeed();
    assert!(run.stderr.contains("app: 3 experiments in 3 runs"), "{run}");
}

#[test]
fn the_ranks_of_all_jobs_add_to_one_file() {
    let scratch = built("gcc", "burner.c");
    let job = Mpi::Open.launcher(&scratch, 2).arg("./app");
    let flags = r"-r -o ranks -e -s 0 30 -F first -l ^\./app$ --";
    let run = job.under(binary("rocprof-sys-causal"), flags).succeed();
    assert_eq!(runs(&scratch, "ranks"), ["first@0", "first@0", "first@30", "first@30"]);
    assert_eq!(run.stderr.matches("app: 4 experiments in 4 runs").count(), 1, "{run}");
}

#[test]
fn a_signal_ends_the_series_and_the_points_of_coz_are_ranked() {
    let scratch = built("gcc", "every_point.c");
    let command = scratch.ours("causal").words("-n 2 -m line -F ^callee$ -s 0,50 -- ./app");
    let running = awaited(&scratch, command, 1, 6);
    running.signal(libc::SIGTERM);
    let run = running.finish();
    assert_eq!(run.status, Status::Exited(128 + libc::SIGTERM), "{run}");
    assert!(run.stderr.contains("experiments in 1 run") && !run.stderr.contains("run 2"), "{run}");
    let lines = ranking(&scratch, FOLDER).join("\n");
    for chart in ["between visits of 'coz round'", "latency of 'coz request'"] {
        assert!(lines.contains(chart), "{lines}");
    }
    let curves = read_with_coz(&scratch.path(format!("{FOLDER}/causal/experiments.coz")));
    assert!(curves.iter().any(|it| it.contains("every_point.c:14|coz round|0|")), "{curves:?}");
}

#[test]
fn a_run_in_which_no_experiment_can_begin_is_the_last() {
    let scratch = built("gcc", "scopes.c");
    for (flags, expected) in
        [("", "need a progress point"), ("-e -B libnone", "='libnone', neither")]
    {
        let run = scratch.ours("causal").words(flags).words("-n 3 -- ./app").run();
        assert_eq!((&run.status, &*run.stdout), (&Status::Exited(1), "done\n"), "{run}");
        assert_eq!(run.stderr.matches(expected).count(), 1, "{run}");
    }
}

#[test]
fn a_run_that_a_signal_cuts_short_is_no_whole_run() {
    let scratch = built("gcc", "burner.c");
    let run = scratch.ours("causal").words("-e -s 50 -F first -- ./app stops").run();
    assert_eq!(run.status, Status::Exited(128 + libc::SIGTERM), "{run}");
    assert!(run.stderr.contains("The run was cut short"), "{run}");
    assert_eq!(runs(&scratch, "experiments"), [""]);
}

#[test]
fn a_setting_that_needs_calls_says_that_there_are_none() {
    let scratch = built("gcc", "burner.c");
    let command = scratch.ours("causal").env("ROCPROFSYS_CRITICAL_TRACE", "on");
    let run = command.words("-e -s 0 -F first -- ./app").succeed();
    assert!(run.stderr.contains("ROCPROFSYS_CRITICAL_TRACE needs a run of its own"), "{run}");
}
