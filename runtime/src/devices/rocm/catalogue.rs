//! The SDK's agents, queues and kernels as devices, lanes and kernels of the recording. Each is
//! described when an activity first needs it: a library may load 100,000 kernels and run ten.

use std::collections::BTreeMap;

use rocprof_sys_recording::devices::{
    CodeObject, Device, DeviceId, DeviceKind, Kernel, KernelId, Lane, LaneId, LaneKind,
};
use rocprof_sys_rocm::abi::{self, CallRecord, Handle};
use rocprof_sys_rocm::{Agent, Context, Error, Place, Sdk};
use rocprof_sys_settings::Domain;

use super::{AGENTS, owns_gpus, streams};
use crate::devices::Batch;
use crate::lock::Lock;
use crate::shelter;

/// Taken in the shelter, and never around a batch.
pub(super) static CATALOGUE: Lock<Catalogue> = Lock::new(Catalogue {
    devices: Vec::new(),
    lanes: BTreeMap::new(),
    code: BTreeMap::new(),
    loaded: BTreeMap::new(),
    kernels: BTreeMap::new(),
});

pub(super) struct Catalogue {
    devices: Vec<Known>,
    lanes: BTreeMap<(DeviceId, Track), LaneId>,
    code: BTreeMap<u64, (Handle, CodeObject)>,
    /// Those that have not run yet. Their code has only its number.
    loaded: BTreeMap<u64, Kernel>,
    kernels: BTreeMap<u64, KernelId>,
}

/// An agent that the recording has.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub(super) id: DeviceId,
    pub(super) agent: &'static Agent,
}

/// One of a device's lanes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Track {
    Queue(Handle),
    Stream(streams::Number),
    Copies { to_node: u32, thread: u32 },
    Allocations,
    Scratch(Handle),
    Migrations,
}

impl Catalogue {
    /// None for one that the SDK has not listed.
    #[inline]
    pub(super) fn device(&mut self, batch: &mut Batch, place: Place) -> Option<Known> {
        if self.devices.is_empty() {
            let known = |agent| Known { id: batch.device(describe(agent)), agent };
            self.devices = AGENTS.get()?.iter().map(known).collect();
        }
        let is_it =
            |it: &&Known| [Place::Agent(it.agent.id), Place::Node(it.agent.node)].contains(&place);
        self.devices.iter().find(is_it).copied()
    }

    #[inline]
    pub(super) fn lane(&mut self, batch: &mut Batch, device: Known, track: Track) -> LaneId {
        // A graph may run on other devices than that of its stream.
        let owner = if matches!(track, Track::Stream(_)) { DeviceId::MAX } else { device.id };
        *self.lanes.entry((owner, track)).or_insert_with(|| batch.lane(track.describe(device)))
    }

    /// None for stream 0, which is none.
    #[inline]
    pub(super) fn stream(
        &mut self,
        batch: &mut Batch,
        device: Known,
        number: streams::Number,
    ) -> Option<LaneId> {
        (number != 0).then(|| self.lane(batch, device, Track::Stream(number)))
    }

    #[inline]
    pub(super) fn kernel(&mut self, batch: &mut Batch, number: u64) -> KernelId {
        self.kernels.get(&number).copied().unwrap_or_else(|| self.describe_kernel(batch, number))
    }

    #[cold]
    fn describe_kernel(&mut self, batch: &mut Batch, number: u64) -> KernelId {
        let unnamed = || Kernel { number, name: format!("(kernel {number})"), ..Kernel::default() };
        let mut kernel = self.loaded.remove(&number).unwrap_or_else(unnamed);
        if let Some((agent, code)) = self.code.get(&kernel.code.number).cloned() {
            (kernel.device, kernel.code) =
                (self.device(batch, Place::Agent(agent)).map(|it| it.id), code);
        }
        *self.kernels.entry(number).or_insert(batch.kernel(kernel))
    }
}

fn label(agent: &Agent) -> &'static str {
    if agent.is_gpu { "GPU" } else { "CPU" }
}

fn describe(agent: &Agent) -> Device {
    let details = [
        ("cu_count", agent.compute_units),
        ("simd_count", agent.simd_count),
        ("wave_front_size", agent.wavefront_size),
        ("lds_size_in_kb", agent.local_data_share_kib),
    ];
    let details = details.into_iter().filter(|_| agent.is_gpu);
    Device {
        kind: if agent.is_gpu { DeviceKind::Gpu } else { DeviceKind::Cpu },
        label: format!("{} {}", label(agent), agent.index),
        index: agent.index,
        node: agent.logical_node,
        name: agent.name.clone(),
        model: agent.model.clone(),
        vendor: agent.vendor.clone(),
        product: agent.product.clone(),
        uuid: agent.gpu_id,
        details: details.map(|(name, value)| (name.to_owned(), value.to_string())).collect(),
        ..Device::default()
    }
}

impl Track {
    #[cold]
    fn describe(self, device: Known) -> Lane {
        let (what, index) = (label(device.agent), device.agent.index);
        let of = |domain: Domain| domain.category().name();
        let (kind, number, name, category) = match self {
            Self::Queue(queue) => (
                LaneKind::Queue,
                queue,
                format!("GPU Kernel Dispatch [{index}] Queue {queue}"),
                of(Domain::KernelDispatch),
            ),
            Self::Stream(number) => {
                let number = u64::from(number) - 1;
                (
                    LaneKind::Stream,
                    number,
                    format!("HIP Activity Stream {number}"),
                    "rocm_hip_stream",
                )
            }
            Self::Copies { to_node, thread } => (
                LaneKind::CopyEngine,
                0,
                format!("GPU Memory Copy to Agent [{to_node}] Thread {thread}"),
                of(Domain::MemoryCopy),
            ),
            Self::Allocations => (
                LaneKind::Memory,
                0,
                format!("{what} Memory Allocation [{index}]"),
                of(Domain::MemoryAllocation),
            ),
            Self::Scratch(queue) => (
                LaneKind::Memory,
                queue,
                format!("GPU Scratch Memory [{index}] Queue {queue}"),
                of(Domain::ScratchMemory),
            ),
            Self::Migrations => (
                LaneKind::Memory,
                0,
                format!("{what} Page Migration [{index}]"),
                of(Domain::PageMigration),
            ),
        };
        Lane {
            device: device.id,
            kind,
            number,
            name,
            category: category.to_owned(),
            ..Lane::default()
        }
    }
}

/// Asks for the names of the kernels. They are kept after an unloading, as records may come later.
pub(super) fn trace_kernels(sdk: &Sdk, context: Context) -> Result<(), Error> {
    let operations = [abi::CODE_OBJECT_LOAD, abi::CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER];
    sdk.trace_calls(context, sdk.callback_kind("CODE_OBJECT")?, &operations, (on_load, on_load), 0)
}

/// # Safety
/// The SDK passes a record of a code object or of a kernel.
unsafe extern "C" fn on_load<Record: CallRecord>(record: Record, _word: *mut u64, _own: usize) {
    let call = record.into_call();
    // SAFETY: a name is null or a string.
    let text = |name| unsafe { rocprof_sys_rocm::owned(name) };
    let keep = || match call.operation {
        abi::CODE_OBJECT_LOAD => {
            // SAFETY: as the caller promises.
            let abi::CodeObject {
                code_object_id: number,
                agent,
                uri,
                load_base,
                load_size,
                load_delta,
                ..
            } = unsafe { call.payload.cast::<abi::CodeObject>().read() };
            let code = CodeObject { number, uri: text(uri), load_base, load_size, load_delta };
            CATALOGUE.lock().code.insert(number, (agent, code));
        }
        abi::CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER => {
            // SAFETY: as the caller promises.
            let symbol = unsafe { call.payload.cast::<abi::Symbol>().read() };
            let kernel = Kernel {
                number: symbol.kernel_id,
                name: text(symbol.kernel_name),
                code: CodeObject { number: symbol.code_object_id, ..CodeObject::default() },
                address: symbol.kernel_object,
                argument_bytes: symbol.kernarg_segment_size,
                argument_alignment: symbol.kernarg_segment_alignment,
                group_bytes: symbol.group_segment_size,
                private_bytes: symbol.private_segment_size,
                scalar_registers: symbol.sgpr_count,
                vector_registers: symbol.arch_vgpr_count,
                accumulation_registers: symbol.accum_vgpr_count,
                ..Kernel::default()
            };
            CATALOGUE.lock().loaded.insert(kernel.number, kernel);
        }
        _ => {}
    };
    if call.phase == abi::CALLBACK_PHASE_ENTER && (AGENTS.get().is_none() || owns_gpus()) {
        shelter::run(keep);
    }
}
