//! The constructs of OpenMP. A thread that waits in one runs tasks meanwhile, so the wait has parts.

use rustc_hash::FxHashMap;

use super::{Calls, Open};
use crate::critical::graph::{Kind, NO_SITE};
use crate::critical::read::clues::{END_OF_REGION, Need, RunId, TaskCreation, TaskRun};
use crate::critical::roles::Role;

#[derive(Default)]
pub struct State {
    /// When the thread took each lock that it holds.
    held: FxHashMap<u64, u64>,
    /// When the last task that no construct holds has ended.
    idle_since: u64,
    /// The end of the last barrier, and since when the thread had been idle in it.
    last_barrier: (u64, u64),
}

/// A thread that ends its part so soon after a barrier has only been waiting in that.
const END_OF_A_BARRIER_NS: u64 = 2_000;

fn runs_tasks(role: Role) -> bool {
    matches!(role, Role::TeamBarrier | Role::Taskwait | Role::Taskgroup | Role::Parallel)
}

impl Calls {
    fn innermost_run(&self) -> Option<RunId> {
        self.open.iter().rev().find_map(|call| call.run)
    }

    pub fn create_task(&mut self, task: u64, time: u64) {
        let (parent, first_depend) = (self.innermost_run(), self.clues.depends.len());
        self.clues.tasks.push(TaskCreation { task, time, parent, first_depend });
    }

    pub fn depend(&mut self, address: u64, writes: bool) {
        self.clues.depends.push((address, writes));
    }

    pub(super) fn begin_task(&mut self) {
        let Some((task, outer)) = self.open.split_last_mut() else { return };
        let (run, start) = (self.clues.runs.len(), task.start);
        task.run = Some(run);
        self.clues.runs.push(TaskRun {
            task: None,
            is_resumed: task.role == Role::ResumedTask,
            start,
            end: start,
        });
        let (sites, since) = match outer.last() {
            _ if task.role == Role::ImplicitTask => return,
            Some(outer) if runs_tasks(outer.role) && task.is_inner => {
                ((outer.site, outer.caller), outer.idle_since)
            }
            None if task.caller == NO_SITE => ((task.site, NO_SITE), self.openmp.idle_since),
            _ => return,
        };
        self.add_wait(sites, since, start);
        self.need(Need::Task(run));
    }

    pub(super) fn join_region(&mut self, region: u64) {
        let Some((call, outer)) = self.open.split_last_mut() else { return };
        call.region = Some(region);
        let (site, start, since) = (call.site, call.start, self.openmp.idle_since);
        if call.role == Role::Parallel {
            self.clues.regions.push((region, start));
        } else if outer.last().is_none_or(|outer| outer.region != Some(region)) {
            // How the run-time puts its workers to sleep says nothing.
            while self.waits.pop_if(|wait| wait.start >= since).is_some() {}
            while self.clues.needs.pop_if(|(wait, _)| *wait >= self.waits.len()).is_some() {}
            let is_kept = |wait: Option<usize>| wait.is_none_or(|wait| wait < self.waits.len());
            while self.clues.child_calls.pop_if(|call| !is_kept(call.wait)).is_some() {}
            self.clues.mpi_brackets = self.clues.mpi_brackets.map(|it| it.filter(|_| is_kept(it)));
            self.add_wait((site, NO_SITE), since, start);
            self.need(Need::Region(region));
        }
    }

    pub(super) fn leave_openmp(&mut self, call: &Open, end: u64, is_finished: bool) {
        let need = match (call.role, call.objects[0]) {
            (Role::Task | Role::ResumedTask | Role::ImplicitTask, _) => {
                return self.end_task(call, end);
            }
            (Role::Guarded, _) => {
                // Its lock is the last that was taken before it began.
                let lock = self.openmp.held.iter().filter(|(_, since)| **since <= call.start);
                let lock = lock.max_by_key(|(_, since)| **since).map(|(&lock, _)| lock);
                return self.unlock(lock, end);
            }
            (Role::Unguard, lock) => return self.unlock(lock, call.start),
            (Role::Guard, Some(lock)) => {
                self.openmp.held.insert(lock, end);
                Some(Need::Object(lock, Kind::Lock))
            }
            (Role::TeamBarrier, _) => {
                self.openmp.last_barrier = (end, call.idle_since);
                let meeting = call.region.zip(call.barrier);
                self.clues.arrivals.extend(meeting.map(|meeting| (meeting, call.idle_since)));
                meeting.map(Need::Team)
            }
            (Role::Parallel, _) => call.region.map(|region| Need::Team((region, END_OF_REGION))),
            (Role::Taskwait, _) => Some(Need::Children(self.innermost_run())),
            (Role::Taskgroup, _) => Some(Need::Descendants),
            _ => return,
        };
        self.wait(call, end);
        need.filter(|_| is_finished).into_iter().for_each(|need| self.need(need));
    }

    fn unlock(&mut self, lock: Option<u64>, time: u64) {
        if let Some(lock) = lock {
            let since = self.openmp.held.remove(&lock).unwrap_or(time);
            self.release(lock, since, time);
        }
    }

    fn end_task(&mut self, call: &Open, end: u64) {
        call.run.into_iter().for_each(|run| self.clues.runs[run].end = end);
        match self.open.last_mut() {
            Some(outer) if runs_tasks(outer.role) => outer.idle_since = end,
            _ => self.openmp.idle_since = end,
        }
        if let Some(region) = call.region {
            let (left, idle_since) = self.openmp.last_barrier;
            let has_waited = left >= call.start && end.saturating_sub(left) < END_OF_A_BARRIER_NS;
            let arrival = if has_waited { idle_since } else { end };
            self.clues.arrivals.push(((region, END_OF_REGION), arrival));
        }
    }
}
