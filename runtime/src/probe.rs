//! The probe: the only code that runs for every event.
//!
//! It gets the tag in `ecx`, keeps everything but `rcx` and the flags, and uses 24 bytes of stack. It
//! takes no lock, and a signal handler with probes of its own may interrupt it anywhere:
//!
//! 1. One unlocked `xadd` on the [`Cursor`](crate::buffer::Cursor) reserves a slot. The result is
//!    negative if the buffer is full, or if a fork has wiped the cursor.
//! 2. An `or` of the tag into the zeroed slot commits it. If a handler drained the buffer in between,
//!    the drain has poisoned the slot. Then the result is negative, and the probe starts again.
//!
//! A slot stays poisoned, so the interrupted probe may come back at any time, or never.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use rocprof_sys_recording::probe::{Kind, SiteId, Slot, frame_of};

use crate::buffer::Cursor;
use crate::clock::{self, Source};
use crate::local::{self, Local};
use crate::{components, shelter};

/// Defines a probe, given the code that reads its clock into `rdx` and may change `rax` and `rsi`.
macro_rules! probe {
    ($name:ident, [$($read_clock:literal),* $(,)?], $($operands:tt)*) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "endbr64",
                "push rax", ".cfi_adjust_cfa_offset 8",
                "push rdx", ".cfi_adjust_cfa_offset 8",
                "push rsi", ".cfi_adjust_cfa_offset 8",
                "2:",
                $($read_clock,)*
                "mov rsi, qword ptr [rip + runtime_local@GOTTPOFF]",
                "mov rsi, qword ptr fs:[rsi + {cursor}]",
                "test rsi, rsi",
                "jz 4f",
                "movabs rax, {step}",
                "xadd [rsi], rax",
                "js 4f",
                "shl rax, 16",
                "shr rax, 16",
                "lea rsi, [rsp + 40]",
                "shr rsi, 3",
                "mov [rax + {time}], rdx",
                "mov [rax + {frame}], esi",
                "or [rax + {tag}], ecx",
                "js 2b",
                "3:",
                "pop rsi", ".cfi_adjust_cfa_offset -8",
                "pop rdx", ".cfi_adjust_cfa_offset -8",
                "pop rax", ".cfi_adjust_cfa_offset -8",
                "ret",
                // Not `.cfi_restore_state`: LLVM counts later adjustments from the offset before it.
                ".cfi_def_cfa_offset 32",
                "4:",
                "mov rsi, qword ptr [rip + runtime_local@GOTTPOFF]",
                "cmp byte ptr fs:[rsi + {is_inside}], 0",
                "jne 3b",
                "push rdi", ".cfi_adjust_cfa_offset 8",
                "push rcx", ".cfi_adjust_cfa_offset 8",
                "push rdx", ".cfi_adjust_cfa_offset 8",
                "mov rdi, rsp",
                "lea rsi, [rip + {slow_path}]",
                "call {switch}",
                "add rsp, 16", ".cfi_adjust_cfa_offset -16",
                "pop rdi", ".cfi_adjust_cfa_offset -8",
                "jmp 3b",
                ".cfi_endproc",
                cursor = const offset_of!(Local, probe_cursor),
                is_inside = const offset_of!(Local, is_inside),
                step = const Cursor::STEP,
                time = const offset_of!(Slot, time),
                frame = const offset_of!(Slot, frame),
                tag = const offset_of!(Slot, tag),
                slow_path = sym slow_path,
                switch = sym shelter::switch::<false>,
                $($operands)*
            )
        }
    };
}

probe!(with_counter, ["rdtsc", "shl rdx, 32", "or rdx, rax"],);

// A real system call: the vDSO reads the counter too, and promises nothing about the registers.
probe!(
    with_kernel_clock,
    [
        "push rdi", ".cfi_adjust_cfa_offset 8",
        "push rcx", ".cfi_adjust_cfa_offset 8",
        "push r11", ".cfi_adjust_cfa_offset 8",
        "sub rsp, 16", ".cfi_adjust_cfa_offset 16",
        "mov edi, {monotonic}", "mov rsi, rsp", "mov eax, {clock_gettime}",
        "syscall",
        "imul rax, [rsp], 1000000000",
        "add rax, [rsp + 8]",
        "mul qword ptr [rip + {scale}]",
        "shld rdx, rax, 32",
        "add rdx, [rip + {offset}]",
        "add rsp, 16", ".cfi_adjust_cfa_offset -16",
        "pop r11", ".cfi_adjust_cfa_offset -8",
        "pop rcx", ".cfi_adjust_cfa_offset -8",
        "pop rdi", ".cfi_adjust_cfa_offset -8",
    ],
    monotonic = const libc::CLOCK_MONOTONIC,
    clock_gettime = const libc::SYS_clock_gettime,
    scale = sym clock::KERNEL_SCALE,
    offset = sym clock::KERNEL_OFFSET,
);

/// The program's stack, from where a probe's slow path left it up to the site.
#[repr(C)]
struct Pushed {
    time: u64,
    tag: u64,
    /// Four registers, the return address, and the `rcx` that the site's stub saved.
    _saved: [u64; 6],
}

extern "C" fn slow_path(pushed: &Pushed) {
    let frame = frame_of(std::ptr::from_ref(pushed).wrapping_add(1).addr() as u64);
    let slot = Slot { time: pushed.time, frame, tag: pushed.tag as u32 };
    shelter::guarded(|| components::record(&[slot]));
}

/// The probe for the clock in use.
pub(crate) fn address() -> usize {
    let probe = match clock::source() {
        _ if crate::causal::is_on() => crate::causal::points::probe as *const (),
        Source::Counter => with_counter as *const (),
        Source::Kernel => with_kernel_clock as *const (),
    };
    probe.addr()
}

/// Records an event of the calling thread, as fast as a site does. Safe in a signal handler.
#[inline]
pub(crate) fn record(kind: Kind, site: SiteId) {
    // SAFETY: this is the probe's calling convention. With no stub's push before the call, the frame
    // comes out one word higher, which is still at or below this function's return address.
    unsafe { asm!("call {}", in(reg) address(), inout("ecx") kind.tag(site) => _) };
}

/// Records a slot that the caller has filled in, by the probe's two steps. Safe in a signal handler.
#[inline(always)]
pub(crate) fn put(slot: Slot) {
    while let Some(cursor) = local::current().probe_cursor.get() {
        let (is_full, is_poisoned): (u8, u8);
        // SAFETY: the cursor is this thread's, and unless it is negative it leads to a free slot.
        unsafe {
            asm!(
                "xadd [{cursor}], {place}",
                "sets {is_full}",
                "js 2f",
                "shl {place}, 16",
                "shr {place}, 16",
                "mov [{place} + {time}], {its_time}",
                "mov [{place} + {frame}], {its_frame:e}",
                "or [{place} + {tag}], {its_tag:e}",
                "2:",
                "sets {is_poisoned}",
                cursor = in(reg) cursor,
                place = inout(reg) Cursor::STEP => _,
                its_time = in(reg) slot.time,
                its_frame = in(reg) slot.frame,
                its_tag = in(reg) slot.tag,
                is_full = out(reg_byte) is_full,
                is_poisoned = out(reg_byte) is_poisoned,
                time = const offset_of!(Slot, time),
                frame = const offset_of!(Slot, frame),
                tag = const offset_of!(Slot, tag),
                options(nostack),
            );
        }
        match (is_poisoned, is_full) {
            (0, _) => return,
            (_, 0) => {}
            _ => break,
        }
    }
    put_slowly(slot);
}

#[cold]
#[inline(never)]
fn put_slowly(slot: Slot) {
    if !local::current().is_inside.get() {
        shelter::run(|| components::record(&[slot]));
    }
}
