//! Each device of a process is an accelerator, and each of its queues and copy engines a location.
//!
//! Regions must nest, so activities that overlap go to further locations of their lane.

use std::collections::BTreeMap;
use std::io;

use rocprof_sys_recording::devices::{Activity, DeviceId, LaneId, MemoryAction, Work};
use rustc_hash::FxHashMap;

use super::attributes::{Attributes, Name};
use super::chunks::Events;
use super::process::Process;
use super::records::Each;
use super::schema::{event, role, value_type};
use super::system::{Group, Location, location_of};
use super::{locked, roles};
use crate::devices::{Packed, Rows};

/// In place of a thread in the id of a location, those of devices count from here.
const FIRST_LOCATION: u32 = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Row(LaneId, u32),
    Counters,
}

#[derive(Default)]
pub struct Accelerators {
    pub groups: Vec<Group>,
    pub end: u64,
    pub bytes: u64,
    /// How many activities found no location.
    pub crowded: u64,
}

/// No event is earlier than `start`.
pub fn write(process: &Process, start: u64) -> io::Result<Accelerators> {
    let (catalog, mut all) = (&process.run.devices.catalog, Accelerators::default());
    let places = share_out(process, &mut all.crowded);
    let mut groups = BTreeMap::new();
    for (number, (&(device, place), activities)) in (FIRST_LOCATION..).zip(&places) {
        let id = location_of(process.group, number);
        let mut events = process.archive.begin_location(id, start)?;
        let mut writer = Writer::new(process, id);
        activities.activities().for_each(|activity| writer.add(&activity, &mut events));
        all.end = all.end.max(events.time());
        let (events, bytes) = events.finish()?;
        all.bytes += bytes;
        let name = match place {
            Place::Row(lane, 0) => catalog.lanes[&lane].name.clone(),
            Place::Row(lane, row) => format!("{} ({})", catalog.lanes[&lane].name, row + 1),
            Place::Counters => "Counters".into(),
        };
        let new = || Group {
            name: format!("{} of {}", catalog.devices[&device].label, process.name()),
            host: process.run.recording.process().host.clone(),
            creator: Some(process.group),
            is_accelerator: true,
            locations: Vec::new(),
        };
        groups.entry(device).or_insert_with(new).locations.push(Location { id, name, events });
    }
    Ok(Accelerators { groups: groups.into_values().collect(), ..all })
}

/// So that one file is open at a time.
fn share_out(process: &Process, crowded: &mut u64) -> BTreeMap<(DeviceId, Place), Packed> {
    let (devices, mut rows) = (&process.run.devices, Rows::default());
    let mut places = BTreeMap::<_, Packed>::new();
    for activity @ Activity { lane, start, end, .. } in devices.in_order() {
        let place = match activity.work {
            Work::Counter { .. } => Some(Place::Counters),
            _ => rows.place(lane, (start, end)).map(|row| Place::Row(lane, row)),
        };
        let device = devices.catalog.lanes[&lane].device;
        match place {
            Some(place) => places.entry((device, place)).or_default().push(&activity),
            None => *crowded += 1,
        }
    }
    places
}

struct Writer<'a> {
    process: &'a Process<'a>,
    location: u64,
    attributes: Attributes<'a>,
    /// By label.
    regions: FxHashMap<u32, u32>,
    /// By counter.
    metrics: FxHashMap<u32, u32>,
}

impl<'a> Writer<'a> {
    fn new(process: &'a Process, location: u64) -> Self {
        let attributes = Attributes::new(process.run, &process.archive.definitions);
        Self { process, location, attributes, regions: <_>::default(), metrics: <_>::default() }
    }

    fn add(&mut self, activity: &Activity, events: &mut Events<impl io::Write>) {
        let (process, devices) = (self.process, &self.process.run.devices);
        let start = process.ns(activity.start);
        if let Work::Counter { counter, value, .. } = activity.work {
            // Unlike an attribute, a metric's value is packed as a whole number, whatever its type.
            let value = (value_type::DOUBLE, value.to_bits());
            return events.add(start, event::METRIC, (self.metric(counter), 1u8, value));
        }
        let region = self.region(activity);
        events.step(start, event::ENTER, region);
        self.attributes.open.clear();
        devices.details(activity, |name, value| self.attributes.set(0, Name::Own(name), value));
        match (process.ns(activity.end), &self.attributes.open[..]) {
            (end, []) => events.step(end, event::LEAVE, region),
            (end, all) => {
                let list = Each(all.iter().copied());
                events.step_with(end, event::LEAVE, region, all.len() as u32, list);
            }
        }
    }

    fn region(&mut self, activity: &Activity) -> u32 {
        let devices = &self.process.run.devices;
        let id = devices.catalog.label(activity);
        *self.regions.entry(id).or_insert_with(|| {
            let label = devices.labels.get(id);
            let (symbol, role) = match activity.work {
                Work::Kernel(it) => (&devices.catalog.kernels[&it.kernel].name, role::FUNCTION),
                Work::Copy(_) | Work::Migration(_) => (&label.name, role::DATA_TRANSFER),
                Work::Memory { action: MemoryAction::Allocate, .. } => {
                    (&label.name, role::ALLOCATE)
                }
                Work::Memory { .. } => (&label.name, role::DEALLOCATE),
                Work::Command { .. } | Work::Counter { .. } => (&label.name, role::CODE),
            };
            let kind = (roles::paradigm_of_library(&label.category), role);
            locked(&self.process.archive.definitions).region(label, symbol, kind)
        })
    }

    fn metric(&mut self, counter: u32) -> u32 {
        *self.metrics.entry(counter).or_insert_with(|| {
            let counter = &self.process.run.devices.catalog.counters[&counter];
            let mut definitions = locked(&self.process.archive.definitions);
            definitions.device_metric(&counter.name, &counter.description, self.location)
        })
    }
}
