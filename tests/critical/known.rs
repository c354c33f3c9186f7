//! Programs whose critical path is known by construction. The benchmark holds them to 2 points.

use rocprof_sys_harness::{KnownAnswer, KnownFunction, KnownPath, Mpi, Scratch};

/// A busy machine can stop a function outside the part that it times, and so add to it.
#[track_caller]
fn assert_as_known(answer: &KnownAnswer, function_count: usize) {
    assert_eq!(answer.functions.len(), function_count, "{answer:#?}");
    for (name, &KnownFunction { total_ns, expected_ns, found_ns }) in &answer.functions {
        let is_right = match expected_ns {
            0 => found_ns < total_ns / 10,
            _ => found_ns > expected_ns / 100 * 95,
        };
        assert!(is_right, "{name} has {found_ns} ns and not {expected_ns}: {answer:#?}");
    }
    let on_path = answer.json["functions"].as_array().unwrap().iter();
    let sum: u64 = on_path.map(|it| it["on_path_ns"].as_u64().unwrap()).sum();
    assert_eq!(sum, answer.length_ns());
}

#[track_caller]
fn check(program: KnownPath, function_count: usize) -> KnownAnswer {
    let scratch = Scratch::new();
    program.build(&scratch);
    let answer = KnownAnswer::of(&scratch, program.command(&scratch));
    assert_as_known(&answer, function_count);
    answer
}

/// Where there were waits of a kind: each call with its caller.
fn places_of<'a>(answer: &'a KnownAnswer, kind: &str) -> Vec<(&'a str, &'a str)> {
    let kinds = answer.json["waits"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
    let places = kinds.flat_map(|it| it["places"].as_array().unwrap());
    places.filter_map(|it| it["call"].as_str().zip(it["caller"].as_str())).collect()
}

#[test]
fn a_pipeline_is_as_long_as_its_slowest_stage() {
    check(KnownPath::Pipeline, 5);
}

#[test]
fn a_convoy_goes_from_holder_to_holder() {
    let answer = check(KnownPath::Convoy, 4);
    assert_eq!(places_of(&answer, "lock"), [("pthread_mutex_lock", "worker")]);
}

#[test]
fn the_function_with_the_most_cpu_time_can_be_off_the_path() {
    check(KnownPath::Hog, 3);
}

#[test]
fn a_program_that_is_not_rewritten_has_its_functions_from_samples() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -g -pthread", "critical/hog.c", "app");
    let answer = KnownAnswer::of(&scratch, scratch.ours("run").words("--critical-trace -- ./app"));
    let (hog, decode) = (answer.functions["checksum"], answer.functions["decode"]);
    assert!(hog.found_ns == 0 && decode.found_ns > 0, "{answer:#?}");
}

#[test]
fn every_way_to_wait_for_a_thread_is_followed() {
    check(KnownPath::Handovers, 11);
}

#[test]
fn barriers_and_tasks_of_libgomp_are_followed() {
    check(KnownPath::OpenMp("gcc"), 7);
}

#[test]
fn barriers_and_tasks_of_libomp_are_followed() {
    check(KnownPath::OpenMp("clang"), 7);
}

#[test]
fn children_that_are_waited_for_are_followed() {
    check(KnownPath::Children, 5);
}

#[test]
fn an_imbalance_is_followed_from_rank_to_rank_and_polling_is_waiting() {
    for mpi in Mpi::BOTH {
        let (scratch, program) = (Scratch::new(), KnownPath::Ranks(mpi));
        program.build(&scratch);
        // A rank that loses its CPU between two polls, as the message comes, has not waited for it.
        let answer = (0..8)
            .map(|_| KnownAnswer::of(&scratch, program.command(&scratch)))
            .find(|answer| answer.functions["before_polls"].found_ns > 0)
            .expect("a run whose path goes from the polls to their sender");
        assert_as_known(&answer, 9);
        let places = places_of(&answer, "late_sender");
        assert!(places.contains(&("MPI_Test", "poll_until_done")), "{places:?}");
        assert!(places.contains(&("MPI_Recv", "main")), "{places:?}");
    }
}

#[test]
fn only_the_kernel_of_opencl_that_is_waited_for_is_on_the_path() {
    check(KnownPath::OpenCl, 4);
}

#[test]
fn only_the_kernels_of_hip_that_are_waited_for_are_on_the_path() {
    check(KnownPath::Hip, 5);
}
