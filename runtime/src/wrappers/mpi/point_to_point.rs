//! Sends, receives and matched probes.

use rocprof_sys_recording::facts::{Fact, Message};

use super::communicators;
use super::functions::Form;
use super::invocation::Invocation;
use super::requests::{self, Existing, Outcome};
use crate::wrapped::fact;

/// The arguments begin with a buffer, a count, a type, a destination and a tag.
#[inline(always)]
fn sent(call: &Invocation, communicator: usize) -> Option<Message> {
    Some(Message {
        // A negative one is `MPI_PROC_NULL`.
        peer: call.int(3).try_into().ok()?,
        communicator: communicators::id_at(call, communicator),
        tag: call.int(4).cast_unsigned(),
        bytes: call.bytes(1, 2),
    })
}

/// The send of an exchange, whose request is its receive's.
#[inline(always)]
fn record_sent(call: &Invocation, communicator: usize) {
    if let Some(message) = sent(call, communicator) {
        fact(Fact::Send { message, request: 0 });
    }
}

#[inline(always)]
fn incoming(call: &Invocation, communicator: usize) -> Outcome {
    Outcome::Message(communicators::id_at(call, communicator))
}

pub(super) fn send(call: &mut Invocation) {
    if call.succeeds()
        && let Some(message) = sent(call, 5)
    {
        requests::begin(call, 6, Outcome::Nothing, move |request| Fact::Send { message, request });
    }
}

pub(super) fn receive(call: &mut Invocation) {
    receive_after::<3, false>(call);
}

pub(super) fn exchange(call: &mut Invocation) {
    exchange_with::<6, 8>(call);
}

pub(super) fn exchange_in_place(call: &mut Invocation) {
    exchange_with::<1, 5>(call);
}

/// The places are those of the receive's count and source.
#[inline(always)]
fn exchange_with<const COUNT: usize, const SOURCE: usize>(call: &mut Invocation) {
    if call.form() == Form::Blocking || !call.library.is_mpich {
        receive_after::<SOURCE, true>(call);
    } else if call.succeeds() {
        record_sent(call, SOURCE + 2);
        // MPICH does not fill in the status of an `MPI_Isendrecv`. Wildcards are negative.
        if let (Ok(peer), Ok(tag)) = (call.int(SOURCE).try_into(), call.int(SOURCE + 1).try_into())
        {
            let communicator = communicators::id_at(call, SOURCE + 2);
            let message = Message { communicator, peer, tag, bytes: call.bytes(COUNT, COUNT + 1) };
            requests::foretell(call.handle_behind(SOURCE + 3), message);
        }
    }
}

/// The arguments end with the `SOURCE`, a tag, a communicator, and a status or request.
#[inline(always)]
fn receive_after<const SOURCE: usize, const SENDS: bool>(call: &mut Invocation) {
    let (communicator, last) = (SOURCE + 2, SOURCE + 3);
    let status = match call.form() {
        Form::Blocking => call.status_after(last).map(Some),
        _ => call.succeeds().then_some(None),
    };
    let Some(status) = status else { return };
    if SENDS {
        record_sent(call, communicator);
    }
    // Some releases of MPICH do not put `MPI_PROC_NULL` into the status.
    if call.int(SOURCE) != call.library.proc_null {
        match status {
            Some(status) => incoming(call, communicator).record(status, 0),
            None => requests::begin(call, last, incoming(call, communicator), |request| {
                Fact::Posted { request }
            }),
        }
    }
}

pub(super) fn match_probe(call: &mut Invocation) {
    if call.succeeds() {
        matched(call, 3);
    }
}

pub(super) fn poll_match(call: &mut Invocation) {
    if call.succeeds() && call.int_behind(3) != 0 {
        call.found();
        matched(call, 4);
    }
}

/// It is the probe, and not the receive, that has a place in the order of matching.
fn matched(call: &Invocation, message: usize) {
    if call.int(0) != call.library.proc_null {
        let request = requests::follow(call.handle_behind(message), incoming(call, 2));
        fact(Fact::Posted { request });
    }
}

pub(super) fn receive_matched(call: &mut Invocation) {
    let (existing, message) = (Existing::now(), call.handle_behind(3));
    if call.form() == Form::Blocking {
        if let Some(status) = call.status_after(4) {
            existing.complete(message, Some(status));
        }
    } else if call.succeeds() {
        existing.hand_over(message, call.handle_behind(4));
    }
}
