//! Wraps the entries of libgomp, whose types are those of its `libgomp_g.h`.

use std::ffi::c_long;
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::constructs::Construct;
use super::nesting;
use super::places::Place;
use super::teams::Team;
use crate::hooks::dynamic::Dynamic;
use crate::hooks::got::Hook;
use crate::hooks::with_caller;
use crate::image::Image;
use crate::wrappers::callbacks::give_way;
use crate::{clock, modules};

/// The function that the compiler has made of a region or a task.
pub(super) type Body = unsafe extern "C-unwind" fn(*const usize);

/// libgomp's `omp_get_thread_num`; 0 if there is no libgomp, or libomp serves its entries.
static THREAD_NUMBER: AtomicUsize = AtomicUsize::new(0);

pub(super) fn note_modules(modules: &[(&Image, Dynamic)]) {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    let mut servers = modules.iter().filter(|(_, it)| it.definition(c"GOMP_parallel").is_some());
    let is_libgomp = |(_, symbols): &&(&Image, Dynamic)| !super::is_libomp(symbols);
    let libgomp = servers.next().filter(is_libgomp);
    let function = libgomp.and_then(|(_, symbols)| symbols.definition(c"omp_get_thread_num"));
    THREAD_NUMBER.store(function.map_or(0, |function| function.address), Relaxed);
    // Python's wheels bring copies of their own, and a hook has only one original.
    if let Some((copy, _)) = function.and(servers.find(is_libgomp)) {
        let what = format!("Any OpenMP that runs on {}", modules::path_of(copy).display());
        give_way(&HAS_TOLD, &what, "another libgomp was loaded before it");
    }
}

pub(super) fn is_in_use() -> bool {
    THREAD_NUMBER.load(Relaxed) != 0
}

/// What the threads of a region get in place of its data.
#[repr(C)]
struct Launch {
    /// `GOMP_parallel_reductions` reads the first word of the data.
    reductions: usize,
    body: Body,
    data: *const usize,
    team: Option<&'static Team>,
}

unsafe extern "C-unwind" fn run_member(launch: *const usize) {
    // SAFETY: the launch lasts as long as the region, and the rest is what libgomp would have done.
    unsafe {
        let Launch { body, data, team, .. } = launch.cast::<Launch>().read();
        let thread_number =
            transmute::<usize, Option<extern "C" fn() -> u32>>(THREAD_NUMBER.load(Relaxed));
        let Some((team, thread_number)) = team.zip(thread_number) else { return body(data) };
        nesting::begin_implicit_task(team, thread_number());
        body(data);
    }
    nesting::begin_barrier(None);
}

/// Each entry takes the body, its data, and further integers.
macro_rules! parallel {
    ($($name:literal ($($argument:ident)*),)*) => {
        pub(super) static PARALLEL_HOOKS: &[Hook] = &[$({
            static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
            type Entry = unsafe extern "C-unwind" fn(Body, *const usize, $($argument: c_long),*) -> u32;
            unsafe extern "C-unwind" fn wrapper(body: Body, data: *const usize, $($argument: c_long),*) -> u32 {
                let team = nesting::fork(Construct::Parallel, Place::at(body as usize), true);
                // SAFETY: the original has this type, but that most return nothing.
                let result = unsafe {
                    let reductions = if $name == c"GOMP_parallel_reductions" { data.read() } else { 0 };
                    let launch = Launch { reductions, body, data, team };
                    let original = transmute::<usize, Entry>(ORIGINAL.load(Relaxed));
                    original(run_member, (&raw const launch).cast(), $($argument),*)
                };
                nesting::join();
                result
            }
            // SAFETY: it is called only through the slots of its name.
            let replacement = unsafe { transmute::<Entry, unsafe extern "C" fn()>(wrapper) };
            Hook { name: $name, replacement, original: &ORIGINAL }
        },)*];
    };
}

parallel! {
    c"GOMP_parallel" (threads flags),
    c"GOMP_parallel_reductions" (threads flags),
    c"GOMP_parallel_sections" (threads count flags),
    c"GOMP_parallel_loop_static" (threads start end step chunk flags),
    c"GOMP_parallel_loop_dynamic" (threads start end step chunk flags),
    c"GOMP_parallel_loop_guided" (threads start end step chunk flags),
    c"GOMP_parallel_loop_nonmonotonic_dynamic" (threads start end step chunk flags),
    c"GOMP_parallel_loop_nonmonotonic_guided" (threads start end step chunk flags),
    c"GOMP_parallel_loop_runtime" (threads start end step flags),
    c"GOMP_parallel_loop_nonmonotonic_runtime" (threads start end step flags),
    c"GOMP_parallel_loop_maybe_nonmonotonic_runtime" (threads start end step flags),
}

/// An entry that takes a lock or nothing, and returns an integer or nothing.
type Original = extern "C-unwind" fn(usize) -> u32;

pub(super) static WAIT_HOOKS: &[Hook] = with_caller! {
    barrier: c"GOMP_barrier" c"GOMP_barrier_cancel" c"GOMP_loop_end" c"GOMP_loop_end_cancel"
        c"GOMP_sections_end" c"GOMP_sections_end_cancel";
    taskwait: c"GOMP_taskwait" c"GOMP_taskwait_depend";
    end_taskgroup: c"GOMP_taskgroup_end";
    begin_critical: c"GOMP_critical_start";
    begin_named_critical: c"GOMP_critical_name_start";
    end_critical: c"GOMP_critical_end" c"GOMP_critical_name_end";
    begin_ordered: c"GOMP_ordered_start";
    end_ordered: c"GOMP_ordered_end";
};

pub(super) static LOCK_HOOKS: &[Hook] = with_caller! {
    set_lock: c"omp_set_lock" c"omp_set_lock_" c"omp_set_nest_lock" c"omp_set_nest_lock_";
    test_lock: c"omp_test_lock" c"omp_test_lock_" c"omp_test_nest_lock" c"omp_test_nest_lock_";
    unset_lock: c"omp_unset_lock" c"omp_unset_lock_" c"omp_unset_nest_lock" c"omp_unset_nest_lock_";
};

fn end_after(construct: Construct, original: Original, argument: usize) -> u32 {
    let result = original(argument);
    nesting::end(construct);
    result
}

extern "C-unwind" fn barrier(nothing: usize, caller: usize, original: Original) -> u32 {
    nesting::begin_barrier(Place::of_call(caller));
    end_after(Construct::Barrier, original, nothing)
}

extern "C-unwind" fn taskwait(dependences: usize, caller: usize, original: Original) -> u32 {
    nesting::begin(Construct::Taskwait, Place::of_call(caller));
    end_after(Construct::Taskwait, original, dependences)
}

extern "C-unwind" fn end_taskgroup(nothing: usize, caller: usize, original: Original) -> u32 {
    nesting::begin(Construct::TaskgroupWait, Place::of_call(caller));
    end_after(Construct::TaskgroupWait, original, nothing)
}

/// All that have no name share one lock, which is given the address 0.
extern "C-unwind" fn begin_critical(_: usize, caller: usize, original: Original) {
    begin_named_critical(0, caller, original);
}

extern "C-unwind" fn begin_named_critical(lock: usize, caller: usize, original: Original) {
    nesting::begin_wait(lock, Construct::CriticalWait, Place::of_call(caller));
    original(lock);
    nesting::enter_block(Construct::CriticalWait, Construct::Critical);
}

extern "C-unwind" fn end_critical(lock: usize, _: usize, original: Original) -> u32 {
    nesting::end(Construct::Critical);
    original(lock)
}

extern "C-unwind" fn begin_ordered(nothing: usize, caller: usize, original: Original) {
    nesting::begin(Construct::OrderedWait, Place::of_call(caller));
    original(nothing);
    nesting::enter_block(Construct::OrderedWait, Construct::Ordered);
}

extern "C-unwind" fn end_ordered(nothing: usize, _: usize, original: Original) -> u32 {
    nesting::end(Construct::Ordered);
    original(nothing)
}

extern "C-unwind" fn set_lock(lock: usize, caller: usize, original: Original) -> u32 {
    let work = || (original(lock), clock::now());
    nesting::lock_call(lock, Construct::SetLock, caller, None, work)
}

extern "C-unwind" fn test_lock(lock: usize, caller: usize, original: Original) -> u32 {
    let result = original(lock);
    if result != 0 {
        let now = clock::now();
        nesting::lock_call(lock, Construct::SetLock, caller, Some(now), || ((), now));
    }
    result
}

extern "C-unwind" fn unset_lock(lock: usize, caller: usize, original: Original) -> u32 {
    let now = clock::now();
    nesting::lock_call(lock, Construct::UnsetLock, caller, Some(now), || (original(lock), now))
}
