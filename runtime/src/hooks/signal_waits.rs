//! The calls in which a sampled program waits for signals, or asks which are pending. They give it its
//! own `SIGURG`, which may come as the [`carrier`], and never a sample's.

use std::ffi::{CStr, c_int};
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use libc::{siginfo_t, signalfd_siginfo};

use super::got::Hook;
use super::instead::{Next, Set, address, instead};
use crate::local;
use crate::sampling::carrier::{self, BOTH, CARRIER_BIT, SIGNAL_BIT};
use crate::sampling::handler::{self, SIGNAL};

instead! { HOOKS:
    c"sigpending" => list_pending(set),
    c"sigwait" => take_number(set, number),
    c"sigwaitinfo" => take_without_limit(set, info),
    c"sigtimedwait" => take(set, info, timeout),
    c"signalfd" => open_descriptor(descriptor, set, flags),
    c"sigsuspend" => suspend(mask),
    c"ppoll" => wait_with_fourth(descriptors, count, timeout, mask, unused),
    c"__ppoll_chk" => wait_with_fourth(descriptors, count, timeout, mask, size),
    c"epoll_pwait" => wait_with_fifth(epoll, events, count, timeout, mask),
    c"epoll_pwait2" => wait_with_fifth(epoll, events, count, timeout, mask),
    c"pselect" => wait_with_sixth(count, reads, writes, errors, timeout, mask),
}

/// Whether a `signalfd` of the program's takes `SIGURG`.
static HAS_DESCRIPTOR: AtomicBool = AtomicBool::new(false);

/// Until there is such a descriptor, these hooks only jump to the original.
macro_rules! reads {
    ($($name:literal),*) => {
        pub(super) static READS: &[Hook] = &[$({
            static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
            unsafe extern "C-unwind" fn checked(a: usize, b: usize, c: usize, d: usize) -> isize {
                // SAFETY: these are the original's arguments.
                unsafe { read(($name, &ORIGINAL), [a, b, c, d]) }
            }
            #[unsafe(naked)]
            unsafe extern "C" fn replacement() {
                std::arch::naked_asm!(
                    ".cfi_startproc",
                    "endbr64",
                    "cmp byte ptr [rip + {has_descriptor}], 0",
                    "jne {checked}",
                    "jmp qword ptr [rip + {original}]",
                    ".cfi_endproc",
                    has_descriptor = sym HAS_DESCRIPTOR,
                    checked = sym checked,
                    original = sym ORIGINAL,
                )
            }
            Hook { name: $name, replacement, original: &ORIGINAL }
        },)*];
    };
}
reads!(c"read", c"__read_chk");

/// # Safety
/// These are `read` or `__read_chk`, and its arguments.
unsafe fn read((name, original): (&CStr, &AtomicUsize), arguments: [usize; 4]) -> isize {
    const ANON_INODE_FS_MAGIC: i64 = 0x0904_1934;
    // SAFETY: as the caller promises. Only what the call has filled in is touched.
    unsafe {
        let length = Next::of(name, original).call(arguments) as isize;
        let is_from_kernel = || {
            let system = rustix::fs::fstatfs(BorrowedFd::borrow_raw(arguments[0] as c_int));
            system.is_ok_and(|it| it.f_type == ANON_INODE_FS_MAGIC)
        };
        let (bytes, size) = (length.max(0) as usize, size_of::<signalfd_siginfo>());
        for index in 0..if bytes.is_multiple_of(size) { bytes / size } else { 0 } {
            let place = (arguments[1] as *mut signalfd_siginfo).add(index);
            let mut it = place.read_unaligned();
            let number = it.ssi_signo.cast_signed();
            let code = carrier::carried_code(number, it.ssi_errno, it.ssi_code, it.ssi_int);
            if let Some(code) = code.filter(|_| is_from_kernel()) {
                (it.ssi_signo, it.ssi_errno, it.ssi_code) = (SIGNAL.cast_unsigned(), 0, code);
                place.write_unaligned(it);
            }
        }
        length
    }
}

/// # Safety
/// These are `signalfd` and its arguments.
unsafe fn open_descriptor(next: Next, descriptor: usize, set: *const u64, flags: usize) -> usize {
    // SAFETY: as the caller promises.
    unsafe {
        let passed = set.as_ref().map(|&set| {
            HAS_DESCRIPTOR.fetch_or(set & SIGNAL_BIT != 0, Ordering::Relaxed);
            Set::new(carrier::for_kernel(set))
        });
        next.call([descriptor, passed.as_ref().map_or(0, |it| address(it)), flags])
    }
}

/// # Safety
/// These are `sigpending` and its argument.
unsafe fn list_pending(next: Next, set: *mut u64) -> c_int {
    // SAFETY: as the caller promises.
    unsafe {
        let result = next.call([address(set)]) as c_int;
        if result == 0 && *set & BOTH != 0 {
            let blocks_signal = carrier::programs_mask() & SIGNAL_BIT != 0;
            let carried = if blocks_signal { SIGNAL_BIT } else { CARRIER_BIT };
            *set = *set & !BOTH | if *set & CARRIER_BIT != 0 { carried } else { 0 };
        }
        result
    }
}

/// # Safety
/// These are `sigtimedwait` and its arguments.
unsafe fn take(next: Next, set: *const u64, info: *mut siginfo_t, timeout: usize) -> c_int {
    // SAFETY: as the caller promises, and all zeros is a valid structure.
    unsafe {
        let Some(set) = set.as_ref().filter(|&set| set & BOTH != 0) else {
            return next.call([address(set), address(info), timeout]) as c_int;
        };
        let (set, mut taken) = (Set::new(carrier::with_carrier(*set)), std::mem::zeroed());
        // A sample's signal can only be there at the start, so the wait gets no longer.
        loop {
            if next.call([address(&set), address(&raw mut taken), timeout]) as c_int == -1 {
                return -1;
            }
            if !handler::is_ours(&taken) {
                break;
            }
        }
        carrier::unwrap(&mut taken);
        // As libc does.
        if taken.si_code == libc::SI_TKILL {
            taken.si_code = libc::SI_USER;
        }
        if let Some(info) = info.as_mut() {
            *info = taken;
        }
        taken.si_signo
    }
}

/// # Safety
/// These are `sigwaitinfo` and its arguments.
unsafe fn take_without_limit(next: Next, set: *const u64, info: *mut siginfo_t) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { take(next, set, info, 0) }
}

/// # Safety
/// These are `sigwait` and its arguments.
unsafe fn take_number(next: Next, set: *const u64, number: *mut c_int) -> c_int {
    // SAFETY: as the caller promises.
    unsafe {
        let is_concerned = set.as_ref().is_some_and(|set| set & BOTH != 0);
        let Some(timed) = Next::named(c"sigtimedwait", HOOKS).filter(|_| is_concerned) else {
            return next.call([address(set), address(number)]) as c_int;
        };
        loop {
            match (take(timed, set, std::ptr::null_mut(), 0), *libc::__errno_location()) {
                (-1, libc::EINTR) => {}
                (-1, error) => return error,
                (taken, _) => {
                    *number = taken;
                    return 0;
                }
            }
        }
    }
}

/// # Safety
/// These are a function and its arguments, of which the one at `place` is the mask to wait with.
unsafe fn wait<const COUNT: usize>(
    next: Next,
    mut arguments: [usize; COUNT],
    place: usize,
) -> usize {
    // SAFETY: as the caller promises.
    unsafe {
        let Some(&mask) = (arguments[place] as *const u64).as_ref() else {
            return next.call(arguments);
        };
        let (passed, awaits) =
            (Set::new(carrier::with_carrier(mask)), &local::current().awaits_sample_signal);
        arguments[place] = address(&passed);
        let before = awaits.replace(mask & SIGNAL_BIT == 0);
        let result = next.call(arguments);
        awaits.set(before);
        result
    }
}

macro_rules! waits {
    ($($function:ident($($argument:ident),*) at $place:literal,)*) => {$(
        /// # Safety
        /// As for [`wait`].
        unsafe fn $function(next: Next, $($argument: usize),*) -> usize {
            // SAFETY: as the caller promises.
            unsafe { wait(next, [$($argument),*], $place) }
        }
    )*};
}
waits! {
    suspend(a) at 0,
    wait_with_fourth(a, b, c, d, e) at 3,
    wait_with_fifth(a, b, c, d, e) at 4,
    wait_with_sixth(a, b, c, d, e, f) at 5,
}
