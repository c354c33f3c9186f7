//! `rocprofsys_push_trace`, `rocprofsys_pop_trace` and their `omnitrace_` twins.

use crate::{OUTPUT_FOLDER, app, remove_outputs, rewritten, unfinished};

#[test]
fn regions_nest_with_functions_and_keep_their_names_through_a_kill() {
    let scratch = rewritten("regions");
    for is_killed in [false, true] {
        let mut running = app(&scratch).spawn();
        running.wait_for_line("waiting");
        if is_killed {
            running.signal(libc::SIGKILL);
        }
        assert_eq!(running.finish().succeeded(), !is_killed);
        if is_killed {
            scratch.ours("report").arg(OUTPUT_FOLDER).succeed();
        }
        let profile = scratch.profile();
        for step in 0..3 {
            assert_eq!(
                profile.calls(&format!("main > outer > step {step} > work")),
                3000,
                "{profile}"
            );
        }
        assert_eq!(profile.calls("main > the last"), 1);
        assert_eq!(unfinished(&profile, "the last"), u64::from(is_killed));
        remove_outputs(&scratch);
    }
}
