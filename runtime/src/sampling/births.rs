//! Follows the program into its new threads and forked children.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use rocprof_sys_recording::OwnStack;
use rocprof_sys_recording::samples::Trigger;

use super::sources::{BIRTH, Timer};
use super::{PLAN, Sampler, handler, libraries};
use crate::causal::delays;
use crate::process::Process;
use crate::threads::{self, KEYS_WITHOUT_ALLOCATION};
use crate::{local, own_stack, shelter};

/// The libraries of ROCm that start threads of their own.
const ROCM_LIBRARIES: [&str; 6] =
    ["libhsa-runtime", "libamdhip", "librocprofiler", "libroctracer", "libamd_smi", "librocm_smi"];
/// A child gets a recording once it has used this much CPU time. Most only call `exec`.
const CHILDHOOD_NS: u64 = 2_000_000;

static EXIT_KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
/// The timer that waits for that, or -1.
static CHILDS_TIMER: AtomicI32 = AtomicI32::new(-1);

/// What is known of a thread when its sampling starts.
pub(super) struct Origin {
    pub(super) tid: u32,
    /// The index that it was given at its creation.
    pub(super) index: Option<u32>,
    /// Only the thread itself knows it.
    pub(super) stack: Option<OwnStack>,
    pub(super) is_left_out: bool,
}

impl Origin {
    /// Also arranges for the sampler to hear of the thread's exit.
    pub(super) fn calling_thread(index: Option<u32>) -> Self {
        if let Some(&key) = EXIT_KEY.get() {
            // SAFETY: the key exists, and its value only has to be other than null.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
        }
        Self { tid: threads::own_tid(), index, stack: Some(own_stack::find()), is_left_out: false }
    }
}

pub(super) fn watch() {
    extern "C" fn on_exit(_: *mut c_void) {
        delays::catch_up();
        shelter::run(|| {
            let sampler = Sampler::current()?;
            sampler.find(threads::own_tid()).map(|thread| thread.note_exit(sampler))
        });
    }
    let mut key = 0;
    // SAFETY: the call writes the key, and the handlers are never unloaded.
    unsafe {
        if libc::pthread_key_create(&mut key, Some(on_exit)) == 0 && key < KEYS_WITHOUT_ALLOCATION {
            EXIT_KEY.get_or_init(|| key);
        }
        libc::pthread_atfork(None, None, Some(in_child));
    }
}

extern "C" fn in_child() {
    CHILDS_TIMER.store(-1, Ordering::Relaxed);
    shelter::run(|| {
        let plan = PLAN.get().filter(|plan| plan.takes_stacks())?;
        // Real time passes for a child that sleeps, too.
        let can_wait = plan.of(Trigger::RealTime).is_none() && !plan.timers_interrupt;
        let timer = can_wait
            .then(|| Timer::start(threads::own_tid(), CHILDHOOD_NS, CHILDHOOD_NS, BIRTH).ok());
        match timer.flatten() {
            Some(timer) => {
                CHILDS_TIMER.store(std::mem::ManuallyDrop::new(timer).0, Ordering::Relaxed)
            }
            None => start_child(),
        }
        Some(())
    });
}

/// Starts the child's recording, as its first event would. Like that, it is safe in a handler.
pub(super) fn start_child() {
    shelter::run(|| {
        if let id @ 0.. = CHILDS_TIMER.swap(-1, Ordering::Relaxed) {
            drop(Timer(id));
        }
        Process::of_memory_or_new();
    });
}

/// What a thread runs, and its argument.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    pub(crate) function: usize,
    pub(crate) argument: usize,
}

struct Birth {
    routine: Routine,
    /// None for a thread that is left out.
    index: Option<u32>,
    believed_mask: u64,
    paid_ns: u64,
}

/// Has `create` start a thread that reports to the sampler before it runs `routine`.
pub(crate) fn create_thread(routine: Routine, create: impl FnOnce(Routine) -> c_int) -> c_int {
    // Only rocprofiler-sdk starts a thread from inside the runtime, and does so in every forked child.
    let is_sdks = local::current().is_inside.get();
    delays::catch_up();
    let birth = shelter::run(|| {
        let process = if is_sdks { Process::of_memory() } else { Process::of_memory_or_new() }?;
        let name = libraries::at(routine.function as u64).and_then(|it| it.file_name());
        let is_rocms =
            name.is_some_and(|name| ROCM_LIBRARIES.iter().any(|it| name.starts_with(it)));
        let index = (!is_rocms && !is_sdks).then(|| process.threads.lock().new_index());
        let believed_mask = local::current().believed_mask.get();
        Some(Box::into_raw(Box::new(Birth {
            routine,
            index,
            believed_mask,
            paid_ns: delays::paid_ns(),
        })))
    });
    let Some(birth) = birth.flatten() else { return create(routine) };
    let function = (trampoline as *const ()).addr();
    let error = create(Routine { function, argument: birth.expose_provenance() });
    if error != 0 {
        // SAFETY: no thread got the box.
        shelter::run(|| drop(unsafe { Box::from_raw(birth) }));
    }
    error
}

/// Jumps to the routine, so that the thread's stack holds no frame of ours.
#[unsafe(naked)]
unsafe extern "C" fn trampoline() {
    naked_asm!(
        ".cfi_startproc",
        "endbr64",
        "push rax", ".cfi_adjust_cfa_offset 8",
        "call {begin}",
        "pop rdi", ".cfi_adjust_cfa_offset -8",
        "mov rdi, rdx",
        "jmp rax",
        ".cfi_endproc",
        begin = sym begin,
    )
}

/// # Safety
/// `birth` is a box that nothing else uses.
unsafe extern "C" fn begin(birth: *mut Birth) -> Routine {
    // SAFETY: as the caller promises.
    let Birth { routine, index, believed_mask, paid_ns } = unsafe { birth.read() };
    delays::inherit(paid_ns);
    local::current().believed_mask.set(believed_mask);
    shelter::run(|| {
        // SAFETY: as above.
        drop(unsafe { Box::from_raw(birth) });
        if let Some(sampler) = Sampler::current() {
            sampler.add(Origin { is_left_out: index.is_none(), ..Origin::calling_thread(index) });
        } else if let Some((process, index)) = Process::existing().zip(index) {
            process.threads.lock().index_of(threads::own_tid(), process.pid, Some(index));
            threads::current();
            process.threads.lock().forget_index(threads::own_tid());
        }
    });
    if index.is_some() {
        crate::wrappers::waits::begin_thread();
    }
    handler::let_through();
    routine
}
