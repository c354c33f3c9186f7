//! The calls by which one thread waits for another, or wakes it.

use std::ffi::c_int;

use rocprof_sys_settings::Settings;

use super::delays;
use crate::hooks::got::Hook;
use crate::wrappers::forward::{Wrapper, wrappers};
use crate::wrappers::futex::{Futex, Operation, futex_hook};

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

static SYSTEM_CALL: &[Hook] = &[futex_hook!(on_futex)];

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

#[inline(always)]
fn on_futex(futex: Futex) -> usize {
    if futex.operation() == Operation::Wait {
        return waiting(|| futex.forward(), |&result| result == 0);
    }
    delays::catch_up();
    futex.forward()
}
