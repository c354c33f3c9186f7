//! The constructs that a thread is in, and their slices.
//!
//! Run-times leave out some ends, and report others late or on another thread. So an end closes all
//! that began inside its construct, and an end of something that is not open does nothing.

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::{Kind, SiteId, Slot};
use rocprof_sys_settings::Category;

use super::constructs::Construct;
use super::places::{NOWHERE, Place};
use super::teams::{Seat, Team};
use crate::wrappers::callbacks;
use crate::wrappers::stack::Stack;
use crate::{causal, clock, probe, wrapped};

/// Where a construct stands. Without a place of its own it has that of the one around it.
pub(super) type At = Option<&'static Place>;

#[derive(Clone, Copy)]
pub(super) struct Open {
    construct: Construct,
    place: &'static Place,
    /// None if it is not recorded.
    site: Option<SiteId>,
    closing: Kind,
    role: Role,
}

#[derive(Clone, Copy)]
enum Role {
    None,
    Founder(&'static Team),
    Member {
        team: &'static Team,
        is_worker: bool,
        barriers: u32,
    },
    /// The run-time's names for the task, and for the one that it interrupted.
    Task {
        id: usize,
        interrupted: usize,
    },
}

fn stack() -> &'static Stack<Open> {
    &super::of_thread().open
}

#[inline]
pub(super) fn place_of(at: At) -> &'static Place {
    at.or_else(|| Some(stack().top()?.place)).unwrap_or(&NOWHERE)
}

/// None if it is not to be recorded now.
#[inline(always)]
fn site_of(place: &Place, construct: Construct) -> Option<SiteId> {
    wrapped::is_recording().then(|| place.site(construct)).flatten()
}

#[inline]
fn open(construct: Construct, at: At, role: Role, start: impl FnOnce() -> u64) -> Option<SiteId> {
    let place = place_of(at);
    let is_shown = match role {
        Role::Founder(team) | Role::Member { team, .. } => team.is_shown(),
        Role::None | Role::Task { .. } => true,
    };
    let site = is_shown.then(|| site_of(place, construct)).flatten();
    // As a loop, a block ends with its function at the latest. But loops cannot recur.
    let is_loop = construct.is_block() && stack().downwards().all(|(_, outer)| outer.site != site);
    let (opening, closing) = match is_loop {
        true => (Kind::LoopEnter, Kind::LoopLeave),
        false => (Kind::RegionBegin, Kind::RegionEnd),
    };
    stack().push(Open { construct, place, site, closing, role });
    causal::delays::note_openmp(construct.is_wait());
    site.inspect(|&site| callbacks::record(opening, site, start()))
}

/// Closes all but the outermost `depth`.
fn close(depth: usize, time: u64) {
    let worked_for = team_of_worker().filter(|_| depth == 0);
    let is_owed = worked_for.is_none() || Seat::own().is_none_or(Seat::vacate);
    while stack().len() > depth
        && let Some(open) = stack().pop()
    {
        if let Some(site) = open.site.filter(|_| is_owed) {
            callbacks::record(open.closing, site, time);
        }
        match open.role {
            Role::Founder(team) | Role::Member { team, is_worker: true, .. } => team.release(),
            Role::Member { team, .. } => team.finish(time),
            Role::None | Role::Task { .. } => {}
        }
    }
    if causal::is_on() {
        causal::delays::note_openmp(innermost().is_some_and(Construct::is_wait));
    }
}

/// Whether it is recorded.
pub(super) fn begin(construct: Construct, at: At) -> bool {
    if construct.is_shared_work() {
        end_shared_work();
    }
    open(construct, at, Role::None, clock::now).is_some()
}

/// Begins the wait for a block that `lock` guards.
pub(super) fn begin_wait(lock: usize, construct: Construct, at: At) {
    if open(construct, at, Role::None, clock::now).is_some() {
        wrapped::fact(Fact::Object { address: lock as u64 });
    }
}

/// Records a call that acts on a lock, and so holds no construct. `work` also gives its end.
#[inline(always)]
pub(super) fn lock_call<T>(
    lock: usize,
    construct: Construct,
    caller: usize,
    past_start: Option<u64>,
    work: impl FnOnce() -> (T, u64),
) -> T {
    let site = site_of(place_of(Place::of_call(caller)), construct);
    let leave = site.map(|site| callbacks::enter(site, lock, past_start));
    let (result, time) = causal::blocking::waiting(work, |_| true);
    leave.into_iter().for_each(|leave| probe::put(Slot { time, ..leave }));
    result
}

/// The wait for a block is over, and the block begins.
pub(super) fn enter_block(wait: Construct, block: Construct) {
    let (at, now) = (stack().top().map(|open| open.place), clock::now());
    depth_of(wait).into_iter().for_each(|depth| close(depth, now));
    open(block, at, Role::None, || now);
}

/// The innermost one of its kind, within the innermost parallel region.
fn depth_of(construct: Construct) -> Option<usize> {
    let is_it = |open: &Open| open.construct == construct;
    let mut opens = stack().downwards();
    let found = opens.find(|(_, open)| is_it(open) || matches!(open.role, Role::Member { .. }));
    found.filter(|(_, open)| is_it(open)).map(|(depth, _)| depth)
}

pub(super) fn end(construct: Construct) {
    let may_be_late = matches!(construct, Construct::Barrier | Construct::ImplicitTask);
    if may_be_late && let Some(end) = team_of_worker().and_then(Team::end) {
        close(0, end);
    } else if let Some(depth) = depth_of(construct) {
        close(depth, clock::now());
    }
}

/// In gcc's code, a `single` has no end.
fn end_shared_work() {
    if stack().top().is_some_and(|open| open.construct.is_shared_work()) {
        close(stack().len() - 1, clock::now());
    }
}

/// The calling thread begins a parallel region.
pub(super) fn fork(construct: Construct, at: At, is_shown: bool) -> Option<&'static Team> {
    let team = Team::new(place_of(at), construct, is_shown)?;
    if open(construct, at, Role::Founder(team), clock::now).is_some() {
        wrapped::fact(Fact::Member { region: team.region(), thread: 0 });
    }
    Some(team)
}

pub(super) fn join() {
    if causal::is_on() && super::is_asked_for() {
        causal::points::on_region(Kind::RegionEnd, Category::OMPT, b"omp parallel");
    }
    let founder = stack().downwards().find(|(_, open)| matches!(open.role, Role::Founder(_)));
    founder.into_iter().for_each(|(depth, _)| close(depth, clock::now()));
}

pub(super) fn begin_implicit_task(team: &'static Team, thread: u32) {
    let is_its_founder =
        |open: Open| matches!(open.role, Role::Founder(own) if std::ptr::eq(own, team));
    let is_worker = !stack().top().is_some_and(is_its_founder);
    if is_worker {
        leave_team();
        team.hold();
    }
    let role = Role::Member { team, is_worker, barriers: 0 };
    let site = open(Construct::ImplicitTask, Some(team.place()), role, clock::now);
    if site.is_some() {
        wrapped::fact(Fact::Member { region: team.region(), thread });
    }
    if is_worker && let Some(seat) = Seat::own() {
        seat.take(team, site);
    }
}

pub(super) fn innermost() -> Option<Construct> {
    Some(stack().top()?.construct)
}

/// Whether the calling thread is directly in a `teams` construct.
pub(super) fn is_in_league() -> bool {
    innermost() == Some(Construct::ImplicitTask) && team().is_some_and(Team::is_league)
}

/// That of the innermost parallel region.
pub(super) fn team() -> Option<&'static Team> {
    stack().downwards().find_map(|(_, open)| match open.role {
        Role::Member { team, .. } => Some(team),
        _ => None,
    })
}

fn team_of_worker() -> Option<&'static Team> {
    match stack().get(0)?.role {
        Role::Member { team, is_worker: true, .. } => Some(team),
        _ => None,
    }
}

/// Closes what a worker has left open.
pub(super) fn leave_team() {
    if let Some(team) = team_of_worker() {
        close(0, team.end().unwrap_or_else(clock::now));
    }
}

pub(super) fn begin_barrier(at: At) {
    end_shared_work();
    let site = open(Construct::Barrier, at, Role::None, clock::now);
    let Some(depth) = depth_of(Construct::ImplicitTask) else { return };
    if let Some(task @ Open { role: Role::Member { team, is_worker, barriers }, .. }) =
        stack().get(depth)
    {
        let role = Role::Member { team, is_worker, barriers: barriers.wrapping_add(1) };
        stack().set(depth, Open { role, ..task });
        if site.is_some() {
            wrapped::fact(Fact::Barrier { region: team.region(), number: barriers });
        }
        if is_worker && let Some(seat) = Seat::own() {
            seat.note_barrier(site);
        }
    }
}

pub(super) fn begin_task(construct: Construct, at: At, id: usize, interrupted: usize) {
    // If the parts of an untied task end at once on two threads, only one of them is told.
    if let Some(Open { role: Role::Task { id: running, .. }, .. }) = stack().top()
        && running != interrupted
        && id != interrupted
    {
        close(stack().len() - 1, clock::now());
    }
    if open(construct, at, Role::Task { id, interrupted }, clock::now).is_some() {
        super::task_order::runs(|| id as u64);
    }
}

/// Ends a task, unless it goes back to another task than that which it interrupted. Whether it did.
pub(super) fn end_task(task: usize, back_to: Option<usize>) -> bool {
    let is_it = |(_, open): &(usize, Open)| match open.role {
        Role::Task { id, interrupted } => id == task && back_to.is_none_or(|it| it == interrupted),
        _ => false,
    };
    let tasks = stack().downwards().filter(|(_, open)| open.construct.is_task());
    // A task that begins comes here too, and must not pay for the depth of a recursion.
    let found = tasks.take(2).find(is_it);
    found.inspect(|&(depth, _)| close(depth, clock::now())).is_some()
}
