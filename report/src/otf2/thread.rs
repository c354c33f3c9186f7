//! Writes the events of one thread.

use std::fs::File;

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Value};
use rustc_hash::FxHashMap;

use super::attributes::{Attributes, Name};
use super::chunks::Events;
use super::markers::{Kind, Scope};
use super::metrics::{self, Metrics};
use super::mpi::{self, Mpi};
use super::process::{Process, Region};
use super::records::{Each, Records};
use super::schema::{event, measurement, paradigm};
use super::system::location_of;
use crate::annotations::ending;
use crate::facts::OpenFacts;

#[derive(Clone, Copy)]
struct Call {
    site: SiteId,
    region: Region,
    first_attribute: usize,
    /// Its place in [`Thread::endings`].
    first_ending: usize,
}

pub struct Thread<'a> {
    process: &'a Process<'a>,
    location: u64,
    events: &'a mut Events<File>,
    regions: FxHashMap<SiteId, Region>,
    open: Vec<Call>,
    /// The start of the innermost call, if its event waits for those that must stand before it.
    entering: Option<u64>,
    /// Before an event at this time or later, there is something else to write.
    due: u64,
    beginnings: Records,
    /// The events that come as the open calls end.
    endings: Records,
    /// The metrics and values of the components, as read at the latest entry or exit.
    readings: Vec<(u32, u64)>,
    attributes: Attributes<'a>,
    /// Those that have no events, and become attributes.
    facts: OpenFacts,
    metrics: Metrics<'a>,
    pub mpi: Mpi<'a>,
}

impl<'a> Thread<'a> {
    pub fn new(process: &'a Process, index: u32, events: &'a mut Events<File>) -> Self {
        Self {
            process,
            location: location_of(process.group, index),
            events,
            regions: FxHashMap::default(),
            open: Vec::new(),
            entering: None,
            due: 0,
            beginnings: Records::default(),
            endings: Records::default(),
            readings: Vec::new(),
            attributes: Attributes::new(process.run, &process.archive.definitions),
            facts: OpenFacts::default(),
            metrics: Metrics::new(process, index),
            mpi: Mpi::new(process, index),
        }
    }

    #[inline(always)]
    fn region(&mut self, site: SiteId) -> Region {
        match self.regions.get(&site) {
            Some(&region) => region,
            None => *self.regions.entry(site).or_insert(self.process.region(site)),
        }
    }

    /// Writes all that comes before an event at `time`.
    #[inline(always)]
    pub fn catch_up(&mut self, time: u64) {
        if time >= self.due {
            std::hint::cold_path();
            self.finish_entry();
            self.due = self.metrics.catch_up(time, self.events);
        }
    }

    fn finish_entry(&mut self) {
        if let (Some(start), Some(&call)) = (self.entering.take(), self.open.last()) {
            self.write_readings(start);
            self.events.step(start, event::ENTER, call.region.number);
        }
    }

    fn write_readings(&mut self, time: u64) {
        for (metric, value) in self.readings.drain(..) {
            metrics::write(self.events, time, metric, value);
        }
    }

    fn remark(&mut self, call: Call, name: &'static str, text: &str) {
        self.attributes.set(call.first_attribute, Name::Own(name), Value::Text(text.as_bytes()));
    }

    #[inline(never)]
    fn leave_with_care(&mut self, call: Call, time: u64, how: Exit) {
        if let Some(facts) = self.facts.take(self.open.len() + 1) {
            facts.values(&self.process.run.communicators, |name, value| {
                self.attributes.set(call.first_attribute, Name::Own(name.text()), value);
            });
        }
        if let Some(text) = ending(how) {
            self.remark(call, "end", text);
        }
        if call.region.completes_accesses {
            let completions = self.mpi.complete_accesses();
            completions.for_each(|fields| self.events.add(time, event::RMA_COMPLETE, fields));
        }
        // A team is around its region, and all else inside.
        if !call.region.is_parallel {
            self.write_endings(call, time);
        }
        self.write_readings(time);
        match &self.attributes.open[call.first_attribute..] {
            [] => self.events.step(time, event::LEAVE, call.region.number),
            own => {
                let (count, list) = (own.len() as u32, Each(own.iter().copied()));
                self.events.step_with(time, event::LEAVE, call.region.number, count, list);
            }
        }
        self.attributes.open.truncate(call.first_attribute);
        self.write_endings(call, time);
    }

    #[inline(never)]
    fn enter_and_leave(&mut self, site: SiteId, start: u64, end: u64) {
        self.enter(site, start, Entry::Called);
        self.leave(end, Exit::Returned);
    }

    fn write_endings(&mut self, call: Call, time: u64) {
        self.endings.drain(call.first_ending, |record| self.events.add_encoded(time, record));
    }

    /// The innermost call makes the team of a parallel region, or is the thread's part in it.
    fn join_team(&mut self, call: Call, region: u64) {
        let Some(team) = self.process.teams.of_region(region) else { return };
        if !call.region.is_parallel {
            self.finish_entry();
            self.events.add(0, event::FORK, (paradigm::OPENMP, team.size));
            self.endings.push(event::JOIN, paradigm::OPENMP);
        } else if let Some(start) = self.entering {
            self.events.add(start, event::TEAM_BEGIN, team.number);
            self.endings.push(event::TEAM_END, team.number);
        }
    }
}

impl Observer for Thread<'_> {
    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        let (time, region) = (self.process.ns(time), self.region(site));
        self.catch_up(time);
        let (first_attribute, first_ending) = (self.attributes.open.len(), self.endings.len());
        let call = Call { site, region, first_attribute, first_ending };
        self.open.push(call);
        if region.is_plain {
            self.events.step(time, event::ENTER, region.number);
        } else {
            self.readings.clear();
            (self.entering, self.due) = (Some(time), 0);
        }
        match how {
            Entry::Called => {}
            Entry::Continued => self.remark(call, "begin", "continued"),
            Entry::Earlier => self.remark(call, "begin", "earlier"),
        }
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, how: Exit) {
        let time = self.process.ns(time);
        self.catch_up(time);
        let has_facts = self.facts.has(self.open.len());
        let Some(call) = self.open.pop() else { return };
        let is_plain = call.region.is_plain
            && (how, has_facts) == (Exit::Returned, false)
            && call.first_attribute == self.attributes.open.len()
            && call.first_ending == self.endings.len();
        if is_plain {
            self.events.step(time, event::LEAVE, call.region.number);
        } else {
            self.leave_with_care(call, time, how);
        }
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        let (region, to) = (self.region(site), self.process.ns(end));
        if region.is_plain && to < self.due {
            self.events.step(self.process.ns(start), event::ENTER, region.number);
            self.events.step(to, event::LEAVE, region.number);
        } else {
            self.enter_and_leave(site, start, end);
        }
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        let Some(&call) = self.open.last() else { return };
        let (metric, reading) = match (self.metrics.component(key), value) {
            (Some(metric), Value::Unsigned(reading)) => (metric, reading),
            (Some(metric), Value::Signed(reading)) => (metric, reading.max(0).cast_unsigned()),
            _ => return self.attributes.set(call.first_attribute, Name::Site(key), value),
        };
        // A second reading is that of the exit.
        if self.readings.iter().any(|&(read, _)| read == metric) {
            self.finish_entry();
            self.readings.clear();
        }
        self.readings.push((metric, reading));
    }

    #[inline]
    fn fact(&mut self, fact: Fact) {
        if let Fact::Polled { site, count, ticks } = fact {
            self.due = 0;
            return self.metrics.add_polls(site, count, ticks);
        }
        let is_whole = self.process.is_whole(&fact);
        let owner = self.open.last().filter(|call| self.process.run.wrapped.owns(call.site, &fact));
        let Some(&call) = owner else { return self.mpi.skip(fact) };
        if let Fact::Member { region, .. } = fact {
            self.join_team(call, region);
        }
        let (start, end) = (&mut self.beginnings, &mut self.endings);
        let events = mpi::Call { start, end, is_collective_io: call.region.is_collective_io };
        if !is_whole || self.mpi.add(fact, events).is_none() {
            self.mpi.skip(fact);
            self.facts.of(self.open.len()).add(fact);
        } else if self.beginnings.len() > 0 {
            self.finish_entry();
            self.beginnings.drain(0, |record| self.events.add_encoded(0, record));
        }
    }

    fn mark(&mut self, site: SiteId, time: u64) {
        let (time, name) = (self.process.ns(time), &self.process.run.labels.of(site).name);
        self.process.archive.mark(
            Kind::Instant,
            Scope::Location(self.location),
            (time, time),
            name,
        );
    }

    fn gap(&mut self, from: u64, to: u64) {
        let (from, to) = (self.process.ns(from), self.process.ns(to));
        self.process.archive.define_pause();
        for (time, mode) in [(from, measurement::OFF), (to, measurement::ON)] {
            self.catch_up(time);
            self.events.add(time, event::MEASUREMENT, mode);
        }
        let scope = Scope::Location(self.location);
        self.process.archive.mark(Kind::Gap, scope, (from, to), "Events are missing");
    }
}
