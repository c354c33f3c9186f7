//! Replays the facts of all threads of a rank in order of time, each with its call.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Leaves, Observer, Recording, Stretch};

use crate::carried::Carried;
use crate::facts::Wrapped;

/// One block at a time, so that what waits for its turn stays in the cache.
const STRETCH_BYTES: u64 = 1 << 14;

/// A call of MPI, in the ticks of its rank.
#[derive(Clone, Copy, Debug, Default)]
pub struct Call {
    pub start: u64,
    pub end: u64,
    pub site: SiteId,
    pub thread: u32,
}

#[derive(Clone, Copy)]
pub enum Event {
    /// It has no call if that was not recorded.
    Fact(Fact, Option<Call>),
    /// One comes at each end of a time whose events are missing.
    Gap,
}

/// Returns whether the rank was seen to reach `MPI_Finalize`.
pub fn replay(recording: &Recording, mut visit: impl FnMut(Event)) -> bool {
    let wrapped = Wrapped::of(recording);
    if wrapped.mpi_sites().next().is_none() {
        return false;
    }
    let is_finalize = |&id: &SiteId| recording.site(id).is_some_and(|it| it.name == "MPI_Finalize");
    let finalize = wrapped.mpi_sites().filter(is_finalize).min();
    let thread = |index| Thread {
        index,
        wrapped: &wrapped,
        finalize,
        has_finalized: false,
        stretches: recording.stretches(index, STRETCH_BYTES).into(),
        now: 0,
        open: Vec::new(),
        carried: Carried::default(),
        waiting: VecDeque::new(),
        unended: Vec::new(),
        visited: 0,
    };
    let mut threads: Vec<_> = recording.threads().map(|it| thread(it.index)).collect();
    let mut turns: BinaryHeap<_> = (0..threads.len()).map(|place| Reverse((0, place))).collect();
    while let Some(Reverse((_, place))) = turns.pop() {
        let until = turns.peek().map_or(u64::MAX, |&Reverse((time, _))| time);
        let next = threads[place].play(recording, until, &mut visit);
        turns.extend(next.map(|time| Reverse((time, place))));
    }
    threads.iter().any(|thread| thread.has_finalized)
}

struct Thread<'a> {
    index: u32,
    wrapped: &'a Wrapped,
    finalize: Option<SiteId>,
    has_finalized: bool,
    stretches: VecDeque<Stretch>,
    now: u64,
    open: Vec<(SiteId, u64)>,
    carried: Carried,
    /// Events, each with the last time that is known to be before it.
    waiting: VecDeque<(u64, Event)>,
    /// The facts whose calls are still open: the depth of the call, and the number of the event.
    unended: Vec<(usize, usize)>,
    visited: usize,
}

impl Thread<'_> {
    /// Visits the events up to a time, and gives the time of the next.
    fn play(
        &mut self,
        recording: &Recording,
        until: u64,
        visit: &mut impl FnMut(Event),
    ) -> Option<u64> {
        loop {
            let is_whole = self.unended.first().is_none_or(|&(_, number)| number > self.visited);
            match self.waiting.front().filter(|_| is_whole) {
                Some(&(time, _)) if time > until => return Some(time),
                Some(&(_, event)) => {
                    visit(event);
                    self.waiting.pop_front();
                    self.visited += 1;
                }
                None => {
                    let stretch = self.stretches.pop_front()?;
                    recording.replay_stretch(&stretch, self);
                }
            }
        }
    }
}

impl Observer for Thread<'_> {
    fn begin(&mut self, _time: u64) {
        self.carried = Carried::new(self.open.len());
    }

    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        if self.carried.repeats(how) {
            return;
        }
        self.has_finalized |= Some(site) == self.finalize;
        self.now = self.now.max(time);
        self.open.push((site, time));
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, _how: Exit) {
        let depth = self.open.len();
        while let Some((_, number)) = self.unended.pop_if(|fact| fact.0 == depth) {
            if let (_, Event::Fact(_, Some(call))) = &mut self.waiting[number - self.visited] {
                call.end = time.max(call.start);
            }
        }
        self.now = time;
        self.open.pop();
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, _start: u64, end: u64) {
        self.has_finalized |= Some(site) == self.finalize;
        self.now = end;
    }

    fn leaves(&mut self, _site: SiteId, _leaves: Leaves<'_>) {}

    #[inline]
    fn fact(&mut self, fact: Fact) {
        use Fact::{Cancelled, Collective, Completed, Posted, Receive, Send};
        let call = match fact {
            Cancelled { .. } => None,
            Posted { .. } | Completed { .. } | Send { .. } | Receive { .. } | Collective { .. } => {
                self.open.last().filter(|&&(site, _)| self.wrapped.is_mpi(site))
            }
            _ => return,
        };
        let call = call.map(|&(site, start)| Call { start, end: start, site, thread: self.index });
        if call.is_some() {
            self.unended.push((self.open.len(), self.visited + self.waiting.len()));
        }
        self.waiting.push_back((self.now, Event::Fact(fact, call)));
    }

    fn gap(&mut self, from: u64, to: u64) {
        self.now = self.now.max(to);
        self.waiting.extend([(from, Event::Gap), (to, Event::Gap)]);
    }
}
