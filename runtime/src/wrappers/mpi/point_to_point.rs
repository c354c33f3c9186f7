//! Sends, receives and matched probes.

use rocprof_sys_recording::facts::{Fact, Message};

use super::communicators;
use super::functions::Form;
use super::invocation::Invocation;
use super::requests::{self, Existing, Outcome};
use crate::wrapped::fact;

const POSTED: Fact = Fact::Posted { request: 0 };

/// The arguments begin with a buffer, a count, a type, a destination and a tag.
#[inline(always)]
fn sent(call: &Invocation, communicator: usize) -> Option<Fact> {
    let message = Message {
        // A negative one is `MPI_PROC_NULL`.
        peer: call.int(3).try_into().ok()?,
        communicator: communicators::id_at(call, communicator),
        tag: call.int(4).cast_unsigned(),
        bytes: call.bytes(1, 2),
    };
    Some(Fact::Send { message, request: 0 })
}

#[inline(always)]
fn incoming(call: &Invocation, communicator: usize) -> Outcome {
    Outcome::Message(communicators::id_at(call, communicator))
}

pub(super) fn send(call: &mut Invocation) {
    if call.succeeds()
        && let Some(sent) = sent(call, 5)
    {
        requests::begin(call, 6, sent, Outcome::Nothing);
    }
}

pub(super) fn receive(call: &mut Invocation) {
    receive_after(call, 3, |_| {}, |call| incoming(call, 5));
}

pub(super) fn exchange(call: &mut Invocation) {
    exchange_with(call, 6, 8);
}

pub(super) fn exchange_in_place(call: &mut Invocation) {
    exchange_with(call, 1, 5);
}

/// `count` and `source` are the places of the receive's.
#[inline(always)]
fn exchange_with(call: &mut Invocation, count: usize, source: usize) {
    let record_send = |call: &Invocation| sent(call, source + 2).into_iter().for_each(fact);
    receive_after(call, source, record_send, |call| {
        if call.form() == Form::Blocking || !call.library.is_mpich {
            return incoming(call, source + 2);
        }
        // MPICH leaves what it finds in the status of an `MPI_Isendrecv`. Wildcards are negative.
        match (call.int(source).try_into(), call.int(source + 1).try_into()) {
            (Ok(peer), Ok(tag)) => {
                let communicator = communicators::id_at(call, source + 2);
                Outcome::Foretold(Message {
                    communicator,
                    peer,
                    tag,
                    bytes: call.bytes(count, count + 1),
                })
            }
            _ => Outcome::Nothing,
        }
    });
}

/// The arguments end with the `source`, a tag, a communicator, and a status or request.
#[inline(always)]
fn receive_after(
    call: &mut Invocation,
    source: usize,
    record_send: impl FnOnce(&Invocation),
    outcome: impl FnOnce(&Invocation) -> Outcome,
) {
    // Some releases of MPICH do not put `MPI_PROC_NULL` into the status.
    let (last, has_source) = (source + 3, call.int(source) != call.library.proc_null);
    if call.form() == Form::Blocking {
        if let Some(status) = call.status_after(last) {
            record_send(call);
            if has_source {
                outcome(call).record(status, 0);
            }
        }
    } else if call.succeeds() {
        record_send(call);
        if has_source {
            requests::begin(call, last, POSTED, outcome(call));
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
