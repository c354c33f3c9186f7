//! The runtime's own `close`, which is not exported.
//!
//! Dropping a descriptor calls `close`. libc's is a cancellation point, at which a thread with a
//! pending `pthread_cancel` would end in the middle of a probe.

use std::ffi::c_int;

#[unsafe(no_mangle)]
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    // SAFETY: the caller owns the descriptor.
    unsafe { libc::syscall(libc::SYS_close, descriptor) as c_int }
}
