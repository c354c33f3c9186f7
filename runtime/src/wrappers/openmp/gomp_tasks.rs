//! The tasks of libgomp.
//!
//! It copies a task's data and reads parts of it, so that cannot be wrapped as a region's is. Instead
//! each function that is the body of a task gets a stub of its own, which libgomp calls in its place.

use std::arch::naked_asm;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::constructs::Construct;
use super::gomp::Body;
use super::nesting;
use super::places::Place;
use crate::hooks::got::Hook;
use crate::shelter;
use crate::wrappers::callbacks::give_way;

const STUBS: usize = 1024;
const STUB_LENGTH: usize = 16;

/// What each stub stands for, by open addressing.
static BODIES: [AtomicUsize; STUBS] = [const { AtomicUsize::new(0) }; _];

/// Each hook exchanges the first argument, and jumps on with the others where they are.
macro_rules! hooks {
    ($($name:literal)*) => {
        &[$(crate::hooks::assembled!(
            $name,
            [
                ".irp register, rsi, rdx, rcx, r8, r9",
                "push \\register",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                "call {function}",
                "mov rdi, rax",
                ".irp register, r9, r8, rcx, rdx, rsi",
                "pop \\register",
                ".cfi_adjust_cfa_offset -8",
                ".endr",
                "jmp qword ptr [rip + {original}]",
            ],
            function = stub_of
        ),)*]
    };
}

pub(super) static HOOKS: &[Hook] = hooks!(c"GOMP_task" c"GOMP_taskloop" c"GOMP_taskloop_ull");

/// Each passes an address inside itself to [`run`].
#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    naked_asm!(
        ".cfi_startproc",
        ".rept {count}",
        "endbr64",
        "lea rsi, [rip]",
        // A jump that the assembler cannot shorten.
        ".byte 0xe9",
        ".long {run} - . - 4",
        ".endr",
        ".cfi_endproc",
        count = const STUBS,
        run = sym run,
    )
}

fn first_stub() -> usize {
    (stubs as *const ()).addr()
}

extern "C" fn stub_of(body: usize) -> usize {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    let is_its = |&index: &usize| match BODIES[index].load(Acquire) {
        0 => BODIES[index]
            .compare_exchange(0, body, AcqRel, Acquire)
            .err()
            .is_none_or(|it| it == body),
        owner => owner == body,
    };
    if let Some(index) = (0..STUBS).map(|step| (body / 16 + step) % STUBS).find(is_its) {
        return first_stub() + index * STUB_LENGTH;
    }
    if !HAS_TOLD.load(Relaxed) {
        let cause = || format!("the program has run over {STUBS} different ones");
        shelter::run(|| give_way(&HAS_TOLD, "Any further task construct of libgomp", &cause()));
    }
    body
}

unsafe extern "C-unwind" fn run(data: *const usize, in_stub: usize) {
    let body = BODIES[(in_stub - first_stub()) / STUB_LENGTH % STUBS].load(Acquire);
    nesting::begin(Construct::Task, Place::at(body));
    // SAFETY: libgomp was given this function to call with the data.
    unsafe { std::mem::transmute::<usize, Body>(body)(data) };
    nesting::end(Construct::Task);
}
