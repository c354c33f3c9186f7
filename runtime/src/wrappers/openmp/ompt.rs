//! The callbacks of OMPT. Their types and all numbers are those of `omp-tools.h`.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;

use super::constructs::Construct;
use super::nesting::At;
use super::places::Place;
use super::teams::Team;
use super::{hints, nesting, task_order};
use crate::clock;
use crate::wrappers::callbacks;

/// By their numbers in `ompt_callbacks_t`.
pub(super) const CALLBACKS: [(c_int, *const ()); 15] = [
    (3, parallel_begin as _),
    (4, parallel_end as _),
    (5, task_create as _),
    (6, task_schedule as _),
    (7, implicit_task as _),
    (16, sync_region_wait as _),
    (17, mutex_released as _),
    (20, work as _),
    (21, masked as _),
    (26, mutex_acquire as _),
    (27, mutex_acquired as _),
    (28, nest_lock as _),
    (33, target as _),
    (34, target_data_op as _),
    (35, target_submit as _),
];

/// Only for the critical path: libomp makes a list for each call of it.
pub(super) const DEPENDENCES: (c_int, *const ()) = (18, dependences as _);

/// The bits of an `ompt_scope_endpoint_t`.
const BEGINS: c_int = 1;
const ENDS: c_int = 2;

/// An `ompt_data_t` in which nothing is kept.
type Unused = *const ();
/// That of a parallel region.
type RegionData = Cell<Option<&'static Team>>;
/// That of an explicit task: the address of its place, and the flags below.
type TaskData = Cell<usize>;
const IS_EXPLICIT: usize = 1;
const HAS_BEGUN: usize = 2;

/// Begins or ends a construct, or both.
fn scope(construct: Construct, endpoint: c_int, caller: usize) {
    scope_with(construct, endpoint, || hints::place_of(caller), &[]);
}

fn scope_with(construct: Construct, endpoint: c_int, at: impl Fn() -> At, numbers: &[(&str, i64)]) {
    if endpoint & BEGINS != 0 && nesting::begin(construct, at()) {
        numbers.iter().for_each(|&(name, number)| callbacks::annotate(name, number));
    }
    if endpoint & ENDS != 0 {
        nesting::end(construct);
    }
}

extern "C" fn parallel_begin(
    _task: Unused,
    _frame: Unused,
    region: &RegionData,
    _wanted_threads: c_uint,
    flags: c_int,
    caller: usize,
) {
    const IS_LEAGUE: c_int = 0x4000_0000;
    let construct = if flags & IS_LEAGUE == 0 { Construct::Parallel } else { Construct::Teams };
    // libomp runs each team of a league in a parallel region of its own making.
    let is_made_up = caller == 0 && nesting::is_in_league();
    let team = nesting::fork(construct, hints::place_of(caller), !is_made_up);
    region.set(team.inspect(|team| team.caller.store(caller, Relaxed)));
}

extern "C" fn parallel_end(_region: Unused, _task: Unused, _flags: c_int, _caller: usize) {
    nesting::join();
}

extern "C" fn implicit_task(
    endpoint: c_int,
    region: Option<&RegionData>,
    _task: Unused,
    _threads: c_uint,
    thread: c_uint,
    _flags: c_int,
) {
    if endpoint == ENDS {
        nesting::end(Construct::ImplicitTask);
    } else if let Some(team) = region.and_then(Cell::get) {
        // The program's initial task has no team.
        nesting::begin_implicit_task(team, thread);
    }
}

extern "C" fn work(
    kind: c_int,
    endpoint: c_int,
    _region: Unused,
    _task: Unused,
    _count: u64,
    caller: usize,
) {
    let construct = match kind {
        // From OpenMP 5.2 on, each schedule has a number.
        1 | 10..=13 => Construct::Loop,
        2 => Construct::Sections,
        3 => Construct::Single,
        5 => Construct::Workshare,
        6 => Construct::Distribute,
        7 => {
            return scope_with(
                Construct::Taskloop,
                endpoint,
                || hints::place_of_taskloop(caller),
                &[],
            );
        }
        8 => Construct::Scope,
        _ => return,
    };
    scope(construct, endpoint, caller);
}

extern "C" fn masked(endpoint: c_int, _region: Unused, _task: Unused, caller: usize) {
    scope(Construct::Masked, endpoint, caller);
}

extern "C" fn sync_region_wait(
    kind: c_int,
    endpoint: c_int,
    _region: Unused,
    _task: Unused,
    caller: usize,
) {
    match kind {
        5 => scope(Construct::Taskwait, endpoint, caller),
        6 => scope(Construct::TaskgroupWait, endpoint, caller),
        1..=4 | 8..=10 if endpoint == BEGINS => {
            // That of the primary thread is to have the same name as those of the workers.
            let ends_region = nesting::team().is_some_and(|it| it.caller.load(Relaxed) == caller);
            nesting::begin_barrier(hints::place_of(if ends_region { 0 } else { caller }));
        }
        1..=4 | 8..=10 => nesting::end(Construct::Barrier),
        _ => {}
    }
}

extern "C" fn task_create(
    _parent: Unused,
    _frame: Unused,
    task: &TaskData,
    flags: c_int,
    _has_dependences: c_int,
    caller: usize,
) {
    const EXPLICIT_OR_TARGET: c_int = 4 | 8;
    if flags & EXPLICIT_OR_TARGET != 0 {
        let place = nesting::place_of(hints::place_of(caller));
        task.set((&raw const *place).expose_provenance() | IS_EXPLICIT);
        task_order::created(task.as_ptr().addr() as u64);
    }
}

/// `ompt_dependence_t`.
#[repr(C)]
struct Dependence {
    address: usize,
    kind: c_int,
}

/// A `taskwait` and an `ordered` have them too.
extern "C" fn dependences(task: Option<&TaskData>, list: *const Dependence, count: c_int) {
    const IN: c_int = 1;
    if task.is_some_and(|task| task.get() & (IS_EXPLICIT | HAS_BEGUN) == IS_EXPLICIT) {
        for index in 0..usize::try_from(count).unwrap_or(0) {
            // SAFETY: the list has that many.
            let Dependence { address, kind } = unsafe { list.add(index).read() };
            task_order::depends(address, kind != IN);
        }
    }
}

/// Only the address of the `prior` task is used: an untied one may go on, and end, on another thread.
extern "C" fn task_schedule(prior: *const TaskData, status: c_int, next: *const TaskData) {
    const COMPLETE_CANCEL_OR_DETACH: [c_int; 3] = [1, 3, 4];
    const YIELD_OR_SWITCH: [c_int; 2] = [2, 7];
    if COMPLETE_CANCEL_OR_DETACH.contains(&status) {
        nesting::end_task(prior.addr(), None);
    } else if YIELD_OR_SWITCH.contains(&status)
        && !nesting::end_task(prior.addr(), Some(next.addr()))
        // SAFETY: the task that runs next exists.
        && let Some(task) = unsafe { next.as_ref() }.filter(|task| task.get() & IS_EXPLICIT != 0)
    {
        let data = task.replace(task.get() | HAS_BEGUN);
        let place = std::ptr::with_exposed_provenance::<Place>(data & !(IS_EXPLICIT | HAS_BEGUN));
        let construct =
            if data & HAS_BEGUN == 0 { Construct::Task } else { Construct::ResumedTask };
        // SAFETY: `task_create` has put a place there, and places are never freed.
        nesting::begin_task(construct, unsafe { place.as_ref() }, next.addr(), prior.addr());
    }
}

/// In `ompt_mutex_t`, these are plain and nestable locks, set or tested.
const LOCKS: std::ops::RangeInclusive<c_int> = 1..=4;

/// The wait for a block with this `ompt_mutex_t`, and the block.
fn block_of(kind: c_int) -> Option<(Construct, Construct)> {
    match kind {
        5 => Some((Construct::CriticalWait, Construct::Critical)),
        7 => Some((Construct::OrderedWait, Construct::Ordered)),
        _ => None,
    }
}

extern "C" fn mutex_acquire(kind: c_int, _hint: c_uint, _how: c_uint, lock: usize, caller: usize) {
    if let Some((wait, _)) = block_of(kind) {
        nesting::begin_wait(lock, wait, Place::of_call(caller));
    } else {
        // A test that fails looks the same in older run-times, and has no end.
        super::of_thread().lock_requested.set(clock::now());
    }
}

extern "C" fn mutex_acquired(kind: c_int, lock: usize, caller: usize) {
    if let Some((wait, block)) = block_of(kind) {
        nesting::enter_block(wait, block);
    } else if LOCKS.contains(&kind) {
        nest_lock(BEGINS, lock, caller);
    }
}

extern "C" fn mutex_released(kind: c_int, lock: usize, caller: usize) {
    if let Some((_, block)) = block_of(kind) {
        nesting::end(block);
    } else if LOCKS.contains(&kind) {
        nest_lock(ENDS, lock, caller);
    }
}

extern "C" fn nest_lock(endpoint: c_int, lock: usize, caller: usize) {
    let now = clock::now();
    let (construct, start) = match endpoint {
        BEGINS => (Construct::SetLock, super::of_thread().lock_requested.get()),
        _ => (Construct::UnsetLock, now),
    };
    nesting::lock_call(lock, construct, caller, Some(start), || ((), now));
}

extern "C" fn target(
    kind: c_int,
    endpoint: c_int,
    device: c_int,
    _task: Unused,
    _target_task: Unused,
    _target: Unused,
    caller: usize,
) {
    const NOWAIT: c_int = 8;
    let construct = match kind & !NOWAIT {
        1 => Construct::Target,
        2 => Construct::TargetEnterData,
        3 => Construct::TargetExitData,
        4 => Construct::TargetUpdate,
        _ => return,
    };
    scope_with(
        construct,
        endpoint,
        || hints::place_of_target(caller),
        &[("device", device.into())],
    );
}

extern "C" fn target_data_op(
    endpoint: c_int,
    _target_task: Unused,
    _target: Unused,
    _operation: Unused,
    kind: c_int,
    _source: Unused,
    source_device: c_int,
    _destination: Unused,
    destination_device: c_int,
    bytes: i64,
    caller: usize,
) {
    const ASYNCHRONOUS: c_int = 16;
    let at = || {
        Place::of_call(caller).filter(|_| !nesting::innermost().is_some_and(Construct::is_target))
    };
    let (construct, device) = match kind & !ASYNCHRONOUS {
        1 => (Construct::TargetAllocate, destination_device),
        2 => (Construct::CopyToDevice, destination_device),
        3 => (Construct::CopyFromDevice, source_device),
        4 => return scope_with(Construct::TargetFree, endpoint, at, &[]),
        _ => return,
    };
    scope_with(construct, endpoint, at, &[("device", device.into()), ("bytes", bytes)]);
}

extern "C" fn target_submit(endpoint: c_int, _target: Unused, _operation: Unused, teams: c_int) {
    scope_with(Construct::TargetSubmit, endpoint, || None, &[("teams", teams.into())]);
}
