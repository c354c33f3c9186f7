//! Which commands the program waits for, and the events by which it names them.

use std::ffi::c_int;

use rocprof_sys_recording::devices::Correlation;
use rocprof_sys_recording::facts::Fact;
use rustix::time::Timespec;

use super::invocation::Invocation;
use super::state::{Handles, State, with_handles};
use crate::shelter;

const EXECUTION_STATUS: u32 = 0x11d3;
const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };
const MOST_PAUSES: u32 = 2000;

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
    expect_callbacks(queue, correlation);
}

fn expect_callbacks(queue: usize, up_to: Correlation) {
    with_handles(|handles| handles.queues.get(queue).map(|it| it.awaited = it.awaited.max(up_to)));
}

pub(super) fn finish(call: &mut Invocation) {
    let queue = with_handles(|handles| handles.queues.get(call.word(0)).copied());
    if call.succeeds()
        && let Some(queue) = queue
    {
        call.fact(Fact::AwaitedLane { lane: queue.lane });
        expect_callbacks(call.word(0), queue.latest);
    }
}

pub(super) fn wait_for_events(call: &mut Invocation) {
    if call.succeeds() {
        call.list(0).filter_map(event).for_each(|it| awaited(call, it.queue, it.correlation));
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

/// A callback may come a little after the program has seen its command complete. Only those are waited
/// for: to let other work go on would change what the program does.
pub(super) fn await_callbacks() {
    let Some(state) = State::existing() else { return };
    let is_none_due = || {
        // A signal handler may have interrupted the holder.
        let Some(mut handles) = state.handles.try_lock() else { return false };
        let Handles { commands, queues, .. } = &mut *handles;
        commands
            .handle_of(|it| {
                queues.get(it.queue).is_some_and(|queue| it.correlation <= queue.awaited)
            })
            .is_none()
    };
    for _ in (0..MOST_PAUSES).take_while(|_| !is_none_due()) {
        shelter::run(|| rustix::thread::nanosleep(&PAUSE));
    }
}
