//! A sample for each sampled stack, and one for each value of a counter.

use rocprof_sys_recording::Value;
use rocprof_sys_recording::metrics::{Metric, NOT_READ, ProcessMetric, Reading, ThreadMetrics};
use rocprof_sys_recording::samples::Trigger;
use serde_json::json;

use super::database::{Database, Event, Meaning, NOTHING};
use super::table::Cell;
use crate::run::Run;
use crate::samples::{Address, LocationId, Series};

fn is_in_view(run: &Run, time: u64) -> bool {
    let (from, to) = run.bounds();
    (from..=to).contains(&time)
}

pub fn write_stacks(run: &Run, database: &mut Database<'_>) {
    // A sample costs the length of its JSON, so no name is escaped twice.
    let quoted =
        Vec::from_iter(run.samples.labels.all().iter().map(|it| json!(it.name).to_string()));
    for series @ &Series { thread, trigger, .. } in &run.samples.series {
        let (category, kind) = match trigger {
            Trigger::CpuTime => ("timer_sampling", ""),
            Trigger::RealTime => ("timer_sampling", " Realtime"),
            Trigger::Overflow => ("overflow_sampling", " Overflow"),
        };
        if !run.settings.records_named(category) || database.has_failed() {
            continue;
        }
        let [category, name] =
            [category, &format!("Thread {thread}{kind} (S)")].map(|text| database.string(text));
        run.samples.replay(&run.recording, series, |sample, stack| {
            let Some(&innermost) = stack.last().filter(|_| is_in_view(run, sample.time)) else {
                return;
            };
            let frames = run.samples.labels_of(stack).map(|label| &*quoted[label as usize]);
            let (call_stack, line_info) = describe(run, innermost, &Vec::from_iter(frames));
            let event = Event { call_stack, line_info, ..Event::of(category) };
            let event = database.sample(thread, name, sample.time, event);
            database.argument(event, "wall_ns".into(), Value::Unsigned(sample.wall_ns));
            database.argument(event, "cpu_ns".into(), Value::Unsigned(sample.cpu_ns));
        });
    }
}

/// The `call_stack` and the `line_info` of a sample. The `frames` are JSON strings.
fn describe(run: &Run, innermost: LocationId, frames: &[&str]) -> (Cell, Cell) {
    let (file, pc) = match run.samples.locations[innermost as usize].address {
        Address::InFile(index, address) => {
            let file = &run.samples.files.all()[index];
            (Some(file.path.to_string_lossy()), Some(address.wrapping_add(file.bias)))
        }
        Address::Elsewhere(address) => (None, Some(address)),
        Address::MissingCallers => (None, None),
    };
    let call_stack = format!(
        r#"{{"name":{},"pc":{},"file":{},"frames":[{}]}}"#,
        frames.last().unwrap_or(&"null"),
        json!(pc.map(|pc| format!("{pc:#x}"))),
        json!(file),
        frames.join(",")
    );
    let frame = run.samples.shown(innermost).last().filter(|frame| !frame.file.is_empty());
    let place = frame.map(|frame| json!({"file": &*frame.file, "line": frame.line}).to_string());
    (call_stack.into(), place.map_or(NOTHING, Cell::from))
}

/// The values of one counter, of which only the changes are written.
struct Track {
    thread: u32,
    name: u64,
    category: u64,
    counter: u64,
    last: Option<u64>,
}

impl Track {
    /// None if its category is off.
    fn new(
        run: &Run,
        database: &mut Database<'_>,
        thread: u32,
        name: &str,
        of: &Metric,
    ) -> Option<Self> {
        run.settings.records_named(&of.category).then(|| Self {
            thread,
            name: database.string(name),
            category: database.string(&of.category),
            counter: database.counter(name, of.unit, Meaning::Reading),
            last: None,
        })
    }

    fn add(&mut self, database: &mut Database<'_>, time: u64, value: u64) {
        if value != NOT_READ && self.last.replace(value) != Some(value) {
            let event = database.sample(self.thread, self.name, time, Event::of(self.category));
            database.value(event, self.counter, value as f64);
        }
    }
}

pub fn write_counters(run: &Run, database: &mut Database<'_>) {
    // The schema's views show no track that has no thread, so these are the main thread's.
    let of_process = |ProcessMetric { metric }| Track::new(run, database, 0, &metric.name, &metric);
    let mut tracks: Vec<_> = run.recording.records().map(of_process).collect();
    // A reading has only what changed, so a window needs the values from before it.
    let mut values = vec![NOT_READ; tracks.len()];
    for Reading { time, changes } in run.recording.records() {
        for (index, value) in changes {
            values.get_mut(index as usize).into_iter().for_each(|place| *place = value);
        }
        add_all(run, database, &mut tracks, time, &values);
    }

    let ThreadMetrics { metrics } = run.recording.records().last().unwrap_or_default();
    for thread in run.recording.sampled_threads() {
        let of_thread =
            |it: &Metric| Track::new(run, database, thread, &format!("Thread {}", it.name), it);
        let mut tracks: Vec<_> = metrics.iter().map(of_thread).collect();
        run.recording.replay_samples(thread, |sample| {
            add_all(run, database, &mut tracks, sample.time, sample.values);
        });
    }
}

fn add_all(
    run: &Run,
    database: &mut Database<'_>,
    tracks: &mut [Option<Track>],
    time: u64,
    values: &[u64],
) {
    if is_in_view(run, time) {
        for (track, &value) in tracks.iter_mut().zip(values) {
            track.iter_mut().for_each(|track| track.add(database, time, value));
        }
    }
}
