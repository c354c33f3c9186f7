//! A call of MPI records its facts as it ends, but a message leaves as it begins. So the calls inside
//! it, such as those of a rewritten MPI library, wait here until its facts have passed.

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Value};

use crate::annotations::Annotated;
use crate::facts::Wrapped;

/// Past this many, they pass. The facts then get the time of the last of them.
const MOST_WAITING: usize = 1 << 18;

enum Event {
    Enter(SiteId, u64, Entry),
    Leave(u64, Exit),
    Value(SiteId, Annotated<'static>),
    Fact(Fact),
    Mark(SiteId, u64),
    Gap(u64, u64),
}

pub struct Lookahead<'a, O> {
    observer: &'a mut O,
    wrapped: &'a Wrapped,
    /// How many calls are open, from the outermost one of MPI on.
    depth: usize,
    waiting: Vec<Event>,
}

impl<'a, O: Observer> Lookahead<'a, O> {
    pub fn new(observer: &'a mut O, wrapped: &'a Wrapped) -> Self {
        Self { observer, wrapped, depth: 0, waiting: Vec::new() }
    }

    #[cold]
    fn hold(&mut self, event: Event) {
        self.waiting.push(event);
        if self.waiting.len() >= MOST_WAITING {
            self.release();
        }
    }

    #[cold]
    fn release(&mut self) {
        self.depth = 0;
        for event in self.waiting.drain(..) {
            match event {
                Event::Enter(site, time, how) => self.observer.enter(site, time, how),
                Event::Leave(time, how) => self.observer.leave(time, how),
                Event::Value(key, kept) => self.observer.value(key, kept.value()),
                Event::Fact(fact) => self.observer.fact(fact),
                Event::Mark(site, time) => self.observer.mark(site, time),
                Event::Gap(from, to) => self.observer.gap(from, to),
            }
        }
    }
}

impl<O: Observer> Observer for Lookahead<'_, O> {
    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        if self.depth > 0 {
            self.depth += 1;
            return self.hold(Event::Enter(site, time, how));
        }
        self.depth = self.wrapped.is_mpi(site).into();
        self.observer.enter(site, time, how);
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, how: Exit) {
        self.depth = self.depth.saturating_sub(1);
        if self.depth > 0 {
            return self.hold(Event::Leave(time, how));
        } else if !self.waiting.is_empty() {
            self.release();
        }
        self.observer.leave(time, how);
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        if self.depth == 0 {
            self.observer.leaf(site, start, end);
        } else {
            self.enter(site, start, Entry::Called);
            self.leave(end, Exit::Returned);
        }
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        if self.waiting.is_empty() {
            self.observer.value(key, value)
        } else {
            self.hold(Event::Value(key, Annotated::keep(value)))
        }
    }

    #[inline]
    fn fact(&mut self, fact: Fact) {
        if self.depth > 1 { self.hold(Event::Fact(fact)) } else { self.observer.fact(fact) }
    }

    fn mark(&mut self, site: SiteId, time: u64) {
        if self.depth > 0 {
            self.hold(Event::Mark(site, time))
        } else {
            self.observer.mark(site, time)
        }
    }

    fn gap(&mut self, from: u64, to: u64) {
        if self.depth > 0 { self.hold(Event::Gap(from, to)) } else { self.observer.gap(from, to) }
    }
}
