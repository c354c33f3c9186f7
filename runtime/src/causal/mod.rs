//! Causal profiling: measures what the program would gain if one function or line were faster.
//!
//! Each sample in the chosen target [`delays`] all other threads, which is the same as a speed-up of
//! the target once the delays are taken off the clock. The sampler's thread runs the [`experiments`],
//! which count visits of progress [`points`]. The method is Curtsinger's and Berger's (SOSP 2015).

pub(crate) mod blocking;
mod choice;
mod coz;
pub(crate) mod delays;
pub(crate) mod experiments;
mod measurement;
mod pace;
pub(crate) mod points;
mod results;
mod scope;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_settings::Settings;

use crate::image::Image;
use crate::modules::Rewritten;
use crate::session::Session;
use crate::{console, local};

/// The CPU time between samples, where the kernel's tick is not the limit.
pub(crate) const PERIOD_NS: u64 = 1_000_000;

static IS_ON: AtomicBool = AtomicBool::new(false);

/// If so, no call is recorded.
#[inline(always)]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Must run before the first event.
pub(crate) fn start(session: &Session) {
    let settings = &session.settings;
    if !settings.use_causal {
        return;
    }
    if let Err(error) = points::start() {
        let error = console::describe(error);
        return console::warn(format_args!("no memory for causal experiments: {error}"));
    }
    let has_window = !settings.causal_delay.is_zero() || !settings.causal_duration.is_zero();
    if settings.causal_end_to_end && has_window {
        console::warn(
            "an end-to-end experiment spans the whole run, so ROCPROFSYS_CAUSAL_DELAY and \
             ROCPROFSYS_CAUSAL_DURATION have no effect",
        );
    }
    warn_of_idle_settings(settings);
    IS_ON.store(true, Relaxed);
}

/// These ask for calls to be recorded, or for an output that is made of them.
fn warn_of_idle_settings(settings: &Settings) {
    let wishes = [
        ("CRITICAL_TRACE", settings.critical_trace),
        ("USE_ROCPD", settings.use_rocpd),
        ("USE_OTF2", settings.use_otf2),
        ("TRACE_THREAD_LOCKS", settings.trace_thread_locks),
        ("TRACE_THREAD_RW_LOCKS", settings.trace_thread_rw_locks),
        ("TRACE_THREAD_SPIN_LOCKS", settings.trace_thread_spin_locks),
    ];
    for (name, _) in wishes.into_iter().filter(|&(_, is_given)| is_given) {
        console::warn(format_args!(
            "causal experiments record no calls, so ROCPROFSYS_{name} needs a run of its own"
        ));
    }
}

/// Follows each update of the sampler's list of files. A process that has no way to show progress,
/// such as a shell, is spared the reading of its symbols.
pub(crate) fn note_images(session: &Session, images: &[Image]) {
    let has_progress =
        || session.settings.causal_end_to_end || images.iter().any(Rewritten::is_marked);
    if is_on() && (scope::was_asked_for() || has_progress()) {
        scope::update();
    }
}

/// In the handler. The sample has these `frames`, outermost first, and stands for `cpu_ns`.
pub(crate) fn on_sample(frames: &[u64], cpu_ns: u64) {
    let cpu_ns = delays::less_own_time(cpu_ns);
    // A thread that spins in a wait would be no sooner done if its caller were faster.
    let waits = delays::is_waiting() || local::current().mpi_frame.get() != 0;
    if let Some(scope) = scope::current().filter(|_| cpu_ns > 0 && !waits)
        && let Some(target) = scope.count(frames)
    {
        delays::charge(target, cpu_ns);
    }
}
