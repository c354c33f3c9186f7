//! Describes a device when the program first uses it. That is the order of their numbers.

use rocprof_sys_recording::devices::{Device, DeviceId, DeviceKind, Lane, LaneId, LaneKind};
use rocprof_sys_settings::Category;

use super::library::Question;
use super::state::State;
use crate::devices::record;

const TYPE: u32 = 0x1000;
const COMPUTE_UNITS: u32 = 0x1002;
const CLOCK_MHZ: u32 = 0x100c;
const MEMORY_BYTES: u32 = 0x101f;
const NAME: u32 = 0x102b;
const VENDOR: u32 = 0x102c;
const DRIVER_VERSION: u32 = 0x102d;
const VERSION: u32 = 0x102f;
const TYPE_CPU: u64 = 1 << 1;
const TYPE_GPU: u64 = 1 << 2;

#[derive(Clone, Copy)]
pub(super) struct Described {
    pub(super) id: DeviceId,
    pub(super) index: u32,
    pub(super) memory_lane: LaneId,
}

/// A lane of the device, whose track has this `title` after the device's label.
pub(super) fn lane(device: DeviceId, index: u32, kind: LaneKind, title: &str) -> Lane {
    let (name, category) =
        (format!("{} {title}", label(index)), Category::OPENCL_QUEUE.name().into());
    Lane { device, kind, name, category, ..Lane::default() }
}

fn label(index: u32) -> String {
    format!("OpenCL Device {index}")
}

pub(super) fn describe(state: &State, handle: usize) -> Option<Described> {
    if let Some(known) = record(|_| state.catalogue.lock().devices.get(&handle).copied())? {
        return Some(known);
    }
    let texts = [NAME, VENDOR, VERSION, DRIVER_VERSION]
        .map(|name| Question::Device.about_text(handle, name));
    let number = |name| Question::Device.about::<u32>(handle, name).map(u64::from);
    let numbers = [
        ("compute_units", number(COMPUTE_UNITS)),
        ("max_clock_mhz", number(CLOCK_MHZ)),
        ("memory_bytes", Question::Device.about(handle, MEMORY_BYTES)),
    ];
    let kind = match Question::Device.about::<u64>(handle, TYPE).unwrap_or(0) {
        bits if bits & TYPE_GPU != 0 => DeviceKind::Gpu,
        bits if bits & TYPE_CPU != 0 => DeviceKind::Cpu,
        _ => DeviceKind::Other,
    };
    record(move |batch| {
        let [name, vendor, version, driver] = texts.map(Option::unwrap_or_default);
        let mut details = vec![("version".into(), version), ("driver_version".into(), driver)];
        details.extend(numbers.iter().filter_map(|&(key, it)| Some((key.into(), it?.to_string()))));
        let devices = &mut state.catalogue.lock().devices;
        let index = devices.len() as u32;
        *devices.entry(handle).or_insert_with(|| {
            let id = batch.device(Device {
                kind,
                label: label(index),
                index,
                node: index,
                product: name.clone(),
                name,
                vendor,
                details,
                ..Device::default()
            });
            let memory_lane = batch.lane(lane(id, index, LaneKind::Memory, "Memory"));
            Described { id, index, memory_lane }
        })
    })
}
