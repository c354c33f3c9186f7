//! Follows the causes back from the end of the run. Each step takes the time from where the last one
//! left it, so the segments have no gap and no overlap, whatever the clocks say.

use rustc_hash::FxHashMap;

use super::family::{Origin, Party};
use super::graph::{Actor, Graph, Kind, Moment, Place, Process, Wait};
use super::names::{Filler, NameId, Names};

#[derive(Clone, Copy)]
pub struct Segment {
    pub start: u64,
    pub end: u64,
    pub place: Place,
    /// None if it belongs to whatever the thread was running.
    pub name: Option<NameId>,
}

pub struct Walk {
    pub start: u64,
    pub end: u64,
    /// In order. None is empty.
    pub segments: Vec<Segment>,
    /// How often the path has met a thread or an activity whose origin is not recorded.
    pub unknown_origins: u64,
}

/// The end of a process, on the thread that ended it.
pub fn end_of(graph: &Graph, position: usize) -> Moment {
    let threads = &graph[position].threads;
    let running = (0..threads.len()).filter(|&it| !threads[it].is_left_waiting);
    let last = || running.max_by_key(|&it| threads[it].life.map(|(_, last)| last));
    let thread = (threads[0].is_left_waiting || threads[0].has_exited).then(last).flatten();
    Place::thread(position, thread.unwrap_or(0)).at(graph[position].end)
}

struct Walker<'a> {
    graph: &'a Graph,
    parties: &'a [Party],
    names: &'a mut Names,
    walk: Walk,
    place: Place,
    now: u64,
    /// For each thread, how many of its waits lie ahead. None once its birth has been passed.
    ahead: Vec<Vec<Option<usize>>>,
    fillers: FxHashMap<(Kind, Option<NameId>), NameId>,
}

pub fn back_from_the_end(graph: &Graph, parties: &[Party], names: &mut Names) -> Walk {
    // A child that outlives its parent is no part of the run.
    let is_head = |&position: &usize| position == 0 || parties[position].is_rank;
    let last = (0..graph.len()).filter(is_head).max_by_key(|&it| (graph[it].end, !it));
    let Moment { place, time: end } = end_of(graph, last.unwrap_or(0));
    let start = graph.iter().map(|process| process.start).min().unwrap_or(0);
    let ahead = |it: &Process| it.threads.iter().map(|thread| Some(thread.waits.len())).collect();
    let mut walker = Walker {
        graph,
        parties,
        names,
        walk: Walk { start, end, segments: Vec::new(), unknown_origins: 0 },
        place,
        now: end,
        ahead: graph.iter().map(ahead).collect(),
        fillers: FxHashMap::default(),
    };
    while walker.now > start {
        match walker.place.actor {
            Actor::Thread(thread) => walker.step_on_thread(thread as usize),
            Actor::Activity(activity) => walker.step_on_device(activity as usize),
        }
    }
    walker.walk.segments.reverse();
    walker.walk
}

impl Walker<'_> {
    fn back_to(&mut self, time: u64, name: Option<NameId>) {
        let (start, end, place) = (time.max(self.walk.start), self.now, self.place);
        if start >= end {
            return;
        }
        self.now = start;
        match self.walk.segments.last_mut() {
            Some(later) if (later.place, later.name) == (place, name) => later.start = start,
            _ => self.walk.segments.push(Segment { start, end, place, name }),
        }
    }

    fn step_on_thread(&mut self, thread: usize) {
        let position = self.place.process as usize;
        let process = &self.graph[position];
        match &mut self.ahead[position][thread] {
            Some(count @ 1..) => {
                *count -= 1;
                let wait = &process.threads[thread].waits[*count];
                if wait.start < self.now {
                    self.pass_wait(process, wait);
                }
            }
            ahead @ Some(0) => {
                *ahead = None;
                self.pass_birth(position, thread);
            }
            None => self.back_to(0, Some(Filler::BeforeTheStart.into())),
        }
    }

    fn pass_wait(&mut self, process: &Process, wait: &Wait) {
        let call = process.name(wait.call);
        // The thread has caused something while it seemed to wait for what came later.
        let kind = if wait.ready > self.now { Some(Kind::Unknown) } else { wait.kind };
        if let Some(kind @ (Kind::Unknown | Kind::Timeout | Kind::Lost)) = kind {
            self.back_to(wait.end, None);
            let filler = self.filler(kind, call);
            return self.back_to(wait.start, Some(filler));
        }
        if wait.has_polled {
            self.back_to(wait.end, None);
            self.back_to(wait.ready, call);
        }
        if let Some(cause) = wait.cause {
            self.back_to(wait.ready, None);
            self.place = cause;
        }
    }

    fn filler(&mut self, kind: Kind, call: Option<NameId>) -> NameId {
        *self.fillers.entry((kind, call)).or_insert_with(|| {
            let within =
                call.map_or(String::new(), |call| format!(" in {}", self.names.text(call)));
            match kind {
                Kind::Lost => Filler::Lost.into(),
                Kind::Timeout => self.names.filler(format!("[timed out{within}]")),
                _ => self.names.filler(format!("[unknown wait{within}]")),
            }
        })
    }

    fn pass_birth(&mut self, position: usize, thread: usize) {
        let process = &self.graph[position];
        let (birth, life) = (process.threads[thread].birth, process.threads[thread].life);
        if thread == 0 {
            self.back_to(process.start, None);
        }
        match (birth, self.parties[position].origin) {
            (Some(birth), _) => {
                self.back_to(birth.time, (thread == 0).then_some(Filler::ProcessStart.into()));
                self.place = birth.place;
            }
            (None, _) if thread > 0 => {
                self.back_to(life.map_or(self.now, |(first, _)| first), None);
                self.go_on_in_main_thread(position);
            }
            (None, Origin::ChildOf(parent)) => self.go_on_in_main_thread(parent),
            (None, _) => {}
        }
    }

    fn go_on_in_main_thread(&mut self, position: usize) {
        self.walk.unknown_origins += 1;
        self.place = Place::thread(position, 0);
    }

    fn step_on_device(&mut self, activity: usize) {
        let position = self.place.process as usize;
        let activity = &self.graph[position].activities[activity];
        self.back_to(activity.start, Some(activity.name));
        let Some(cause) = activity.cause else { return self.go_on_in_main_thread(position) };
        self.back_to(cause.time, Some(Filler::DeviceLatency.into()));
        self.place = cause.place;
    }
}
