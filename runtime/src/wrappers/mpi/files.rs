//! Files. The bytes are those that the status reports, so a read past the end counts what it got.

use rocprof_sys_recording::facts::{Collective, CommunicatorId};

use super::communicators::{self, together};
use super::functions::Form;
use super::handles::Handles;
use super::invocation::Invocation;
use super::requests::{self, Outcome};
use crate::wrapped::fact;

static FILES: Handles<CommunicatorId> = Handles::new();

pub(super) fn open(call: &mut Invocation) {
    if call.succeeds() {
        let communicator = communicators::id_at(call, 0);
        FILES.set(call.pointer(4).read(0), communicator);
        fact(together(communicator, Collective::Create));
    }
}

pub(super) fn close(call: &mut Invocation) {
    let file = call.pointer(0);
    communicators::free_object(call, &FILES, if file.is_null() { 0 } else { file.read(0) });
}

/// `LAST` is the status or the request.
pub(super) fn read<const LAST: usize>(call: &mut Invocation) {
    transfer(call, LAST, Outcome::Read);
}

pub(super) fn write<const LAST: usize>(call: &mut Invocation) {
    transfer(call, LAST, Outcome::Written);
}

fn transfer(call: &mut Invocation, last: usize, outcome: Outcome) {
    if call.form() == Form::Blocking {
        call.status_after(last).into_iter().for_each(|status| outcome.record(status, 0));
    } else if call.succeeds() {
        requests::follow(call.handle_behind(last), outcome);
    }
}
