//! The metrics of a location. Scalasca takes no location but a thread, so those of a process stand
//! among the events of its main thread.

use std::io::Write;
use std::iter::Peekable;

use rocprof_sys_recording::metrics::{
    Metric, NOT_READ, ProcessMetric, Reading, ThreadMetrics, Unit,
};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_settings::Component;
use rustc_hash::FxHashMap;

use super::chunks::Events;
use super::definitions::Measure;
use super::locked;
use super::process::Process;
use super::schema::{event, metric, value_type};
use super::system::location_of;
use crate::annotations::component_named;

/// The time, the number of a metric, and its value.
type Point = (u64, u32, u64);
type Series<'a> = Peekable<Box<dyn Iterator<Item = Point> + 'a>>;

/// The totals of a function's empty polls.
struct Polls {
    metric: u32,
    count: u64,
    ticks: u64,
    is_written: bool,
}

pub struct Metrics<'a> {
    process: &'a Process<'a>,
    location: u64,
    series: Vec<Series<'a>>,
    polls: FxHashMap<SiteId, Polls>,
    /// The metric of each site that has given a value; None if it is no component.
    components: FxHashMap<SiteId, Option<u32>>,
}

impl<'a> Metrics<'a> {
    pub fn new(process: &'a Process, thread: u32) -> Self {
        let location = location_of(process.group, thread);
        let mut series = vec![of_samples(process, thread, location)];
        if thread == 0 {
            series.push(of_process(process, location));
            series.extend(of_levels(process, location));
        }
        Self { process, location, series, polls: <_>::default(), components: <_>::default() }
    }

    /// Writes what was measured up to `time`, and gives the time of what comes next.
    pub fn catch_up(&mut self, time: u64, events: &mut Events<impl Write>) -> u64 {
        let next = loop {
            let heads = self.series.iter_mut().filter_map(|it| Some((it.peek()?.0, it)));
            let Some((next, series)) = heads.min_by_key(|(next, _)| *next) else { break u64::MAX };
            let Some((_, metric, value)) = series.next_if(|_| next <= time) else { break next };
            write(events, next, metric, value);
        };
        for polls in self.polls.values_mut().filter(|polls| !polls.is_written) {
            polls.is_written = true;
            let ns = self.process.run.timebase.duration_ns(polls.ticks);
            let values = ((value_type::UNSIGNED, polls.count), (value_type::UNSIGNED, ns));
            events.add(time, event::METRIC, (polls.metric, 2u8, values));
        }
        next
    }

    /// They have no time, and get that of the next [`Self::catch_up`].
    pub fn add_polls(&mut self, site: SiteId, count: u32, ticks: u64) {
        let polls = self.polls.entry(site).or_insert_with(|| {
            let function = &self.process.run.labels.of(site).name;
            let [count, time] =
                ["empty polls", "time in empty polls"].map(|it| format!("{function} {it}"));
            let description = "Calls that found nothing, and have no events";
            let measures = [(&count, Unit::Count), (&time, Unit::Nanoseconds)]
                .map(|(name, unit)| Measure { name, description, unit, is_level: false });
            let mut definitions = locked(&self.process.archive.definitions);
            let metric = definitions.thread_metric(&measures, metric::ASYNCHRONOUS, self.location);
            Polls { metric, count: 0, ticks: 0, is_written: false }
        });
        polls.count += u64::from(count);
        (polls.ticks, polls.is_written) = (polls.ticks.saturating_add(ticks), false);
    }

    /// The metric for the values of `key`, if those are read at entries and exits.
    pub fn component(&mut self, key: SiteId) -> Option<u32> {
        *self.components.entry(key).or_insert_with(|| {
            let name = &self.process.component(key)?.name;
            let (known, unit) = component_named(name);
            let is_level = matches!(
                known,
                Some(Component::PeakRss | Component::PageRss | Component::VirtualMemory)
            );
            let description = known.map_or("", Component::description);
            let measure = Measure { name, description, unit, is_level };
            let mut definitions = locked(&self.process.archive.definitions);
            Some(definitions.thread_metric(&[measure], metric::SYNCHRONOUS, self.location))
        })
    }
}

pub fn write(events: &mut Events<impl Write>, time: u64, metric: u32, value: u64) {
    events.add(time, event::METRIC, (metric, 1u8, value_type::UNSIGNED, value));
}

/// None if its category is off.
fn measure<'a>(process: &Process, metric: &Metric, name: &'a str) -> Option<Measure<'a>> {
    let is_level = !matches!(metric.unit, Unit::Count | Unit::Nanoseconds | Unit::Bytes)
        || metric.name.contains("Memory");
    let is_on = process.run.settings.records_named(&metric.category);
    is_on.then_some(Measure { name, description: "", unit: metric.unit, is_level })
}

fn series<'a>(points: impl Iterator<Item = Point> + 'a) -> Series<'a> {
    (Box::new(points) as Box<dyn Iterator<Item = Point>>).peekable()
}

fn of_samples<'a>(process: &'a Process, thread: u32, location: u64) -> Series<'a> {
    let (recording, definitions) = (&process.run.recording, &process.archive.definitions);
    let blocks = 0..recording.sample_blocks(thread);
    let ThreadMetrics { metrics } =
        recording.records().last().filter(|_| !blocks.is_empty()).unwrap_or_default();
    let define = |metric: &Metric| {
        let name = format!("Thread {}", metric.name);
        let measures = [measure(process, metric, &name)?];
        Some(locked(definitions).thread_metric(&measures, metric::ASYNCHRONOUS, location))
    };
    let numbers: Vec<_> = metrics.iter().map(define).collect();
    series(blocks.flat_map(move |block| {
        let mut points = Vec::new();
        recording.replay_sample_blocks(thread, block..block + 1, |sample| {
            let values = numbers.iter().zip(sample.values).filter(|(_, it)| **it != NOT_READ);
            let time = process.ns(sample.time);
            points.extend(values.filter_map(|(&number, &value)| Some((time, number?, value))));
        });
        points
    }))
}

fn of_process<'a>(process: &'a Process, location: u64) -> Series<'a> {
    let (recording, definitions) = (&process.run.recording, &process.archive.definitions);
    let define = |ProcessMetric { metric }| {
        let measure = measure(process, &metric, &metric.name)?;
        Some(locked(definitions).process_metric(measure, process.group, location))
    };
    let numbers: Vec<_> = recording.records().map(define).collect();
    let changes = recording.records().flat_map(|Reading { time, changes }| {
        changes.into_iter().map(move |(index, value)| (time, index as usize, value))
    });
    series(changes.filter_map(move |(time, index, value)| {
        Some((process.ns(time), (*numbers.get(index)?)?, value))
    }))
}

/// Such as the memory of Kokkos, which any thread changes.
fn of_levels<'a>(process: &'a Process, location: u64) -> impl Iterator<Item = Series<'a>> {
    process.run.census.levels.iter().map(move |(&site, level)| {
        let name = process.run.site_name(site);
        let measure = Measure { name, description: "", unit: Unit::Bytes, is_level: true };
        let number =
            locked(&process.archive.definitions).process_metric(measure, process.group, location);
        series(level.points().map(move |(time, bytes)| (process.ns(time), number, bytes)))
    })
}
