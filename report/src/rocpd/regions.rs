//! A region for each call, with its arguments and the changes of its components.

use rocprof_sys_recording::devices::Correlation;
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::metrics::Unit;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_recording::{Entry, Exit, Observer, Value};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::database::{Database, Event, Meaning, NOTHING};
use super::table::Cell;
use crate::annotations::{Annotated, component_named, ending};
use crate::carried::Carried;
use crate::facts::CallFacts;
use crate::run::Run;

/// Gives the correlations of the calls that have one, each with the `stack_id` of its region.
pub fn write(run: &Run, database: &mut Database<'_>) -> Vec<(Correlation, u64)> {
    let progress = run.progress("writing the database");
    let mut regions = Regions::new(run, database);
    for stretches in run.stretches.chunk_by(|a, b| a.0 == b.0) {
        regions.thread = stretches[0].0;
        for (_, stretch) in stretches {
            regions.now = run.recording.replay_stretch(stretch, &mut regions);
            if regions.database.has_failed() {
                return Vec::new();
            }
            progress.advance();
        }
        regions.end_thread();
    }
    regions.launches
}

/// What the rows of one site share.
#[derive(Clone)]
struct Named {
    name: u64,
    category: u64,
    line_info: Cell,
}

struct Call {
    site: SiteId,
    start: u64,
    stack_id: u64,
    parent: u64,
    annotations: Vec<(SiteId, Annotated<'static>)>,
    facts: Option<Box<CallFacts>>,
    /// The readings of the components at its entry.
    readings: Vec<(SiteId, i64)>,
}

struct Regions<'a, 'b> {
    run: &'a Run,
    database: &'a mut Database<'b>,
    names: FxHashMap<SiteId, Named>,
    bounds: (u64, u64),
    thread: u32,
    now: u64,
    calls: u64,
    open: Vec<Call>,
    /// Those that are about to go on under another parent. Each stays one row.
    cut: Vec<Call>,
    carried: Carried,
    /// Whether the last event was the start of a call.
    has_just_entered: bool,
    latest_readings: FxHashMap<SiteId, i64>,
    launches: Vec<(Correlation, u64)>,
}

impl<'a, 'b> Regions<'a, 'b> {
    fn new(run: &'a Run, database: &'a mut Database<'b>) -> Self {
        Self {
            run,
            database,
            names: FxHashMap::default(),
            bounds: run.bounds(),
            thread: 0,
            now: 0,
            calls: 0,
            open: Vec::new(),
            cut: Vec::new(),
            carried: Carried::default(),
            has_just_entered: false,
            latest_readings: FxHashMap::default(),
            launches: Vec::new(),
        }
    }

    /// Closes what goes on after the last stretch of a window.
    fn end_thread(&mut self) {
        while !self.open.is_empty() {
            self.leave(self.now, Exit::Unfinished);
        }
        self.latest_readings.clear();
    }

    fn named(&mut self, site: SiteId) -> Named {
        let name = || {
            let label = self.run.labels.of(site);
            let place = || json!({"file": label.file, "line": label.line}).to_string().into();
            Named {
                name: self.database.string(&label.text),
                category: self.database.string(&label.category),
                line_info: if label.file.is_empty() { NOTHING } else { place() },
            }
        };
        self.names.entry(site).or_insert_with(name).clone()
    }

    /// A sample inside the innermost call; None outside the window.
    fn instant(&mut self, name: u64, category: u64, time: u64) -> Option<u64> {
        let parent = self.open.last().map_or(0, |call| call.stack_id);
        let event = Event { parent, ..Event::of(category) };
        let is_in_view = (self.bounds.0..=self.bounds.1).contains(&time);
        is_in_view.then(|| self.database.sample(self.thread, name, time, event))
    }

    fn write_call(&mut self, call: Call, end: u64, how: Exit) {
        let (Call { stack_id, parent, start, .. }, (from, to)) = (&call, self.bounds);
        let Named { name, category, line_info } = self.named(call.site);
        let launched = call.facts.as_ref().and_then(|facts| facts.launched());
        self.launches.extend(launched.map(|correlation| (correlation, *stack_id)));
        let correlation = launched.unwrap_or(0);
        let event = Event {
            stack_id: *stack_id,
            parent: *parent,
            correlation,
            line_info,
            ..Event::of(category)
        };
        let event = self.database.region(self.thread, name, from.max(*start), to.min(end), event);
        if let Some(facts) = &call.facts {
            facts.values(&self.run.communicators, |name, value| {
                self.database.argument(event, name.text().into(), value);
            });
        }
        for (key, kept) in &call.annotations {
            self.database.argument(event, self.run.site_name(*key).to_owned().into(), kept.value());
        }
        let ending = if end > to { Some("after the window") } else { ending(how) };
        for (name, text) in
            [("begin", (*start < from).then_some("before the window")), ("end", ending)]
        {
            if let Some(text) = text {
                self.database.argument(event, name.into(), Value::Text(text.as_bytes()));
            }
        }
        for &(key, first) in call.readings.iter().filter(|_| from <= *start && end <= to) {
            let name = self.run.site_name(key);
            let counter =
                self.database.counter(name, component_named(name).1, Meaning::ChangeInRegion);
            let change = self.latest_readings[&key].wrapping_sub(first);
            self.database.value(event, counter, change as f64);
        }
    }

    fn read_component(&mut self, key: SiteId, reading: i64) {
        self.latest_readings.insert(key, reading);
        if let Some(call) = self.open.last_mut().filter(|_| self.has_just_entered)
            && call.readings.iter().all(|(other, _)| *other != key)
        {
            call.readings.push((key, reading));
        }
    }

    /// It holds from the start of the innermost call, and is a counter of that call's category.
    fn write_level(&mut self, key: SiteId, bytes: u64) {
        let Some(&Call { site, start, .. }) = self.open.last() else { return };
        let (text, category) = (self.run.site_name(key), self.named(site).category);
        let name = self.database.string(text);
        if let Some(event) = self.instant(name, category, start) {
            let counter = self.database.counter(text, Unit::Bytes, Meaning::Reading);
            self.database.value(event, counter, bytes as f64);
        }
    }

    /// They have no times of their own, so they stand at the event before them.
    fn write_polls(&mut self, site: SiteId, count: u32, ticks: u64) {
        let Named { name, category, .. } = self.named(site);
        if let Some(event) = self.instant(name, category, self.now) {
            let ns = self.run.timebase.duration_ns(ticks);
            self.database.argument(event, "empty_polls".into(), Value::Unsigned(count.into()));
            self.database.argument(event, "wall_ns".into(), Value::Unsigned(ns));
        }
    }
}

impl Observer for Regions<'_, '_> {
    fn begin(&mut self, time: u64) {
        (self.carried, self.now) = (Carried::new(self.open.len()), time);
    }

    fn enter(&mut self, site: SiteId, start: u64, how: Entry) {
        if self.carried.repeats(how) {
            return;
        }
        (self.has_just_entered, self.now) = (how == Entry::Called, self.now.max(start));
        let call = self.cut.pop_if(|_| how == Entry::Continued).unwrap_or_else(|| {
            self.calls += 1;
            let (stack_id, parent) = (self.calls, self.open.last().map_or(0, |it| it.stack_id));
            let (annotations, facts, readings) = Default::default();
            Call { site, start, stack_id, parent, annotations, facts, readings }
        });
        self.open.push(call);
    }

    fn leave(&mut self, time: u64, how: Exit) {
        (self.has_just_entered, self.now) = (false, time);
        match self.open.pop() {
            Some(call) if how == Exit::Cut => self.cut.push(call),
            Some(call) if time >= self.bounds.0 && call.start <= self.bounds.1 => {
                self.write_call(call, time, how);
            }
            _ => {}
        }
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        match (self.run.recording.site(key).map(|site| site.kind), value) {
            (Some(SiteKind::Component), Value::Signed(reading)) => {
                self.read_component(key, reading)
            }
            (Some(SiteKind::Component), Value::Unsigned(reading)) => {
                self.read_component(key, reading.cast_signed());
            }
            (Some(SiteKind::Level), Value::Unsigned(bytes)) => self.write_level(key, bytes),
            _ => {
                if let Some(call) = self.open.last_mut() {
                    call.annotations.push((key, Annotated::keep(value)));
                }
            }
        }
    }

    fn fact(&mut self, fact: Fact) {
        if let Fact::Polled { site, count: count @ 1.., ticks } = fact {
            self.write_polls(site, count, ticks);
        } else if let Some(call) = self.open.last_mut()
            && self.run.wrapped.owns(call.site, &fact)
        {
            call.facts.get_or_insert_default().add(fact);
        }
    }

    fn mark(&mut self, site: SiteId, time: u64) {
        let Named { name, category, .. } = self.named(site);
        self.now = time;
        self.instant(name, category, time);
    }

    fn gap(&mut self, from: u64, _to: u64) {
        let [name, category] =
            ["events are missing from here on", "rocprof-sys"].map(|it| self.database.string(it));
        self.instant(name, category, from);
    }
}
