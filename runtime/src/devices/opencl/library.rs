//! Finds the loader of OpenCL, leads the program's calls to the wrappers, and puts questions to it.
//!
//! A layer of the loader would miss the loaders that have none, such as CUDA's and older ones of ROCm.
//! So imports are patched as for any library, and `dlsym` answers with the wrappers too.

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::functions;
use crate::hooks::assembled;
use crate::hooks::got::{Hook, Scope};
use crate::image::Image;
use crate::names;
use crate::wrappers::forward;
use crate::wrappers::pointer::Pointer;
use crate::wrappers::questions::questions;

pub(super) const SUCCESS: c_int = 0;

questions! {
    /// A function that the runtime calls for itself. None of them blocks.
    enum Question {
        Context = c"clGetContextInfo",
        Device = c"clGetDeviceInfo",
        Event = c"clGetEventInfo",
        Image = c"clGetImageInfo",
        Kernel = c"clGetKernelInfo",
        KernelOnDevice = c"clGetKernelWorkGroupInfo",
        Memory = c"clGetMemObjectInfo",
        Queue = c"clGetCommandQueueInfo",
        ReleaseEvent = c"clReleaseEvent",
        SetCallback = c"clSetEventCallback",
        Time = c"clGetEventProfilingInfo",
    }
}

static ANSWERERS: [AtomicUsize; QUESTIONS.len()] = [const { AtomicUsize::new(0) }; _];

/// All but the names of OpenCL go straight on, so that `dlsym` sees its real caller. So does
/// `RTLD_NEXT`, whose answer depends on that.
static DLSYM: Hook = assembled!(
    c"dlsym",
    [
        "cmp rdi, -1",
        "je 2f",
        "cmp byte ptr [rsi], 'c'",
        "jne 2f",
        "cmp byte ptr [rsi + 1], 'l'",
        "jne 2f",
        ".irp register, rdi, rsi, rdx",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdx, [rip + {original}]",
        "call {function}",
        ".irp register, rdx, rsi, rdi",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "test rax, rax",
        "jz 2f",
        "ret",
        "2:",
        "jmp qword ptr [rip + {original}]",
    ],
    function = wrapper_named
);

/// The wrapper of the function that `dlsym` finds, or 0. A driver's own function has none.
extern "C" fn wrapper_named(
    library: usize,
    name: *const c_char,
    dlsym: extern "C" fn(usize, *const c_char) -> usize,
) -> usize {
    // SAFETY: the original reads the same string.
    let text = unsafe { names::c_text(name) };
    let hook = functions::hooks().iter().find(|hook| Some(hook.name.to_bytes()) == text);
    let is_found = |hook: &&Hook| {
        let original = hook.original.load(Relaxed);
        original != 0 && dlsym(library, name) == original
    };
    hook.filter(is_found).map_or(0, |hook| hook.replacement as usize)
}

/// Only that of `dlsym`, until a loader is among the images.
pub(super) fn hooks(images: &[Image]) -> Vec<&'static Hook> {
    let mut hooks = vec![&DLSYM];
    if !images.iter().any(|image| image.is_library("libOpenCL")) {
        return hooks;
    }
    let scope = Scope::of(images);
    let find = |name| Some(scope.find(name).filter(|it| it.is_function)?.address);
    if let Some(answerers) = QUESTIONS.iter().map(|name| find(name)).collect::<Option<Vec<_>>>() {
        ANSWERERS.iter().zip(answerers).for_each(|(place, address)| place.store(address, Relaxed));
        for hook in functions::hooks() {
            hook.original.store(find(hook.name).unwrap_or(0), Relaxed);
            hooks.push(hook);
        }
    }
    hooks
}

impl Question {
    /// Whether the function succeeds with these arguments.
    pub(super) fn ask<const COUNT: usize>(self, arguments: [usize; COUNT]) -> bool {
        // SAFETY: no wrapper runs before the addresses are stored, and each passes a function's own
        // arguments.
        let status = unsafe { forward::call(ANSWERERS[self as usize].load(Relaxed), arguments) };
        status as c_int == SUCCESS
    }

    /// A number or handle, by its `name`.
    pub(super) fn about<T: Default>(self, object: usize, name: u32) -> Option<T> {
        let mut value = T::default();
        let place = Pointer::to(&mut value).address();
        self.ask([object, name as usize, size_of::<T>(), place, 0]).then_some(value)
    }

    /// It must be dropped in the shelter.
    pub(super) fn about_text(self, object: usize, name: u32) -> Option<String> {
        self.about_bytes(object, name, |text| {
            String::from_utf8_lossy(text).trim_end_matches('\0').into()
        })
    }

    /// A value of any size. The driver runs outside the shelter, which `take` is run in.
    pub(super) fn about_bytes<T>(
        self,
        object: usize,
        name: u32,
        take: impl FnOnce(&[u8]) -> T,
    ) -> Option<T> {
        let mut size = 0usize;
        self.ask([object, name as usize, 0, 0, Pointer::to(&mut size).address()]).then_some(())?;
        let mut bytes = crate::shelter::run(|| vec![0u8; size])?;
        let is_given =
            self.ask([object, name as usize, size, Pointer::to(&mut *bytes).address(), 0]);
        crate::shelter::run(move || is_given.then(|| take(&bytes)))?
    }
}
