//! Windows, and the access to other ranks' memory through them.

use rocprof_sys_recording::facts::{
    Access, Collective, CommunicatorId, Fact, UNKNOWN_COMMUNICATOR,
};

use super::communicators::{self, together};
use super::handles::Handles;
use super::invocation::Invocation;
use crate::wrapped::fact;

static WINDOWS: Handles<CommunicatorId> = Handles::new();

pub(super) fn create<const COMMUNICATOR: usize, const WINDOW: usize>(call: &mut Invocation) {
    if call.succeeds() {
        let communicator = communicators::id_at(call, COMMUNICATOR);
        WINDOWS.set(call.handle_behind(WINDOW), communicator);
        fact(together(communicator, Collective::Create));
    }
}

pub(super) fn free(call: &mut Invocation) {
    communicators::free_object(call, &WINDOWS, call.handle_behind(0));
}

#[inline(always)]
fn transfer(
    call: &mut Invocation,
    access: Access,
    (target, window): (usize, usize),
    bytes: impl FnOnce(&Invocation) -> u64,
) {
    // A negative target is `MPI_PROC_NULL`.
    if call.succeeds()
        && let Ok(target) = call.int(target).try_into()
    {
        let communicator = WINDOWS.get(call.handle(window)).unwrap_or(UNKNOWN_COMMUNICATOR);
        fact(Fact::OneSided { communicator, access, target, bytes: bytes(call) });
    }
}

pub(super) fn put(call: &mut Invocation) {
    transfer(call, Access::Put, (3, 7), |call| call.bytes(1, 2));
}

pub(super) fn get(call: &mut Invocation) {
    transfer(call, Access::Get, (3, 7), |call| call.bytes(5, 6));
}

pub(super) fn accumulate(call: &mut Invocation) {
    transfer(call, Access::Accumulate, (3, 8), |call| call.bytes(1, 2));
}

/// With `MPI_NO_OP`, the origin's count and type mean nothing. The target's always do.
pub(super) fn get_accumulate(call: &mut Invocation) {
    transfer(call, Access::Fetch, (6, 11), |call| call.bytes(8, 9));
}

/// The target follows the type of the one item.
pub(super) fn fetch_one<const TYPE: usize>(call: &mut Invocation) {
    transfer(call, Access::Fetch, (TYPE + 1, 6), |call| call.library.bytes(1, call.handle(TYPE)));
}
