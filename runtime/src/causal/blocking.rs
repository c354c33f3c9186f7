//! The calls by which one thread waits for another, or wakes it.

use std::ffi::{c_int, c_long};

use rocprof_sys_settings::Settings;

use super::delays;
use crate::hooks::assembled;
use crate::hooks::got::Hook;
use crate::wrappers::forward::{Wrapper, wrappers};

wrappers! { CALLS in PTHREAD:
    pthread_join(thread, result) => wait,
    pthread_timedjoin_np(thread, result, time) => wait,
    pthread_clockjoin_np(thread, result, clock, time) => wait,
    pthread_barrier_wait(barrier) => wait_for_all,
    pthread_mutex_lock(mutex) => wait,
    pthread_mutex_timedlock(mutex, time) => wait,
    pthread_mutex_clocklock(mutex, clock, time) => wait,
    pthread_mutex_unlock(mutex) => wake,
    pthread_cond_wait(condition, mutex) => wait,
    pthread_cond_timedwait(condition, mutex, time) => wait,
    pthread_cond_clockwait(condition, mutex, clock, time) => wait,
    pthread_cond_signal(condition) => wake,
    pthread_cond_broadcast(condition) => wake,
    pthread_rwlock_rdlock(lock) => wait,
    pthread_rwlock_timedrdlock(lock, time) => wait,
    pthread_rwlock_clockrdlock(lock, clock, time) => wait,
    pthread_rwlock_wrlock(lock) => wait,
    pthread_rwlock_timedwrlock(lock, time) => wait,
    pthread_rwlock_clockwrlock(lock, clock, time) => wait,
    pthread_rwlock_unlock(lock) => wake,
    pthread_spin_lock(lock) => wait,
    pthread_spin_unlock(lock) => wake,
    sem_wait(semaphore) => wait,
    sem_timedwait(semaphore, time) => wait,
    sem_clockwait(semaphore, clock, time) => wait,
    sem_post(semaphore) => wake,
    thrd_join(thread, result) => wait,
    mtx_lock(mutex) => wait,
    mtx_timedlock(mutex, time) => wait,
    mtx_unlock(mutex) => wake,
    cnd_wait(condition, mutex) => wait,
    cnd_timedwait(condition, mutex, time) => wait,
    cnd_signal(condition) => wake,
    cnd_broadcast(condition) => wake,
}

/// The futures, latches and atomic waits of C++, and Rust's locks, come this way. Any other system
/// call must not return through a frame of ours: it may be a `clone`.
static SYSTEM_CALL: &[Hook] = &[assembled!(
    c"syscall",
    ["cmp edi, 202", "je {function}", "jmp qword ptr [rip + {original}]"],
    function = futex
)];
const _: () = assert!(libc::SYS_futex == 202);

/// They take the place of the hooks that record these calls.
pub(crate) fn hooks(settings: &Settings) -> impl Iterator<Item = &'static [Hook]> {
    [CALLS, SYSTEM_CALL].into_iter().filter(|_| settings.use_causal)
}

/// Runs a call that may block, if experiments are on. Its result tells whether it was woken.
#[inline(always)]
pub(crate) fn waiting<T>(call: impl FnOnce() -> T, was_woken: impl FnOnce(&T) -> bool) -> T {
    if !super::is_on() {
        return call();
    }
    delays::begin_wait();
    let result = call();
    delays::end_wait(was_woken(&result));
    result
}

/// # Safety
/// Here and below, these are the original's arguments.
unsafe fn wait<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    // SAFETY: as the caller promises.
    waiting(|| unsafe { wrapper.forward(arguments) }, |&result| result as c_int == 0)
}

unsafe fn wait_for_all(wrapper: &Wrapper, arguments: [usize; 1]) -> usize {
    // SAFETY: as the caller promises.
    waiting(|| unsafe { wrapper.forward(arguments) }, |_| true)
}

unsafe fn wake<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    delays::catch_up();
    // SAFETY: as the caller promises.
    unsafe { wrapper.forward(arguments) }
}

unsafe extern "C-unwind" fn futex(
    number: c_long,
    address: usize,
    operation: usize,
    value: usize,
    time: usize,
    other_address: usize,
    bits: usize,
) -> c_long {
    const WAITS: [c_int; 3] = [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET, libc::FUTEX_LOCK_PI];
    let original = SYSTEM_CALL[0].original.load(std::sync::atomic::Ordering::Relaxed);
    let arguments = [number as usize, address, operation, value, time, other_address, bits];
    // SAFETY: these are the program's arguments, and the slot was patched once the original was known.
    let call = || unsafe { crate::wrappers::forward::call(original, arguments) } as c_long;
    if WAITS.contains(&(operation as c_int & libc::FUTEX_CMD_MASK)) {
        return waiting(call, |&result| result == 0);
    }
    delays::catch_up();
    call()
}
