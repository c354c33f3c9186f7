//! The limit of a recording and the trace windows hold for activities as they do for calls.

use rocprof_sys_harness::{Profile, RocmDouble, Scratch};
use rocprof_sys_recording::Recording;
use rocprof_sys_recording::devices::Work;

const LAUNCHES: u64 = 300_000;

/// The numbers of the dispatches that were recorded, in order, and the size of the recording.
fn dispatches(scratch: &Scratch, launches: u64, settings: &[(&str, &str)]) -> (Vec<u64>, u64) {
    scratch.remove_outputs();
    let command = scratch.command("./app.inst").words(&format!("launch {launches}"));
    command.env("ROCPROFSYS_TRACE", "off").envs(settings.iter().copied()).succeed();
    let (path, mut numbers) = (scratch.find_one(r"recording.*\.rocprofsys"), Vec::new());
    Recording::open(&path).unwrap().replay_activities(|activity| {
        if let Work::Kernel(dispatch) = activity.work {
            numbers.push(dispatch.number);
        }
    });
    numbers.sort_unstable();
    (numbers, path.metadata().unwrap().len())
}

#[test]
fn a_full_recording_keeps_the_first_or_the_last_with_their_names() {
    let scratch = Scratch::new();
    RocmDouble::new(&scratch).app("");
    for (policy, keeps_ends) in [("discard", [true, false]), ("ring_buffer", [false, true])] {
        let settings = [
            ("ROCPROFSYS_RECORDING_LIMIT_MB", "1"),
            ("ROCPROFSYS_PERFETTO_FILL_POLICY", policy),
            ("ROCPROFSYS_ROCM_DOMAINS", "kernel_dispatch"),
        ];
        let (numbers, bytes) = dispatches(&scratch, LAUNCHES, &settings);
        assert_eq!([1, LAUNCHES].map(|end| numbers.contains(&end)), keeps_ends, "{policy}");
        assert!(bytes < 1_300_000 && numbers.len() > 20_000, "{bytes} B for {}", numbers.len());
        let profile = scratch.find_one(r"device_time.*\.json");
        assert!(std::fs::read_to_string(&profile).unwrap().contains("reached its limit of 1 MB"));
        let profile = Profile::read(profile);
        assert_eq!(profile.calls("GPU 0 > tiny"), numbers.len() as u64);
    }
}

#[test]
fn only_what_begins_in_a_trace_window_is_recorded() {
    let scratch = Scratch::new();
    RocmDouble::new(&scratch).app("");
    let count = |launches, name, value| dispatches(&scratch, launches, &[(name, value)]).0.len();
    assert_eq!(count(100, "ROCPROFSYS_TRACE_DELAY", "1000"), 0);
    assert_eq!(count(100, "ROCPROFSYS_TRACE_DURATION", "1000"), 100);
    // A kernel begins after its launch, so those of the launches in the window are in it too.
    let kernels = count(LAUNCHES / 3, "ROCPROFSYS_TRACE_DELAY", "0.001") as u64;
    let launches = scratch.profile().calls("hipLaunchKernel");
    assert!(launches > 0 && kernels >= launches, "{kernels} kernels of {launches} launches");
}
