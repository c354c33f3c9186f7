//! Trace windows: between them the gates are closed, so the program runs at its own speed.
//!
//! A thread of the runtime's own keeps the schedule, and exists only if there is one. The calls that
//! are open when a window closes are cut there, as those of a muted function are.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use rocprof_sys_recording::probe::GATE_OPEN;
use rocprof_sys_settings::{Category, Settings, WindowClock};

use crate::api::switches;
use crate::own_threads::Duty;
use crate::process::Process;
use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::{clock, console, gates, session, shelter};

static IS_OPEN: AtomicBool = AtomicBool::new(true);
static GAPS: Roll<Gap> = Roll::new();
/// Where the schedule stands, for a forked child to go on from: the phase, and its end on its clock.
static PHASE: AtomicUsize = AtomicUsize::new(0);
static DEADLINE_NS: AtomicU64 = AtomicU64::new(u64::MAX);

/// A time between windows, in ticks.
struct Gap {
    from: u64,
    until: AtomicU64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Phase {
    is_open: bool,
    /// None is to the end of the run.
    length: Option<Duration>,
    clock: WindowClock,
}

const OPEN_TO_THE_END: Phase = Phase { is_open: true, length: None, clock: WindowClock::Realtime };

impl Phase {
    fn end(self, start_ns: u64) -> u64 {
        /// A thread cannot be woken much more exactly.
        const SHORTEST: Duration = Duration::from_micros(100);
        self.length.map_or(u64::MAX, |length| start_ns + length.max(SHORTEST).as_nanos() as u64)
    }
}

fn phases(settings: &Settings) -> impl Iterator<Item = Phase> {
    let usual_clock = settings.trace_period_clock_id;
    let windows = settings.periods().into_iter().flat_map(move |period| {
        let clock = period.clock.unwrap_or(usual_clock);
        let wait = Phase { is_open: false, length: Some(period.delay), clock };
        let window = Phase { is_open: true, length: period.duration, clock };
        let times = period.repeat.map_or(usize::MAX, |times| times as usize);
        std::iter::repeat_n([wait, window], times).flatten()
    });
    let rest = Phase { is_open: false, length: None, clock: usual_clock };
    windows.filter(|phase| phase.length != Some(Duration::ZERO)).chain([rest])
}

#[inline]
pub(crate) fn is_open() -> bool {
    IS_OPEN.load(Relaxed)
}

pub(crate) fn has_ever_closed() -> bool {
    GAPS.len() > 0
}

/// The first moment from `start` on that lies in no window.
pub(crate) fn closed_after(start: u64) -> Option<u64> {
    let later = GAPS.iter().rev().take_while(|gap| gap.until.load(SeqCst) > start);
    later.last().map(|gap| gap.from.max(start))
}

/// Opens or closes the gates, as the windows, the categories and the program's own switch say.
pub(crate) fn set_gates() {
    let wanted = || {
        session::current().is_some_and(|session| session.settings.records(Category::HOST))
            && IS_OPEN.load(SeqCst)
            && !switches::awaits_first_start()
            && Process::of_memory().is_none_or(Process::takes_events)
    };
    // Another thread may change the answer, and set the gates before this one does.
    let mut last = None;
    while let Some(is_open) = Some(wanted()).filter(|&is_open| last != Some(is_open)) {
        gates::set_all(if is_open { GATE_OPEN } else { 0 });
        last = Some(is_open);
    }
}

/// Sets the gates of a new process, and keeps its schedule from here on.
pub(crate) fn start(process: &'static Process) {
    static IS_FIRST: AtomicBool = AtomicBool::new(true);
    let settings = &process.session.settings;
    if settings.periods().is_empty() {
        return set_gates();
    }
    if IS_FIRST.swap(false, SeqCst) {
        // SAFETY: the handler is safe to run in any child, and is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(wake_child)) };
    }
    let mut later = phases(settings).skip(PHASE.load(SeqCst));
    let phase = later.next().unwrap_or(OPEN_TO_THE_END);
    // In a child, CPU time starts again from zero.
    DEADLINE_NS.fetch_min(phase.end(now_ns(phase.clock)), SeqCst);
    let phase = catch_up(phase, &mut later);
    enter(phase);
    if phase.length.is_some() {
        process.own_threads.start(process, Duty { work: keep_schedule, wake: |_| {}, give_up });
    }
}

fn give_up(process: &'static Process) {
    if phases(&process.session.settings)
        .nth(PHASE.load(SeqCst))
        .is_some_and(|it| it.length.is_some())
    {
        console::warn(
            "no thread can be started for the trace windows, so everything is recorded from here on",
        );
        enter(OPEN_TO_THE_END);
    }
}

/// A child has no thread that would open its next window. With the gates open, its first event
/// makes it a process, and so brings it to [`start`].
extern "C" fn wake_child() {
    if !is_open() && DEADLINE_NS.load(SeqCst) != u64::MAX {
        shelter::run(|| enter(OPEN_TO_THE_END));
    }
}

fn keep_schedule(process: &'static Process) {
    let mut later = phases(&process.session.settings).skip(PHASE.load(SeqCst));
    let mut phase = later.next().unwrap_or(OPEN_TO_THE_END);
    while phase.length.is_some() && !process.own_threads.must_leave() {
        process.own_threads.sleep(time_to_next_look(phase.clock, DEADLINE_NS.load(SeqCst)));
        phase = catch_up(phase, &mut later);
        enter(phase);
    }
}

/// The phase that it is now.
fn catch_up(mut phase: Phase, later: &mut impl Iterator<Item = Phase>) -> Phase {
    while now_ns(phase.clock) >= DEADLINE_NS.load(SeqCst)
        && let Some(next) = later.next()
    {
        let start =
            if next.clock == phase.clock { DEADLINE_NS.load(SeqCst) } else { now_ns(next.clock) };
        DEADLINE_NS.store(next.end(start), SeqCst);
        PHASE.fetch_add(1, SeqCst);
        phase = next;
    }
    phase
}

fn enter(phase: Phase) {
    if IS_OPEN.load(SeqCst) != phase.is_open {
        let (registry, now) = (WIPED.registry.lock(), clock::now());
        match GAPS.iter().next_back().filter(|_| phase.is_open) {
            Some(gap) => gap.until.store(now, SeqCst),
            None => _ = GAPS.push(Gap { from: now, until: AtomicU64::new(u64::MAX) }, &registry),
        }
        IS_OPEN.store(phase.is_open, SeqCst);
    }
    set_gates();
}

fn id_of(clock: WindowClock) -> libc::clockid_t {
    match clock {
        WindowClock::Realtime => libc::CLOCK_REALTIME,
        WindowClock::Monotonic => libc::CLOCK_MONOTONIC,
        WindowClock::CpuTime => libc::CLOCK_PROCESS_CPUTIME_ID,
        WindowClock::MonotonicRaw => libc::CLOCK_MONOTONIC_RAW,
        WindowClock::RealtimeCoarse => libc::CLOCK_REALTIME_COARSE,
        WindowClock::MonotonicCoarse => libc::CLOCK_MONOTONIC_COARSE,
        WindowClock::Boottime => libc::CLOCK_BOOTTIME,
    }
}

fn now_ns(clock: WindowClock) -> u64 {
    clock::kernel_ns(id_of(clock))
}

/// A sleep that can be cut short runs on the monotonic clock, and two others can outrun that.
fn time_to_next_look(clock: WindowClock, deadline_ns: u64) -> Duration {
    const MOST_BUSY_THREADS: u32 = 256;
    /// The kernel's own timers of CPU time are no more exact.
    const TICK: Duration = Duration::from_millis(4);
    let left = Duration::from_nanos(deadline_ns.saturating_sub(now_ns(clock)));
    match clock {
        WindowClock::CpuTime => (left / MOST_BUSY_THREADS).max(TICK),
        WindowClock::Boottime => left.min(Duration::from_secs(1)),
        _ => left,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first phases, as `+seconds` for a window and `-seconds` for a wait.
    fn schedule(given: &[(&str, &str)]) -> String {
        let given: Vec<_> =
            given.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let word = |phase: Phase| {
            let length = phase.length.map_or("rest".into(), |length| length.as_secs().to_string());
            format!("{}{length}", if phase.is_open { '+' } else { '-' })
        };
        phases(&Settings::from_stored(&given)).take(8).map(word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn periods_follow_the_first_window_and_each_other() {
        assert_eq!(schedule(&[("TRACE_DURATION", "3")]), "+3 -rest");
        assert_eq!(schedule(&[("TRACE_DELAY", "2")]), "-2 +rest -rest");
        let both = [("TRACE_DELAY", "1"), ("TRACE_DURATION", "2"), ("TRACE_PERIODS", "3:4:2 0:5")];
        assert_eq!(schedule(&both), "-1 +2 -3 +4 -3 +4 +5 -rest");
        assert_eq!(schedule(&[("TRACE_PERIODS", "1:2:0")]), "-1 +2 -1 +2 -1 +2 -1 +2");
    }
}
