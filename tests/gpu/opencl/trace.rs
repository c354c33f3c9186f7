//! The commands as Perfetto reads them.

use rocprof_sys_harness::{Scratch, Trace};

use super::build;

/// Each launching call with its caller, and the activity that its arrow leads to.
const ARROWS: &str = "from flow
    join slice call on call.id = flow.slice_out
    join slice caller on caller.id = call.parent_id
    join slice work on work.id = flow.slice_in
    join track on track.id = work.track_id";

/// The program has written when each kernel of `compute` was queued, started and ended.
fn assert_times_are_the_devices(scratch: &Scratch, trace: &Trace) {
    let rows = trace.query(&format!(
        "select call.ts, call.dur, work.ts, work.dur {ARROWS} where caller.name = 'compute' order by 1"
    ));
    let times = scratch.read("times");
    assert_eq!((rows.len(), times.lines().count()), (5, 5));
    for (row, line) in rows.iter().zip(times.lines()) {
        let [call, call_length, start, length] = [0, 1, 2, 3].map(|column| row[column].integer());
        let stamps = Vec::from_iter(line.split(' ').map(|ns| ns.parse::<i64>().unwrap()));
        let (wait, true_length) = (stamps[1] - stamps[0], stamps[2] - stamps[1]);
        // Rounding, and the rate that the clocks were measured to have.
        let slack = |ns: i64| 3 + ns / 10_000;
        assert!((length - true_length).abs() <= slack(true_length), "{length} for {true_length}");
        let queued_in_call = start - wait - call;
        assert!(
            (-slack(wait)..=call_length + slack(wait)).contains(&queued_in_call),
            "{row:?} {line}"
        );
    }
}

#[test]
fn arrows_lead_from_the_programs_functions_to_commands_that_have_the_devices_own_times() {
    let scratch = build("commands", "-lOpenCL");
    scratch.command("./app.inst").on_pocl().succeed();
    let trace = scratch.trace();
    assert_eq!(trace.integer("select count(*) from slice where category = 'opencl_queue'"), 23);
    assert_eq!(trace.integer(&format!("select count(*) {ARROWS} where work.ts >= call.ts")), 23);
    assert_eq!(
        trace.texts(&format!(
            "select printf('%s > %s: %d %s on %s', caller.name, call.name, count(*), work.name, track.name)
             {ARROWS} where caller.name in ('upload', 'compute') or work.name = 'reverse'
             group by caller.name order by min(call.ts)"
        )),
        [
            "upload > clEnqueueWriteBuffer: 1 MEMORY_COPY_HOST_TO_DEVICE on OpenCL Device 0 Queue 1",
            "compute > clEnqueueNDRangeKernel: 5 increment on OpenCL Device 0 Queue 0",
            "out_of_order > clEnqueueNDRangeKernel: 2 reverse on OpenCL Device 0 Queue 2 (out of order)",
        ]
    );
    assert_eq!(
        trace.texts(
            "select distinct printf('%s %s %d', extract_arg(arg_set_id, 'debug.grid_size'),
                extract_arg(arg_set_id, 'debug.workgroup_size'),
                extract_arg(arg_set_id, 'debug.group_segment_size')) from slice where name = 'reverse'"
        ),
        ["(64,16,1) (8,4,1) 128"]
    );
    assert_times_are_the_devices(&scratch, &trace);
    let overrun = "select (select max(ts + dur) from slice where name = 'increment')
        - (select ts + dur from slice where name = 'clFinish')";
    // PoCL's clock is not slewed as the host's may be.
    let drift = trace.integer("select (trace_end() - trace_start()) / 10000");
    assert!(trace.integer(overrun) <= drift);
}

#[test]
fn a_foreign_clock_and_late_callbacks_change_nothing() {
    let scratch = build("commands", "-lOpenCL");
    let layer = scratch.compile("gcc -shared -fPIC", "gpu/opencl_layer.c", "liblayer.so");
    scratch.command("./app.inst").on_pocl().env("OPENCL_LAYERS", layer).succeed();
    assert!(scratch.read("times").starts_with("115"), "the layer has not moved the clock");
    let trace = scratch.trace();
    assert_eq!(trace.integer("select count(*) from slice where category = 'opencl_queue'"), 23);
    assert_times_are_the_devices(&scratch, &trace);
}

#[test]
fn commands_that_never_start_are_told_of() {
    let scratch = build("flood", "-lOpenCL");
    scratch.command("./app.inst").on_pocl().words("10 1 stuck").succeed();
    assert_eq!(["increment", "reverse"].map(|name| scratch.trace().slices(name)), [10, 0]);
    let profile = scratch.read(scratch.find_one(r"wall_clock-\d+\.txt"));
    let note = "3 activities of devices are missing, because OpenCL had not completed them";
    assert!(profile.contains(note), "{profile}");
}
