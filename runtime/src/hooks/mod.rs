//! The functions of libc that the runtime must know of: those that end the program, start a child in
//! its memory, change how it takes signals, or need it to have no thread of ours. Each hook goes on
//! to the original.

mod counter;
pub(crate) mod dynamic;
mod exits;
mod fork;
pub(crate) mod got;
mod instead;
mod privileges;
pub(crate) mod sampling;
mod signal_waits;
mod signals;
mod successor;
pub(crate) mod vfork;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use got::Hook;

use crate::image::Image;
use crate::session::{self, Session};
use crate::wrappers::{kokkos, numa, openmp, pthread, roctx, vaapi, waits};
use crate::{causal, devices, shelter};

/// A hook whose replacement is these lines of assembly, in which `{original}` holds the original.
macro_rules! assembled {
    ($name:literal, [$($line:literal),* $(,)?], function = $function:path) => {{
        static ORIGINAL: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        #[unsafe(naked)]
        unsafe extern "C" fn replacement() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "endbr64",
                $($line,)*
                ".cfi_endproc",
                function = sym $function,
                original = sym ORIGINAL,
            )
        }
        crate::hooks::got::Hook { name: $name, replacement, original: &ORIGINAL }
    }};
}
pub(crate) use assembled;

/// Defines a list of hooks, each of which calls a function with the arguments and then jumps to the
/// original. That works for any integer arguments, variadic ones too, and the original sees its real
/// caller.
macro_rules! before {
    ($list:ident: $($name:literal => $function:path,)*) => {
        pub(super) static $list: &[crate::hooks::got::Hook] = &[$(crate::hooks::assembled!(
            $name,
            [
                ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax",
                "push \\register",
                ".cfi_adjust_cfa_offset 8",
                ".endr",
                "call {function}",
                ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi",
                "pop \\register",
                ".cfi_adjust_cfa_offset -8",
                ".endr",
                "jmp qword ptr [rip + {original}]",
            ],
            function = $function
        ),)*];
    };
}
pub(crate) use before;

/// A list of hooks for functions of at most one integer argument. Each jumps to a function that takes
/// that argument, the return address and the original.
macro_rules! with_caller {
    ($($function:path: $($name:literal)*;)*) => {
        &[$($(crate::hooks::assembled!(
            $name,
            ["mov rsi, [rsp]", "mov rdx, [rip + {original}]", "jmp {function}"],
            function = $function
        ),)*)*]
    };
}
pub(crate) use with_caller;

/// The order counts: of two hooks with one name, the first gets the slot.
fn all(session: &Session, images: &[Image]) -> Vec<&'static Hook> {
    let (settings, mut hooks) = (&session.settings, Vec::new());
    let always = [exits::HOOKS, vfork::HOOKS, fork::HOOKS, counter::HOOKS, privileges::HOOKS];
    hooks.extend(causal::blocking::hooks(settings).flatten());
    hooks.extend(pthread::hooks(settings).flatten());
    hooks.extend(waits::hooks(settings).flatten());
    hooks.extend(sampling::hooks().flatten());
    hooks.extend(always.into_iter().flatten());
    hooks.extend(if settings.enable_signal_handler { signals::HOOKS } else { &[] });
    hooks.extend(openmp::hooks().flatten());
    hooks.extend(kokkos::hooks(session));
    hooks.extend(roctx::hooks(settings));
    hooks.extend(devices::rocm::hooks(settings, images));
    hooks.extend(numa::hooks(settings, images));
    hooks.extend(vaapi::hooks(settings, images));
    hooks.extend(devices::opencl::hooks(settings, images));
    hooks
}

/// How many images there were at the last patching, and how many had been unloaded by then.
static PATCHED: AtomicUsize = AtomicUsize::new(0);
static UNLOADED: AtomicU64 = AtomicU64::new(0);

pub(crate) fn start(session: &Session, images: &[Image], unloaded: u64) {
    got::start(images, &all(session, images));
    patch_new(images, unloaded);
    exits::start();
    fork::start();
    if session.settings.enable_signal_handler {
        signals::start();
    }
}

/// Patches the images that were loaded since the last call. The arguments are [`Image::all`]'s.
pub(crate) fn patch_new(images: &[Image], unloaded: u64) {
    let Some(session) = session::current() else { return };
    let patched = PATCHED.swap(images.len(), Ordering::Relaxed);
    let gone = unloaded.wrapping_sub(UNLOADED.swap(unloaded, Ordering::Relaxed));
    // The list is in the order of loading, so the patched ones that are left come first.
    let new = images.get(patched.saturating_sub(gone as usize)..).unwrap_or_default();
    if !new.is_empty() {
        openmp::note_images(images, unloaded);
        crate::wrappers::mpi::patch(session, new, images);
        for run in new.chunk_by(|a, b| !openmp::reports_itself(a) && !openmp::reports_itself(b)) {
            let mut hooks = all(session, images);
            if openmp::reports_itself(&run[0]) {
                hooks.retain(|hook| !pthread::is_of_mutexes(hook) && !waits::is_of_blocking(hook));
            }
            got::patch(run, images, &hooks);
        }
    }
}

/// The `_init` of nearly every library calls this weak symbol, for the sake of `gprof`, whose own
/// definition in an executable comes first. So the runtime learns of a library between its relocation
/// and its constructors, with no wrapper for `dlopen`, which would change whose run path is searched.
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn __gmon_start__() {
    if let Some(session) = session::current() {
        shelter::run(|| {
            let (images, unloaded) = Image::all();
            patch_new(&images, unloaded);
            crate::sampling::libraries::update(&images, unloaded);
            causal::note_images(session, &images);
        });
    } else if devices::rocm::is_loaded_before_us() {
        session::construct_early();
    }
}
