//! The tasks of libgomp.
//!
//! It copies a task's data and reads parts of it, so that cannot be wrapped as a region's is. Instead
//! each function that is the body of a task gets a stub of its own, which libgomp calls in its place.

use std::arch::naked_asm;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use super::constructs::Construct;
use super::gomp::Body;
use super::places::Place;
use super::{nesting, task_order};
use crate::hooks::got::Hook;
use crate::shelter;
use crate::wrappers::callbacks::give_way;
use crate::wrappers::pointer::Pointer;
use crate::wrappers::waits;

const STUBS: usize = 1024;
const STUB_LENGTH: usize = 16;

/// What each stub stands for, by open addressing.
static BODIES: [AtomicUsize; STUBS] = [const { AtomicUsize::new(0) }; _];
/// How much of their data tells apart the tasks of each stub.
static HASHED_BYTES: [AtomicU8; STUBS] = [const { AtomicU8::new(0) }; _];
const MOST_HASHED_BYTES: usize = 64;

/// Each hook exchanges the first argument, and jumps on with the others where they are.
macro_rules! hooks {
    ($($name:literal => $function:ident,)*) => {
        &[$(crate::hooks::assembled!(
            $name,
            [
                ".irp register, rsi, rdx, rcx, r8, r9",
                "push \\register",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                "mov rsi, rsp",
                "call {function}",
                "mov rdi, rax",
                ".irp register, r9, r8, rcx, rdx, rsi",
                "pop \\register",
                ".cfi_adjust_cfa_offset -8",
                ".endr",
                "jmp qword ptr [rip + {original}]",
            ],
            function = $function
        ),)*]
    };
}

pub(super) static HOOKS: &[Hook] = hooks! {
    c"GOMP_task" => create_task,
    c"GOMP_taskloop" => create_tasks,
    c"GOMP_taskloop_ull" => create_tasks,
};

/// The other arguments of `GOMP_task`, as its hook and its caller have pushed them.
#[repr(C)]
struct Arguments {
    _if_clause_and_alignment: [usize; 2],
    length: usize,
    copy_function: usize,
    data: usize,
    _return_address: usize,
    flags: u32,
    /// Only with the flag: older compilers pass none.
    dependences: usize,
}

extern "C" fn create_task(body: usize, arguments: *const Arguments) -> usize {
    const DEPENDS: u32 = 1 << 3;
    const DETACHES: u32 = 1 << 13;
    let Some(index) = index_of(body) else { return body };
    if waits::is_on() {
        // SAFETY: the hook passes their address, and the caller's frame goes on above them.
        let Arguments { length, copy_function, data, flags, dependences, .. } =
            unsafe { arguments.read() };
        let is_copied_as_it_is = copy_function == 0 && flags & DETACHES == 0;
        let length = if is_copied_as_it_is { length.min(MOST_HASHED_BYTES) } else { 0 };
        HASHED_BYTES[index].store(length as u8, Relaxed);
        task_order::created(number_of(index, data));
        if flags & DEPENDS != 0 {
            note_dependences(Pointer::at(dependences));
        }
    }
    first_stub() + index * STUB_LENGTH
}

extern "C" fn create_tasks(body: usize) -> usize {
    let Some(index) = index_of(body) else { return body };
    task_order::created(number_of(index, 0));
    first_stub() + index * STUB_LENGTH
}

/// Nothing can be added to a task, so it is known by its body and the start of its data.
fn number_of(index: usize, data: usize) -> u64 {
    let length = if data == 0 { 0 } else { HASHED_BYTES[index].load(Relaxed).into() };
    let bytes = (0..length).map(|place| Pointer::at(data).read::<u8>(place));
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x100_0000_01b3);
    bytes.map(u64::from).fold(mix(0, index as u64 + 1), mix)
}

/// The list has its counts, and then the addresses, those that are written first. From gcc 9 on it may
/// begin with a 0, have more counts, and end with the addresses of `depobj` objects.
fn note_dependences(list: Pointer) {
    const IN: usize = 1;
    let word = |index| list.read::<usize>(index);
    let (first, count, written, plain) = match word(0) {
        0 if word(1) == 0 => return,
        0 => (5, word(1), word(2) + word(3), word(2) + word(3) + word(4)),
        count => (2, count, word(1), count),
    };
    for index in 0..count {
        let address = word(first + index);
        if index < plain {
            task_order::depends(address, index < written);
        } else {
            let [address, kind] = Pointer::at(address).read::<[usize; 2]>(0);
            task_order::depends(address, kind != IN);
        }
    }
}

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

fn index_of(body: usize) -> Option<usize> {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    let is_its = |&index: &usize| match BODIES[index].load(Acquire) {
        0 => BODIES[index]
            .compare_exchange(0, body, AcqRel, Acquire)
            .err()
            .is_none_or(|it| it == body),
        owner => owner == body,
    };
    if let Some(index) = (0..STUBS).map(|step| (body / 16 + step) % STUBS).find(is_its) {
        return Some(index);
    }
    if !HAS_TOLD.load(Relaxed) {
        let cause = || format!("the program has run over {STUBS} different ones");
        shelter::run(|| give_way(&HAS_TOLD, "Any further task construct of libgomp", &cause()));
    }
    None
}

unsafe extern "C-unwind" fn run(data: *const usize, in_stub: usize) {
    let index = (in_stub - first_stub()) / STUB_LENGTH % STUBS;
    let body = BODIES[index].load(Acquire);
    if nesting::begin(Construct::Task, Place::at(body)) {
        task_order::runs(|| number_of(index, data.addr()));
    }
    // SAFETY: libgomp was given this function to call with the data.
    unsafe { std::mem::transmute::<usize, Body>(body)(data) };
    nesting::end(Construct::Task);
}
