//! OpenMP: through OMPT where the run-time has it, and by wrapping libgomp, which does not.
//!
//! Both tell [`nesting`] where constructs begin and end. It names them by their [`places`], and ties
//! those of different threads together by their [`teams`].

mod constructs;
mod gomp;
mod gomp_tasks;
mod hints;
mod nesting;
mod ompt;
pub(crate) mod places;
mod task_order;
mod teams;
mod tool;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_settings::Category;

use super::stack::Stack;
use crate::hooks::dynamic::Dynamic;
use crate::hooks::got::Hook;
use crate::image::Image;
use crate::{local, sampling, session};
pub(crate) use teams::overdue_ends;

static HAS_LIBOMP: AtomicBool = AtomicBool::new(false);

/// What a thread is doing in OpenMP. Starts as all zeros.
pub(crate) struct OfThread {
    open: Stack<nesting::Open>,
    seat: Cell<Option<&'static teams::Seat>>,
    /// The place of the construct that libomp is about to report.
    hint: Cell<nesting::At>,
    taskloop_hint: Cell<nesting::At>,
    target_hint: Cell<nesting::At>,
    /// When it last asked for a lock.
    lock_requested: Cell<u64>,
}

#[inline]
fn of_thread() -> &'static OfThread {
    &local::current().openmp
}

pub(crate) fn is_on() -> bool {
    // Causal experiments must know when a thread waits.
    is_asked_for() || crate::causal::is_on()
}

fn is_asked_for() -> bool {
    session::current().is_some_and(|it| it.settings.use_ompt && it.settings.records(Category::OMPT))
}

/// Runs before new images are patched. The arguments are [`Image::all`]'s.
pub(crate) fn note_images(images: &[Image], unloaded: u64) {
    if is_on() {
        sampling::libraries::update(images, unloaded);
        let modules: Vec<_> = images.iter().filter_map(|it| Some((it, Dynamic::of(it)?))).collect();
        gomp::note_modules(&modules);
        HAS_LIBOMP.store(modules.iter().any(|(_, symbols)| is_libomp(symbols)), Relaxed);
        if HAS_LIBOMP.load(Relaxed) {
            tool::note_rivals(&modules);
        }
    }
}

pub(crate) fn hooks() -> impl Iterator<Item = &'static [Hook]> {
    let (gomp, libomp) = (gomp::is_in_use(), HAS_LIBOMP.load(Relaxed));
    let lists = [
        (gomp::PARALLEL_HOOKS, gomp),
        (gomp::WAIT_HOOKS, gomp),
        (gomp_tasks::HOOKS, gomp),
        // Both have these functions, and a lock of one is no use to the other.
        (gomp::LOCK_HOOKS, gomp && !libomp),
        (hints::HOOKS, libomp),
        (hints::GOMP_HOOKS, libomp && !gomp),
    ];
    lists.into_iter().filter_map(|(list, is_wanted)| is_wanted.then_some(list))
}

/// Whether this is a libomp whose waits OMPT reports. Its own calls of mutexes and condition variables
/// are then left out: an idle worker's would outlast the barrier that holds them.
pub(crate) fn reports_itself(image: &Image) -> bool {
    HAS_LIBOMP.load(Relaxed) && Dynamic::of(image).is_some_and(|symbols| is_libomp(&symbols))
}

/// The calling thread is exiting.
pub(crate) fn end_thread() {
    nesting::leave_team();
    of_thread().open.free();
    of_thread().seat.take().into_iter().for_each(teams::Seat::give_up);
}

/// LLVM's libomp, or one of its kin. They offer libgomp's entries too.
fn is_libomp(symbols: &Dynamic) -> bool {
    symbols.definition(c"__kmpc_fork_call").is_some()
}
