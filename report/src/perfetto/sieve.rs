//! Takes the short calls out of a stretch, so that several threads can share most of the work on a
//! trace that is past its budget. What remains is replayed to the one writer.

use std::ops::Range;

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Leaves, Observer, Recording, Stretch, Value};

use crate::annotations::Annotated;

enum Event {
    Begin(u64),
    Enter(SiteId, u64, Entry),
    Leave(u64, Exit),
    Leaf(SiteId, u64, u64),
    Value(SiteId, Box<Annotated<'static>>),
    /// Places in [`Sieved::facts`].
    Facts(Range<u32>),
    Gap(u64, u64),
}

#[derive(Clone, Copy)]
struct Call {
    site: SiteId,
    first_fact: u32,
    start: u64,
}

/// The events of a stretch that may matter to the trace.
pub struct Sieved {
    events: Vec<Event>,
    /// The calls and instants that were taken out.
    pub dropped: u64,
    shortest: u64,
    /// Those that `events` refer to, and then those of the open calls that are not in `events` yet.
    facts: Vec<Fact>,
    open: Vec<Call>,
    /// How many of the open calls are in `events`.
    entered: usize,
}

impl Sieved {
    /// Sieves out the plain calls that last less than `shortest` ticks, and all instants.
    pub fn new(recording: &Recording, stretch: &Stretch, shortest: u64) -> Self {
        let (events, facts, open) = Default::default();
        let mut sieved = Self { events, dropped: 0, shortest, facts, open, entered: 0 };
        recording.replay_stretch(stretch, &mut sieved);
        sieved.enter_open_calls();
        sieved
    }

    pub fn replay(&self, observer: &mut impl Observer) {
        for event in &self.events {
            match *event {
                Event::Begin(time) => observer.begin(time),
                Event::Enter(site, time, how) => observer.enter(site, time, how),
                Event::Leave(time, how) => observer.leave(time, how),
                Event::Leaf(site, start, end) => observer.leaf(site, start, end),
                Event::Value(key, ref value) => observer.value(key, value.value()),
                Event::Facts(Range { start, end }) => {
                    let facts = &self.facts[start as usize..end as usize];
                    facts.iter().for_each(|&fact| observer.fact(fact));
                }
                Event::Gap(from, to) => observer.gap(from, to),
            }
        }
    }

    fn enter_open_calls(&mut self) {
        for (place, call) in self.open.iter().enumerate().skip(self.entered) {
            let callee = self.open.get(place + 1);
            let facts = call.first_fact..callee.map_or(self.facts.len() as u32, |it| it.first_fact);
            self.events.push(Event::Enter(call.site, call.start, Entry::Called));
            self.events.extend((!facts.is_empty()).then_some(Event::Facts(facts)));
        }
        self.entered = self.open.len();
    }

    #[inline(never)]
    fn keep(&mut self, event: Event) {
        self.enter_open_calls();
        self.events.push(event);
    }
}

impl Observer for Sieved {
    fn begin(&mut self, time: u64) {
        self.keep(Event::Begin(time));
    }

    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        if how != Entry::Called {
            self.keep(Event::Enter(site, time, how));
            self.entered += 1;
        }
        self.open.push(Call { site, first_fact: self.facts.len() as u32, start: time });
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, how: Exit) {
        let Some(&Call { start, first_fact, .. }) = self.open.last() else { return };
        if time.wrapping_sub(start) < self.shortest
            && self.open.len() > self.entered
            && how != Exit::Cut
        {
            self.dropped += 1;
            self.facts.truncate(first_fact as usize);
        } else {
            self.keep(Event::Leave(time, how));
            self.entered -= 1;
        }
        self.open.pop();
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        if end - start < self.shortest {
            self.dropped += 1;
        } else {
            self.keep(Event::Leaf(site, start, end));
        }
    }

    #[inline]
    fn leaves(&mut self, site: SiteId, leaves: Leaves<'_>) {
        if u64::from(leaves.ticks().max().unwrap_or(0)) < self.shortest {
            self.dropped += leaves.ticks().len() as u64;
        } else {
            leaves.times().for_each(|(start, end)| self.leaf(site, start, end));
        }
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        self.keep(Event::Value(key, Box::new(Annotated::keep(value))));
    }

    #[inline]
    fn fact(&mut self, fact: Fact) {
        if self.open.is_empty() || matches!(fact, Fact::Polled { .. }) {
            return;
        }
        if self.open.len() == self.entered {
            let place = self.facts.len() as u32;
            self.events.push(Event::Facts(place..place + 1));
        }
        self.facts.push(fact);
    }

    fn mark(&mut self, _site: SiteId, _time: u64) {
        self.dropped += 1;
    }

    fn stray_end(&mut self, _site: SiteId, _time: u64) {
        self.dropped += 1;
    }

    fn gap(&mut self, from: u64, to: u64) {
        self.keep(Event::Gap(from, to));
    }
}
