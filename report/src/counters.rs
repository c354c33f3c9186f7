//! Values over time: a track for each metric of the process, for each value of a thread's samples, for
//! each counter of a device, for the bytes of MPI and RCCL, and for empty polls.

use std::collections::BTreeMap;

use rocprof_sys_recording::devices::Work;
use rocprof_sys_recording::metrics::{
    Metric, NOT_READ, ProcessMetric, Reading, ThreadMetrics, Unit,
};
use rocprof_sys_settings::Category;

use crate::run::Run;
use crate::tree::{Counted, Total};

/// Shows `visit` one in `stride` of the changes of each track, and its last value: each with its
/// ticks, and in the unit that is shown.
pub fn replay(run: &Run, stride: u64, visit: impl FnMut(&mut Track, u64, f64)) {
    let recording = &run.recording;
    let mut walk = Walk { run, bounds: run.bounds(), stride, visit };

    let of_process = |ProcessMetric { metric }| Track::new(run, metric.name.clone(), &metric);
    let mut tracks: Vec<_> = recording.records().map(of_process).collect();
    for Reading { time, changes } in recording.records() {
        for (index, value) in changes {
            if let Some(Some(track)) = tracks.get_mut(index as usize) {
                walk.add(track, time, value as f64);
            }
        }
    }
    tracks.iter_mut().flatten().for_each(|track| walk.finish(track));

    let ThreadMetrics { metrics } = recording.records().last().unwrap_or_default();
    for thread in recording.sampled_threads().filter(|_| !metrics.is_empty()) {
        let of_thread = |m: &Metric| Track::new(run, format!("Thread {} [{thread}]", m.name), m);
        let mut tracks: Vec<_> = metrics.iter().map(of_thread).collect();
        recording.replay_samples(thread, |sample| {
            for (track, &value) in tracks.iter_mut().zip(sample.values) {
                if let Some(track) = track.as_mut().filter(|_| value != NOT_READ) {
                    walk.add(track, sample.time, value as f64);
                }
            }
        });
        tracks.iter_mut().flatten().for_each(|track| walk.finish(track));
    }
    for (&counted, total) in &run.census.totals {
        walk.add_total(counted, total);
    }
    for (&site, level) in &run.census.levels {
        let name = recording.site(site).map(|site| site.name.clone()).unwrap_or_default();
        let mut track = Track::named(name, ("bytes", 1.0));
        level.points().for_each(|(time, amount)| walk.add(&mut track, time, amount as f64));
        walk.finish(&mut track);
    }
    if !run.devices.counters.is_empty() {
        walk.add_device_counters();
    }
}

pub struct Track {
    pub name: String,
    /// For the visitor to know the track by. It is `None` at the first point.
    pub handle: Option<u64>,
    /// Its name, and how many of the recorded unit make one.
    pub unit: (&'static str, f64),
    value: Option<f64>,
    changes: u64,
    /// The latest time and value, if the visitor has not seen them.
    unwritten: Option<(u64, f64)>,
}

impl Track {
    /// `None` if its category is off.
    fn new(run: &Run, name: String, metric: &Metric) -> Option<Self> {
        let is_on = run.settings.records_named(&metric.category);
        is_on.then(|| Self::named(name + " (S)", shown(metric.unit)))
    }

    fn named(name: String, unit: (&'static str, f64)) -> Self {
        Self { name, handle: None, unit, value: None, changes: 0, unwritten: None }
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

struct Walk<'a, V> {
    run: &'a Run,
    bounds: (u64, u64),
    stride: u64,
    visit: V,
}

impl<V: FnMut(&mut Track, u64, f64)> Walk<'_, V> {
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
        let (mut track, mut sum) = (Track::named(name, (unit, 1.0)), 0u64);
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
                (Track::named(run.devices.catalog.counter_name(counter), ("count", 1.0)), None)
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

    /// Brings the visitor up to date with `track`.
    fn finish(&mut self, track: &mut Track) {
        if let Some((time, value)) = track.unwritten.take() {
            let shown = value / track.unit.1;
            (self.visit)(track, time, shown);
        }
    }
}
