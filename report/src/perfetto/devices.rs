//! A track for each lane of a device, and a slice for each activity.
//!
//! Slices of a track must nest, so those that overlap go to further tracks of the same name, which
//! viewers show as one. Each slice has a flow id of its own, which its call has too. Perfetto points
//! the arrow from the one that began first.

use std::io::{self, Write};

use rocprof_sys_recording::Value;
use rocprof_sys_recording::devices::{Activity, Correlation, Lane, LaneId, Work};
use rustc_hash::FxHashMap;

use super::packets::put_value;
use super::protobuf::Message;
use super::schema::{TRACE_PACKET, annotation, event, interned, packet, track};
use super::slices::Dropped;
use super::tracks::process_uuid;
use crate::devices::Rows;
use crate::labels::hash_of;
use crate::run::Run;

/// Above the sequences of the threads and that of the samples.
const SEQUENCE: u64 = (1 << 30) + 1;
const BUFFER_BYTES: usize = 1 << 16;

/// Differs between processes, and from the small numbers of the arrows of messages.
fn flow_id(process_uuid: u64, correlation: Correlation, sibling: u64) -> u64 {
    process_uuid.wrapping_add(correlation).wrapping_add(sibling.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// Those of a call: one for each of its activities, or Perfetto would chain them.
pub(super) fn flow_ids(
    run: &Run,
    process_uuid: u64,
    correlation: Correlation,
    shortest: u64,
) -> impl Iterator<Item = u64> + use<> {
    let count = run.devices.siblings.count(correlation, shortest).unwrap_or(1);
    (0..count).map(move |sibling| flow_id(process_uuid, correlation, sibling))
}

/// Writes the activities that last at least `shortest` ticks, and counts the others.
pub fn write(run: &Run, shortest: u64, sink: &mut dyn Write) -> io::Result<Dropped> {
    let (devices, mut rows, mut dropped) = (&run.devices, Rows::default(), Dropped::default());
    if devices.is_empty() {
        return Ok(dropped);
    }
    let (tracks, interned, event, out) = Default::default();
    let mut writer = Writer { run, process: process_uuid(run), tracks, interned, event, out };
    put_packet(&mut writer.out, |it| _ = it.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED));
    let mut met = FxHashMap::default();
    for activity in devices.in_order().filter(|it| !matches!(it.work, Work::Counter { .. })) {
        let lane = devices.catalog.track(&activity);
        if activity.end - activity.start < shortest {
            dropped.short += 1;
        } else if let Some(row) = rows.place(lane.id, devices.span(&activity)) {
            let mut sibling = 0;
            if devices.siblings.count(activity.correlation, shortest).is_some() {
                let count = met.entry(activity.correlation).or_insert(0);
                sibling = std::mem::replace(count, *count + 1);
            }
            writer.slice(&activity, lane, row, sibling);
        } else {
            dropped.crowded += 1;
        }
        if writer.out.len() >= BUFFER_BYTES {
            sink.write_all(&writer.out)?;
            writer.out.clear();
        }
    }
    sink.write_all(&writer.out).map(|()| dropped)
}

struct Writer<'a> {
    run: &'a Run,
    process: u64,
    /// The uuid of each row of each lane.
    tracks: FxHashMap<(LaneId, u32), u64>,
    interned: Interned<'a>,
    event: Vec<u8>,
    out: Vec<u8>,
}

/// By table, and by the address of the text, which is quicker to hash than a long name.
#[derive(Default)]
struct Interned<'a>(FxHashMap<(u32, usize, usize), u64>, std::marker::PhantomData<&'a str>);

impl<'a> Interned<'a> {
    fn number(&mut self, table: u32, text: &'a str, out: &mut Vec<u8>) -> u64 {
        let next = self.0.len() as u64 + 1;
        *self.0.entry((table, text.as_ptr().addr(), text.len())).or_insert_with(|| {
            put_packet(out, |message| {
                message.nested(packet::INTERNED_DATA, |data| {
                    data.nested(table, |entry| {
                        entry.number(interned::IID, next).text(interned::TEXT, text);
                    });
                });
            });
            next
        })
    }
}

impl<'a> Writer<'a> {
    fn track(&mut self, lane: &Lane, row: u32) -> u64 {
        *self.tracks.entry((lane.id, row)).or_insert_with(|| {
            let uuid = hash_of(&format!("{} lane {} {row}", self.process, lane.id));
            put_packet(&mut self.out, |message| {
                message.number(packet::TIMESTAMP, 0);
                message.nested(packet::TRACK_DESCRIPTOR, |descriptor| {
                    descriptor.number(track::UUID, uuid).text(track::NAME, &lane.name);
                    descriptor.number(track::PARENT_UUID, self.process);
                });
            });
            uuid
        })
    }

    fn slice(&mut self, activity: &Activity, lane: &'a Lane, row: u32, sibling: u64) {
        let (uuid, Self { run, process, interned, event, out, .. }) = (self.track(lane, row), self);
        let (run, devices) = (*run, &run.devices);
        let name = &devices.labels.get(devices.catalog.label(activity)).text;
        event.clear();
        let mut begin = Message(event);
        begin.number(event::TYPE, event::BEGIN).number(event::TRACK_UUID, uuid);
        begin.number(event::NAME_IID, interned.number(interned::NAMES, name, out));
        let category = interned.number(interned::CATEGORIES, &lane.category, out);
        begin.number(event::CATEGORY_IID, category);
        if activity.correlation != 0 {
            begin.fixed(event::FLOW, flow_id(*process, activity.correlation, sibling));
        }
        let mut annotate = |name: &'static str, value: Value<'_>| {
            let name = interned.number(interned::ANNOTATION_NAMES, name, out);
            begin.nested(event::ANNOTATION, |it| {
                put_value(it.number(annotation::NAME_IID, name), value);
            });
        };
        if run.settings.perfetto_annotations {
            devices.details(activity, &mut annotate);
        }
        devices.cuts(activity, annotate);

        let (start, end) = devices.span(activity);
        put_packet(out, |message| {
            message.number(packet::TIMESTAMP, run.timeline.ns(start));
            message.bytes(packet::TRACK_EVENT, event);
        });
        put_packet(out, |message| {
            message.number(packet::TIMESTAMP, run.timeline.ns(end));
            message.nested(packet::TRACK_EVENT, |message| {
                message.number(event::TYPE, event::END).number(event::TRACK_UUID, uuid);
            });
        });
    }
}

fn put_packet(out: &mut Vec<u8>, fill: impl FnOnce(&mut Message)) {
    Message(out).nested(TRACE_PACKET, |it| fill(it.number(packet::SEQUENCE_ID, SEQUENCE)));
}
