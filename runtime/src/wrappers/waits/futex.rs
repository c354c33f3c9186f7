//! Semaphores and futexes.

use rocprof_sys_settings::Category;

use super::super::forward::{Wrapper, wrappers};
use super::super::futex::{Futex, Operation, futex_hook};
use super::super::pthread::note_object;
use crate::hooks::got::Hook;
use crate::wrapped::Function;

wrappers! { pub(super) SEMAPHORES in PTHREAD:
    sem_wait(semaphore) => act,
    sem_timedwait(semaphore, time) => act,
    sem_clockwait(semaphore, clock, time) => act,
    sem_post(semaphore) => act,
}

pub(super) static HOOKS: &[Hook] = &[futex_hook!(on_futex)];

/// # Safety
/// These are the original's arguments.
#[inline(always)]
unsafe fn act<const COUNT: usize>(wrapper: &Wrapper, arguments: [usize; COUNT]) -> usize {
    // SAFETY: as the caller promises.
    record(&wrapper.function, arguments[0], || unsafe { wrapper.forward(arguments) })
}

#[inline(always)]
fn record(function: &Function, object: usize, original: impl Fn() -> usize + Copy) -> usize {
    let Some(call) = super::enter(function) else { return original() };
    note_object(object);
    super::end(call, original())
}

#[inline(always)]
fn on_futex(futex: Futex) -> usize {
    static WAIT: Function = Function::new(Category::PTHREAD, "futex wait");
    static WAKE: Function = Function::new(Category::PTHREAD, "futex wake");
    match futex.operation() {
        Operation::Wait => record(&WAIT, futex.word(), || futex.forward()),
        Operation::Wake => record(&WAKE, futex.word(), || futex.forward()),
        Operation::Other => futex.forward(),
    }
}
