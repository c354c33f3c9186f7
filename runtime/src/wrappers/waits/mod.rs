//! What threads wait for, beyond that which is recorded anyway: the dependencies of the critical path.
//!
//! A call that an MPI makes inside one of its own is left out. That one tells more.

mod futex;
mod locks;
mod processes;
mod system;

use std::ffi::c_int;

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_settings::{Category, Settings};

use super::forward::{self, Wrapper};
use crate::hooks::{self, got::Hook};
use crate::wrapped::{self, Call, Function};
use crate::{local, session};

#[inline]
pub(crate) fn is_on() -> bool {
    session::current().is_some_and(|it| it.settings.critical_trace)
}

/// They must come after those of [`super::pthread`], which record every call of a lock, and before the
/// sampler's, which they go on to.
pub(crate) fn hooks(settings: &Settings) -> impl Iterator<Item = &'static [Hook]> {
    let lists = [
        (Category::PTHREAD, locks::CONTENDED),
        (Category::PTHREAD, super::pthread::CONDITIONS),
        (Category::PTHREAD, futex::SEMAPHORES),
        (Category::PTHREAD, futex::HOOKS),
        (Category::SYSTEM, processes::HOOKS),
        (Category::SYSTEM, system::HOOKS),
    ];
    let is_wanted = |category| settings.critical_trace && settings.records(category);
    lists.into_iter().filter_map(move |(category, list)| is_wanted(category).then_some(list))
}

/// Whether an OpenMP run-time would use the hook for the waits that it reports itself.
pub(crate) fn is_of_blocking(hook: &Hook) -> bool {
    is_among(&[locks::CONTENDED, futex::SEMAPHORES, futex::HOOKS, system::HOOKS], hook)
}

/// Whether a library may have a function of that name with other arguments, as with `select` or `wait`.
pub(crate) fn has_an_everyday_name(hook: &Hook) -> bool {
    is_among(&[processes::HOOKS, system::HOOKS], hook)
}

fn is_among(lists: &[&[Hook]], hook: &Hook) -> bool {
    lists.iter().any(|list| list.as_ptr_range().contains(&std::ptr::from_ref(hook)))
}

/// Gives a new thread a first event, and so ties it to its creation even if it calls nothing.
pub(crate) fn begin_thread() {
    static START: Function = Function::new(Category::PTHREAD, "thread start");
    mark(&START);
}

/// Gives a thread that has had events a last one, for which a join waits.
pub(crate) fn end_thread() {
    static END: Function = Function::new(Category::PTHREAD, "thread end");
    if local::current().cursor().is_some_and(|cursor| cursor.thread().is_some()) {
        mark(&END);
    }
}

fn mark(function: &Function) {
    is_on().then(|| function.enter()).flatten().into_iter().for_each(Call::leave);
}

/// A call of MPI that lies lower on the stack was left by an exception or a `longjmp`.
#[inline(always)]
pub(super) fn is_inside_mpi() -> bool {
    let here = 0u8;
    local::current().mpi_frame.get() > (&raw const here).addr()
}

#[inline(always)]
fn enter(function: &Function) -> Option<Call> {
    (!is_inside_mpi()).then(|| function.enter())?
}

/// For a call that has proved worth recording only after its `start`.
#[inline(always)]
fn entered_at(function: &Function, start: u64) -> Option<Call> {
    (!is_inside_mpi()).then(|| function.entered_at(start))?
}

/// Ends the call of a function that fails with -1 and `errno`.
#[inline(always)]
fn end(call: Call, result: usize) -> usize {
    if result as c_int == -1 {
        // SAFETY: the address is that of this thread's `errno`.
        wrapped::fact(Fact::Failed { code: unsafe { *libc::__errno_location() } });
    }
    call.leave();
    result
}

/// Calls the sampler's hook of the same name if there is one, and else the original.
///
/// # Safety
/// These are the original's arguments.
#[inline(always)]
unsafe fn go_on<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    // SAFETY: as the caller promises. The sampler's hook has the same signature.
    unsafe {
        match hooks::sampling::hook_named(wrapper.function.name()) {
            Some(hook) => forward::call(hook.replacement as usize, arguments),
            None => wrapper.forward(arguments),
        }
    }
}
