//! The kernel's signal interface. libc's would come back through the runtime's own hooks.

use std::arch::naked_asm;
use std::ffi::c_int;
use std::ptr::null;

use rustix::io::Errno;

const SA_RESTORER: u64 = 0x0400_0000;
const SET_SIZE: usize = size_of::<u64>();

/// The kernel's `struct sigaction`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Action {
    pub(crate) handler: usize,
    pub(crate) flags: u64,
    pub(crate) restorer: usize,
    pub(crate) mask: u64,
}

impl Action {
    /// Runs `handler` with every signal blocked.
    pub(crate) fn calling(handler: usize, flags: c_int) -> Self {
        let restorer = (return_from_sigaction as *const ()).addr() + 1;
        Self { handler, flags: flags as u64 | SA_RESTORER, restorer, mask: !0 }
    }

    pub(crate) fn of(signal: c_int) -> Self {
        exchange(signal, null())
    }

    /// Returns the action that it replaces.
    pub(crate) fn install(&self, signal: c_int) -> Self {
        exchange(signal, self)
    }
}

fn exchange(signal: c_int, new: *const Action) -> Action {
    let mut old = Action::default();
    // SAFETY: both pointers are null or point to the structure that the kernel expects.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, new, &raw mut old, SET_SIZE) };
    old
}

/// Unwinders know a signal frame by exactly these instructions. They look up the address before the
/// first, which must belong to no other function; gdb also wants "sigaction" in the name.
#[unsafe(naked)]
unsafe extern "C" fn return_from_sigaction() {
    naked_asm!("nop", "mov rax, {}", "syscall", const libc::SYS_rt_sigreturn)
}

/// The set that holds only `signal`.
pub(crate) const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// Returns the calling thread's old mask.
pub(crate) fn change_mask(how: c_int, set: u64) -> u64 {
    let mut old = 0;
    // SAFETY: the call reads one set and writes the other.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &raw const set, &raw mut old, SET_SIZE) };
    old
}

pub(crate) fn unblock(set: u64) {
    change_mask(libc::SIG_UNBLOCK, set);
}

/// Whether the calling thread blocks `signal`.
pub(crate) fn is_blocked(signal: c_int) -> bool {
    change_mask(libc::SIG_BLOCK, 0) & bit(signal) != 0
}

/// Sends `signal` to a thread of the process `pid`, or with 0 looks for it. False if there is none.
pub(crate) fn send(pid: u32, tid: u32, signal: c_int) -> bool {
    // SAFETY: the call takes no pointer.
    let result = unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, signal) };
    result == 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// Sends `signal` with the code `SI_QUEUE`, which tells it from one of libc's.
pub(crate) fn queue(pid: u32, tid: u32, signal: c_int) {
    // SAFETY: all zeros is a valid structure, and the call only reads it.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        (info.si_signo, info.si_code) = (signal, libc::SI_QUEUE);
        libc::syscall(libc::SYS_rt_tgsigqueueinfo, pid, tid, signal, &raw const info);
    }
}

/// Takes back the signal that comes with `error`, and would kill the program outside the shelter.
pub(crate) fn discard_for(error: Errno) {
    match error {
        Errno::PIPE => _ = take_pending(bit(libc::SIGPIPE)),
        Errno::FBIG => _ = take_pending(bit(libc::SIGXFSZ)),
        _ => {}
    }
}

/// Runs `work`, inside the shelter, and discards the signals that come meanwhile.
pub(crate) fn discarding_new(work: impl FnOnce()) {
    let mut earlier = 0u64;
    // SAFETY: the call only writes the set.
    unsafe { libc::syscall(libc::SYS_rt_sigpending, &raw mut earlier, SET_SIZE) };
    work();
    while take_pending(!earlier) {}
}

/// False if no signal of `set` is pending.
fn take_pending(set: u64) -> bool {
    take_info(set).is_some()
}

/// Takes a pending signal of `set`.
pub(crate) fn take_info(set: u64) -> Option<libc::siginfo_t> {
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: all zeros is a valid structure, and the call writes nothing else.
    unsafe {
        let mut info = std::mem::zeroed();
        let (set, time) = (&raw const set, &raw const at_once);
        (libc::syscall(libc::SYS_rt_sigtimedwait, set, &raw mut info, time, SET_SIZE) > 0)
            .then_some(info)
    }
}
