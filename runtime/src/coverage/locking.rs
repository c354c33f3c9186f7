//! Takes the `lock` prefix off a module's counters, and puts it back before anyone else can count.
//!
//! The file has the prefixes, so whatever fails on the way in only costs time. They come back when a
//! second thread enters the module, and before a `fork`. One byte changes and the instruction keeps its
//! length, so a thread that runs meanwhile sees one form or the other. The `mprotect` at the end
//! interrupts every processor that runs this process, and none sees the old form after it.

use std::arch::{asm, naked_asm};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};

use rocprof_sys_recording::coverage::{Guard, INCREMENT_LENGTH, LOCKED_INCREMENT, NO_LOCK};
use rustix::mm::{self, MprotectFlags};
use rustix::thread::{Timespec, nanosleep};

use super::Counted;
use crate::shelter;

const LOCK: u8 = LOCKED_INCREMENT[0];
/// In place of a thread pointer while the prefixes come back.
const BEING_LOCKED: usize = 1;

/// The descriptors of the modules without prefixes. Further modules keep theirs.
static UNLOCKED: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; 256];
/// Other processes share the file then, and may load the same module.
static HAS_FORKED: AtomicBool = AtomicBool::new(false);

/// Lets the calling thread count without the prefixes.
pub(super) fn unlock(module: Counted) {
    let (guard, descriptor) = (module.guard(), module.address(0));
    let claim = |slot: &AtomicUsize| slot.compare_exchange(0, descriptor, SeqCst, SeqCst).is_ok();
    if HAS_FORKED.load(SeqCst) || !UNLOCKED.iter().any(claim) {
        return;
    }
    guard.descriptor.store(descriptor, SeqCst);
    guard.lock_counters.store((on_other_thread as *const ()).addr(), SeqCst);
    guard.sole_thread.store(BEING_LOCKED, SeqCst);
    let is_unlocked = set_prefixes(module, NO_LOCK);
    guard.sole_thread.store(if is_unlocked { thread_pointer() } else { 0 }, SeqCst);
}

/// For a module that is about to be unloaded. Its counts are in the file already.
pub(crate) fn forget(descriptor: usize) {
    for slot in &UNLOCKED {
        let _ = slot.compare_exchange(descriptor, 0, SeqCst, SeqCst);
    }
}

/// Has `fork` call [`before_fork`], also where libc forks by itself, as `daemon` does.
pub(super) fn watch_forks() {
    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        // `pthread_atfork` is a wrapper that needs the start files, which the runtime lacks.
        safe fn __register_atfork(
            prepare: Handler,
            parent: Handler,
            child: Handler,
            owner: usize,
        ) -> i32;
    }
    __register_atfork(Some(before_fork), None, None, 0);
}

/// Parent and child will count in the same pages.
pub(crate) extern "C" fn before_fork() {
    HAS_FORKED.store(true, SeqCst);
    for descriptor in UNLOCKED.iter().map(|slot| slot.load(SeqCst)).filter(|&it| it != 0) {
        shelter::run(|| {
            lock(descriptor);
            forget(descriptor);
        });
    }
}

/// Returns when the module's counters have their prefixes, whichever thread puts them back.
fn lock(descriptor: usize) {
    // SAFETY: the module is running, or is listed and so has not been unloaded.
    let Some(module) = (unsafe { Counted::at(descriptor) }) else { return };
    let state = &module.guard().sole_thread;
    loop {
        match state.load(SeqCst) {
            0 => return,
            BEING_LOCKED => _ = nanosleep(&Timespec { tv_sec: 0, tv_nsec: 100_000 }),
            thread if state.compare_exchange(thread, BEING_LOCKED, SeqCst, SeqCst).is_ok() => {
                if !set_prefixes(module, LOCK) {
                    reload_code(module);
                }
                state.store(0, SeqCst);
            }
            _ => {}
        }
    }
}

/// What a module's guard calls, with its [`Guard`] in `rcx`.
#[unsafe(naked)]
extern "C" fn on_other_thread() {
    extern "C" fn sheltered(guard: &Guard) {
        shelter::guarded(|| lock(guard.descriptor.load(SeqCst)));
    }
    naked_asm!(
        ".cfi_startproc",
        "push rdi",
        ".cfi_adjust_cfa_offset 8",
        "push rsi",
        ".cfi_adjust_cfa_offset 8",
        "mov rdi, rcx",
        "lea rsi, [rip + {sheltered}]",
        "call {switch}",
        "pop rsi",
        ".cfi_adjust_cfa_offset -8",
        "pop rdi",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
        sheltered = sym sheltered,
        switch = sym shelter::switch::<false>,
    )
}

fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI puts the thread pointer's own value at its address.
    unsafe { asm!("mov {}, qword ptr fs:[0]", out(reg) pointer, options(nostack, readonly)) };
    pointer
}

fn code_of(module: Counted) -> (*mut u8, usize) {
    let coverage = &module.descriptor.coverage;
    (module.address(coverage.code_offset) as *mut u8, coverage.code_length as usize)
}

/// Gives every counter the prefix. False if the code may not be written.
fn set_prefixes(module: Counted, prefix: u8) -> bool {
    let ((start, len), counters) = (code_of(module), module.counters());
    let executable = MprotectFlags::READ | MprotectFlags::EXEC;
    // SAFETY: the pages are the module's new code, and stay executable.
    let protect = |flags| unsafe { mm::mprotect(start.cast(), len, flags) }.is_ok();
    if !protect(executable | MprotectFlags::WRITE) {
        return false;
    }
    // SAFETY: the advice only copies at once the pages that the stores would copy one by one.
    let _ = unsafe { mm::madvise(start.cast(), len, mm::Advice::LinuxPopulateWrite) };

    // Nothing else in the code refers to a counter, so the operand tells an increment from data.
    let finder = memchr::memmem::Finder::new(&LOCKED_INCREMENT[1..]);
    let mut next = 1;
    while next < len {
        // SAFETY: the bytes are mapped, and the slice is not used after the store below.
        let rest = unsafe { std::slice::from_raw_parts(start.add(next), len - next) };
        let Some(found) = finder.find(rest) else { break };
        let Some(&operand) = rest[found + 3..].first_chunk() else { break };
        let instruction = start.wrapping_add(next + found - 1);
        let end = instruction.addr() + INCREMENT_LENGTH;
        let target = end.wrapping_add_signed(i32::from_le_bytes(operand) as isize);
        if counters.contains(&target) && target.is_multiple_of(8) {
            // SAFETY: the byte is writable. A debugger's breakpoint in it stays.
            let byte = unsafe { AtomicU8::from_ptr(instruction) };
            if matches!(byte.load(Relaxed), LOCK | NO_LOCK) {
                byte.store(prefix, Relaxed);
            }
        }
        next += found + 3;
    }
    protect(executable);
    true
}

/// Goes back to the code in the file, for a process that has since forbidden writable code.
fn reload_code(module: Counted) {
    let (start, len) = code_of(module);
    // SAFETY: the pages are a private mapping of the file, which differs only in the prefixes.
    let _ = unsafe { mm::madvise(start.cast(), len, mm::Advice::LinuxDontNeed) };
}
