//! Recordings of the first release give the same results. Their sources lie beside them.

use rocprof_sys_harness::{Profile, Scratch, Trace};
use serde_json::{Value, json};

use crate::program::{assert_calls, assert_coverage};
use crate::{export, json, unpack_live_file, upgraded};

fn notes(scratch: &Scratch, metadata: &str) -> Value {
    json(scratch, metadata)["rocprofiler-systems"]["metadata"]["notes"].take()
}

/// The time of each function on the critical path, in tenths of a millisecond.
fn on_path<const N: usize>(scratch: &Scratch, names: [&str; N]) -> [u64; N] {
    let path = json(scratch, "out/critical-trace.json");
    names.map(|name| {
        let row = path["functions"].as_array().unwrap().iter().find(|row| row["name"] == name);
        row.map_or(0, |row| row["on_path_ns"].as_u64().unwrap() / 100_000)
    })
}

/// This one is of a run that never was, in blocks of 50 slots.
#[test]
fn calls_and_regions() {
    let scratch = upgraded();
    let finished = export(&scratch, "calls");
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

#[test]
fn a_job_with_its_messages_and_its_critical_path() {
    let scratch = upgraded();
    export(&scratch, "job");
    let job = json(&scratch, "out/job-profile.json");
    let of_ranks = |key: &str| json!([job["ranks"][0][key], job["ranks"][1][key]]);
    assert_eq!(of_ranks("sent_to"), json!([[[1, 5, 2000]], [[0, 3, 240]]]));
    assert_eq!(of_ranks("bytes_received"), json!([240, 2000]));
    assert_eq!(of_ranks("collectives"), json!([2, 2]));
    assert_eq!(job["notes"], json!([]));
    let trace = Trace::open(scratch.path("out/merged.proto"));
    let arrows = "select count(*) from flow join slice on slice.id = slice_in
                  where name = 'message received'";
    assert_eq!(trace.integer(arrows), 8);
    assert_eq!(on_path(&scratch, ["work", "MPI_Recv"]), [1037, 0]);
}

#[test]
fn locks_openmp_and_a_child() {
    let scratch = upgraded();
    export(&scratch, "threads");
    let profile = Profile::read(scratch.path("out/wall_clock.json"));
    let paths = ["locked > pthread_mutex_lock", "omp implicit task [threads.c:25]", "main > fork"];
    assert_eq!(paths.map(|path| profile.calls(path)), [6, 2, 1]);
    assert_eq!(Profile::read(scratch.path("out/wall_clock-6388.json")).calls("in_child"), 1);
    let names = ["in_child", "produce", "consume", "locked"];
    assert_eq!(on_path(&scratch, names), [302, 200, 100, 42]);
}

#[test]
fn samples_counters_and_metrics() {
    let scratch = upgraded();
    export(&scratch, "samples");
    // The frames of libc have names only where that is the same file.
    let stacks = scratch.read("out/sampling_cputime.folded");
    assert!(stacks.starts_with("_start;") && stacks.ends_with(";main;spin 471908\n"), "{stacks}");
    assert_eq!(Profile::read(scratch.path("out/sampling_cpu_clock.json")).calls("spin"), 48);
    let counters = "select name || ' ' || count(*) || ' ' || max(value) from counter
                    join counter_track on counter_track.id = track_id group by name order by name";
    let counters = scratch.trace().texts(counters);
    for counter in [
        "CPU Context Switches (S) 11 18.0",
        "CPU Peak Memory (S) 2 4.640768",
        "Thread CPU time [0] (S) 48 0.474245873",
        "Thread Page faults of any kind [0] (S) 3 24.0",
    ] {
        assert!(counters.iter().any(|found| found == counter), "{counter} in {counters:?}");
    }
}

/// This one ran on the double of ROCm: it is the `tour` of `testdata/gpu/rocm/app.c`.
#[test]
fn kernels_copies_and_counters_of_devices() {
    let scratch = upgraded();
    export(&scratch, "gpu");
    let times = Profile::read(scratch.path("out/device_time.json"));
    for (name, count, ns) in [
        ("saxpy", 3, 90_000),
        ("math::reduce<double>", 1, 20_000),
        ("node", 3, 15_000),
        ("MEMORY_COPY_HOST_TO_DEVICE", 1, 4096),
        ("PAGE_MIGRATE", 1, 20),
    ] {
        let seconds: f64 = times.matching(name).map(|row| row.sum).sum();
        assert_eq!((times.calls(name), (seconds * 1e9).round() as u64), (count, ns), "{name}");
    }
    let waves = Profile::read(scratch.path("out/rocprof-device-0-SQ_WAVES.json"));
    assert_eq!(waves.matching("saxpy").map(|row| row.sum).sum::<f64>(), 60.0);
    let launches = "select launch.name from flow join slice launch on launch.id = slice_out
                    join slice kernel on kernel.id = slice_in where kernel.name = 'saxpy'";
    assert_eq!(scratch.trace().texts(launches), ["hipLaunchKernel"; 3]);
    assert_eq!(notes(&scratch, "out/metadata.json"), json!([]));
}

#[test]
fn coverage_and_components() {
    let scratch = upgraded();
    export(&scratch, "coverage");
    assert_calls(&scratch, 40);
    assert_coverage(&scratch, 40);
    let memory = Profile::read(scratch.path("out/peak_rss.json"));
    assert_eq!(memory.calls_by_name(), scratch.profile().calls_by_name());
    assert_eq!(notes(&scratch, "out/metadata.json"), json!([]));
}

#[test]
fn the_live_buffers_of_a_killed_run() {
    let scratch = upgraded();
    unpack_live_file(&scratch);
    let finished = export(&scratch, "killed");
    assert!(finished.stderr.contains("its last events have been recovered"), "{finished}");
    assert_calls(&scratch, 2030);
    assert_coverage(&scratch, 2030);
}

#[test]
fn causal_experiments_give_the_results_that_were_stored_beside_them() {
    let scratch = upgraded();
    export(&scratch, "causal");
    let [then, now] = ["causal/experiments.json", "out/causal/experiments.json"]
        .map(|path| json(&scratch, path)["rocprofsys"]["causal"]["records"][0].take());
    assert_eq!(now["experiments"].as_array().unwrap().len(), 24);
    for key in ["virtual_speedup", "duration", "selected", "progress_points", "selection"] {
        let column =
            |run: &Value| Vec::from_iter((0..24).map(|at| run["experiments"][at][key].clone()));
        assert_eq!(column(&now), column(&then), "{key}");
    }
    assert_eq!(now["samples"], then["samples"]);
}
