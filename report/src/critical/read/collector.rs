//! Follows the events of a thread. Most are plain calls, which only add to a self time.

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Leaves, Observer};

use super::Allowance;
use super::calls::Calls;
use super::clues::Clues;
use crate::critical::graph::Thread;
use crate::critical::roles::{Role, Roles};
use crate::critical::stack::{Stack, Sums};
use crate::job::Timeline;

/// The allowance is asked once for so many calls.
const CALLS_IN_A_BATCH: u64 = 1 << 12;

pub struct Collector<'a> {
    index: u32,
    roles: &'a Roles,
    timeline: &'a Timeline,
    totals: &'a mut Sums,
    allowance: &'a Allowance,
    stack: Stack,
    calls: Calls,
    first: Option<u64>,
    now: u64,
    /// The last event that the end of the process did not make.
    last: u64,
    shows_its_end: bool,
    has_exited: bool,
    is_left_waiting: bool,
    uncounted: u64,
    is_full: bool,
}

impl<'a> Collector<'a> {
    pub fn new(
        index: u32,
        roles: &'a Roles,
        timeline: &'a Timeline,
        totals: &'a mut Sums,
        allowance: &'a Allowance,
    ) -> Self {
        Self {
            index,
            roles,
            timeline,
            totals,
            allowance,
            stack: Stack::default(),
            calls: Calls::default(),
            first: None,
            now: 0,
            last: 0,
            shows_its_end: false,
            has_exited: false,
            is_left_waiting: false,
            uncounted: 0,
            is_full: false,
        }
    }

    pub fn finish(self) -> (Thread, Clues) {
        self.allowance.take(self.uncounted);
        let (waits, clues) = self.calls.finish();
        let Self { index, shows_its_end, has_exited, is_left_waiting, timeline, .. } = self;
        let life = self.first.map(|first| (timeline.ns(first), timeline.ns(self.last.max(first))));
        let thread = Thread {
            index,
            waits,
            life,
            shows_its_end,
            has_exited,
            is_left_waiting,
            ..Thread::default()
        };
        (thread, clues)
    }

    #[inline(always)]
    fn pass(&mut self, time: u64) {
        self.totals.add(self.stack.top.owner, time.wrapping_sub(self.now) as i64);
        self.now = time;
    }

    #[inline(never)]
    fn enter_special(&mut self, site: SiteId, role: Role, time: u64) {
        self.uncounted += 1;
        if self.uncounted == CALLS_IN_A_BATCH {
            self.is_full |= !self.allowance.take(std::mem::take(&mut self.uncounted));
        }
        if !self.is_full {
            let outer = (!self.stack.is_empty()).then_some(self.stack.top);
            self.calls.enter(site, role, self.timeline.ns(time), outer);
        }
    }
}

fn is_plain(role: Role) -> bool {
    matches!(role, Role::Code | Role::Region | Role::Construct | Role::Life)
}

impl Observer for Collector<'_> {
    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, _: Entry) {
        let time = time.max(self.now);
        self.first.get_or_insert(time);
        self.pass(time);
        self.last = time;
        let role = self.roles.of(site);
        if !is_plain(role) {
            self.enter_special(site, role, time);
        }
        self.stack.push(site, role);
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, how: Exit) {
        self.pass(time);
        let (role, is_finished) = (self.stack.pop(), how != Exit::Unfinished);
        if is_finished {
            self.last = time;
        }
        self.shows_its_end = is_finished && matches!(role, Role::Code | Role::Life);
        if role == Role::Life {
            self.has_exited = is_finished;
        } else if !is_plain(role) && !self.is_full {
            self.is_left_waiting = !is_finished && !role.holds_code();
            self.calls.leave(self.timeline.ns(time), is_finished);
        }
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        if self.roles.of(site) == Role::Code && !self.stack.is_empty() {
            self.pass(start);
            self.totals.add(site, (end - start) as i64);
            (self.now, self.last) = (end, end);
        } else {
            self.enter(site, start, Entry::Called);
            self.leave(end, Exit::Returned);
        }
    }

    #[inline]
    fn leaves(&mut self, site: SiteId, leaves: Leaves<'_>) {
        if self.roles.of(site) != Role::Code {
            return leaves.times().for_each(|(start, end)| self.leaf(site, start, end));
        }
        let add = |(inside, _), (start, end): (u64, u64)| (inside + (end - start), end);
        let (inside, end) = leaves.times().fold((0, self.now), add);
        self.pass(end - inside);
        self.totals.add(site, inside as i64);
        (self.now, self.last) = (end, end);
    }

    fn fact(&mut self, fact: Fact) {
        let ns = |ticks| self.timeline.ns(ticks);
        match fact {
            _ if self.is_full => {}
            Fact::Polled { site, ticks, .. } => {
                self.totals.add(site, ticks as i64);
                self.totals.add(self.stack.top.owner, (ticks as i64).wrapping_neg());
                self.calls.polled(site);
            }
            Fact::Spun { start, end } => self.calls.spun(ns(start), ns(end), self.stack.top.caller),
            Fact::TaskCreated { task, time } => self.calls.create_task(task, ns(time)),
            Fact::TaskDepends { address, writes } => self.calls.depend(address, writes),
            _ if !is_plain(self.stack.top.role) => self.calls.fact(fact),
            _ => {}
        }
    }

    fn gap(&mut self, from: u64, to: u64) {
        self.pass(from.max(self.now));
        self.first.get_or_insert(from);
        self.now = to.max(self.now);
        self.calls.gap(self.timeline.ns(from), self.timeline.ns(to));
    }
}
