//! Operations that are under way, from their start to the fact that ends them.
//!
//! MPI frees a request inside the call that completes it, and may give the same handle to another
//! thread before that call's wrapper has looked it up. So requests have serial numbers, and a
//! wrapper takes the latest that was there when it began.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rocprof_sys_recording::facts::{CommunicatorId, Fact, Message, RequestId};

use super::functions::Form;
use super::handles::{Handles, IS_CONCURRENT};
use super::invocation::Invocation;
use super::library::{Handle, Status};
use crate::wrapped::fact;

/// Also holds the messages of matched probes.
static REQUESTS: Handles<Request> = Handles::new();
/// What each start of a persistent request records. It stays until another has the handle.
static REPEATED: Handles<Fact> = Handles::new();
/// The messages of [`Outcome::Foretold`], by their requests' ids.
static FORETOLD: Handles<Message> = Handles::new();
/// It changes only inside [`Handles::with`].
static SERIAL: AtomicU64 = AtomicU64::new(0);

/// What is learnt from an operation's status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Nothing,
    Message(CommunicatorId),
    /// A receive whose status means nothing.
    Foretold,
    Read,
    Written,
}

impl Outcome {
    #[inline(always)]
    pub(super) fn record(self, status: Status, request: RequestId) {
        let Status { source, tag, bytes, .. } = status;
        match self {
            Self::Foretold => record_foretold(request),
            Self::Message(communicator) if source >= 0 => {
                let (peer, tag) = (source.cast_unsigned(), tag.cast_unsigned());
                fact(Fact::Receive {
                    message: Message { communicator, peer, tag, bytes },
                    request,
                });
            }
            Self::Read => fact(Fact::FileRead { bytes }),
            Self::Written => fact(Fact::FileWritten { bytes }),
            _ if request != 0 => fact(Fact::Completed { request }),
            _ => {}
        }
    }
}

/// Posts a receive whose message is known beforehand.
pub(super) fn foretell(handle: Handle, message: Message) {
    let request = follow(handle, Outcome::Foretold);
    FORETOLD.set(request as usize, message);
    fact(Fact::Posted { request });
}

#[cold]
#[inline(never)]
fn record_foretold(request: RequestId) {
    FORETOLD.get(request as usize).inspect(|&message| fact(Fact::Receive { message, request }));
    FORETOLD.forget(request as usize, |_| true);
}

#[derive(Clone, Copy)]
struct Request {
    serial: u64,
    /// 0 while a persistent one is not active.
    id: RequestId,
    outcome: Outcome,
    is_cancelling: bool,
    is_persistent: bool,
}

/// The requests that existed at some moment.
#[derive(Clone, Copy)]
pub(super) struct Existing(u64);

#[inline(always)]
fn next_serial() -> u64 {
    let serial = SERIAL.load(Relaxed) + 1;
    SERIAL.store(serial, Relaxed);
    serial
}

#[inline(always)]
fn id_of(serial: u64) -> RequestId {
    (serial as RequestId).max(1)
}

fn with_request(mut start: Fact, id: RequestId) -> Fact {
    if let Fact::Send { request, .. }
    | Fact::Posted { request }
    | Fact::Collective { request, .. } = &mut start
    {
        *request = id;
    }
    start
}

/// Records an operation of the call's form. The request, if it has one, is behind `place`.
#[inline(always)]
pub(super) fn begin(
    call: &Invocation,
    place: usize,
    outcome: Outcome,
    start: impl FnOnce(RequestId) -> Fact,
) {
    match call.form() {
        Form::Blocking | Form::Poll => fact(start(0)),
        Form::Persistent => persist(call.handle_behind(place), outcome, start(0)),
        Form::Immediate => match call.handle_behind(place) {
            handle if outcome == Outcome::Nothing && call.library.is_complete_at_once(handle) => {
                let request = id_of(REQUESTS.with(|_| next_serial()));
                fact(start(request));
                fact(Fact::Completed { request });
            }
            handle => fact(start(follow(handle, outcome))),
        },
    }
}

/// The same for a collective operation, whose `start` has no request yet.
#[inline(never)]
pub(super) fn begin_collective(call: &Invocation, place: usize, start: Fact) {
    begin(call, place, Outcome::Nothing, |request| with_request(start, request));
}

#[inline(never)]
fn persist(handle: Handle, outcome: Outcome, start: Fact) {
    REPEATED.set(handle, start);
    add(handle, outcome, true, |_| 0);
}

/// Notes an operation that has begun.
#[inline(always)]
pub(super) fn follow(handle: Handle, outcome: Outcome) -> RequestId {
    add(handle, outcome, false, id_of)
}

#[inline(always)]
fn add(
    handle: Handle,
    outcome: Outcome,
    is_persistent: bool,
    id_of: impl FnOnce(u64) -> RequestId,
) -> RequestId {
    // Some transports have one handle for all sends that are complete.
    let is_over = |old: &Request| {
        !IS_CONCURRENT.load(Relaxed) || old.outcome == Outcome::Nothing && !old.is_cancelling
    };
    let (id, displaced) = REQUESTS.with(
        #[inline(always)]
        |table| {
            let serial = next_serial();
            let id = id_of(serial);
            let request = Request { serial, id, outcome, is_cancelling: false, is_persistent };
            (id, table.put(handle, request, is_over).map_or(0, |old| old.id))
        },
    );
    if displaced != 0 {
        fact(Fact::Completed { request: displaced });
    }
    id
}

impl Existing {
    #[inline(always)]
    pub(super) fn now() -> Self {
        Self(SERIAL.load(Relaxed))
    }

    /// Ends an operation, and forgets its request unless that is persistent and stays.
    #[inline(always)]
    fn end(self, handle: Handle, is_freed: bool) -> Option<(RequestId, Outcome, bool)> {
        REQUESTS.with(
            #[inline(always)]
            |table| {
                let (place, request) = table.find(handle, |request| request.serial <= self.0)?;
                let id = std::mem::take(&mut request.id);
                let ended = (id, request.outcome, std::mem::take(&mut request.is_cancelling));
                if is_freed || !request.is_persistent {
                    table.remove(place);
                }
                (id != 0).then_some(ended)
            },
        )
    }

    /// One that failed has no status.
    #[inline(always)]
    pub(super) fn complete(self, handle: Handle, status: Option<Status>) {
        let Some((request, outcome, is_cancelling)) = self.end(handle, false) else { return };
        match status {
            Some(status) if is_cancelling && status.is_cancelled => {
                fact(Fact::Cancelled { request })
            }
            Some(status) => outcome.record(status, request),
            None => fact(Fact::Completed { request }),
        }
    }

    /// Its request has been freed.
    pub(super) fn forget(self, handle: Handle) {
        if let Some((request, ..)) = self.end(handle, true) {
            fact(Fact::Completed { request });
        }
    }

    /// The communicator of a receive.
    pub(super) fn communicator(self, handle: Handle) -> Option<CommunicatorId> {
        REQUESTS.with(|table| match table.find(handle, |it| it.serial <= self.0)?.1.outcome {
            Outcome::Message(communicator) => Some(communicator),
            _ => None,
        })
    }

    /// The receive of a matched message goes on under a request.
    pub(super) fn hand_over(self, message: Handle, request: Handle) {
        if let Some((id, outcome, _)) = self.end(message, true) {
            add(request, outcome, false, |_| id);
        }
    }
}

fn restart(handle: Handle) {
    let started = REQUESTS.with(|table| {
        let (_, request) = table.find(handle, |_| true).filter(|(_, it)| it.is_persistent)?;
        request.id = id_of(next_serial());
        Some(request.id)
    });
    if let Some((id, start)) = started.zip(REPEATED.get(handle)) {
        fact(with_request(start, id));
    }
}

/// Open MPI may put another handle in the place of one whose last send is still buffered.
fn rename(old: Handle, new: Handle) {
    let moved = REQUESTS.with(|table| {
        let (place, _) = table.find(old, |request| request.is_persistent)?;
        table.remove(place)
    });
    if let Some((request, start)) = moved.zip(REPEATED.get(old)) {
        persist(new, request.outcome, start);
    }
}

pub(super) fn start(call: &mut Invocation) {
    start_these(call, 0, 1);
}

pub(super) fn start_all(call: &mut Invocation) {
    start_these(call, 1, call.int(0));
}

fn start_these(call: &mut Invocation, place: usize, count: std::ffi::c_int) {
    super::completion::with_handles(call, place, count, |call, before, count| {
        for index in 0..if call.succeeds() { count } else { 0 } {
            let handle = call.library.handle_at(call.pointer(place), index);
            if handle != before.read::<Handle>(index) {
                rename(before.read(index), handle);
            }
            restart(handle);
        }
    });
}

/// It is noted first, since the request may be complete in another thread before this call ends.
pub(super) fn cancel(call: &mut Invocation) {
    let handle = call.handle_behind(0);
    REQUESTS.with(|table| table.find(handle, |_| true).map(|(_, it)| it.is_cancelling = true));
    call.pass_on();
}

pub(super) fn free(call: &mut Invocation) {
    let (existing, handle) = (Existing::now(), call.handle_behind(0));
    if call.succeeds() {
        existing.forget(handle);
    }
}
