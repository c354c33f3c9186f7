//! The experiments that the runtime makes, as they stand in the recording.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rocprof_sys_harness::{Command, Finished, Running, Scratch, binary};
use rocprof_sys_recording::Recording;
use rocprof_sys_recording::causal::{CausalTotals, Experiment, PointKind, Progress, Target};

pub fn built(compiler: &str, source: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(&format!("{compiler} -O1 -g -pthread"), format!("causal/{source}"), "app");
    scratch
}

/// With no launcher. The `settings` are `NAME=VALUE`, without `ROCPROFSYS_CAUSAL_`.
fn preloaded(command: Command, settings: &str) -> Command {
    let settings = settings.split_whitespace().filter_map(|it| it.split_once('='));
    let command =
        command.envs(settings.map(|(name, it)| (format!("ROCPROFSYS_CAUSAL_{name}"), it)));
    command.env("ROCPROFSYS_MODE", "causal").env("LD_PRELOAD", binary("rocprof-sys-runtime"))
}

/// Those of each process, with the names of their targets.
fn experiments(scratch: &Scratch) -> Vec<Vec<(String, Experiment)>> {
    let of_process = |recording: Recording| {
        let targets: Vec<Target> = recording.records().collect();
        let name = |id| targets.iter().find(|it| it.id == id).unwrap().function.clone();
        recording.records().map(|it: Experiment| (name(it.target), it)).collect()
    };
    let files = scratch.find(r"recording.*\.rocprofsys");
    files.iter().filter_map(|file| Recording::open(file).ok()).map(of_process).collect()
}

/// Starts the program, and waits until so many processes have so many experiments each.
pub fn awaited(scratch: &Scratch, command: Command, processes: usize, count: usize) -> Running {
    let (running, start) = (command.spawn(), Instant::now());
    while experiments(scratch).iter().filter(|all| all.len() >= count).count() < processes {
        assert!(start.elapsed() < Duration::from_secs(60), "the experiments never came");
        std::thread::sleep(Duration::from_millis(50));
    }
    running
}

fn stop(scratch: &Scratch, running: Running) -> Finished {
    scratch.write("stop", "");
    let finished = running.finish();
    assert_eq!(finished.status, rocprof_sys_harness::Status::Exited(0), "{finished}");
    std::fs::remove_file(scratch.path("stop")).unwrap();
    finished
}

fn point<'a>(experiment: &'a Experiment, name: &str) -> &'a Progress {
    experiment.points.iter().find(|point| point.name == name).expect(name)
}

#[test]
fn each_kind_of_point_is_counted_and_a_callee_outside_the_scope_counts_for_its_caller() {
    let scratch = built("gcc", "every_point.c");
    for backend in ["auto", "timer"] {
        scratch.remove_outputs();
        let settings = format!("FUNCTION_SCOPE=^caller FIXED_SPEEDUP=0,50 BACKEND={backend}");
        stop(&scratch, awaited(&scratch, preloaded(scratch.command("./app"), &settings), 1, 5));
        // The first may begin before the program has reached every point.
        let all = &experiments(&scratch)[0][1..];
        for (target, it) in all {
            assert_eq!(target, "caller");
            assert_eq!(it.delay_ns > 0, it.speedup == 50 && it.selected_samples > 0, "{it:?}");
            assert!(it.delay_ns <= it.elapsed_ns / 2 + 20_000_000, "{it:?}");
            let kinds = ["round", "annotated round", "coz round", "request", "coz request"]
                .map(|name| point(it, name).kind == PointKind::Latency);
            assert_eq!(kinds, [false, false, false, true, true]);
            let always = point(it, "always");
            assert_eq!((always.visits, always.in_flight), (0, 1));
            assert!(always.in_flight_ns.abs_diff(it.elapsed_ns - it.delay_ns) < 1000, "{it:?}");
        }
        let sum = |of: &dyn Fn(&Experiment) -> u64| all.iter().map(|(_, it)| of(it)).sum::<u64>();
        assert!(sum(&|it| it.delay_ns) > 0 && all.iter().any(|(_, it)| it.speedup == 0));
        for name in ["round", "annotated round", "coz round", "request", "coz request"] {
            assert!(sum(&|it| point(it, name).visits) > 0, "{name}");
        }
        let mut points = all.iter().flat_map(|(_, it)| &it.points);
        assert!(points.any(|it| it.name.contains("kernel [for]")));
        for name in ["request", "coz request"] {
            assert!(sum(&|it| point(it, name).in_flight_ns) > 0, "{name}");
        }
    }
}

#[test]
fn the_exit_of_an_instrumented_function_is_a_point() {
    let scratch = built("gcc", "every_point.c");
    scratch.instrument("-R ^callee$ -i 0", "app", "app.inst");
    let command = scratch.command("./app.inst").env("ROCPROFSYS_MODE", "causal");
    stop(&scratch, awaited(&scratch, command, 1, 3));
    let all = experiments(&scratch).remove(0);
    let points = all.iter().flat_map(|(_, it)| &it.points);
    assert!(points.filter(|it| it.name == "callee").map(|it| it.visits).sum::<u64>() > 0);
    assert!(all.iter().any(|(target, _)| target == "callee"), "{all:?}");
}

#[test]
fn a_library_that_is_loaded_later_comes_into_the_scope() {
    let scratch = built("gcc", "late_library.c");
    scratch.compile("gcc -O1 -g -shared -fPIC -DLIBRARY", "causal/late_library.c", "plugin.so");
    let command = preloaded(scratch.command("./app"), "BINARY_SCOPE=plugin.so");
    let said = stop(&scratch, awaited(&scratch, command, 1, 1)).stderr;
    assert_eq!(experiments(&scratch)[0][0].0, "in_library");
    assert!(
        said.contains("there are experiments after all") && !said.contains("No sample"),
        "{said}"
    );
}

#[test]
fn a_forked_child_has_experiments_of_its_own_and_the_seed_gives_both_the_same_speedups() {
    let scratch = built("gcc", "every_point.c");
    let command = preloaded(scratch.command("./app").arg("fork"), "RANDOM_SEED=11");
    stop(&scratch, awaited(&scratch, command, 2, 6));
    let series =
        |all: &Vec<(_, Experiment)>| Vec::from_iter(all[..6].iter().map(|it| it.1.speedup));
    let series: BTreeSet<_> = experiments(&scratch).iter().map(series).collect();
    assert_eq!(series.len(), 1, "{series:?}");
    assert!(BTreeSet::from_iter(series.first().unwrap()).len() > 1, "{series:?}");
}

#[test]
fn experiments_keep_to_their_window_and_survive_a_kill() {
    let scratch = built("gcc", "every_point.c");
    let launch = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap();
    let running = awaited(&scratch, preloaded(scratch.command("./app"), "DELAY=0.5"), 1, 2);
    running.signal_group(libc::SIGKILL);
    running.finish();
    let report = scratch.ours("report").arg(scratch.find_one(r"recording.*\.rocprofsys")).succeed();
    let said = &report.stderr;
    assert!(said.contains("process was killed") && !said.contains("unfinished"), "{report}");
    let all = experiments(&scratch).remove(0);
    assert!(Duration::from_nanos(all[0].1.start_ns) > launch + Duration::from_millis(500));
    let results = scratch.read(scratch.find_one(r"experiments.*\.coz"));
    assert_eq!(results.matches("experiment\t").count(), all.len());

    // None is as short as this.
    scratch.remove_outputs();
    let running = preloaded(scratch.command("./app"), "DURATION=0.05").spawn();
    std::thread::sleep(Duration::from_millis(600));
    stop(&scratch, running);
    assert_eq!(experiments(&scratch), [[]]);
}

#[test]
fn the_time_before_the_first_point_has_no_samples_and_is_no_part_of_the_totals() {
    let scratch = built("gcc", "every_point.c");
    let launch = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap();
    stop(&scratch, awaited(&scratch, preloaded(scratch.command("./app").arg("late"), ""), 1, 1));
    let most = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap() - launch;
    let recording = Recording::open(&scratch.find_one(r"recording.*\.rocprofsys")).unwrap();
    let totals = recording.records::<CausalTotals>().last().unwrap();
    assert!(Duration::from_nanos(totals.elapsed_ns) < most - Duration::from_millis(400));
}

#[test]
fn the_note_on_short_threads_advises_no_setting_that_experiments_ignore() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -g -pthread", "sampler/brief_threads.c", "app");
    let settings = "END_TO_END=on BACKEND=timer FUNCTION_SCOPE=^brief";
    let said = preloaded(scratch.command("./app"), settings).succeed().stderr;
    assert!(said.contains("No experiment speeds that time up."), "{said}");
    assert!(!said.contains("SAMPLING_FREQ"), "{said}");
}

#[test]
fn only_the_timing_changes_even_if_the_target_takes_no_time() {
    for compiler in ["gcc -fopenmp", "clang -fopenmp"] {
        let scratch = built(compiler, "handovers.c");
        let settings = "FUNCTION_SCOPE=^target FIXED_SPEEDUP=100,90";
        let command =
            preloaded(scratch.command("./app"), settings).env("ROCPROFSYS_USE_OMPT", "on");
        let running = awaited(&scratch, command, 1, 4);
        assert_eq!(stop(&scratch, running).stdout, "as expected\n");
        let all = experiments(&scratch).remove(0);
        assert!(all.iter().any(|(_, it)| it.delay_ns > 0));
        assert!(all.iter().flat_map(|(_, it)| &it.points).any(|it| it.name == "omp parallel"));
    }
}

#[test]
fn a_thread_pays_the_delays_of_a_wait_unless_another_thread_has_ended_it() {
    let after_waiting = |scratch: &Scratch, way| {
        scratch.remove_outputs();
        let settings = "END_TO_END=on FUNCTION_SCOPE=^target FIXED_SPEEDUP=50";
        let printed = preloaded(scratch.command("./app").arg(way), settings).succeed().stdout;
        let [(target, run)] = &experiments(scratch)[0][..] else { panic!("one experiment") };
        assert!(target == "target" && run.is_end_to_end && run.speedup == 50, "{run:?}");
        // Half of its CPU time, less what no sample has seen.
        assert!(run.delay_ns >= 25_000_000, "{way}: {run:?}");
        let (sleeps, late_ns) = printed.trim().split_once(' ').unwrap();
        [sleeps, late_ns].map(|number| number.parse::<u64>().unwrap())
    };
    let scratch = built("gcc -fopenmp", "bystander.c");
    for way in ["join", "condition", "semaphore", "futex", "openmp"] {
        assert_eq!(after_waiting(&scratch, way)[0], 0, "{way}");
    }
    assert_eq!(after_waiting(&built("clang -fopenmp", "bystander.c"), "openmp")[0], 0);
    // The runtime cannot tell who has ended a wait for input.
    assert!(after_waiting(&scratch, "pipe")[1] >= 25_000_000);
}
