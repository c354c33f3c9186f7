//! Which commands the program waits for, and the events by which it names them.

use std::ffi::c_int;

use rocprof_sys_recording::devices::Correlation;
use rocprof_sys_recording::facts::Fact;
use rustix::time::Timespec;

use super::commands::Command;
use super::invocation::Invocation;
use super::queues::Queue;
use super::state::{Handles, State, with_handles};
use crate::shelter;

const EXECUTION_STATUS: u32 = 0x11d3;
const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };
const MOST_PAUSES: u32 = 2000;
/// For a callback that may never come.
const PAUSES_IN_DOUBT: u32 = 50;

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub(super) correlation: Correlation,
    pub(super) queue: usize,
    /// The program's own.
    pub(super) references: u32,
}

/// None for a user event.
pub(super) fn event(handle: usize) -> Option<Event> {
    with_handles(|handles| handles.events.get(handle).copied())
}

pub(super) fn retain(call: &mut Invocation) {
    with_handles(|handles| handles.events.get(call.word(0)).map(|event| event.references += 1));
    call.succeeds();
}

/// Before the driver can give the handle to another thread.
pub(super) fn release(call: &mut Invocation) {
    with_handles(|Handles { events, .. }| {
        let event = events.get(call.word(0))?;
        event.references -= 1;
        (event.references == 0).then(|| events.take(call.word(0)))
    });
    call.succeeds();
}

/// The call has waited for this command.
pub(super) fn awaited(call: &Invocation, queue: usize, correlation: Correlation) {
    call.fact(Fact::Awaited { correlation });
    with_handles(|Handles { commands, queues, .. }| {
        commands.get(correlation as usize).into_iter().for_each(|it| it.is_awaited = true);
        let queue = queues.get(queue)?;
        queue.awaited = queue.awaited.max(correlation);
        (!queue.is_unordered).then(|| queue.finished = queue.finished.max(correlation))
    });
}

pub(super) fn finish(call: &mut Invocation) {
    let queue = with_handles(|handles| handles.queues.get(call.word(0)).copied());
    if call.succeeds()
        && let Some(queue) = queue
    {
        call.fact(Fact::AwaitedLane { lane: queue.lane });
        with_handles(|handles| {
            handles.queues.get(call.word(0)).map(|it| it.finished = it.finished.max(queue.latest))
        });
    }
}

pub(super) fn wait_for_events(call: &mut Invocation) {
    if call.succeeds() {
        call.list(0).filter_map(event).for_each(|it| awaited(call, it.queue, it.correlation));
    } else {
        expect_failures();
    }
}

/// `clGetEventInfo`, which ends a wait if it says that the command is complete.
pub(super) fn poll(call: &mut Invocation) {
    let status = call.pointer(3);
    if call.succeeds()
        && call.unsigned(1) == EXECUTION_STATUS
        && !status.is_null()
        && status.read::<c_int>(0) == 0
        && let Some(Event { queue, correlation, .. }) = event(call.word(0))
    {
        awaited(call, queue, correlation);
    }
}

/// `clSetUserEventStatus`. An error calls off the commands that wait for the event.
pub(super) fn set_status(call: &mut Invocation) {
    if call.succeeds() && call.unsigned(1).cast_signed() < 0 {
        expect_failures();
    }
}

fn expect_failures() {
    State::existing().into_iter().for_each(|state| state.handles.lock().has_failures = true);
}

/// For how many pauses the callback of a command is waited for. PoCL has none for one that failed.
fn patience(command: &Command, queue: &Queue, has_failures: bool) -> u32 {
    let is_earlier = command.correlation <= queue.awaited;
    let is_over = command.is_awaited
        || command.correlation <= queue.finished
        || is_earlier && command.is_followed;
    if is_over && !has_failures {
        MOST_PAUSES
    } else if is_over || is_earlier {
        PAUSES_IN_DOUBT
    } else {
        0
    }
}

/// A callback may come a little after the program has seen its command complete. Only those are waited
/// for: to let other work go on would change what the program does.
pub(super) fn await_callbacks() {
    let Some(state) = State::existing() else { return };
    let is_any_due = |&pauses: &u32| {
        // A signal handler may have interrupted the holder.
        let Some(mut handles) = state.handles.try_lock() else { return true };
        let Handles { commands, queues, has_failures, .. } = &mut *handles;
        let is_due = |it: &Command| {
            queues.get(it.queue).is_some_and(|queue| pauses < patience(it, queue, *has_failures))
        };
        commands.handle_of(is_due).is_some()
    };
    for _ in (0..MOST_PAUSES).take_while(is_any_due) {
        shelter::run(|| rustix::thread::nanosleep(&PAUSE));
    }
}
