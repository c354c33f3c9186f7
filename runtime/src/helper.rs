//! Runs a closure in a child process that the program cannot notice.
//!
//! The child shares the memory, and has its own copy of the descriptors and signal actions. It has no
//! exit signal, so it sends no `SIGCHLD` and `wait` does not see it. It must not call `execve`,
//! which would give it one.

use std::ffi::{c_int, c_void};

use rustix::io::{Errno, Result};

use crate::mapping::Mapping;

const STACK_SIZE: usize = 256 << 10;

unsafe extern "C" {
    /// glibc's other name for `clone`, which ThreadSanitizer intercepts and takes for a `fork`.
    pub(crate) fn __clone(
        start: extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        argument: *mut c_void,
        ...
    ) -> c_int;
}

pub(crate) fn errno_of(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

pub(crate) fn last_error() -> Errno {
    errno_of(std::io::Error::last_os_error())
}

/// Waits until `work` has returned the child's exit code, and gives the status as `waitpid` does.
/// Signals must be blocked.
pub(crate) fn run(work: &dyn Fn() -> c_int) -> Result<c_int> {
    let (pid, mut status) = (start(work)?, 0);
    // SAFETY: the call only writes the status.
    if unsafe { libc::syscall(libc::SYS_wait4, pid, &raw mut status, libc::__WALL, 0usize) } < 0 {
        return Err(last_error());
    }
    Ok(status)
}

/// Gives the child's id once it has ended, or has called `execve`. Only a helper's child may.
pub(crate) fn start(work: &dyn Fn() -> c_int) -> Result<c_int> {
    extern "C" fn begin(work: *mut c_void) -> c_int {
        // SAFETY: the parent is suspended, and its reference stays where it is.
        unsafe { (*work.cast::<&dyn Fn() -> c_int>())() }
    }
    let stack = Mapping::anonymous(STACK_SIZE)?;
    let (flags, argument) = (libc::CLONE_VM | libc::CLONE_VFORK, (&raw const work).cast_mut());
    // SAFETY: this thread sleeps for as long as the child uses the memory, so the child may act as if
    // it were this thread.
    let pid = unsafe { __clone(begin, stack.end().cast(), flags, argument.cast()) };
    if pid < 0 { Err(last_error()) } else { Ok(pid) }
}

/// Whether a child would land in another PID namespace. If that is new, it ends with its first process.
pub(crate) fn may_become_init() -> bool {
    let (own, childs) = (c"/proc/thread-self/ns/pid", c"/proc/thread-self/ns/pid_for_children");
    // On some kernels the second link leads nowhere until there is a first process.
    let namespace = |link| rustix::fs::stat(link).ok().map(|status| status.st_ino);
    rustix::fs::lstat(childs).is_ok() && namespace(childs) != namespace(own)
}

/// Closes the descriptors from `first` on. Only for a child.
pub(crate) fn close_from(first: u32) {
    /// Without `close_range`, before Linux 5.9, the low ones must do.
    const CLOSED_ONE_BY_ONE: u32 = 1024;
    // SAFETY: the child's descriptors are copies, and nothing in it uses them.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) != 0 {
            for descriptor in first..CLOSED_ONE_BY_ONE {
                libc::syscall(libc::SYS_close, descriptor);
            }
        }
    }
}

/// Runs `work` where it can open files although the program has used up its descriptors.
pub(crate) fn with_spare_descriptors(work: &dyn Fn() -> Result<()>) -> Result<()> {
    if may_become_init() {
        return Err(Errno::MFILE);
    }
    let status = run(&|| {
        close_from(0);
        work().map_or_else(Errno::raw_os_error, |()| 0)
    })?;
    match libc::WEXITSTATUS(status) {
        _ if !libc::WIFEXITED(status) => Err(Errno::INTR),
        0 => Ok(()),
        code => Err(Errno::from_raw_os_error(code)),
    }
}
