//! Turns the wrapped calls of a thread into waits, and into clues to the waits of others.

mod mpi;
mod openmp;

use rocprof_sys_recording::devices::Correlation;
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;

use super::clues::{Clues, Creation, Launched, Need, Release, RunId, WaitId};
use crate::critical::graph::{ChildCall, Kind, Launch, NO_SITE, Wait};
use crate::critical::roles::Role;
use crate::critical::stack::Frame;

/// A call that ends sooner, and for which no cause is found, has not waited.
pub const SHORTEST_UNKNOWN_NS: u64 = 50_000;
const ETIMEDOUT: i32 = 110;
/// That of C11. It is also `EINTR`, which no lock or condition gives.
const THRD_TIMEDOUT: i32 = 4;

/// A wrapped call that has not ended.
struct Open {
    site: SiteId,
    role: Role,
    caller: SiteId,
    start: u64,
    /// Since when it has run no task of OpenMP.
    idle_since: u64,
    /// Whether a library made it, whose own call then decides.
    is_inner: bool,
    objects: [Option<u64>; 2],
    failure: Option<i32>,
    child: Option<u32>,
    launched: Option<Correlation>,
    /// Where its part of [`Calls::of_devices`] begins.
    first_of_devices: usize,
    region: Option<u64>,
    barrier: Option<u32>,
    run: Option<RunId>,
    traffic: mpi::Traffic,
}

#[derive(Default)]
pub struct Calls {
    waits: Vec<Wait>,
    clues: Clues,
    open: Vec<Open>,
    of_devices: Vec<Fact>,
    mpi: mpi::State,
    openmp: openmp::State,
}

impl Calls {
    pub fn enter(&mut self, site: SiteId, role: Role, start: u64, outer: Option<Frame>) {
        let is_inner = outer.is_some_and(|outer| !outer.role.holds_code());
        self.open.push(Open {
            site,
            role,
            caller: outer.map_or(NO_SITE, |outer| outer.caller),
            start,
            idle_since: start,
            is_inner,
            objects: [None; 2],
            failure: None,
            child: None,
            launched: None,
            first_of_devices: self.of_devices.len(),
            region: None,
            barrier: None,
            run: None,
            traffic: mpi::Traffic::None,
        });
        if matches!(role, Role::Task | Role::ResumedTask | Role::ImplicitTask) {
            self.begin_task();
        }
    }

    pub fn fact(&mut self, fact: Fact) {
        let Some(call) = self.open.last_mut() else { return };
        match fact {
            Fact::Object { address } => {
                call.objects[usize::from(call.objects[0].is_some())] = Some(address);
            }
            Fact::Failed { code } => call.failure = Some(code),
            Fact::Child { pid } => call.child = Some(pid),
            Fact::Launched { correlation } => call.launched = Some(correlation),
            Fact::Follows { .. }
            | Fact::Awaited { .. }
            | Fact::AwaitedLane { .. }
            | Fact::AwaitedDevice { .. } => self.of_devices.push(fact),
            Fact::Barrier { region, number } => {
                (call.region, call.barrier) = (Some(region), Some(number));
            }
            Fact::Member { region, .. } => self.join_region(region),
            Fact::TaskRuns { task } => {
                call.run.into_iter().for_each(|run| self.clues.runs[run].task = Some(task));
            }
            _ => call.traffic = call.traffic.max(mpi::Traffic::of(fact)),
        }
    }

    pub fn leave(&mut self, end: u64, is_finished: bool) {
        let Some(call) = self.open.pop() else { return };
        if call.launched.is_some() || self.of_devices.len() > call.first_of_devices {
            return self.leave_device_call(&call, end);
        }
        match (call.role, call.objects[0]) {
            (Role::Create, Some(handle)) => {
                self.clues.creations.push(Creation { handle, start: call.start, end });
            }
            (Role::Mpi | Role::MpiProbe | Role::MpiUnmatched | Role::MpiBracket(_), _) => {
                self.leave_mpi(&call, end, is_finished);
            }
            (Role::Release, Some(object)) => self.release(object, call.start, call.start),
            (Role::Fork | Role::Reap | Role::System, _) if !call.is_inner => {
                self.leave_child_call(&call, end);
            }
            (Role::Sleep, _) if !call.is_inner => self.wait(&call, end).kind = Some(Kind::Sleep),
            (Role::Input, _) if !call.is_inner => self.wait(&call, end).kind = Some(Kind::Unknown),
            (Role::Acquire(_) | Role::Condition | Role::Barrier | Role::Join, _) => {
                self.leave_wait(&call, end, is_finished);
            }
            _ => self.leave_openmp(&call, end, is_finished),
        }
    }

    pub fn gap(&mut self, from: u64, to: u64) {
        self.add_wait((NO_SITE, NO_SITE), from, to).kind = Some(Kind::Lost);
    }

    pub fn finish(mut self) -> (Vec<Wait>, Clues) {
        self.end_lead();
        self.waits.shrink_to_fit();
        (self.waits, self.clues)
    }

    fn wait(&mut self, call: &Open, end: u64) -> &mut Wait {
        self.add_wait((call.site, call.caller), call.idle_since, end)
    }

    /// If it is long, its cause counts as unknown until one is found.
    fn add_wait(&mut self, (call, caller): (SiteId, SiteId), start: u64, end: u64) -> &mut Wait {
        let start = start.max(self.waits.last().map_or(0, |last| last.end));
        let end = end.max(start);
        let kind = (end - start >= SHORTEST_UNKNOWN_NS).then_some(Kind::Unknown);
        let (cause, has_polled) = (None, false);
        self.waits.push_mut(Wait {
            start,
            ready: start,
            end,
            cause,
            kind,
            call,
            caller,
            has_polled,
        })
    }

    fn last_wait(&self) -> WaitId {
        self.waits.len() - 1
    }

    /// Says what the last wait is for.
    fn need(&mut self, need: Need) {
        self.clues.needs.push((self.last_wait(), need));
    }

    fn release(&mut self, object: u64, since: u64, time: u64) {
        self.clues.releases.push(Release { object, since, time });
    }

    fn leave_wait(&mut self, call: &Open, end: u64, is_finished: bool) {
        if let Some(mutex) = call.objects[1] {
            self.release(mutex, call.start, call.start);
        }
        if call.is_inner {
            return;
        }
        let wait = self.wait(call, end);
        let may_be_of_c11 = matches!(call.role, Role::Condition | Role::Acquire(Kind::Lock));
        if call.failure == Some(ETIMEDOUT) || may_be_of_c11 && call.failure == Some(THRD_TIMEDOUT) {
            wait.kind = Some(Kind::Timeout);
        }
        let Some(object) = call.objects[0].filter(|_| is_finished && call.failure.is_none()) else {
            return;
        };
        self.need(match (call.role, call.objects[1]) {
            (Role::Acquire(kind), _) => Need::Object(object, kind),
            (Role::Barrier, _) => Need::Barrier(object),
            (Role::Join, _) => Need::Thread(object),
            (_, Some(mutex)) => Need::Condition { condition: object, mutex },
            (_, None) => Need::Object(object, Kind::Condition),
        });
    }

    fn leave_child_call(&mut self, call: &Open, end: u64) {
        let made = match call.role {
            Role::Fork => Some((call.start, end)),
            Role::System => Some((call.start, call.start)),
            _ => None,
        };
        let wait = (call.role != Role::Fork).then(|| {
            self.wait(call, end);
            self.last_wait()
        });
        if call.failure.is_none() {
            self.clues.child_calls.push(ChildCall { pid: call.child, thread: 0, made, wait });
        }
    }

    fn leave_device_call(&mut self, call: &Open, end: u64) {
        let mut has_waited = false;
        for place in call.first_of_devices..self.of_devices.len() {
            match self.of_devices[place] {
                Fact::Follows { correlation } => {
                    self.clues.follows.extend(call.launched.map(|later| (later, correlation)));
                }
                awaited => {
                    if !std::mem::replace(&mut has_waited, true) {
                        self.wait(call, end);
                    }
                    self.need(Need::Device(awaited));
                }
            }
        }
        self.of_devices.truncate(call.first_of_devices);
        if let Some(correlation @ 1..) = call.launched {
            let (launch, start) = (Launch { call: call.site, caller: call.caller }, call.start);
            let end = if has_waited { start } else { end };
            self.clues.launches.push(Launched { correlation, launch, start, end });
        }
    }
}
