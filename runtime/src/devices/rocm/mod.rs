//! AMD's GPUs, through rocprofiler-sdk.
//!
//! ROCm's libraries show their tables of functions to rocprofiler-register, at which moment the runtime
//! may [`attach`] to the SDK and become a [`tool`] of it. From then on the SDK reports [`calls`] on the
//! threads that make them, and hands over the [`activities`] of the GPUs on a thread of its own.
//!
//! The SDK locks and allocates in libc, so it is called only where ROCm itself could: see [`unseen`].

mod activities;
mod attach;
mod calls;
mod catalogue;
mod counters;
mod exit_handlers;
mod flusher;
mod launches;
mod markers;
mod rccl;
mod streams;
mod tool;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use rocprof_sys_rocm::{Agent, Sdk};

pub(crate) use self::attach::{hooks, is_loaded_before_us};
pub(crate) use self::flusher::flush_in_time;
use super::BackEnd;
use crate::process::Process;
use crate::wrappers::callbacks;
use crate::{local, session, shelter, signal};

pub(super) const BACK_END: BackEnd =
    BackEnd { flush: |_| flush_in_time(), seal: launches::count_missing, ..BackEnd::IDLE };

static SDK: OnceLock<Sdk> = OnceLock::new();
/// Known once HSA has started.
static AGENTS: OnceLock<Vec<Agent>> = OnceLock::new();
/// The process in which it has. A child that is forked after that cannot use the GPUs, but has a copy
/// of the SDK's buffer.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Starts as all zeros.
pub(crate) struct OfThread {
    /// That of the call of HIP which it is in.
    stream: Cell<streams::Number>,
    /// HIP's number of its current device.
    device: Cell<u16>,
    /// How many of the calls that it is in are recorded.
    open_calls: Cell<u16>,
    /// How many of them exchange data. RCCL makes a collective of sends and receives.
    open_exchanges: Cell<u8>,
    /// Its index in the outputs, counted from 1 once it is needed.
    index: Cell<u32>,
    /// The correlation of the last copy to or from the host that it launched.
    host_copy: Cell<u64>,
    /// The last correlation that it has recorded the launch of.
    launched: Cell<u64>,
    /// While the SDK has it start a thread: its signal mask before, and whether it was inside.
    before_thread: Cell<(u64, bool)>,
}

fn owns_gpus() -> bool {
    Process::of_memory().is_some_and(|process| process.pid == OWNER.load(Relaxed))
}

/// Runs code of ROCm's that the program has not asked for. As in the shelter, nothing is recorded, no
/// handler runs and `errno` is kept; but the stack is the thread's own, which may be much larger.
fn unseen<T>(work: impl FnOnce() -> T) -> Option<T> {
    if local::current().is_inside.get() {
        return Some(work());
    }
    // HSA starts threads in there, and so does the SDK without announcing them all.
    let mask = mask_for_new_thread();
    let result = shelter::guarded(|| session::without_cancellation(work));
    signal::change_mask(libc::SIG_SETMASK, mask);
    result
}

/// Sets the mask for a new thread to inherit, and gives the old one. That thread takes none of the
/// program's signals, only those by which libc cancels a thread and has all threads change their ids.
fn mask_for_new_thread() -> u64 {
    signal::change_mask(libc::SIG_SETMASK, !(signal::bit(32) | signal::bit(33)))
}

/// Says in the outputs that `what` is not recorded.
fn give_up(what: &str, cause: impl std::fmt::Display) {
    shelter::run(|| callbacks::give_way(&AtomicBool::new(false), what, &cause.to_string()));
}
