//! Locks, but only where one thread has held up another. Most never do, and then cost no event.
//!
//! Whether a thread waits is read from the lock itself, in the layout of glibc 2.25 and later, so that
//! it shows from other processes too. A wrong reading costs an edge or an event, and nothing else.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::super::forward::{Wrapper, wrappers};
use super::super::pthread::{end, note_object};
use crate::clock;

wrappers! { pub(super) CONTENDED in PTHREAD:
    pthread_mutex_lock(mutex) => take_mutex,
    pthread_mutex_timedlock(mutex, time) => take_mutex,
    pthread_mutex_clocklock(mutex, clock, time) => take_mutex,
    pthread_mutex_unlock(mutex) => |it, lock| release(it, lock, mutex_has_waiters),
    mtx_lock(mutex) => take_mutex,
    mtx_timedlock(mutex, time) => take_mutex,
    mtx_unlock(mutex) => |it, lock| release(it, lock, mutex_has_waiters),
    pthread_rwlock_rdlock(lock) => take_other,
    pthread_rwlock_timedrdlock(lock, time) => take_other,
    pthread_rwlock_clockrdlock(lock, clock, time) => take_other,
    pthread_rwlock_wrlock(lock) => take_other,
    pthread_rwlock_timedwrlock(lock, time) => take_other,
    pthread_rwlock_clockwrlock(lock, clock, time) => take_other,
    pthread_rwlock_unlock(lock) => |it, lock| release(it, lock, read_write_lock_has_waiters),
    pthread_spin_lock(lock) => take_spin_lock,
    pthread_spin_unlock(lock) => |it, lock| release(it, lock, spin_lock_has_waiters),
}

/// A microsecond or a few, whichever clock counts.
const SHORTEST_WAIT_TICKS: u64 = 1 << 12;

/// # Safety
/// `lock` is one that has so many words.
#[inline(always)]
unsafe fn word(lock: usize, index: usize) -> c_int {
    // SAFETY: as the caller promises. Other threads change it, which the hardware allows.
    unsafe { std::ptr::with_exposed_provenance::<c_int>(lock).add(index).read_volatile() }
}

/// The mark stays for the thread that has waited, until that unlocks.
#[inline(always)]
unsafe fn mutex_has_waiters(mutex: usize) -> bool {
    const ROBUST_OR_INHERITING: c_int = 16 | 32;
    // SAFETY: as the caller promises.
    let (state, kind) = unsafe { (word(mutex, 0), word(mutex, 4)) };
    if kind & ROBUST_OR_INHERITING == 0 { state & 3 == 2 } else { state < 0 }
}

#[inline(always)]
unsafe fn read_write_lock_has_waiters(lock: usize) -> bool {
    const READERS_WAIT: c_int = 4;
    const FUTEX_IS_USED: c_int = 2;
    // SAFETY: as the caller promises.
    let (readers, futexes) = unsafe { (word(lock, 0), word(lock, 2) | word(lock, 3)) };
    readers & READERS_WAIT != 0 || futexes & FUTEX_IS_USED != 0
}

/// It is 1 while free, and each try takes 1 off.
#[inline(always)]
unsafe fn spin_lock_has_waiters(lock: usize) -> bool {
    // SAFETY: as the caller promises.
    unsafe { word(lock, 0) < 0 || spinners(lock).load(Relaxed) > 0 }
}

/// How many threads wait for a spin lock, or for one that shares its count. The lock itself forgets
/// them at each release.
#[inline(always)]
fn spinners(lock: usize) -> &'static AtomicU32 {
    static COUNTS: [AtomicU32; 61] = [const { AtomicU32::new(0) }; _];
    &COUNTS[lock % COUNTS.len()]
}

/// # Safety
/// Here and below, these are the original's arguments.
#[inline(always)]
unsafe fn take_mutex<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    // SAFETY: as the caller promises. The mutex is read only while this thread has it.
    unsafe { take(wrapper, arguments, |_| mutex_has_waiters(arguments[0])) }
}

#[inline(always)]
unsafe fn take_other<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    let has_waited = |start| clock::now().saturating_sub(start) >= SHORTEST_WAIT_TICKS;
    // SAFETY: as the caller promises.
    unsafe { take(wrapper, arguments, has_waited) }
}

#[inline(always)]
unsafe fn take_spin_lock(wrapper: &Wrapper, [lock]: [usize; 1]) -> usize {
    // SAFETY: as the caller promises.
    let count = (unsafe { word(lock, 0) } <= 0).then(|| spinners(lock));
    count.map(|count| count.fetch_add(1, Relaxed));
    // SAFETY: as above.
    let result = unsafe { take_other(wrapper, [lock]) };
    count.map(|count| count.fetch_sub(1, Relaxed));
    result
}

#[inline(always)]
unsafe fn take<const COUNT: usize>(
    wrapper: &Wrapper,
    arguments: [usize; COUNT],
    has_waited: impl Fn(u64) -> bool,
) -> usize {
    let start = clock::now();
    // SAFETY: as the caller promises.
    let result = unsafe { wrapper.forward(arguments) };
    if (result as c_int != 0 || has_waited(start))
        && let Some(call) = super::entered_at(&wrapper.function, start)
    {
        note_object(arguments[0]);
        end(call, result);
    }
    result
}

#[inline(always)]
unsafe fn release(
    wrapper: &Wrapper,
    [lock]: [usize; 1],
    has_waiters: unsafe fn(usize) -> bool,
) -> usize {
    // SAFETY: as the caller promises.
    let (is_wanted, original) = unsafe { (has_waiters(lock), || wrapper.forward([lock])) };
    let Some(call) = is_wanted.then(|| super::enter(&wrapper.function)).flatten() else {
        return original();
    };
    note_object(lock);
    end(call, original())
}
