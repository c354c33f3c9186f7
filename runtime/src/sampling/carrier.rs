//! `SIGSTKFLT`, which the kernel never sends, stands in for the program's own `SIGURG`.
//!
//! Where the program blocks `SIGURG`, the kernel is told to block this carrier, and a `SIGURG` of the
//! program's that must wait is sent again as the carrier. So the kernel itself saves and restores the
//! state, keeps the signal pending, and picks the thread for it, while samples go on.

use std::ffi::c_int;

use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, siginfo_t};

use super::handler::{self, SIGNAL};
use crate::signal::{self, change_mask};
use crate::{local, process, threads};

pub(crate) const CARRIER: c_int = libc::SIGSTKFLT;
pub(crate) const SIGNAL_BIT: u64 = signal::bit(SIGNAL);
pub(crate) const CARRIER_BIT: u64 = signal::bit(CARRIER);
pub(crate) const BOTH: u64 = SIGNAL_BIT | CARRIER_BIT;
/// Tells a carrier from a true `SIGSTKFLT`: as its `si_errno`, or its value from `pthread_sigqueue`.
pub(crate) const MARK: c_int = 0x726f_6375;

/// Such a set comes from `sigfillset`, and does not mean `SIGSTKFLT` in particular.
fn is_filled(set: u64) -> bool {
    set.count_ones() > 32
}

/// What the kernel is given in place of a set of the program's.
pub(crate) fn for_kernel(set: u64) -> u64 {
    let has_carrier = set & SIGNAL_BIT != 0 || set & CARRIER_BIT != 0 && !is_filled(set);
    set & !BOTH | if has_carrier { CARRIER_BIT } else { 0 }
}

/// The same for a call in which no sample is wanted.
pub(crate) fn with_carrier(set: u64) -> u64 {
    for_kernel(set) | set & SIGNAL_BIT
}

/// The same for a handler with these flags. An alternate stack may have no room for a sample.
pub(crate) fn for_handler(set: u64, flags: c_int) -> u64 {
    if flags & libc::SA_ONSTACK == 0 { for_kernel(set) } else { with_carrier(set) }
}

/// The calling thread's mask as the program must see it, given the kernel's.
pub(crate) fn for_program(mask: u64) -> u64 {
    let last_set = mask & !BOTH | local::current().believed_mask.get();
    if for_kernel(last_set) == mask {
        return last_set;
    }
    // A signal handler, a jump or a change of context has set the mask since.
    let signal = if mask & BOTH != 0 { SIGNAL_BIT } else { 0 };
    mask & !BOTH | signal | if is_filled(mask) { CARRIER_BIT } else { 0 }
}

pub(crate) fn believe(mask: u64) {
    local::current().believed_mask.set(mask & BOTH);
}

pub(crate) fn programs_mask() -> u64 {
    for_program(change_mask(SIG_BLOCK, 0))
}

/// Has `change` do what the program asked of `sigprocmask`, and return the kernel's old mask.
pub(crate) fn change_programs_mask(
    how: c_int,
    set: u64,
    change: impl FnOnce(u64) -> Option<u64>,
) -> Option<u64> {
    let passed = match how {
        SIG_UNBLOCK if set & BOTH != 0 => {
            let stays = for_kernel(programs_mask() & !set) & CARRIER_BIT;
            (set | BOTH) & !stays
        }
        _ => for_kernel(set),
    };
    let old = for_program(change(passed)?);
    believe(match how {
        SIG_BLOCK => old | set,
        SIG_UNBLOCK => old & !set,
        _ => set,
    });
    Some(old)
}

/// Lets samples through to a thread that has just started, and is outside the shelter.
pub(super) fn adopt_mask() {
    let mask = change_mask(SIG_BLOCK, 0);
    if for_kernel(mask & !BOTH | local::current().believed_mask.get()) != mask {
        believe(mask);
        change_mask(SIG_SETMASK, for_kernel(mask));
    }
}

/// Gives the kernel the program's own mask, for another program to inherit. Returns the old one.
pub(crate) fn reveal_mask() -> u64 {
    change_mask(SIG_SETMASK, programs_mask())
}

/// Whether an `exec` would find anything that is not as the program has set it.
pub(crate) fn hides_anything() -> bool {
    super::takes_stacks() && (programs_mask() & BOTH != 0 || handler::hides_ignoring())
}

/// Undoes the disguise for an `exec`. Should that fail, only samples are lost.
pub(crate) fn reveal_all() {
    let mask = programs_mask();
    change_mask(SIG_BLOCK, BOTH);
    handler::reveal_ignoring();
    // The thread and the process can each have one.
    for mut info in [(); 2].map(|()| signal::take_info(CARRIER_BIT)).into_iter().flatten() {
        unwrap(&mut info);
        send_again(&info);
    }
    change_mask(SIG_SETMASK, mask);
}

/// Makes a `SIGURG` of the program's wait until a thread takes it.
pub(super) fn hold(info: &siginfo_t) {
    let mut carried = *info;
    (carried.si_signo, carried.si_errno) = (CARRIER, MARK);
    send_again(&carried);
}

/// Only the code tells whether a signal was for one thread.
pub(super) fn send_again(info: &siginfo_t) {
    let (pid, tid, number) = (process::own_pid(), threads::own_tid(), info.si_signo);
    // SAFETY: the calls only read the structure. The kernel takes any code only from a thread that
    // names itself, and the second call then sends to its whole process.
    unsafe {
        match info.si_code {
            libc::SI_TKILL => libc::syscall(libc::SYS_rt_tgsigqueueinfo, pid, tid, number, info),
            _ => libc::syscall(libc::SYS_rt_sigqueueinfo, tid, number, info),
        }
    };
}

/// The code of the `SIGURG` that a signal with these fields carries, if it carries one.
pub(crate) fn carried_code(
    number: c_int,
    errno: c_int,
    code: c_int,
    value: c_int,
) -> Option<c_int> {
    match (number, errno, code, value) {
        (CARRIER, MARK, ..) => Some(code),
        (CARRIER, _, libc::SI_QUEUE, MARK) => Some(libc::SI_TKILL),
        _ => None,
    }
}

/// Turns a carrier back into what it carries.
pub(crate) fn unwrap(info: &mut siginfo_t) {
    // SAFETY: the kernel fills in the whole structure.
    let value = unsafe { info.si_value().sival_ptr.addr() } as c_int;
    if let Some(code) = carried_code(info.si_signo, info.si_errno, info.si_code, value) {
        (info.si_signo, info.si_errno, info.si_code) = (SIGNAL, 0, code);
    }
}
