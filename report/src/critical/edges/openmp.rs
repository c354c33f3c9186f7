//! The regions, barriers and tasks of OpenMP.

use rustc_hash::FxHashMap;

use crate::critical::graph::{Kind, Moment, Place, Process};
use crate::critical::read::clues::{Clues, Need, RunId};

/// Who has created a task. The parts of one that was deferred may run on several threads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Parent {
    Task(usize),
    Run(usize, Option<RunId>),
}

struct Task {
    number: u64,
    created: Moment,
    /// Its thread, and its position among the tasks which that created.
    source: (usize, usize),
    /// The last of its creation and the ends of those that it depends on.
    ready: Moment,
    end: Option<Moment>,
}

struct Tasks<'a> {
    clues: &'a [Clues],
    /// By number and time.
    all: Vec<Task>,
    /// For each thread, the task of each of its runs.
    of_runs: Vec<Vec<Option<usize>>>,
    /// The ends of the children of each, and those of all tasks, in order.
    ends: FxHashMap<Option<Parent>, Vec<Moment>>,
}

fn later(a: Moment, b: Moment) -> Moment {
    if b.time > a.time { b } else { a }
}

impl<'a> Tasks<'a> {
    fn of(process: usize, clues: &'a [Clues]) -> Self {
        let mut this =
            Self { clues, all: Vec::new(), of_runs: Vec::new(), ends: FxHashMap::default() };
        for (thread, clues) in clues.iter().enumerate() {
            this.all.extend(clues.tasks.iter().enumerate().map(|(position, it)| {
                let (created, source) =
                    (Place::thread(process, thread).at(it.time), (thread, position));
                Task { number: it.task, created, source, ready: created, end: None }
            }));
        }
        this.all.sort_by_key(|task| (task.number, task.created.time));
        this.assign_runs(process);
        this.order();
        this
    }

    /// Tasks that share a number begin in the order of their creation.
    fn assign_runs(&mut self, process: usize) {
        let mut runs = Vec::new();
        for (thread, clues) in self.clues.iter().enumerate() {
            let numbered = clues
                .runs
                .iter()
                .enumerate()
                .filter_map(|(id, it)| Some((it.task?, it.start, thread, id)));
            runs.extend(numbered);
            self.of_runs.push(vec![None; clues.runs.len()]);
        }
        runs.sort_unstable();
        let mut next = 0;
        for (number, start, thread, id) in runs {
            let run = &self.clues[thread].runs[id];
            next += self.all[next..].iter().take_while(|task| task.number < number).count();
            let is_due = |task: &Task| task.number == number && task.created.time <= start;
            next += usize::from(!run.is_resumed && self.all.get(next).is_some_and(is_due));
            let Some(position) = next.checked_sub(1).filter(|&it| is_due(&self.all[it])) else {
                continue;
            };
            let (task, end) = (&mut self.all[position], Place::thread(process, thread).at(run.end));
            task.end = Some(task.end.map_or(end, |known| later(known, end)));
            self.of_runs[thread][id] = Some(position);
        }
    }

    fn run_by(&self, thread: usize, run: RunId) -> Option<usize> {
        self.of_runs[thread][run]
    }

    fn parent(&self, thread: usize, run: Option<RunId>) -> Parent {
        run.and_then(|run| self.run_by(thread, run)).map_or(Parent::Run(thread, run), Parent::Task)
    }

    /// Among siblings, a reader follows the last writer, and a writer follows all before it.
    fn order(&mut self) {
        let mut by_creation = Vec::from_iter(0..self.all.len());
        by_creation.sort_by_key(|&task| (self.all[task].created.time, self.all[task].source));
        // The end of the last writer, and the latest of any.
        let mut uses = FxHashMap::<(Parent, u64), [Option<Moment>; 2]>::default();
        for task in by_creation {
            let (thread, position) = self.all[task].source;
            let Clues { tasks, depends, .. } = &self.clues[thread];
            let parent = self.parent(thread, tasks[position].parent);
            let past = tasks.get(position + 1).map_or(depends.len(), |next| next.first_depend);
            let (task, depends) =
                (&mut self.all[task], &depends[tasks[position].first_depend..past]);
            for &(address, writes) in depends {
                let before = uses.get(&(parent, address)).and_then(|it| it[usize::from(writes)]);
                task.ready = before.map_or(task.ready, |before| later(task.ready, before));
            }
            let Some(end) = task.end else { continue };
            for &(address, writes) in depends {
                let [written, used] = uses.entry((parent, address)).or_default();
                *used = Some(used.map_or(end, |used| later(used, end)));
                *written = if writes { Some(end) } else { *written };
            }
            [None, Some(parent)]
                .into_iter()
                .for_each(|it| self.ends.entry(it).or_default().push(end));
        }
        self.ends.values_mut().for_each(|ends| ends.sort_by_key(|end| end.time));
    }

    fn last_end(&self, parent: Option<Parent>, time: u64) -> Option<Moment> {
        let ends = self.ends.get(&parent)?;
        ends[..ends.partition_point(|end| end.time <= time)].last().copied()
    }
}

pub fn link(position: usize, process: &mut Process, clues: &[Clues]) {
    let (mut regions, mut last_arrivals) = (FxHashMap::default(), FxHashMap::default());
    for (thread, clues) in clues.iter().enumerate() {
        let place = Place::thread(position, thread);
        regions.extend(clues.regions.iter().map(|&(region, time)| (region, place.at(time))));
        for &(meeting, time) in &clues.arrivals {
            let last = last_arrivals.entry(meeting).or_insert(place.at(time));
            *last = later(*last, place.at(time));
        }
    }
    let tasks = Tasks::of(position, clues);
    for (waiter, (thread, clues)) in process.threads.iter_mut().zip(clues).enumerate() {
        for &(id, ref need) in &clues.needs {
            let wait = &mut thread.waits[id];
            let (cause, kind) = match *need {
                Need::Team(meeting) => (last_arrivals.get(&meeting).copied(), Kind::Barrier),
                Need::Region(region) => (regions.get(&region).copied(), Kind::SerialCode),
                Need::Task(run) => {
                    (tasks.run_by(waiter, run).map(|task| tasks.all[task].ready), Kind::Task)
                }
                Need::Children(run) => {
                    (tasks.last_end(Some(tasks.parent(waiter, run)), wait.end), Kind::Task)
                }
                Need::Descendants => (tasks.last_end(None, wait.end), Kind::Task),
                _ => continue,
            };
            let Some(cause) = cause else { continue };
            if wait.start == 0 {
                // The thread may have been made for this, and has then not been idle.
                let born = thread.birth.map_or(cause.time, |birth| birth.time);
                wait.start = born.min(cause.time.saturating_sub(1));
                wait.ready = wait.start;
            }
            wait.after(cause, kind);
        }
    }
}
