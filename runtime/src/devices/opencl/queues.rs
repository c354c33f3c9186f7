//! Turns on the profiling of each queue, and answers the program as if that were not so.

use std::ffi::c_int;

use rocprof_sys_recording::devices::{Correlation, Lane, LaneId, LaneKind};

use super::devices::{self, Described};
use super::invocation::Invocation;
use super::library::Question;
use super::state::{State, with_handles};
use crate::devices::record;
use crate::wrappers::pointer::Pointer;

const DEVICE: u32 = 0x1091;
const PROPERTIES: u32 = 0x1093;
const PROPERTY_LIST: u32 = 0x1098;
const QUEUE_OF_EVENT: u32 = 0x11d0;
const OUT_OF_ORDER: usize = 1 << 0;
const PROFILING: usize = 1 << 1;
const ON_DEVICE: usize = 1 << 2;
const NO_PROFILING_INFO: c_int = -7;
const INVALID_VALUE: c_int = -30;
/// A queue with a longer list of properties is left as it is.
const LONGEST_LIST: usize = 15;

/// The place of the properties among the arguments that create a queue.
const GIVEN: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Queue {
    pub(super) device_handle: usize,
    pub(super) device: Described,
    pub(super) lane: LaneId,
    /// Its last command.
    pub(super) latest: Correlation,
    /// The last that the program knows to be complete.
    pub(super) awaited: Correlation,
    /// The last of which it knows that of all before it too.
    pub(super) finished: Correlation,
    pub(super) is_unordered: bool,
    /// The program's own. With none left, the handle may be that of a queue which an extension made.
    references: u32,
    /// Whether it is profiled without the program's knowledge.
    is_disguised: bool,
}

/// Pairs of names and values, and a zero. A null pointer has a length of 0.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    words: [usize; LONGEST_LIST + 2],
    length: usize,
}

impl List {
    fn read(list: Pointer) -> Option<Self> {
        if list.is_null() {
            return Some(Self::default());
        }
        let end = (0..LONGEST_LIST).step_by(2).find(|&place| list.read::<usize>(place) == 0)?;
        let words = std::array::from_fn(|place| if place < end { list.read(place) } else { 0 });
        Some(Self { words, length: end + 1 })
    }

    /// None if there is nothing to add, or the queue is one for kernels to use.
    fn with_profiling(mut self) -> Option<Self> {
        let mut pairs = self.words.as_chunks_mut().0.iter_mut();
        let [name, bits] = pairs.find(|[name, _]| [0, PROPERTIES as usize].contains(name))?;
        (*bits & (PROFILING | ON_DEVICE) == 0).then_some(())?;
        (*name, *bits) = (PROPERTIES as usize, *bits | PROFILING);
        Some(self)
    }
}

pub(super) fn create_with_bits(call: &mut Invocation) {
    let bits = call.word(GIVEN);
    create(call, (bits & PROFILING == 0).then_some(bits | PROFILING), None);
}

pub(super) fn create_with_list(call: &mut Invocation) {
    let given = List::read(call.pointer(GIVEN));
    let mut profiled = given.and_then(List::with_profiling);
    create(call, profiled.as_mut().map(|list| Pointer::to(&mut list.words).address()), given);
}

/// If the driver refuses the `profiled` properties, the program gets the answer to its own.
fn create(call: &mut Invocation, profiled: Option<usize>, given: Option<List>) {
    let call = call.with_status_last();
    let Some(state) = super::watches_devices().then(State::get).flatten() else {
        call.succeeds();
        return;
    };
    let is_disguised = profiled.is_some_and(|it| call.with_word(GIVEN, it, Invocation::succeeds));
    if is_disguised || call.succeeds() {
        let handle = call.result();
        adopt(state, handle, is_disguised);
        let lists = &mut state.handles.lock().lists;
        match given.filter(|_| is_disguised) {
            Some(given) => lists.set(handle, given),
            None => _ = lists.take(handle),
        }
    }
}

fn adopt(state: &State, handle: usize, is_disguised: bool) -> Option<Queue> {
    let device_handle = Question::Queue.about(handle, DEVICE)?;
    let bits: usize = Question::Queue.about(handle, PROPERTIES)?;
    let device = devices::describe(state, device_handle)?;
    let is_unordered = bits & OUT_OF_ORDER != 0;
    let lane = record(|batch| {
        let mut catalogue = state.catalogue.lock();
        let number = catalogue.queue_count;
        catalogue.queue_count += 1;
        let order = if is_unordered { " (out of order)" } else { "" };
        let title = format!("Queue {number}{order}");
        batch.lane(Lane {
            number,
            is_unordered,
            ..devices::lane(device.id, device.index, LaneKind::Queue, &title)
        })
    })?;
    let queue = Queue {
        device_handle,
        device,
        lane,
        latest: 0,
        awaited: 0,
        finished: 0,
        is_unordered,
        references: 1,
        is_disguised,
    };
    state.handles.lock().queues.set(handle, queue);
    Some(queue)
}

/// A queue that the driver has accepted, even if it was made by an extension.
pub(super) fn find(state: &State, handle: usize) -> Option<Queue> {
    held(handle).or_else(|| adopt(state, handle, false))
}

fn held(handle: usize) -> Option<Queue> {
    with_handles(|handles| handles.queues.get(handle).copied()).filter(|it| it.references > 0)
}

pub(super) fn retain(call: &mut Invocation) {
    count_reference(call, 1);
}

pub(super) fn release(call: &mut Invocation) {
    count_reference(call, -1);
}

/// Before the driver can give the handle to another thread.
fn count_reference(call: &mut Invocation, step: i32) {
    with_handles(|handles| {
        let queue = handles.queues.get(call.word(0)).filter(|it| it.references > 0)?;
        queue.references = queue.references.saturating_add_signed(step);
        Some(())
    });
    call.succeeds();
}

fn is_disguised(handle: usize) -> bool {
    with_handles(|handles| Some(handles.queues.get(handle)?.is_disguised)) == Some(true)
}

/// `clGetCommandQueueInfo`.
pub(super) fn answer(call: &mut Invocation) {
    let (queue, name, room) = (call.word(0), call.unsigned(1), call.word(2));
    let (value, size) = (call.pointer(3), call.pointer(4));
    let is_disguised = held(queue).is_some_and(|it| it.is_disguised);
    let given = || with_handles(|handles| handles.lists.get(queue).copied());
    // A driver that does not know the question refuses it itself.
    let is_known =
        || Question::Queue.ask([queue, name as usize, 0, 0, Pointer::to(&mut 0usize).address()]);
    if name == PROPERTY_LIST
        && is_disguised
        && let Some(List { words, length }) = given()
        && is_known()
    {
        if !value.is_null() {
            if room < length * size_of::<usize>() {
                return call.answer(INVALID_VALUE);
            }
            (0..length).for_each(|place| value.write(place, words[place]));
        }
        if !size.is_null() {
            size.write(0, length * size_of::<usize>());
        }
    } else if call.succeeds() && name == PROPERTIES && is_disguised {
        hide_profiling(value);
    }
}

fn hide_profiling(bits: Pointer) {
    if !bits.is_null() {
        bits.write(0, bits.read::<u8>(0) & !(PROFILING as u8));
    }
}

/// `clGetEventProfilingInfo`.
pub(super) fn answer_with_time(call: &mut Invocation) {
    match Question::Event.about(call.word(0), QUEUE_OF_EVENT).is_some_and(is_disguised) {
        true => call.answer(NO_PROFILING_INFO),
        false => _ = call.succeeds(),
    }
}

/// `clSetCommandQueueProperty`, of OpenCL 1.0. Once it has been used for profiling, that is the program's.
pub(super) fn set_property(call: &mut Invocation) {
    let queue = call.word(0);
    if call.succeeds() && is_disguised(queue) {
        hide_profiling(call.pointer(3));
        let is_disguised = call.word(1) & PROFILING == 0;
        with_handles(|handles| handles.queues.get(queue).map(|it| it.is_disguised = is_disguised));
    }
}
