//! The delays that make a target seem faster.
//!
//! All threads are to be delayed by the same sum, which only grows. Time that a thread spends in the
//! target counts as a delay of that thread, and the others pause to catch up. So a thread's *virtual
//! time*, the real time less what it has paid, runs as it would with a faster target.
//!
//! A thread catches up before it may wake another. The other has then been delayed through it, and
//! pays nothing for the time of its wait.

use std::num::NonZeroU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use rocprof_sys_recording::causal::TargetId;
use rustix::thread::futex;
use rustix::time::Timespec;

use crate::sampling::monotonic_ns;
use crate::{local, shelter};

/// In place of a target: there is none.
const NO_TARGET: TargetId = TargetId::MAX;
/// In place of a target: the next that is sampled.
pub(super) const FIRST_SAMPLED: TargetId = NO_TARGET - 1;

/// A smaller debt waits until it has grown.
const SHORTEST_PAUSE_NS: u64 = 20_000;
/// Signals are blocked during a pause, and get through between two.
const LONGEST_PAUSE_NS: u64 = 50_000_000;
/// A sleep ends up to this late, so it leaves so much of a debt.
const SPIN_NS: u64 = 150_000;
/// A debt grows while it is paid. With a speed-up of 100% it may never shrink.
const MOST_ROUNDS: usize = 8;

/// The sum of all delays. It starts at 1, so that a thread which has paid 0 is a new one.
static TOTAL_NS: AtomicU64 = AtomicU64::new(1);
/// That sum as the experiment began. Older debts are void.
static FORGIVEN_NS: AtomicU64 = AtomicU64::new(1);
static TARGET: AtomicU32 = AtomicU32::new(NO_TARGET);
static PERCENT: AtomicU32 = AtomicU32::new(0);
static SAMPLES_IN_TARGET: AtomicU64 = AtomicU64::new(0);
/// Counts the changes of the experiment. Pausing threads sleep on it.
static CHANGES: AtomicU32 = AtomicU32::new(0);

/// Starts as all zeros. Only the thread and its signal handlers use it.
pub(crate) struct OfThread {
    paid_ns: AtomicU64,
    /// The CPU time of its pauses that no sample has stood for.
    spun_ns: AtomicU64,
    /// The sum of all delays as its wait began.
    total_at_wait_ns: AtomicU64,
    is_in_blocking_call: AtomicBool,
    waits_in_openmp: AtomicBool,
}

#[inline]
fn own() -> &'static OfThread {
    &local::current().causal
}

/// Speeds up `target` from now on.
pub(super) fn select(target: TargetId, percent: u32) {
    PERCENT.store(0, SeqCst);
    TARGET.store(target, SeqCst);
    FORGIVEN_NS.store(total_ns(), SeqCst);
    PERCENT.store(percent, SeqCst);
    CHANGES.fetch_add(1, SeqCst);
    let _ = futex::wake(&CHANGES, futex::Flags::PRIVATE, i32::MAX.cast_unsigned());
}

pub(super) fn stop() {
    select(NO_TARGET, 0);
}

pub(super) fn selected() -> Option<TargetId> {
    Some(TARGET.load(Relaxed)).filter(|&target| target < FIRST_SAMPLED)
}

pub(super) fn samples_in_target() -> u64 {
    SAMPLES_IN_TARGET.load(Relaxed)
}

#[inline]
pub(super) fn total_ns() -> u64 {
    TOTAL_NS.load(Relaxed)
}

/// By the calling thread. One whose birth was not seen starts without a debt.
#[inline]
pub(crate) fn paid_ns() -> u64 {
    if own().paid_ns.load(Relaxed) == 0 {
        inherit(total_ns());
    }
    own().paid_ns.load(Relaxed).max(FORGIVEN_NS.load(Relaxed))
}

/// A new thread starts at the virtual time of its creator.
pub(crate) fn inherit(paid_ns: u64) {
    own().paid_ns.store(paid_ns, Relaxed);
}

fn pay(delay_ns: u64) {
    let paid_ns = paid_ns() + delay_ns;
    own().paid_ns.store(paid_ns, Relaxed);
    TOTAL_NS.fetch_max(paid_ns, Relaxed);
}

/// The calling thread has spent `cpu_ns` in `target`.
pub(super) fn charge(target: TargetId, cpu_ns: u64) {
    if TARGET.load(Relaxed) == FIRST_SAMPLED {
        let _ = TARGET.compare_exchange(FIRST_SAMPLED, target, Relaxed, Relaxed);
    }
    if TARGET.load(Relaxed) == target {
        SAMPLES_IN_TARGET.fetch_add(1, Relaxed);
        pay(cpu_ns * u64::from(PERCENT.load(Relaxed)) / 100);
    }
}

/// The part of a sample's CPU time that was the program's.
pub(super) fn less_own_time(cpu_ns: u64) -> u64 {
    let own_ns = own().spun_ns.load(Relaxed).min(cpu_ns);
    own().spun_ns.fetch_sub(own_ns, Relaxed);
    cpu_ns - own_ns
}

#[inline]
pub(super) fn is_waiting() -> bool {
    own().is_in_blocking_call.load(SeqCst) || own().waits_in_openmp.load(SeqCst)
}

/// What a pause does about the part of the debt that its sleep has left.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rest {
    /// At a sample or a progress point. A program that reads its CPU clock would take spinning for work.
    Owe,
    /// Before another thread may be woken.
    Spin,
}

#[inline]
fn is_behind(total_ns: u64, rest: Rest) -> bool {
    let least_ns = SHORTEST_PAUSE_NS + if rest == Rest::Owe { SPIN_NS } else { 0 };
    total_ns >= paid_ns() + least_ns && PERCENT.load(Relaxed) > 0 && !is_waiting()
}

/// Pays the calling thread's debt, or a part of a long one. Only inside the shelter.
pub(crate) fn pause(rest: Rest) {
    let (changes, total_ns) = (CHANGES.load(SeqCst), total_ns());
    if !is_behind(total_ns, rest) {
        return;
    }
    let start_ns = monotonic_ns();
    let debt_ns = total_ns.saturating_sub(paid_ns()).min(LONGEST_PAUSE_NS);
    let alarm_ns = start_ns + debt_ns.saturating_sub(SPIN_NS);
    let end_ns = if rest == Rest::Spin { start_ns + debt_ns } else { alarm_ns };
    let (mut now_ns, mut woken_ns) = (start_ns, start_ns);
    while now_ns < end_ns && CHANGES.load(Relaxed) == changes {
        let sleeps = now_ns < alarm_ns;
        if sleeps {
            let until = Timespec::try_from(std::time::Duration::from_nanos(alarm_ns)).ok();
            let flags = futex::Flags::PRIVATE;
            let _ = futex::wait_bitset(&CHANGES, flags, changes, until.as_ref(), NonZeroU32::MAX);
        }
        now_ns = monotonic_ns();
        if sleeps {
            woken_ns = now_ns;
        }
    }
    own().spun_ns.fetch_add(now_ns - woken_ns, Relaxed);
    // If it woke late, the others have to wait for it in turn.
    if CHANGES.load(SeqCst) == changes {
        pay(now_ns - start_ns);
    }
}

/// Comes before whatever may wake another thread.
#[inline]
pub(crate) fn catch_up() {
    settle(Rest::Spin);
}

/// Pays the calling thread's debt, outside the shelter.
#[inline]
pub(super) fn settle(rest: Rest) {
    if is_behind(total_ns(), rest) && !local::current().is_inside.get() {
        pay_debt(rest);
    }
}

#[cold]
fn pay_debt(rest: Rest) {
    for _ in 0..MOST_ROUNDS {
        let total_ns = total_ns();
        while is_behind(total_ns, rest) && shelter::run(|| pause(rest)).is_some() {}
    }
}

/// Comes before a call that may block until another thread acts.
#[inline]
pub(super) fn begin_wait() {
    // It is still set if a `longjmp` has left the last one.
    own().is_in_blocking_call.store(false, Relaxed);
    begin(&own().is_in_blocking_call);
}

/// A wait that no thread has ended, as at a timeout, was not lengthened by anyone's delays.
#[inline]
pub(super) fn end_wait(was_woken: bool) {
    end(&own().is_in_blocking_call, was_woken);
}

/// Tells, at each begin and end of a construct of OpenMP, whether the thread now waits.
#[inline]
pub(crate) fn note_openmp(waits: bool) {
    if super::is_on() {
        let flag = &own().waits_in_openmp;
        match (flag.load(Relaxed), waits) {
            (false, true) => begin(flag),
            (true, false) => end(flag, true),
            _ => catch_up(),
        }
    }
}

/// Of a wait within a wait, only the outer one counts.
#[inline]
fn begin(flag: &AtomicBool) {
    if !is_waiting() {
        catch_up();
        own().total_at_wait_ns.store(total_ns(), Relaxed);
    }
    flag.store(true, SeqCst);
}

#[inline]
fn end(flag: &AtomicBool, was_woken: bool) {
    let OfThread { is_in_blocking_call, waits_in_openmp, total_at_wait_ns, .. } = own();
    let is_outermost = is_in_blocking_call.load(Relaxed) != waits_in_openmp.load(Relaxed);
    if was_woken && is_outermost && flag.load(Relaxed) {
        let total_ns = total_ns();
        let meanwhile_ns = total_ns - total_at_wait_ns.load(Relaxed);
        own().paid_ns.store((paid_ns() + meanwhile_ns).min(total_ns), Relaxed);
    }
    flag.store(false, SeqCst);
    if !was_woken {
        catch_up();
    }
}
