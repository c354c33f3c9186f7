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
