//! The futexes that programs use through `syscall`: those of `std::future`, `std::latch`,
//! `std::barrier`, `std::atomic::wait` and Rust's locks.

use std::ffi::c_int;

use super::forward;

/// A hook of `syscall` that passes each [`Futex`] to a function. Any other system call must find the
/// stack as its caller left it: `clone` and `vfork` do.
macro_rules! futex_hook {
    ($function:path) => {{
        unsafe extern "C-unwind" fn futex(
            syscall: usize,
            word: usize,
            operation: usize,
            a: usize,
            b: usize,
            c: usize,
            d: usize,
        ) -> usize {
            let arguments = [libc::SYS_futex as usize, word, operation, a, b, c, d];
            // SAFETY: a slot is patched only once the original is known, and these are its arguments.
            $function(unsafe { crate::wrappers::futex::Futex::new(syscall, arguments) })
        }
        crate::hooks::assembled!(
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
        )
    }};
}
pub(crate) use futex_hook;
const _: () = assert!(libc::SYS_futex == 202);

/// A call that the program is about to make.
#[derive(Clone, Copy)]
pub(crate) struct Futex {
    syscall: usize,
    arguments: [usize; 7],
}

#[derive(PartialEq)]
pub(crate) enum Operation {
    Wait,
    Wake,
    Other,
}

impl Futex {
    /// # Safety
    /// `syscall` is libc's, and these are the program's arguments to it.
    pub(crate) unsafe fn new(syscall: usize, arguments: [usize; 7]) -> Self {
        Self { syscall, arguments }
    }

    pub(crate) fn word(self) -> usize {
        self.arguments[1]
    }

    pub(crate) fn operation(self) -> Operation {
        match self.arguments[2] as c_int & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET | libc::FUTEX_LOCK_PI => Operation::Wait,
            libc::FUTEX_WAKE
            | libc::FUTEX_WAKE_BITSET
            | libc::FUTEX_WAKE_OP
            | libc::FUTEX_REQUEUE
            | libc::FUTEX_CMP_REQUEUE
            | libc::FUTEX_UNLOCK_PI => Operation::Wake,
            _ => Operation::Other,
        }
    }

    #[inline(always)]
    pub(crate) fn forward(self) -> usize {
        // SAFETY: as the caller of `new` has promised.
        unsafe { forward::call(self.syscall, self.arguments) }
    }
}
