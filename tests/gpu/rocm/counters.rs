//! `ROCM_EVENTS`. The double's values are told in `sdk_agents.c`.

use rocprof_sys_harness::Scratch;

use super::{app, kernel_counts, notes, prepare};

/// Each track with its values other than 0, in order.
fn tracks(scratch: &Scratch) -> Vec<String> {
    scratch.trace().texts(
        "select name || ': ' || group_concat(printf('%g', value), ' ') from
         (select name, value from counter join counter_track on counter_track.id = track_id
          where name glob 'GPU *' and value != 0 order by name, ts) group by name order by name",
    )
}

#[test]
fn counters_are_summed_or_taken_by_instance_on_the_gpus_that_are_named() {
    let scratch = prepare();
    let events = "sq_waves:device=1, TCC_HIT[1]:device=0, SQ_WAVES[2]:device=1";
    let settings = [("ROCPROFSYS_ROCM_EVENTS", events), ("ROCPROFSYS_ROCM_DOMAINS", "hip_api")];
    let run = app(&scratch, "tour").envs(settings).succeed();
    assert_eq!((notes(&run), kernel_counts(&scratch)), (vec![], vec![9]));
    let tracks = tracks(&scratch);
    assert_eq!(tracks[..2], ["GPU SQ_WAVES [1]: 80", "GPU SQ_WAVES[2] [1]: 24"]);
    assert!(tracks[2].starts_with("GPU TCC_HIT[1] [0]: ") && tracks.len() == 3, "{tracks:?}");
    let summary =
        rocprof_sys_harness::Profile::read(scratch.find_one(r"rocprof-device-0-TCC_HIT.*\.json"));
    assert_eq!(["saxpy", "node", "hidden"].map(|name| summary.calls(name)), [3, 3, 0]);
}

#[test]
fn a_counter_that_cannot_be_read_is_one_note_and_the_others_are_read() {
    let scratch = prepare();
    let events =
        "SQ_WAVE TCC_HIT:device=0 TCC_MISS:device=0 GPUBusy SQ_WAVES[4]:device=0 SQ_WAVES:device=7";
    let run = app(&scratch, "launch 2").env("ROCPROFSYS_ROCM_EVENTS", events).succeed();
    assert_eq!(
        notes(&run),
        [
            "The counter SQ_WAVES is not recorded, because there is no GPU 7.",
            "The counter SQ_WAVE of GPU 0, 1 is not recorded, because gfx90a has no such counter; did you mean SQ_WAVES?",
            "The counter TCC_MISS of GPU 0 is not recorded, because it needs a run without the counters before it: rocprofiler_create_counter_config failed: The double says no (status 1).",
            "The counter GPUBusy of GPU 1 is not recorded, because gfx90a has no such counter; rocprof-sys-avail -H lists them.",
            "The counter SQ_WAVES[4] of GPU 0 is not recorded, because it has 4 instances, which are counted from 0.",
        ]
    );
    assert_eq!(tracks(&scratch), ["GPU GPUBusy [0]: 0.25 0.25", "GPU TCC_HIT [0]: 300 300"]);
}
