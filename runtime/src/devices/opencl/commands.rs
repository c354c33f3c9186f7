//! A command's way from the call that enqueues it to the callback that says that it is complete.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_sys_recording::devices::{
    self as model, Activity, Correlation, DeviceId, Dispatch, LaneId, OWN_CORRELATIONS, TICKS,
    Transfer,
};
use rocprof_sys_recording::facts::Fact;

use super::device_clock::{Bounds, DeviceClock, Stamps};
use super::invocation::Invocation;
use super::library::Question;
use super::queues::{self, Queue};
use super::state::{State, with_handles};
use super::waits::{self, Event};
use super::{kernels, memory};
use crate::devices::{self, Batch, record};
use crate::wrappers::pointer::Pointer;
use crate::{clock, threads, wrapped};

const COMPLETE: c_int = 0;
const QUEUED_AT: u32 = 0x1280;
const STARTED_AT: u32 = 0x1282;
const ENDED_AT: u32 = 0x1283;
const NO_TIMES: &str = "OpenCL gave no times for them";

/// What a call asks for. The numbers are bytes.
#[derive(Clone, Copy)]
pub(super) enum Work {
    Kernel {
        handle: usize,
        grid: [u64; 3],
        group: [u32; 3],
    },
    Read(usize),
    Write(usize),
    Copy(usize),
    /// Each end may be shared memory or the host's.
    CopyShared {
        from: usize,
        to: usize,
        bytes: usize,
    },
    Other(&'static str, usize),
}

/// One that is in flight.
#[derive(Clone, Copy)]
pub(super) struct Command {
    pub(super) queue: usize,
    pub(super) correlation: Correlation,
    /// Whether the program has waited for this very one.
    pub(super) is_awaited: bool,
    /// Whether it is in the wait list of another.
    pub(super) is_followed: bool,
    device: DeviceId,
    lane: LaneId,
    tid: u32,
    /// The high half of [`State::in_flight`] when it was counted.
    round: u32,
    call_start: u64,
    call_end: u64,
    work: model::Work,
}

/// Wraps a function whose first argument is a queue, and whose last ones are the events to wait for
/// and the place for its own. `work` runs only once the driver has accepted the arguments.
pub(super) fn enqueue(call: &mut Invocation, blocks: usize, work: impl Fn() -> Work) {
    let Some(correlation) = launch(call, true, &work) else { return };
    if blocks as u32 != 0 {
        waits::awaited(call, call.word(0), correlation);
    }
}

/// `clEnqueueMarker` has no events to wait for, and fails without a place for its own.
pub(super) fn enqueue_old_marker(call: &mut Invocation) {
    match call.pointer(1).is_null() {
        true => _ = call.succeeds(),
        false => _ = launch(call, false, &|| Work::Other("Marker", 0)),
    }
}

fn launch(call: &mut Invocation, has_list: bool, work: &dyn Fn() -> Work) -> Option<Correlation> {
    let is_wanted = super::watches_devices() && wrapped::is_recording();
    let Some(state) = is_wanted.then(State::get).flatten() else {
        call.succeeds();
        return None;
    };
    let (place, mut own_event) = (call.last_place(), 0usize);
    let is_own = call.pointer(place).is_null();
    let event = if is_own { Pointer::to(&mut own_event) } else { call.pointer(place) };
    // The program may have the new event put into the very list that it gives.
    let overwritten = if is_own { 0 } else { event.read(0) };
    let call_start = clock::now();
    call.with_word(place, event.address(), Invocation::succeeds).then_some(())?;
    let (call_end, event) = (clock::now(), event.read::<usize>(0));

    let (queue, correlation) = (call.word(0), devices::new_correlation());
    call.fact(Fact::Launched { correlation });
    if has_list {
        let earlier = call.list(place - 2).map(|it| if it == event { overwritten } else { it });
        for Event { correlation, .. } in earlier.filter_map(waits::event) {
            call.fact(Fact::Follows { correlation });
            with_handles(|it| {
                it.commands.get(correlation as usize).map(|it| it.is_followed = true)
            });
        }
    }
    let command = queues::find(state, queue).and_then(|found| {
        let work = modelled(state, work(), &found, correlation)?;
        let (device, lane, tid) = (found.device.id, found.lane, threads::own_tid());
        let round = (state.in_flight.fetch_add(1, Relaxed) >> 32) as u32;
        Some(Command {
            queue,
            correlation,
            is_awaited: false,
            is_followed: false,
            device,
            lane,
            tid,
            round,
            call_start,
            call_end,
            work,
        })
    });
    match command {
        Some(command) => watch(state, command, event, is_own),
        None => _ = record(|batch| batch.dropped(1, "OpenCL did not say what they were")),
    }
    if is_own {
        Question::ReleaseEvent.ask([event]);
    }
    Some(correlation)
}

fn modelled(
    state: &State,
    work: Work,
    queue: &Queue,
    correlation: Correlation,
) -> Option<model::Work> {
    let copy = |from_device: bool, to_device: bool, bytes: usize| {
        let name = devices::name(match (from_device, to_device) {
            (false, false) => b"MEMORY_COPY_HOST_TO_HOST",
            (false, true) => b"MEMORY_COPY_HOST_TO_DEVICE",
            (true, false) => b"MEMORY_COPY_DEVICE_TO_HOST",
            (true, true) => b"MEMORY_COPY_DEVICE_TO_DEVICE",
        });
        let [from, to] = [from_device, to_device].map(|it| it.then_some(queue.device.id));
        Transfer { name, from, to, bytes: bytes as u64, ..Transfer::default() }
    };
    Some(match work {
        Work::Kernel { handle, grid, group } => {
            let (number, dispatch) =
                (correlation % OWN_CORRELATIONS, kernels::dispatch(state, handle, queue)?);
            model::Work::Kernel(Dispatch { number, grid, group, ..dispatch })
        }
        Work::Read(bytes) => model::Work::Copy(copy(true, false, bytes)),
        Work::Write(bytes) => model::Work::Copy(copy(false, true, bytes)),
        Work::Copy(bytes) => model::Work::Copy(copy(true, true, bytes)),
        Work::CopyShared { from, to, bytes } => {
            let [from_device, to_device] = memory::are_shared(state, [from, to])?;
            let (from_address, to_address) = (from as u64, to as u64);
            model::Work::Copy(Transfer {
                from_address,
                to_address,
                ..copy(from_device, to_device, bytes)
            })
        }
        Work::Other(name, bytes) => {
            model::Work::Command { name: devices::name(name.as_bytes()), bytes: bytes as u64 }
        }
    })
}

/// A driver runs an event's callbacks before it deletes the event, and at once if it is complete.
fn watch(state: &State, command: Command, event: usize, is_own: bool) {
    let Command { queue, correlation, .. } = command;
    {
        let mut handles = state.handles.lock();
        handles.commands.set(correlation as usize, command);
        if let Some(queue) = handles.queues.get(queue) {
            queue.latest = queue.latest.max(correlation);
        }
        if !is_own {
            handles.events.set(event, Event { correlation, queue, references: 1 });
        }
    }
    let callback = (on_completion as *const ()).addr();
    if !Question::SetCallback.ask([event, COMPLETE as usize, callback, correlation as usize]) {
        settle(correlation as usize, Err(NO_TIMES));
    }
}

/// On any thread, the driver's own included.
extern "C" fn on_completion(event: usize, status: c_int, correlation: usize) {
    let time = |name| Question::Time.about::<u64>(event, name);
    let stamps = || {
        let (start, end) = (time(STARTED_AT)?, time(ENDED_AT)?);
        Some(Stamps { queued: time(QUEUED_AT).unwrap_or(0), start, end })
    };
    let outcome = match status {
        COMPLETE => stamps().ok_or(NO_TIMES),
        _ => Err("OpenCL says that they failed"),
    };
    settle(correlation, outcome);
}

/// The command leaves the table last, so that the exit waits until it is recorded.
fn settle(key: usize, outcome: Result<Stamps, &'static str>) -> Option<()> {
    let (state, heard) = (State::existing()?, clock::now());
    let mut handles = state.handles.lock();
    let Command { correlation, device, lane, tid, round, call_start, call_end, work, .. } =
        *handles.commands.get(key)?;
    let times = outcome.and_then(|stamps| {
        let ticks_per_ns = handles.rate.at(heard);
        let mut clock: DeviceClock =
            handles.clocks.get(device as usize).copied().unwrap_or_default();
        let times = clock.place(stamps, Bounds { call_start, call_end, heard }, ticks_per_ns);
        handles.clocks.set(device as usize, clock);
        times.ok_or(NO_TIMES)
    });
    drop(handles);
    record(|batch| {
        if (state.in_flight.load(Relaxed) >> 32) as u32 != round {
            return;
        }
        state.in_flight.fetch_sub(1, Relaxed);
        match times {
            Ok((start, end)) => batch.push(&Activity {
                lane,
                stream: None,
                clock: TICKS,
                start,
                end,
                tid,
                correlation,
                work,
            }),
            Err(cause) => batch.dropped(1, cause),
        }
    });
    state.handles.lock().commands.take(key).map(drop)
}

/// Counts the commands in flight as missing. They stay so if the program goes on after a failed `exec`.
pub(super) fn give_up(batch: &mut Batch) {
    if let Some(State { in_flight, .. }) = State::existing() {
        let next_round = |word: u64| Some((word | u64::from(u32::MAX)).wrapping_add(1));
        let count = in_flight.fetch_update(Relaxed, Relaxed, next_round).unwrap_or(0) as u32;
        batch.dropped(count.into(), "OpenCL had not completed them when the program ended");
    }
}
