//! Kernels, their order, and the calls that wait for them.

use rocprof_sys_harness::SyntheticRank;
use rocprof_sys_recording::devices::{Dispatch, Work};
use rocprof_sys_recording::facts::Fact;

use super::{Story, US, find, recorded};

/// A launch of 1 µs, whose kernel runs between two times.
fn launch(app: &mut SyntheticRank, lane: u32, kernel: u32, (from, to): (u64, u64)) -> u64 {
    let (work, before) = (Work::Kernel(Dispatch { kernel, ..Dispatch::default() }), app.now);
    let times = (from * US - before, (to - from) * US);
    let correlation = app.launch("hipLaunchKernel", (lane, None), times, work).correlation;
    app.until(before + US);
    correlation
}

#[test]
fn a_kernel_that_the_host_hides_is_off_the_path_and_those_that_it_waits_for_are_on_it() {
    let mut job = recorded(1);
    let app = &mut job.ranks[0];
    let gpu = app.gpu(0);
    let [hidden, first, second] = ["hidden", "first", "second"].map(|it| app.kernel(gpu, it, 1));
    let correlation = launch(app, gpu.queue, hidden, (5, 300));
    app.till(400, "host", &[]).till(401, "hipEventSynchronize", &[Fact::Awaited { correlation }]);
    launch(app, gpu.queue, first, (406, 600));
    launch(app, gpu.queue, second, (602, 900));
    app.till(904, "hipStreamSynchronize", &[Fact::AwaitedLane { lane: gpu.queue }]);
    let found = find(&job);
    let expected = [
        ("hipLaunchKernel", 200),
        ("[no recorded call]", 900),
        ("host", 399 * US),
        ("hipEventSynchronize", US),
        ("[device latency]", 6900),
        ("first", 194 * US),
        ("second", 298 * US),
        ("hipStreamSynchronize", 4 * US),
    ];
    assert_eq!(found.on_path(), expected.into());
    assert_eq!(found.total_us("hidden"), 295);
    found.assert_waits(&[
        ("device_busy", "hipStreamSynchronize", 497, "second"),
        ("device_idle", "hipLaunchKernel", 101, "host"),
    ]);
    assert_eq!(found.json["strands"][0]["device"], "GPU 0");
}

#[test]
fn a_wait_list_leads_to_another_device() {
    let mut job = recorded(1);
    let app = &mut job.ranks[0];
    let [one, other] = [0, 1].map(|index| app.gpu(index));
    let [early, late] = [(one, "early"), (other, "late")].map(|(gpu, it)| app.kernel(gpu, it, 1));
    let correlation = launch(app, one.queue, early, (2, 500));
    app.mpi(
        "hipLaunchKernel",
        US,
        &[Fact::Launched { correlation: 99 }, Fact::Follows { correlation }],
    );
    let first = *app.launch(
        "hipLaunchKernel",
        (other.queue, None),
        (0, 0),
        Work::Command { name: 0, bytes: 0 },
    );
    let work = Work::Kernel(Dispatch { kernel: late, ..Dispatch::default() });
    app.activity(rocprof_sys_recording::devices::Activity {
        start: 503 * US,
        end: 800 * US,
        correlation: 99,
        work,
        ..first
    });
    app.till(801, "hipDeviceSynchronize", &[Fact::AwaitedDevice { device: Some(other.id) }]);
    let expected = [
        ("hipLaunchKernel", 100),
        ("[device latency]", 4900),
        ("early", 498 * US),
        ("late", 297 * US),
        ("hipDeviceSynchronize", US),
    ];
    assert_eq!(find(&job).on_path(), expected.into());
}
