//! What a dispatch runs, and with how much memory.

use rocprof_sys_recording::devices::{self as model, DeviceId, Dispatch, KernelId};

use super::commands::Work;
use super::invocation::Invocation;
use super::library::Question;
use super::queues::Queue;
use super::state::{State, with_handles};
use crate::devices::record;
use crate::wrappers::pointer::Pointer;

const NAME: u32 = 0x1190;
const LOCAL_BYTES: u32 = 0x11b2;
const PRIVATE_BYTES: u32 = 0x11b4;

/// A handle, on the device where it last ran.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    id: KernelId,
    device: DeviceId,
    private_bytes: u32,
}

/// The work of `clEnqueueNDRangeKernel`.
pub(super) fn range(handle: usize, rank: usize, grid: usize, group: usize) -> Work {
    let sizes = |address| {
        let sizes = Pointer::at(address);
        std::array::from_fn(|axis| match axis < rank as u32 as usize {
            _ if sizes.is_null() => 0,
            true => sizes.read(axis),
            false => 1u64,
        })
    };
    Work::Kernel { handle, grid: sizes(grid), group: sizes(group).map(|size| size as u32) }
}

pub(super) fn task(handle: usize) -> Work {
    Work::Kernel { handle, grid: [1; 3], group: [1; 3] }
}

/// All but its sizes and number. Local memory is asked for each time, since arguments add to it.
pub(super) fn dispatch(state: &State, handle: usize, queue: &Queue) -> Option<Dispatch> {
    let known = state.handles.lock().kernels.get(handle).copied();
    let known = known.filter(|kernel| kernel.device == queue.device.id);
    let Kernel { id, private_bytes, .. } = known.or_else(|| describe(state, handle, queue))?;
    let group_bytes = bytes(handle, queue, LOCAL_BYTES);
    Some(Dispatch { kernel: id, private_bytes, group_bytes, ..Dispatch::default() })
}

fn bytes(handle: usize, queue: &Queue, name: u32) -> u32 {
    let mut bytes = 0u64;
    let place = Pointer::to(&mut bytes).address();
    Question::KernelOnDevice.ask([handle, queue.device_handle, name as usize, 8, place, 0]);
    bytes.try_into().unwrap_or(u32::MAX)
}

/// Kernels of one name share a description, so a program may make new handles for ever.
fn describe(state: &State, handle: usize, queue: &Queue) -> Option<Kernel> {
    let (device, private_bytes) = (queue.device.id, bytes(handle, queue, PRIVATE_BYTES));
    let name = Question::Kernel.about_text(handle, NAME)?;
    let id = record(move |batch| {
        let kernels = &mut state.catalogue.lock().kernels;
        let number = kernels.len() as u64 + 1;
        *kernels.entry((device, name)).or_insert_with_key(|(_, name)| {
            let (name, device) = (name.clone(), Some(device));
            batch.kernel(model::Kernel {
                number,
                name,
                device,
                private_bytes,
                ..Default::default()
            })
        })
    })?;
    let kernel = Kernel { id, device, private_bytes };
    state.handles.lock().kernels.set(handle, kernel);
    Some(kernel)
}

/// The handle may be another kernel's after this.
pub(super) fn release(call: &mut Invocation) {
    with_handles(|handles| handles.kernels.take(call.word(0)));
    call.succeeds();
}
