//! Devices that work beside the program's threads, and the back ends that watch them.
//!
//! A back end records its library's calls as [`crate::wrapped`] ones, and gives what ran on the device
//! to [`record`], in batches. To add one, add its file and a line to [`BACK_ENDS`].

mod batch;
mod clocks;
pub(crate) mod opencl;
pub(crate) mod rocm;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rocprof_sys_recording::devices::{Correlation, OWN_CORRELATIONS};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{EndCause, SiteKind};

pub(crate) use self::batch::{Batch, Store};
use crate::process::Process;
use crate::session::{self, Session};
use crate::{components, local, names, shelter};

const BACK_ENDS: &[BackEnd] = &[
    // One line for each.
    rocm::BACK_END,
    crate::wrappers::roctx::BACK_END,
    opencl::BACK_END,
];

/// What a back end is told. It names those it needs, and takes the rest from [`BackEnd::IDLE`].
pub(crate) struct BackEnd {
    /// The first process is being recorded, and its imports are hooked. Inside the shelter.
    pub(crate) start: fn(&'static Session),
    /// The recording is about to end, so the library must hand over what it holds. Outside the shelter,
    /// while the other threads still run. For `Exit` this comes after the library's destructors; for
    /// `ImmediateExit` and `Exec` it may come in a signal handler; for a fatal signal it does not come.
    pub(crate) flush: fn(EndCause),
    /// The recording ends, whatever the cause. The other threads may stand still anywhere in the library,
    /// which must not be called. This is the time to say what was never handed over.
    pub(crate) seal: fn(&mut Batch),
    /// In the child of a `fork`, whose devices are not usable. Outside the shelter.
    pub(crate) forked: fn(),
}

impl BackEnd {
    pub(crate) const IDLE: Self =
        Self { start: |_| {}, flush: |_| {}, seal: |_| {}, forked: || {} };
}

/// Runs `work` inside the shelter, while no other thread has a batch. None if nothing is recorded.
///
/// A batch costs two system calls, and an activity in it neither one nor an allocation. `work` must not
/// call the device's library, record a call, or ask for another batch. It may take its back end's locks.
pub(crate) fn record<T>(work: impl FnOnce(&mut Batch) -> T) -> Option<T> {
    session::current()?;
    shelter::run(|| {
        components::unobserved(|| {
            let process = Process::of_memory_or_new()?;
            let mut store = process.devices.lock();
            if store.is_none() {
                *store = Store::new(process);
            }
            Some(work(&mut store.as_mut()?.batch()))
        })
    })?
}

/// The site that activities of this name refer to. It takes no lock if the name is known.
pub(crate) fn name(text: &[u8]) -> SiteId {
    names::intern(SiteKind::Region, "", text).unwrap_or(SiteId::MAX)
}

/// For a library that has no correlations of its own.
pub(crate) fn new_correlation() -> Correlation {
    static NEXT: AtomicU64 = AtomicU64::new(OWN_CORRELATIONS + 1);
    NEXT.fetch_add(1, Relaxed)
}

pub(crate) fn start(session: &'static Session) {
    extern "C" fn forked() {
        BACK_ENDS.iter().for_each(|back_end| (back_end.forked)());
    }
    // SAFETY: the handler is safe to run in any child, and is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(forked)) };
    BACK_ENDS.iter().for_each(|back_end| (back_end.start)(session));
}

/// Has the libraries hand over what they hold. A child of `vfork` leaves that to its parent.
pub(crate) fn flush(cause: EndCause) {
    let is_own = |process: &Process| process.pid == crate::process::own_pid();
    if !local::current().is_inside.get() && Process::of_memory().is_some_and(is_own) {
        BACK_ENDS.iter().for_each(|back_end| (back_end.flush)(cause));
    }
}

/// Brings the recording up to date with the devices.
pub(crate) fn seal(process: &Process) {
    if let Some(store) = process.devices.lock().as_mut() {
        let mut batch = store.batch();
        BACK_ENDS.iter().for_each(|back_end| (back_end.seal)(&mut batch));
        store.drain();
    }
}
