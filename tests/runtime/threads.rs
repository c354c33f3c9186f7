//! Threads keep their names, and hand their buffers on.

use crate::{app, rewritten};

#[test]
fn one_buffer_serves_many_threads_and_each_has_its_own_track_and_name() {
    let scratch = rewritten("named_threads");
    assert_eq!(app(&scratch).succeed().stdout, "2 buffers\n");
    let trace = scratch.trace();
    assert_eq!(
        trace.integer("select count(distinct track_id) from slice where name = 'brief'"),
        1000
    );
    let names = trace.texts("select thread.name from slice join thread_track on track_id = thread_track.id join thread using (utid) where slice.name = 'named' order by ts");
    assert!(names[0].contains("has ended") && names[1].contains("still running"), "{names:?}");
}

#[test]
fn the_thread_of_the_windows_spoils_no_change_of_ids_or_namespaces_and_keeps_its_schedule() {
    let scratch = rewritten("identity");
    let original = scratch.command("./app").succeed();
    // The window is far away, so the thread is there after each of the seven calls.
    let run = app(&scratch).arg("at once").env("ROCPROFSYS_TRACE_DELAY", "100000").succeed();
    assert_eq!(run.stdout, original.stdout);
    assert!(run.stderr.contains("others: 7\n"), "{run}");
    crate::remove_outputs(&scratch);

    let command = app(&scratch).env("ROCPROFSYS_TRACE_DELAY", "0.3");
    let run = command.env("ROCPROFSYS_TRACE_PERIOD_CLOCK_ID", "cputime").succeed();
    assert_eq!(run.stdout, original.stdout);
    let profile = scratch.profile();
    assert_eq!((profile.calls("early"), profile.calls("late")), (0, 1), "{run}");
}
