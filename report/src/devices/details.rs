//! What the trace and OTF2 say of an activity besides its name and times.

use std::io::Write;

use rocprof_sys_recording::Value;
use rocprof_sys_recording::devices::{Activity, DeviceId, Work};

use super::{Devices, shown_correlation};

impl Devices {
    /// Gives each name once. `docs/trace.md` lists them.
    pub fn details(&self, activity: &Activity, mut give: impl FnMut(&'static str, Value<'_>)) {
        let catalog = &self.catalog;
        let lane = &catalog.lanes[&activity.lane];
        let mut numbers = |pairs: &[(&'static str, Option<u64>)]| {
            let known = pairs.iter().filter_map(|&(name, number)| Some((name, number?)));
            known.for_each(|(name, number)| give(name, Value::Unsigned(number)));
        };
        let unless_zero = |number: u64| Some(number).filter(|&number| number != 0);
        let node = |device: Option<DeviceId>| device.map(|id| catalog.devices[&id].node.into());
        numbers(&[
            ("corr_id", unless_zero(activity.correlation).map(shown_correlation)),
            ("stream_id", activity.stream.map(|id| catalog.lanes[&id].number)),
        ]);
        let mut addresses = [("", 0); 2];
        match activity.work {
            Work::Kernel(it) => {
                numbers(&[
                    ("device", Some(catalog.devices[&lane.device].index.into())),
                    ("queue", Some(lane.number)),
                    ("dispatch_id", Some(it.number)),
                    ("kernel_id", Some(catalog.kernels[&it.kernel].number)),
                    ("private_segment_size", Some(it.private_bytes.into())),
                    ("group_segment_size", Some(it.group_bytes.into())),
                ]);
                let sizes = [("workgroup_size", it.group.map(u64::from)), ("grid_size", it.grid)];
                for (name, [x, y, z]) in sizes.into_iter().filter(|(_, size)| size[0] != 0) {
                    let mut room = [0; 64];
                    let mut rest = &mut room[..];
                    write!(rest, "({x},{y},{z})").expect("three numbers fit");
                    let unused = rest.len();
                    give(name, Value::Text(&room[..room.len() - unused]));
                }
            }
            Work::Copy(it) | Work::Migration(it) => {
                let (from, to) = (node(it.from), node(it.to));
                numbers(&[("src_agent", from), ("dst_agent", to), ("bytes", Some(it.bytes))]);
                addresses = [("src_address", it.from_address), ("dst_address", it.to_address)];
            }
            Work::Command { bytes, .. } => numbers(&[("bytes", unless_zero(bytes))]),
            Work::Memory { address, bytes, .. } => {
                numbers(&[("bytes", unless_zero(bytes))]);
                addresses[0] = ("address", address);
            }
            Work::Counter { .. } => {}
        }
        for (name, address) in addresses.into_iter().filter(|&(_, address)| address != 0) {
            give(name, Value::Pointer(address));
        }
    }

    /// The same for the ends that the window cuts off.
    pub fn cuts(&self, activity: &Activity, mut give: impl FnMut(&'static str, Value<'_>)) {
        if activity.start < self.bounds.0 {
            give("begin", Value::Text(b"before the window"));
        }
        if activity.end > self.bounds.1 {
            give("end", Value::Text(b"after the window"));
        }
    }
}
