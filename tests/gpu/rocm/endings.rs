//! Nothing that the SDK holds is lost or doubled in silence, however the program ends or forks.

use rocprof_sys_harness::Status;

use super::{app, kernel_counts, notes, prepare};

#[test]
fn each_ending_gets_what_has_ended_and_counts_what_has_not() {
    let scratch = prepare();
    let missing = ", because the program ended before rocprofiler-sdk reported the work.";
    for (how, status, note_count) in [
        ("exec", Status::Exited(0), 0),
        ("_exit", Status::Exited(3), 1),
        ("abort", Status::Killed(libc::SIGABRT), 1),
    ] {
        let run = app(&scratch, how).arg("20").run();
        assert_eq!(
            (run.status, kernel_counts(&scratch), notes(&run).len()),
            (status, vec![20], note_count),
            "{run}"
        );
        assert!(
            notes(&run).iter().all(|note| note.starts_with("1 activit") && note.ends_with(missing)),
            "{run}"
        );
    }
}

#[test]
fn both_halves_of_the_buffer_are_emptied() {
    let scratch = prepare();
    for how in ["launch", "exec"] {
        let run = app(&scratch, how).arg("20").env("DOUBLE_OTHER_HALF", "1").succeed();
        assert_eq!((kernel_counts(&scratch), notes(&run)), (vec![20], vec![]), "{how}");
    }
}

#[test]
fn the_kernels_of_a_program_that_hangs_can_be_seen_and_outlast_its_kill() {
    let scratch = prepare();
    let mut running = app(&scratch, "wait 20").spawn();
    running.wait_for_line("wait");
    let kernels = || {
        scratch.ours("report").arg(scratch.find_one(r"recording.*\.rocprofsys")).succeed();
        scratch.trace().slices("tiny")
    };
    assert!((0..200).any(|_| kernels() == 20));
    running.signal(libc::SIGKILL);
    running.finish();
    assert_eq!(kernels(), 20);
}

#[test]
fn a_child_records_its_own_kernels_and_none_of_its_parents() {
    let scratch = prepare();
    for (how, expected) in [("fork", [0, 20]), ("fork-first", [20, 40])] {
        let run = app(&scratch, how).arg("20").succeed();
        assert_eq!((kernel_counts(&scratch), notes(&run)), (expected.to_vec(), vec![]), "{how}");
    }
}

#[test]
fn records_that_are_dropped_or_cut_short_are_counted_once() {
    let scratch = prepare();
    for (knob, cause) in [
        ("DOUBLE_DROP", "the buffer of rocprofiler-sdk was full"),
        ("DOUBLE_SHORT", "their records from rocprofiler-sdk could not be read"),
    ] {
        let run = app(&scratch, "launch 2000").env(knob, "10").succeed();
        assert_eq!(
            notes(&run),
            [format!("200 activities of devices are missing, because {cause}.")]
        );
        assert_eq!(kernel_counts(&scratch), [1800]);
    }
}
