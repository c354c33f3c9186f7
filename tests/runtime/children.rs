//! Each child records into files of its own.

use rocprof_sys_harness::{Profile, Status};

use crate::{LIVE_FILE, OUTPUT_FOLDER, app, rewritten};

#[test]
fn each_kind_of_child_has_its_own_calls_and_no_others() {
    let scratch = rewritten("children");
    let run = app(&scratch).succeed();
    assert_eq!((run.stdout.lines().count(), scratch.profiles().len()), (7, 7), "{run}");
    for (function, pid) in run.stdout.lines().filter_map(|line| line.split_once(' ')) {
        let mut calls =
            Profile::read(scratch.find_one(&format!(r"wall_clock-{pid}\.json"))).calls_by_name();
        calls.retain(|name, _| name.starts_with("in_"));
        assert_eq!(calls, [(function.to_owned(), 10000)].into());
    }
    assert!(scratch.find(LIVE_FILE).is_empty());
}

#[test]
fn the_export_at_an_exec_does_not_use_up_a_new_pid_namespace() {
    let scratch = rewritten("pid_namespace");
    let run = app(&scratch).run();
    assert_eq!((run.status, run.stdout.as_str()), (Status::Exited(7), "1\n"), "{run}");
    scratch.ours("report").arg(OUTPUT_FOLDER).succeed();
    assert_eq!(scratch.profile().calls("main"), 1);
}
