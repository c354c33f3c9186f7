//! The families of `MPI_Wait` and `MPI_Test`.

use std::ffi::c_int;

use super::invocation::{Invocation, Pointer};
use super::library::{Failure, Handle, IN_STATUS, Library, Question, STATUS_ROOM, SUCCESS};
use super::requests::Existing;
use super::{communicators, room};

/// Which requests a call has completed.
enum Done {
    None,
    All,
    /// So many, whose indices are in this array.
    Listed(c_int, Pointer),
}

/// Runs `work` with a copy of the `count` handles at `place`, which MPI will overwrite, and with
/// their number. After the copy there is room for as many statuses, and for one at least.
#[inline(always)]
pub(super) fn with_handles(
    call: &mut Invocation,
    place: usize,
    count: c_int,
    work: impl FnOnce(&mut Invocation, Pointer, usize),
) {
    let handles = call.pointer(place);
    let count = if handles.is_null() { 0 } else { count.max(0) as usize };
    room::with((count + 1) * (size_of::<Handle>() + STATUS_ROOM), |room| match room {
        Some(copy) => {
            (0..count).for_each(|index| copy.write(index, call.library.handle_at(handles, index)));
            work(call, copy, count);
        }
        None => _ = call.pass_on(),
    });
}

#[inline(always)]
fn complete<const WAITS_FOR_ALL: bool>(
    call: &mut Invocation,
    (requests, count): (usize, c_int),
    statuses: usize,
    done: impl FnOnce(&Invocation) -> Done,
) {
    with_handles(call, requests, count, |call, handles, count| {
        let (library, existing) = (call.library, Existing::now());
        let hides_errors =
            WAITS_FOR_ALL && !library.is_mpich && call.word(statuses) == library.status_ignore;
        let statuses = call.statuses(statuses, handles.past(count * size_of::<Handle>()));
        if hides_errors {
            (0..count).for_each(|place| statuses.write(Library::error_place(place), SUCCESS));
        }
        let code = call.pass_on();
        let failure = (code != SUCCESS).then(|| library.failure(code));
        if matches!(failure, Some(Failure::Other | Failure::Pending)) {
            return;
        }
        let (done, indices) = match done(call) {
            Done::None if failure.is_none() => return,
            Done::None | Done::All => (count, None),
            Done::Listed(done, indices) => (done.max(0) as usize, Some(indices)),
        };
        for place in 0..done {
            let index = indices.map_or(place, |indices| indices.read::<c_int>(place) as usize);
            // The index is `MPI_UNDEFINED` if no request was active.
            if index >= count || handles.read::<Handle>(index) == library.null_request {
                continue;
            }
            let status = library.status_at(statuses, place);
            let has_failed = failure == Some(Failure::InStatus) && status.error != SUCCESS;
            let status = match has_failed.then(|| library.failure(status.error)) {
                Some(Failure::Pending) => continue,
                None | Some(Failure::Truncated) => Some(status),
                Some(_) => None,
            };
            call.found();
            existing.complete(handles.read(index), status);
        }
        if hides_errors
            && failure.is_none()
            && (0..count).any(|place| library.status_at(statuses, place).error != SUCCESS)
        {
            raise_hidden(call, existing, statuses, count);
        }
    });
}

/// Open MPI's `MPI_Waitall` reports the error of a persistent request only if it gets no statuses.
/// The program gave none, so this does what would have happened: it frees those that failed, and
/// raises the first one's error.
#[cold]
fn raise_hidden(call: &mut Invocation, existing: Existing, statuses: Pointer, count: usize) {
    let (library, requests, mut first) = (call.library, call.pointer(1), None);
    for place in 0..count {
        let (request, error) = (requests.read(place), library.status_at(statuses, place).error);
        if error != SUCCESS && request != library.null_request {
            first.get_or_insert((existing.communicator(request), error));
            let address = requests.past(place * size_of::<Handle>()).address();
            library.ask(Question::FreeRequest, [address; _]);
            existing.forget(request);
        }
    }
    if let Some((communicator, error)) = first {
        let communicator = communicator.and_then(communicators::handle_of);
        let arguments = [communicator.unwrap_or(library.world), error as usize, 0, 0, 0];
        library.ask(Question::CallHandler, arguments);
        call.fail(IN_STATUS);
    }
}

fn all_if(flag: c_int) -> Done {
    if flag != 0 { Done::All } else { Done::None }
}

pub(super) fn wait(call: &mut Invocation) {
    complete::<false>(call, (0, 1), 1, |_| Done::All);
}

pub(super) fn test(call: &mut Invocation) {
    complete::<false>(call, (0, 1), 2, |call| all_if(call.int_behind(1)));
}

pub(super) fn wait_all(call: &mut Invocation) {
    complete::<true>(call, (1, call.int(0)), 2, |_| Done::All);
}

pub(super) fn test_all(call: &mut Invocation) {
    complete::<false>(call, (1, call.int(0)), 3, |call| all_if(call.int_behind(2)));
}

pub(super) fn wait_any(call: &mut Invocation) {
    complete::<false>(call, (1, call.int(0)), 3, |call| Done::Listed(1, call.pointer(2)));
}

pub(super) fn test_any(call: &mut Invocation) {
    let done = |call: &Invocation| Done::Listed((call.int_behind(3) != 0).into(), call.pointer(2));
    complete::<false>(call, (1, call.int(0)), 4, done);
}

/// `MPI_Waitsome` and `MPI_Testsome`.
pub(super) fn some(call: &mut Invocation) {
    complete::<false>(call, (1, call.int(0)), 4, |call| {
        Done::Listed(call.int_behind(2), call.pointer(3))
    });
}
