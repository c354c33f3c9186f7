//! Semaphores, and the futexes that programs use through `syscall`: those of `std::future`,
//! `std::latch`, `std::barrier`, `std::atomic::wait` and Rust's locks.

use std::ffi::c_int;

use rocprof_sys_settings::Category;

use super::super::forward::{self, Wrapper, wrappers};
use super::super::pthread::note_object;
use crate::hooks::{assembled, got::Hook};
use crate::wrapped::Function;

wrappers! { pub(super) SEMAPHORES in PTHREAD:
    sem_wait(semaphore) => act,
    sem_timedwait(semaphore, time) => act,
    sem_clockwait(semaphore, clock, time) => act,
    sem_post(semaphore) => act,
}

/// Any other system call must find the stack as its caller left it: `clone` and `vfork` do.
pub(super) static HOOKS: &[Hook] = &[assembled!(
    c"syscall",
    [
        "cmp edi, 202",
        "jne 2f",
        "mov rdi, [rip + {original}]",
        "jmp {function}",
        "2:",
        "jmp qword ptr [rip + {original}]"
    ],
    function = futex
)];
const _: () = assert!(libc::SYS_futex == 202);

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

/// # Safety
/// `syscall` is libc's, and the rest are the arguments of the system call.
unsafe extern "C-unwind" fn futex(
    syscall: usize,
    word: usize,
    operation: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) -> usize {
    static WAIT: Function = Function::new(Category::PTHREAD, "futex wait");
    static WAKE: Function = Function::new(Category::PTHREAD, "futex wake");
    let arguments = [libc::SYS_futex as usize, word, operation, a, b, c, d];
    // SAFETY: as the caller promises.
    let original = || unsafe { forward::call(syscall, arguments) };
    match operation as c_int & libc::FUTEX_CMD_MASK {
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET | libc::FUTEX_LOCK_PI => {
            record(&WAIT, word, original)
        }
        libc::FUTEX_WAKE
        | libc::FUTEX_WAKE_BITSET
        | libc::FUTEX_WAKE_OP
        | libc::FUTEX_REQUEUE
        | libc::FUTEX_CMP_REQUEUE
        | libc::FUTEX_UNLOCK_PI => record(&WAKE, word, original),
        _ => original(),
    }
}
