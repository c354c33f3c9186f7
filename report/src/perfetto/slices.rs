//! Decides which calls become slices.
//!
//! Whether a call is long enough and reaches into the window shows only at its end. So its begin
//! waits until it, or a call inside it, proves worth a slice.

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_recording::{Entry, Exit, Observer, Value};

use super::packets::{Annotation, Packets};
use crate::annotations::{Annotated, ending};
use crate::carried::Carried;
use crate::facts::OpenFacts;
use crate::run::Run;

/// Perfetto nests 512 slices at most, and an instant inside the innermost one needs a level too.
pub const DEEPEST_SLICE: usize = 511;

#[derive(Clone, Copy)]
struct Call {
    site: SiteId,
    start: u64,
    /// Where its annotations begin in [`Slices::annotations`].
    first_annotation: usize,
}

/// How many calls have no slice, and why.
#[derive(Clone, Copy, Default)]
pub struct Dropped {
    pub short: u64,
    pub deep: u64,
    /// Activities of devices that overlap too many others.
    pub crowded: u64,
}

impl std::ops::Add for Dropped {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (short, deep) = (self.short + other.short, self.deep + other.deep);
        Self { short, deep, crowded: self.crowded + other.crowded }
    }
}

pub struct Slices<'a> {
    run: &'a Run,
    pub packets: Packets<'a>,
    pub dropped: Dropped,
    /// The ticks that a slice lasts at least.
    shortest: u64,
    from: u64,
    to: u64,
    /// Whether no call is too short or outside the window, so that no begin has to wait.
    keeps_all: bool,
    open: Vec<Call>,
    /// How many of the open calls have their begin in the trace.
    begun: usize,
    annotations: Vec<Annotation<'a>>,
    facts: OpenFacts,
    carried: Carried,
}

impl<'a> Slices<'a> {
    pub fn new(run: &'a Run, packets: Packets<'a>, shortest: u64) -> Self {
        let (from, to) = run.bounds();
        let (open, annotations, dropped) = (Vec::new(), Vec::new(), Dropped::default());
        let keeps_all = shortest == 0 && run.window.is_none();
        Self {
            run,
            packets,
            dropped,
            shortest,
            from,
            to,
            keeps_all,
            open,
            begun: 0,
            annotations,
            facts: OpenFacts::default(),
            carried: Carried::default(),
        }
    }

    /// Closes what goes on after the last stretch of a window, which ended at `time`.
    pub fn end_thread(&mut self, time: u64) {
        while !self.open.is_empty() {
            self.leave(time, Exit::Unfinished);
        }
    }

    fn remark(&mut self, name: &'static str, text: &'static str) {
        let value = Annotated::Text(text.as_bytes().into());
        self.annotations.push(Annotation { name: name.into(), value });
    }

    /// Writes the begins of the outermost `count` open calls, as far as they are still missing.
    #[inline(always)]
    fn begin_calls(&mut self, count: usize) {
        while self.begun < count {
            let call = self.open[self.begun];
            self.packets.begin(call.site, call.start.max(self.from));
            self.begun += 1;
        }
    }

    /// Whether a call is long enough, and all within the window.
    #[inline(always)]
    fn is_whole_slice(&self, start: u64, end: u64) -> bool {
        start >= self.from && end <= self.to && end.wrapping_sub(start) >= self.shortest
    }

    /// Whether a call is too short, and all within the window.
    #[inline(always)]
    fn is_short(&self, start: u64, end: u64) -> bool {
        start >= self.from && end <= self.to && end.wrapping_sub(start) < self.shortest
    }

    #[inline(always)]
    fn forget_annotations(&mut self, call: Call, depth: usize) {
        self.annotations.truncate(call.first_annotation);
        self.facts.take(depth);
    }

    /// Whether an instant at `time` is shown. If so, the calls around it have been begun.
    fn admit_instant(&mut self, time: u64) -> bool {
        let is_in_view = (self.from..=self.to).contains(&time);
        self.dropped.short += u64::from(is_in_view && self.shortest > 0);
        let is_shown = is_in_view && self.shortest == 0;
        if is_shown {
            self.begin_calls(self.open.len().min(DEEPEST_SLICE));
        }
        is_shown
    }

    #[inline(never)]
    fn leave_with_care(&mut self, call: Call, time: u64, how: Exit) {
        let depth = self.open.len();
        let is_call = u64::from(how != Exit::Cut);
        if time < self.from || call.start > self.to {
            return;
        } else if self.begun < depth && time.saturating_sub(call.start) < self.shortest {
            return self.dropped.short += is_call;
        } else if depth > DEEPEST_SLICE {
            return self.dropped.deep += is_call;
        }
        self.begin_calls(depth);
        if call.start < self.from {
            self.remark("begin", "before the window");
        }
        if let Some(text) = if time > self.to { Some("after the window") } else { ending(how) } {
            self.remark("end", text);
        }
        let (time, annotations) = (time.min(self.to), &self.annotations[call.first_annotation..]);
        match self.facts.take(depth) {
            Some(facts) => self.packets.end_with_facts(time, facts, annotations, self.shortest),
            None => self.packets.annotated_end(time, annotations),
        }
    }
}

impl Observer for Slices<'_> {
    fn begin(&mut self, _time: u64) {
        self.carried = Carried::new(self.open.len());
    }

    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        if self.carried.repeats(how) {
            return;
        }
        self.open.push(Call { site, start: time, first_annotation: self.annotations.len() });
        if how == Entry::Continued {
            self.remark("begin", "continued");
        }
        // Begins that wait go out in bursts, whose lengths the processor cannot foresee.
        if self.keeps_all && self.open.len() <= DEEPEST_SLICE {
            self.packets.begin(site, time);
            self.begun += 1;
        }
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, how: Exit) {
        let Some(&call) = self.open.last() else { return };
        let depth = self.open.len();
        let is_plain = how == Exit::Returned
            && call.first_annotation == self.annotations.len()
            && !self.facts.has(depth)
            && depth <= DEEPEST_SLICE
            && self.is_whole_slice(call.start, time);
        if is_plain {
            self.begin_calls(depth);
            self.packets.end(time);
        } else if self.begun < depth && how == Exit::Returned && self.is_short(call.start, time) {
            self.dropped.short += 1;
            self.forget_annotations(call, depth);
        } else {
            self.leave_with_care(call, time, how);
            self.forget_annotations(call, depth);
        }
        self.open.pop();
        self.begun = self.begun.min(depth - 1);
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        if self.open.len() < DEEPEST_SLICE && self.is_whole_slice(start, end) {
            self.begin_calls(self.open.len());
            self.packets.begin(site, start);
            self.packets.end(end);
        } else if self.is_short(start, end) {
            self.dropped.short += 1;
        } else {
            self.enter(site, start, Entry::Called);
            self.leave(end, Exit::Returned);
        }
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        let site = self.run.recording.site(key);
        let is_reading = site.is_some_and(|site| site.kind == SiteKind::Component);
        if self.run.settings.perfetto_annotations && !is_reading && !self.open.is_empty() {
            let name = site.map_or("unknown", |site| &site.name).into();
            self.annotations.push(Annotation { name, value: Annotated::keep(value) });
        }
    }

    #[inline]
    fn fact(&mut self, fact: Fact) {
        let is_owner = |call: &Call| self.run.wrapped.owns(call.site, &fact);
        let is_shown =
            self.run.settings.perfetto_annotations || matches!(fact, Fact::Launched { .. });
        if is_shown && self.open.last().is_some_and(is_owner) {
            self.facts.of(self.open.len()).add(fact);
        }
    }

    fn mark(&mut self, site: SiteId, time: u64) {
        if self.admit_instant(time) {
            self.packets.instant(site, time);
        }
    }

    fn stray_end(&mut self, site: SiteId, time: u64) {
        if !self.run.has_windows() && self.admit_instant(time) {
            let name = &self.run.labels.of(site).name;
            self.packets.remark(&format!("popped but not pushed: {name}"), time);
        }
    }

    fn gap(&mut self, from: u64, to: u64) {
        if from <= self.to && to >= self.from {
            self.begin_calls(self.open.len().min(DEEPEST_SLICE));
            self.packets.remark("events are missing from here on", from.max(self.from));
        }
    }
}
