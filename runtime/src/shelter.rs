//! The shelter: where all of the runtime's slow work runs, unseen by the program.
//!
//! Inside it, signals are blocked, the stack is one of the runtime's own, and probes record
//! nothing, so a call from the runtime into the program's own `syscall` or `write` is neither counted
//! nor a recursion. On the way out, the registers (general, x87, SSE, AVX, AVX-512), `MXCSR`,
//! `errno` and the signal mask are as they were. It takes about 120 bytes of the caller's stack.
//!
//! Stacks come from a pool that grows to the number of threads that were ever inside at once. The top
//! of a stack holds the link to the next one and a busy flag; the `XSAVE` area lies below that.

use std::arch::naked_asm;
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::local::{self, Local};
use crate::mapping::PAGE;

const STACK_SIZE: usize = 512 << 10;
/// Every component that compiled code or libc may touch: x87, SSE, AVX, AVX-512 and APX. The runtime
/// never uses the AMX tiles, whose 8 KiB would be most of the cost.
const XSAVE_COMPONENTS: u32 = 0b1110_0111 | 1 << 19;
/// In the standard layout, those components end at byte 2688.
const XSAVE_SIZE: usize = 3072;
const DEFAULT_MXCSR: u32 = 0x1f80;

static FIRST_STACK: AtomicUsize = AtomicUsize::new(0);
static HAS_XSAVE: AtomicBool = AtomicBool::new(false);

/// Asks the processor, once, how to save its state. Must run before the first entry.
pub(crate) fn start() {
    const OSXSAVE: u32 = 1 << 27;
    HAS_XSAVE.store(std::arch::x86_64::__cpuid(1).ecx & OSXSAVE != 0, Ordering::Relaxed);
}

/// Runs `work` in the shelter. None if it panicked, which the program survives.
pub(crate) fn run<T>(work: impl FnOnce() -> T) -> Option<T> {
    enter::<false, _, _>(work)
}

/// The same for a handler that blocks every signal, and whose vector registers the kernel has saved.
pub(crate) fn run_in_handler<T>(work: impl FnOnce() -> T) -> Option<T> {
    enter::<true, _, _>(work)
}

fn enter<const IN_HANDLER: bool, T, F: FnOnce() -> T>(work: F) -> Option<T> {
    extern "C" fn call<T, F: FnOnce() -> T>(job: &mut (Option<F>, Option<T>)) {
        job.1 = job.0.take().and_then(guarded);
    }
    if local::current().is_inside.get() {
        return Some(work());
    }
    let mut job = (Some(work), None);
    // SAFETY: `call` takes a pointer to exactly this job.
    unsafe { switch::<IN_HANDLER>((&raw mut job).addr(), (call::<T, F> as *const ()).addr()) };
    job.1
}

/// The part of the shelter that can be written in Rust. Every target of [`switch`] starts here.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let local = local::current();
    local.set_inside(true);
    // SAFETY: the address is that of this thread's `errno`.
    let (errno, saved) = unsafe {
        let errno = libc::__errno_location();
        (errno, errno.read())
    };
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    // SAFETY: as above.
    unsafe { errno.write(saved) };
    local.set_inside(false);
    result
}

/// Calls `function(argument)` on a stack of the pool with signals blocked, and changes nothing but the
/// flags.
///
/// # Safety
/// `function` is the address of an `extern "C"` function that takes `argument` and does not unwind.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn switch<const IN_HANDLER: bool>(argument: usize, function: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi",
        "push rsi",
        "push rbx",
        ".cfi_offset rbx, -40",
        "push rax", "push rcx", "push rdx", "push r8", "push r9", "push r10", "push r11",
        // Block every signal; the program's mask replaces ours on the stack.
        "push -1",
        ".ifeq {in_handler}",
        "mov edi, {set_mask}", "mov rsi, rsp", "mov rdx, rsp", "mov r10d, 8",
        "mov eax, {sigprocmask}",
        "syscall",
        ".endif",

        // Take the stack that this thread had last, which is in its cache; else any free one.
        "mov rax, qword ptr [rip + runtime_local@GOTTPOFF]",
        "mov rbx, qword ptr fs:[rax + {last_stack}]",
        "test rbx, rbx",
        "jz 2f",
        "lock bts dword ptr [rbx + 8], 0",
        "jnc 6f",
        "2:",
        "lea rbx, [rip + {first_stack}]",
        "3:",
        "mov rbx, [rbx]",
        "test rbx, rbx",
        "jz 4f",
        "lock bts dword ptr [rbx + 8], 0",
        "jc 3b",
        "jmp 6f",
        // None is free: map one. Without memory, wait for another thread's.
        "4:",
        "xor edi, edi", "mov esi, {stack_size}", "mov edx, {read_write}", "mov r10d, {map_flags}",
        "mov r8, -1", "xor r9d, r9d", "mov eax, {mmap}",
        "syscall",
        "test rax, rax",
        "js 2b",
        "lea rbx, [rax + {stack_size} - 64]",
        "mov rdi, rax", "mov esi, {page}", "xor edx, edx", "mov eax, {mprotect}",
        "syscall",
        "mov dword ptr [rbx + 8], 1",
        "mov rax, [rip + {first_stack}]",
        "5:",
        "mov [rbx], rax",
        "lock cmpxchg [rip + {first_stack}], rbx",
        "jne 5b",
        "6:",
        "mov rax, qword ptr [rip + runtime_local@GOTTPOFF]",
        "mov qword ptr fs:[rax + {last_stack}], rbx",
        "lea rsp, [rbx - {xsave_size}]",

        ".ifeq {in_handler}",
        "mov eax, {components}", "xor edx, edx",
        "cmp byte ptr [rip + {has_xsave}], 0",
        "je 2f",
        "xsave64 [rsp]",
        "jmp 3f",
        "2:",
        "fxsave64 [rsp]",
        "3:",
        // The program may have unmasked floating-point exceptions.
        "mov dword ptr [rbx + 16], {mxcsr}",
        "ldmxcsr [rbx + 16]",
        "cld",
        ".endif",
        "mov rdi, [rbp - 8]",
        "call qword ptr [rbp - 16]",
        ".ifeq {in_handler}",
        "mov eax, {components}", "xor edx, edx",
        "cmp byte ptr [rip + {has_xsave}], 0",
        "je 2f",
        "xrstor64 [rsp]",
        "jmp 3f",
        "2:",
        "fxrstor64 [rsp]",
        "3:",
        ".endif",

        "lea rsp, [rbp - 88]",
        "mov dword ptr [rbx + 8], 0",
        ".ifeq {in_handler}",
        "mov edi, {set_mask}", "mov rsi, rsp", "xor edx, edx", "mov r10d, 8",
        "mov eax, {sigprocmask}",
        "syscall",
        ".endif",
        "pop r11",
        "pop r11", "pop r10", "pop r9", "pop r8", "pop rdx", "pop rcx", "pop rax",
        "pop rbx",
        ".cfi_restore rbx",
        "pop rsi",
        "pop rdi",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_endproc",
        in_handler = const IN_HANDLER as u8,
        set_mask = const libc::SIG_SETMASK,
        sigprocmask = const libc::SYS_rt_sigprocmask,
        mmap = const libc::SYS_mmap,
        mprotect = const libc::SYS_mprotect,
        read_write = const libc::PROT_READ | libc::PROT_WRITE,
        map_flags = const libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK,
        page = const PAGE,
        stack_size = const STACK_SIZE,
        xsave_size = const XSAVE_SIZE,
        components = const XSAVE_COMPONENTS,
        mxcsr = const DEFAULT_MXCSR,
        last_stack = const offset_of!(Local, last_stack),
        first_stack = sym FIRST_STACK,
        has_xsave = sym HAS_XSAVE,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_blocked(signal: i32) -> bool {
        // SAFETY: the call only fills in the set.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut set);
            libc::sigismember(&set, signal) == 1
        }
    }

    #[test]
    fn signals_are_blocked_inside_only_and_errno_is_kept() {
        let before = is_blocked(libc::SIGUSR1);
        assert!(std::fs::read("/").is_err());
        let inside = run(|| (is_blocked(libc::SIGUSR1), std::fs::read("/dev/null/x").is_err()));
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::EISDIR));
        assert_eq!(inside, Some((true, true)));
        assert_eq!(is_blocked(libc::SIGUSR1), before);
    }

    #[test]
    fn threads_that_are_inside_at_once_have_their_own_stacks() {
        let all_inside = std::sync::Barrier::new(4);
        let stack_address = || {
            let marker = std::hint::black_box(0u8);
            all_inside.wait();
            (&raw const marker).addr()
        };
        let addresses: std::collections::BTreeSet<_> = std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| run(stack_address).unwrap()));
            threads.map(|thread| thread.join().unwrap()).into()
        });
        assert_eq!(addresses.len(), 4);
    }
}
