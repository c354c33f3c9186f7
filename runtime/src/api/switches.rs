//! Stopping and starting the recording of instrumented functions.
//!
//! Gates belong to the whole process, so a stopped thread's probes still run, and its packer leaves
//! their calls out. That lets the calls that were open at the stop end where they really do.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use rocprof_sys_recording::probe::Kind;
use rocprof_sys_settings::Settings;

use super::SUCCESS;
use crate::{local, probe, session, shelter, windows};

static LATER_THREADS_ARE_STOPPED: AtomicBool = AtomicBool::new(false);
/// With `INIT_ENABLED` off, until any thread starts.
static AWAITS_FIRST_START: AtomicBool = AtomicBool::new(false);
static HAS_EVER_STOPPED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Switch {
    #[expect(dead_code, reason = "thread-local storage starts as zeros")]
    Unset = 0,
    Started,
    Stopped,
}

pub(crate) fn start(settings: &Settings) {
    for flag in [&LATER_THREADS_ARE_STOPPED, &AWAITS_FIRST_START, &HAS_EVER_STOPPED] {
        flag.store(!settings.init_enabled, SeqCst);
    }
}

pub(crate) fn awaits_first_start() -> bool {
    AWAITS_FIRST_START.load(SeqCst)
}

pub(crate) fn has_ever_stopped() -> bool {
    HAS_EVER_STOPPED.load(SeqCst)
}

/// Runs at the calling thread's first event in a process, and says whether it begins stopped. A
/// forked child keeps its thread's state.
pub(crate) fn settle_thread() -> bool {
    let is_stopped = is_thread_stopped();
    local::current().switch.set(if is_stopped { Switch::Stopped } else { Switch::Started });
    is_stopped
}

#[inline]
pub(crate) fn is_thread_stopped() -> bool {
    match local::current().switch.get() {
        Switch::Unset => LATER_THREADS_ARE_STOPPED.load(SeqCst),
        switch => switch == Switch::Stopped,
    }
}

fn turn(switch: Switch, later_threads_too: bool) -> c_int {
    if session::start_if_deferred().is_none() {
        return SUCCESS;
    }
    let stops = switch == Switch::Stopped;
    if later_threads_too {
        LATER_THREADS_ARE_STOPPED.store(stops, SeqCst);
    }
    local::current().switch.set(switch);
    if stops {
        HAS_EVER_STOPPED.store(true, SeqCst);
    } else if awaits_first_start() {
        shelter::run(|| {
            AWAITS_FIRST_START.store(false, SeqCst);
            windows::set_gates();
        });
    }
    probe::record(if stops { Kind::Pause } else { Kind::Unpause }, 0);
    SUCCESS
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn rocprofsys_start_trace() -> c_int {
    turn(Switch::Started, true)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn rocprofsys_stop_trace() -> c_int {
    turn(Switch::Stopped, true)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn rocprofsys_start_thread_trace() -> c_int {
    turn(Switch::Started, false)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn rocprofsys_stop_thread_trace() -> c_int {
    turn(Switch::Stopped, false)
}
