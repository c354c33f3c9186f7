//! What is recorded of each command, and of those that never complete.

use std::collections::BTreeSet;

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::devices::{Dropped, Work};

use super::{RECORDING, activity_count, build, recording, transcript};

const TRANSCRIPT: &str = "\
set_up > clCreateBuffer: 1 is Allocate 4096 on Memory
upload > clEnqueueWriteBuffer: 2 is HOST to DEVICE 4096 on Queue 1, awaits 2
compute > clEnqueueNDRangeKernel: 3 is increment [64, 16, 1] [8, 4, 1] 0 on Queue 0
compute > clEnqueueNDRangeKernel: 4 is increment [64, 16, 1] [8, 4, 1] 0 on Queue 0
compute > clEnqueueNDRangeKernel: 5 is increment [64, 16, 1] [8, 4, 1] 0 on Queue 0
compute > clEnqueueNDRangeKernel: 6 is increment [64, 16, 1] [8, 4, 1] 0 on Queue 0
compute > clEnqueueNDRangeKernel: 7 is increment [64, 16, 1] [8, 4, 1] 0 on Queue 0
compute > clFinish: awaits Queue 0
out_of_order > clEnqueueNDRangeKernel: 8 is reverse [64, 16, 1] [8, 4, 1] 128 on Queue 2 (out of order)
out_of_order > clEnqueueNDRangeKernel: 9 is reverse [64, 16, 1] [8, 4, 1] 128 on Queue 2 (out of order), follows 8
out_of_order > clEnqueueMarkerWithWaitList: 10 is Marker 0 on Queue 2 (out of order), follows 9
out_of_order > clWaitForEvents: awaits 9, awaits 10
shuffle > clCreateBuffer: 11 is Allocate 8192 on Memory
shuffle > clEnqueueFillBuffer: 12 is Fill 8192 on Queue 1
shuffle > clEnqueueCopyBuffer: 13 is DEVICE to DEVICE 40 on Queue 1
shuffle > clEnqueueMapBuffer: 14 is Map 400 on Queue 1, awaits 14
shuffle > clEnqueueUnmapMemObject: 15 is Unmap 0 on Queue 1
shuffle > clReleaseMemObject: 16 is Release 8192 on Memory
shuffle > clCreateImage: 17 is Allocate 512 on Memory
shuffle > clEnqueueWriteImage: 18 is HOST to DEVICE 60 on Queue 1
shuffle > clSVMAlloc: 19 is Allocate 256 on Memory
shuffle > clEnqueueSVMMemcpy: 20 is HOST to DEVICE 128 on Queue 1, awaits 20
shuffle > clSVMFree: 21 is Release 256 on Memory
download > clEnqueueReadBufferRect: 22 is DEVICE to HOST 4096 on Queue 1, awaits 22
refused > clEnqueueReadBuffer: error -30
refused > clCreateBuffer: error -61
main > clReleaseMemObject: 23 is Release 4096 on Memory";

#[test]
fn each_command_has_its_call_its_queue_and_its_waits_whether_linked_or_looked_up() {
    for flags in ["-lOpenCL", "-DBY_DLSYM"] {
        let scratch = build("commands", flags);
        let original = scratch.command("./app").on_pocl().succeed();
        scratch.command("./app.inst").on_pocl().run().assert_same_behaviour(&original);
        let recording = recording(&scratch);
        assert_eq!(transcript::of(&recording), Vec::from_iter(TRANSCRIPT.lines()), "{flags}");
        assert_eq!(recording.records::<Dropped>().count(), 0);
    }
}

#[test]
fn threads_lose_nothing_and_commands_in_flight_are_counted_by_their_own_process() {
    let scratch = build("flood", "-lOpenCL");
    let run = scratch.command("./app.inst").on_pocl().words("3000 3 fork").succeed();
    let mut outcomes = Vec::new();
    for file in scratch.find(RECORDING) {
        let (recording, mut kernels) = (Recording::open(&file).unwrap(), Vec::new());
        recording.replay_activities(|activity| {
            if let Work::Kernel(dispatch) = activity.work {
                kernels.push((dispatch.number, (activity.lane, activity.tid)));
            }
        });
        let (numbers, launchers): (BTreeSet<_>, BTreeSet<_>) = kernels.iter().copied().unzip();
        let missing: u64 = recording.records::<Dropped>().map(|it| it.count).sum();
        let is_parent = recording.process().pid == run.pid.cast_unsigned();
        outcomes.push((is_parent, kernels.len(), numbers.len(), launchers.len(), missing));
    }
    outcomes.sort();
    assert_eq!(outcomes, [(false, 0, 0, 0, 0), (true, 9000, 9000, 3, 3)]);
}

#[test]
fn the_calls_and_the_commands_can_each_be_left_out() {
    let scratch = build("commands", "-lOpenCL");
    for (name, value, expected) in [
        ("ROCPROFSYS_USE_OPENCL", "0", (0, 0)),
        ("ROCPROFSYS_DISABLE_CATEGORIES", "opencl_api", (0, 23)),
        ("ROCPROFSYS_DISABLE_CATEGORIES", "opencl_queue", (7, 0)),
    ] {
        scratch.command("./app.inst").on_pocl().env(name, value).succeed();
        let calls = scratch.profile().calls("clEnqueueNDRangeKernel");
        assert_eq!((calls, activity_count(&scratch)), expected, "{name}={value}");
        scratch.remove_outputs();
    }
}
