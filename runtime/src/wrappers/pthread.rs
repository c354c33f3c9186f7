//! POSIX and C11 threads: their births, ends and names, and what they wait for.
//!
//! A function whose setting is off is not hooked at all. The runtime's own locks are futexes, and
//! its threads are not libc's, so neither comes this way.

use std::ffi::c_int;

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_settings::{Category, Settings};

use super::forward::{self, Wrapper, wrappers};
use crate::hooks::{self, got::Hook};
use crate::process::Process;
use crate::sampling::births::{self, Routine};
use crate::{clock, names, own_stack, session, shelter, threads, wrapped};

wrappers! { THREADS in PTHREAD:
    pthread_create(thread, attributes, routine, argument) => create_posix,
    thrd_create(thread, routine, argument) => create_c11,
    pthread_setname_np(thread, name) => set_name,
}

wrappers! { JOINS in PTHREAD:
    pthread_join(thread, result) => act,
    pthread_tryjoin_np(thread, result) => try_to_join,
    pthread_timedjoin_np(thread, result, time) => act,
    pthread_clockjoin_np(thread, result, clock, time) => act,
    thrd_join(thread, result) => act,
}

wrappers! { BARRIERS in PTHREAD:
    pthread_barrier_wait(barrier) => act,
}

wrappers! { MUTEXES in PTHREAD:
    pthread_mutex_lock(mutex) => act,
    pthread_mutex_trylock(mutex) => act,
    pthread_mutex_timedlock(mutex, time) => act,
    pthread_mutex_clocklock(mutex, clock, time) => act,
    pthread_mutex_unlock(mutex) => act,
    mtx_lock(mutex) => act,
    mtx_trylock(mutex) => act,
    mtx_timedlock(mutex, time) => act,
    mtx_unlock(mutex) => act,
}

wrappers! { pub(super) CONDITIONS in PTHREAD:
    pthread_cond_wait(condition, mutex) => wait,
    pthread_cond_timedwait(condition, mutex, time) => wait,
    pthread_cond_clockwait(condition, mutex, clock, time) => wait,
    pthread_cond_signal(condition) => notify,
    pthread_cond_broadcast(condition) => notify,
    cnd_wait(condition, mutex) => wait,
    cnd_timedwait(condition, mutex, time) => wait,
    cnd_signal(condition) => notify,
    cnd_broadcast(condition) => notify,
}

wrappers! { READ_WRITE_LOCKS in PTHREAD:
    pthread_rwlock_rdlock(lock) => act,
    pthread_rwlock_tryrdlock(lock) => act,
    pthread_rwlock_timedrdlock(lock, time) => act,
    pthread_rwlock_clockrdlock(lock, clock, time) => act,
    pthread_rwlock_wrlock(lock) => act,
    pthread_rwlock_trywrlock(lock) => act,
    pthread_rwlock_timedwrlock(lock, time) => act,
    pthread_rwlock_clockwrlock(lock, clock, time) => act,
    pthread_rwlock_unlock(lock) => act,
}

wrappers! { SPIN_LOCKS in PTHREAD:
    pthread_spin_lock(lock) => act,
    pthread_spin_trylock(lock) => act,
    pthread_spin_unlock(lock) => act,
}

/// They must come before the sampler's hook of `pthread_create`, which they go on to.
pub(crate) fn hooks(settings: &Settings) -> impl Iterator<Item = &'static [Hook]> {
    let lists = [
        (true, THREADS),
        (settings.trace_thread_join, JOINS),
        (settings.trace_thread_barriers, BARRIERS),
        (settings.trace_thread_locks, MUTEXES),
        (settings.trace_thread_locks, CONDITIONS),
        (settings.trace_thread_rw_locks, READ_WRITE_LOCKS),
        (settings.trace_thread_spin_locks, SPIN_LOCKS),
    ];
    let is_recorded = settings.records(Category::PTHREAD);
    lists.into_iter().filter_map(move |(is_on, list)| (is_on && is_recorded).then_some(list))
}

pub(crate) fn is_of_mutexes(hook: &Hook) -> bool {
    [MUTEXES, CONDITIONS].iter().any(|list| list.as_ptr_range().contains(&std::ptr::from_ref(hook)))
}

#[inline(always)]
pub(super) fn note_object(address: usize) {
    wrapped::fact(Fact::Object { address: address as u64 });
}

/// Errors are positive. A barrier gives -1 to one of its threads.
#[inline(always)]
pub(super) fn end(call: wrapped::Call, result: usize) -> usize {
    if let code @ 1.. = result as c_int {
        wrapped::fact(Fact::Failed { code });
    }
    call.leave();
    result
}

/// A call that acts on its first argument. That is noted first, for the call may never return.
///
/// # Safety
/// Here and below, these are the original's arguments.
#[inline(always)]
unsafe fn act<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    // SAFETY: as the caller promises.
    let original = || unsafe { wrapper.forward(arguments) };
    let Some(call) = wrapper.function.enter() else { return original() };
    note_object(arguments[0]);
    end(call, original())
}

/// A wait for a condition, whose second object is the mutex that it lets go of and takes again.
#[inline(always)]
unsafe fn wait<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    // SAFETY: as the caller promises.
    let original = || unsafe { wrapper.forward(arguments) };
    let Some(call) = enter_condition(wrapper) else { return original() };
    note_object(arguments[0]);
    note_object(arguments[1]);
    end(call, original())
}

#[inline(always)]
unsafe fn notify(wrapper: &Wrapper, [condition]: [usize; 1]) -> usize {
    // SAFETY: as the caller promises.
    let original = || unsafe { wrapper.forward([condition]) };
    let Some(call) = enter_condition(wrapper) else { return original() };
    note_object(condition);
    end(call, original())
}

/// The critical path has no use for those inside a call of MPI.
#[inline(always)]
fn enter_condition(wrapper: &Wrapper) -> Option<wrapped::Call> {
    let is_asked_for = || session::current().is_some_and(|it| it.settings.trace_thread_locks);
    (!super::waits::is_inside_mpi() || is_asked_for()).then(|| wrapper.function.enter())?
}

/// Programs call this in a loop, and it is on by default. So only the try that ends the loop counts.
unsafe fn try_to_join(wrapper: &Wrapper, arguments: [usize; 2]) -> usize {
    let start = clock::now();
    // SAFETY: as the caller promises.
    let result = unsafe { wrapper.forward(arguments) };
    if result as c_int != libc::EBUSY
        && let Some(call) = wrapper.function.entered_at(start)
    {
        note_object(arguments[0]);
        end(call, result);
    }
    result
}

unsafe fn create_posix(wrapper: &Wrapper, arguments: [usize; 4]) -> usize {
    // SAFETY: as the caller promises. The sampler's hook has the same signature.
    create(wrapper, arguments[0], || unsafe {
        match hooks::sampling::thread_hook() {
            Some(hook) => forward::call(hook.replacement as usize, arguments),
            None => announced(arguments[2], arguments[3], |Routine { function, argument }| {
                wrapper.forward([arguments[0], arguments[1], function, argument])
            }),
        }
    })
}

unsafe fn create_c11(wrapper: &Wrapper, arguments: [usize; 3]) -> usize {
    // SAFETY: as the caller promises.
    let original =
        |it: Routine| unsafe { wrapper.forward([arguments[0], it.function, it.argument]) };
    create(wrapper, arguments[0], || announced(arguments[1], arguments[2], original))
}

/// For the critical path, a thread reports before it runs its routine, as it does for the sampler.
#[inline(always)]
fn announced(function: usize, argument: usize, original: impl Fn(Routine) -> usize) -> usize {
    let routine = Routine { function, argument };
    match super::waits::is_on() {
        true => births::create_thread(routine, |it| original(it) as c_int) as usize,
        false => original(routine),
    }
}

/// Its object is the handle that the original stores at `place`.
#[inline(always)]
fn create(wrapper: &Wrapper, place: usize, original: impl Fn() -> usize + Copy) -> usize {
    let Some(call) = wrapper.function.enter() else { return original() };
    let result = original();
    if result as c_int == 0 {
        handle_at(place).into_iter().for_each(note_object);
    }
    end(call, result)
}

/// The new thread may have freed that place already, unless it is on its creator's stack.
fn handle_at(place: usize) -> Option<usize> {
    let mut handle = 0usize;
    let (stack, here) = (own_stack::remembered(), (&raw const handle).addr() as u64);
    if stack.low <= here && (here..stack.high).contains(&(place as u64)) {
        // SAFETY: it is in a frame of one of this function's callers.
        return Some(unsafe { (place as *const usize).read_unaligned() });
    }
    let word = |address| libc::iovec { iov_base: address, iov_len: size_of::<usize>() };
    let (to, from) = (word((&raw mut handle).cast()), word(place as *mut _));
    let length = shelter::run(|| {
        let (call, tid) = (libc::SYS_process_vm_readv, threads::own_tid());
        // SAFETY: the kernel checks the source, and writes only to `handle`.
        unsafe { libc::syscall(call, tid, &raw const to, 1usize, &raw const from, 1usize, 0usize) }
    });
    (length == Some(to.iov_len as _)).then_some(handle)
}

/// A thread's name is read as it ends. This keeps that of one which is killed, or hangs.
unsafe fn set_name(wrapper: &Wrapper, arguments @ [thread, name]: [usize; 2]) -> usize {
    // SAFETY: as the caller promises. The original reads the same string.
    let (tid, name) = unsafe { (tid_of(thread), names::c_text(name as _).unwrap_or_default()) };
    let call = wrapper.function.enter();
    if call.is_some() {
        note_object(thread);
        forward::annotate_with_text("name", name);
    }
    // SAFETY: as the caller promises.
    let result = unsafe { wrapper.forward(arguments) };
    if result as c_int == 0 {
        shelter::run(|| Process::existing()?.threads.lock().rename(tid?, name));
    }
    call.map_or(result, |call| end(call, result))
}

/// # Safety
/// `thread` is the handle of one that exists.
unsafe fn tid_of(thread: usize) -> Option<u32> {
    /// The kernel's id of a CPU clock is the complement of the thread's, above this many bits.
    const CLOCK_TYPE_BITS: u32 = 3;
    let mut clock = 0;
    // SAFETY: as the caller promises. The call only reads the thread's descriptor.
    let is_known = unsafe { libc::pthread_getcpuclockid(thread as _, &mut clock) } == 0;
    is_known.then_some((!clock >> CLOCK_TYPE_BITS).cast_unsigned())
}
