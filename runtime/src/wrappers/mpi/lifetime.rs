//! The start of MPI, and the end of a job by `MPI_Abort`.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_recording::records::EndCause;

use super::communicators;
use super::handles::IS_CONCURRENT;
use super::invocation::Invocation;
use super::library::{Library, Question};
use crate::process::Process;
use crate::shelter;

const THREAD_MULTIPLE: c_int = 3;

/// Each session has a thread level of its own.
pub(super) static HAS_SESSION: AtomicBool = AtomicBool::new(false);

pub(super) fn init(call: &mut Invocation) {
    if call.succeeds() {
        note_start(call.library);
    }
}

pub(super) fn note_start(library: &Library) {
    let world = communicators::start(library);
    let level: c_int = library.answer(Question::ThreadLevel, &[]);
    IS_CONCURRENT.store(level == THREAD_MULTIPLE || HAS_SESSION.load(Relaxed), Relaxed);
    if world.size > 1 {
        shelter::run(|| Process::existing().map(|it| it.learn_rank(world.rank, world.size)));
    }
}

pub(super) fn init_session(call: &mut Invocation) {
    HAS_SESSION.store(true, Relaxed);
    IS_CONCURRENT.store(true, Relaxed);
    call.pass_on();
}

/// The launcher may kill this process at any moment of the original, so the export comes first.
pub(super) fn abort(call: &mut Invocation) {
    shelter::run(|| Process::existing().map(|it| it.ending.finish(it, EndCause::ImmediateExit, 0)));
    call.pass_on();
}
