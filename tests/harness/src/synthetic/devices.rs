//! The GPUs of a generated rank. Their clock is far ahead of the host's.

use rocprof_sys_recording::devices::{
    Activity, ClockId, ClockPair, CodeObject, Codec, Device, DeviceCounter, DeviceKind, Dispatch,
    Kernel, Lane, LaneKind, Work,
};
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::Record;
use rocprof_sys_recording::samples::{self, OF_DEVICES};

use super::SyntheticRank;

const CLOCK: ClockId = 8;
const LEAD_NS: u64 = 77_000_000_123;
const ACTIVITIES_IN_A_BLOCK: usize = 5000;
/// What a call that launches something takes.
const LAUNCH_NS: u64 = 100;

#[derive(Default)]
pub(super) struct Devices {
    records: Vec<u8>,
    described: u32,
    correlations: u64,
    activities: Vec<Activity>,
}

/// The ids of a GPU and its lanes.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct SyntheticGpu {
    pub id: u32,
    pub queue: u32,
    pub stream: u32,
    pub copy_engine: u32,
    pub memory: u32,
}

impl SyntheticRank {
    /// Adds any record to the recording.
    pub fn record(&mut self, record: &impl Record) -> &mut Self {
        record.append_block(&mut self.devices.records);
        self
    }

    fn describe<R: Record>(&mut self, with_id: impl FnOnce(u32) -> R) -> u32 {
        self.devices.described += 1;
        self.record(&with_id(self.devices.described)).devices.described
    }

    /// Describes `GPU <index>`: node `index + 2`, with queue `index + 1` and stream `index + 5`.
    pub fn gpu(&mut self, index: u32) -> SyntheticGpu {
        let (label, name, node) = (format!("GPU {index}"), "gfx90a".into(), index + 2);
        let details = vec![("cu_count".into(), "104".into())];
        let described = Device { label, index, node, name, details, ..Device::default() };
        let device = self.describe(|id| Device { id, kind: DeviceKind::Gpu, ..described });
        let mut lane = |kind, number: u32, name: String, category: &str| {
            let (number, category) = (number.into(), format!("rocm_{category}"));
            self.describe(|id| Lane { id, device, kind, number, name, category, ..Lane::default() })
        };
        let (queue, stream) = (index + 1, index + 5);
        let name = format!("GPU Kernel Dispatch [{index}] Queue {queue}");
        let queue = lane(LaneKind::Queue, queue, name, "kernel_dispatch");
        let name = format!("HIP Activity Stream {stream}");
        let stream = lane(LaneKind::Stream, stream, name, "hip_stream");
        let name = format!("GPU Memory Copy to Agent [{node}] Thread 0");
        let copy_engine = lane(LaneKind::CopyEngine, 0, name, "memory_copy");
        let memory = lane(LaneKind::Memory, 0, format!("GPU Memory [{index}]"), "memory_allocate");
        SyntheticGpu { id: device, queue, stream, copy_engine, memory }
    }

    /// Describes a kernel, with 24 scalar and 8 vector registers.
    pub fn kernel(&mut self, gpu: SyntheticGpu, symbol: &str, number: u64) -> u32 {
        let code = CodeObject { number: 1, uri: "file:///app".into(), ..CodeObject::default() };
        let (name, device) = (symbol.into(), Some(gpu.id));
        let kernel = Kernel { number, name, device, code, ..Kernel::default() };
        self.describe(|id| Kernel { id, scalar_registers: 24, vector_registers: 8, ..kernel })
    }

    /// Describes a counter.
    pub fn counter(&mut self, gpu: SyntheticGpu, name: &str) -> u32 {
        let (name, category) = (name.into(), "rocm_counter_collection".into());
        self.describe(|id| DeviceCounter { id, device: gpu.id, name, category, ..<_>::default() })
    }

    /// The name of an activity that is no kernel.
    pub fn work_name(&mut self, name: &str) -> SiteId {
        self.site(name)
    }

    /// A call of 100 ns, and what it launches, which starts `delay` after the call did. Gives the
    /// activity, which may still be changed.
    pub fn launch(
        &mut self,
        call: &str,
        (lane, stream): (u32, Option<u32>),
        (delay, ns): (u64, u64),
        work: Work,
    ) -> &mut Activity {
        self.devices.correlations += 1;
        let (correlation, start) = (self.devices.correlations, self.now + delay);
        self.mpi(call, LAUNCH_NS, &[Fact::Launched { correlation }]);
        let (tid, end) = (self.process.pid + self.thread, start + ns);
        self.activity(Activity { lane, stream, clock: CLOCK, start, end, tid, correlation, work })
    }

    /// The same for `hipLaunchKernel` of 1024 × 2 items in groups of 64, on the GPU's stream.
    pub fn dispatch(&mut self, gpu: SyntheticGpu, kernel: u32, times: (u64, u64)) -> Activity {
        let (number, grid, group) = (self.devices.correlations + 101, [1024, 2, 1], [64, 1, 1]);
        let dispatch =
            Dispatch { kernel, number, grid, group, private_bytes: 16, group_bytes: 512 };
        *self.launch(
            "hipLaunchKernel",
            (gpu.queue, Some(gpu.stream)),
            times,
            Work::Kernel(dispatch),
        )
    }

    /// The value of a counter for a dispatch.
    pub fn count(&mut self, of: Activity, counter: u32, value: f64) -> &mut Self {
        let Work::Kernel(Dispatch { kernel, number, .. }) = of.work else { panic!("no dispatch") };
        self.activity(Activity {
            work: Work::Counter { counter, kernel, dispatch: number, value },
            ..of
        });
        self
    }

    /// Adds an activity whose times are true ones.
    pub fn activity(&mut self, activity: Activity) -> &mut Activity {
        self.devices.activities.push_mut(activity)
    }

    /// The activities come last first, as no library would be worse.
    pub(super) fn append_devices(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.devices.records);
        let on_device = |true_ns| self.clock_at(true_ns).monotonic_ns + LEAD_NS;
        for ns in [0, self.now].into_iter().filter(|_| !self.devices.activities.is_empty()) {
            let ticks = self.clock_at(ns).ticks;
            ClockPair { clock: CLOCK, ns: on_device(ns), ticks }.append_block(out);
        }
        for (sequence, block) in (0..).zip(self.devices.activities.rchunks(ACTIVITIES_IN_A_BLOCK)) {
            let (mut codec, mut bytes, mut room) = (Codec::default(), Vec::new(), [0; Codec::ROOM]);
            for it in block.iter().rev() {
                let it = Activity { start: on_device(it.start), end: on_device(it.end), ..*it };
                let length = codec.put(&it, &mut room).expect("there is room");
                bytes.extend_from_slice(&room[..length]);
            }
            samples::append_block(OF_DEVICES, sequence, &bytes, out);
        }
    }
}
