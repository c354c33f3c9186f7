//! A counter track for each metric of the process, for each value of a thread's samples, for each counter
//! of a device, for the bytes of MPI and RCCL, and for empty polls.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rocprof_sys_recording::devices::Work;
use rocprof_sys_recording::metrics::{
    Metric, NOT_READ, ProcessMetric, Reading, ThreadMetrics, Unit,
};
use rocprof_sys_settings::Category;

use super::protobuf::Message;
use super::schema::{TRACE_PACKET, counter, event, packet, track};
use super::tracks::{PROCESS_SEQUENCE, process_uuid};
use crate::labels::hash_of;
use crate::run::Run;
use crate::tree::{Counted, Total};

const BUFFER_BYTES: usize = 1 << 17;
/// The tracks take at most one part in this many of the trace's budget.
const PARTS_OF_THE_BUDGET: u64 = 8;

/// Writes the tracks, and returns their size and a note if they leave values out.
pub fn write(run: &Run, budget: u64, sink: &mut impl Write) -> io::Result<(u64, Option<String>)> {
    let (share, budget) = (budget.div_ceil(PARTS_OF_THE_BUDGET), run.settings.trace_budget_mb);
    let stride = match share {
        0 => 1,
        _ => write_tracks(run, 1, &mut io::sink())?.div_ceil(share).max(1),
    };
    let note = (stride > 1).then(|| {
        format!(
            "To stay within {budget} MB (ROCPROFSYS_TRACE_BUDGET_MB), the counter tracks show one \
             value in {stride}. For every value of a time window: rocprof-sys-report --from SECONDS \
             --to SECONDS {}",
            run.path.display()
        )
    });
    Ok((write_tracks(run, stride, sink)?, note))
}

fn write_tracks(run: &Run, stride: u64, sink: &mut impl Write) -> io::Result<u64> {
    let (recording, bounds) = (&run.recording, run.bounds());
    let mut writer = Writer { run, bounds, stride, sink, out: Vec::new(), written: Ok(0) };

    let of_process = |ProcessMetric { metric }| Track::new(run, metric.name.clone(), &metric);
    let mut tracks: Vec<_> = recording.records().map(of_process).collect();
    for Reading { time, changes } in recording.records() {
        for (index, value) in changes {
            if let Some(Some(track)) = tracks.get_mut(index as usize) {
                writer.add(track, time, value as f64);
            }
        }
    }
    tracks.iter_mut().flatten().for_each(|track| writer.finish(track));

    let ThreadMetrics { metrics } = recording.records().last().unwrap_or_default();
    for thread in recording.sampled_threads() {
        let of_thread = |m: &Metric| Track::new(run, format!("Thread {} [{thread}]", m.name), m);
        let mut tracks: Vec<_> = metrics.iter().map(of_thread).collect();
        recording.replay_samples(thread, |sample| {
            for (track, &value) in tracks.iter_mut().zip(sample.values) {
                if let Some(track) = track.as_mut().filter(|_| value != NOT_READ) {
                    writer.add(track, sample.time, value as f64);
                }
            }
        });
        tracks.iter_mut().flatten().for_each(|track| writer.finish(track));
    }
    for (&counted, total) in &run.census.totals {
        writer.add_total(counted, total);
    }
    for (&site, level) in &run.census.levels {
        let name = recording.site(site).map(|site| site.name.clone()).unwrap_or_default();
        let mut track = Track::named(run, name, ("bytes", 1.0));
        level.points().for_each(|(time, amount)| writer.add(&mut track, time, amount as f64));
        writer.finish(&mut track);
    }
    if !run.devices.counters.is_empty() {
        writer.add_device_counters();
    }
    writer.drain();
    writer.written
}

struct Track {
    /// Taken when the track is described, before its first point.
    name: Option<String>,
    uuid: u64,
    /// Its name, and how many of the recorded unit make one.
    unit: (&'static str, f64),
    value: Option<f64>,
    changes: u64,
    /// The latest time and value, if they are not in the trace.
    unwritten: Option<(u64, f64)>,
}

impl Track {
    /// `None` if its category is off.
    fn new(run: &Run, name: String, metric: &Metric) -> Option<Self> {
        let is_on = run.settings.records_named(&metric.category);
        is_on.then(|| Self::named(run, name + " (S)", shown(metric.unit)))
    }

    fn named(run: &Run, name: String, unit: (&'static str, f64)) -> Self {
        let uuid = hash_of(&format!("{} counter {name}", process_uuid(run)));
        Self { name: Some(name), uuid, unit, value: None, changes: 0, unwritten: None }
    }
}

/// The name of the unit that is shown, and how many of the recorded unit make one.
fn shown(unit: Unit) -> (&'static str, f64) {
    match unit {
        Unit::Count => ("count", 1.0),
        Unit::Nanoseconds => ("sec", 1e9),
        Unit::Bytes => ("MB", 1e6),
        Unit::Kilohertz => ("MHz", 1e3),
        Unit::Percent => ("%", 1.0),
        Unit::Celsius => ("deg C", 1.0),
        Unit::Watts => ("watts", 1.0),
    }
}

struct Writer<'a, W> {
    run: &'a Run,
    bounds: (u64, u64),
    /// One in how many changes is written.
    stride: u64,
    sink: &'a mut W,
    out: Vec<u8>,
    written: io::Result<u64>,
}

impl<W: Write> Writer<'_, W> {
    /// It counts from the start of the run, or of the window.
    fn add_total(&mut self, counted: Counted, total: &Total) {
        let (run, (from, to)) = (self.run, self.bounds);
        let (name, unit) = match counted {
            Counted::EmptyPolls(site) => {
                (run.labels.of(site).name.clone() + " empty polls", "count")
            }
            _ if !run.settings.records(Category::COMM_DATA) => return,
            Counted::BytesSent => ("MPI Comm Send".into(), "bytes"),
            Counted::BytesReceived => ("MPI Comm Recv".into(), "bytes"),
            Counted::DeviceBytesSent => ("RCCL Comm Send".into(), "bytes"),
            Counted::DeviceBytesReceived => ("RCCL Comm Recv".into(), "bytes"),
        };
        let (mut track, mut sum) = (Track::named(run, name, (unit, 1.0)), 0u64);
        for &(time, amount) in total.steps().iter().filter(|step| (from..=to).contains(&step.0)) {
            sum = sum.saturating_add(amount);
            self.add(&mut track, time, sum as f64);
        }
        self.finish(&mut track);
    }

    /// Each has the value of a dispatch from its start, and is 0 while none runs.
    fn add_device_counters(&mut self) {
        let (run, mut tracks) = (self.run, BTreeMap::new());
        for activity in run.devices.in_order() {
            let Work::Counter { counter, value, .. } = activity.work else { continue };
            let (track, last_end) = tracks.entry(counter).or_insert_with(|| {
                (Track::named(run, run.devices.catalog.counter_name(counter), ("count", 1.0)), None)
            });
            let (start, end) = run.devices.span(&activity);
            if let Some(idle) = last_end.filter(|&idle| idle < start) {
                self.add(track, idle, 0.0);
            }
            self.add(track, start, value);
            *last_end = Some(end).max(*last_end);
        }
        for (mut track, last_end) in tracks.into_values() {
            last_end.into_iter().for_each(|idle| self.add(&mut track, idle, 0.0));
            self.finish(&mut track);
        }
    }

    fn add(&mut self, track: &mut Track, time: u64, value: f64) {
        let (from, to) = self.bounds;
        if time < from {
            // A window begins with the value from before it.
            track.unwritten = Some((from, value));
        } else if time <= to {
            if track.value.is_none() {
                self.finish(track);
            }
            track.unwritten = Some((time, value));
            if track.value.replace(value) != Some(value) {
                if track.changes.is_multiple_of(self.stride) {
                    self.finish(track);
                }
                track.changes += 1;
            }
        }
    }

    /// Brings the trace up to date with `track`.
    fn finish(&mut self, track: &mut Track) {
        let Some((time, value)) = track.unwritten.take() else { return };
        let (run, uuid, (unit, size)) = (self.run, track.uuid, track.unit);
        if let Some(name) = track.name.take() {
            self.packet(|message| {
                message.nested(packet::TRACK_DESCRIPTOR, |descriptor| {
                    descriptor.number(track::UUID, uuid).text(track::NAME, &name);
                    descriptor.number(track::PARENT_UUID, process_uuid(run));
                    descriptor.nested(track::COUNTER, |message| {
                        message.text(counter::UNIT_NAME, unit);
                    });
                });
            });
        }
        self.packet(|message| {
            message.number(packet::TIMESTAMP, run.timeline.ns(time));
            message.nested(packet::TRACK_EVENT, |message| {
                message.number(event::TYPE, counter::EVENT_TYPE).number(event::TRACK_UUID, uuid);
                message.double(counter::DOUBLE_VALUE, value / size);
            });
        });
        if self.out.len() >= BUFFER_BYTES {
            self.drain();
        }
    }

    fn packet(&mut self, fill: impl FnOnce(&mut Message)) {
        Message(&mut self.out).nested(TRACE_PACKET, |message| {
            fill(message.number(packet::SEQUENCE_ID, PROCESS_SEQUENCE));
        });
    }

    fn drain(&mut self) {
        if let Ok(bytes) = self.written {
            self.written = self.sink.write_all(&self.out).map(|()| bytes + self.out.len() as u64);
        }
        self.out.clear();
    }
}
