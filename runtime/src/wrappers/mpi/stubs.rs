//! The way from a patched slot to the wrapper of its function.
//!
//! Every argument of MPI is an integer or a pointer, so one piece of code takes the calls of all
//! functions. The hooks are made only once there is an MPI, and a serial program pays for none.

use std::arch::naked_asm;
use std::ffi::{CString, c_int};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use rocprof_sys_settings::Category;

use super::functions::{self, Signature};
use super::invocation::{Arguments, Invocation};
use super::library::Library;
use crate::hooks::dynamic::Dynamic;
use crate::hooks::got::Hook;
use crate::image::Image;
use crate::local;
use crate::wrapped::Function;

const STUB_COUNT: usize = 1024;
const STUB_LENGTH: usize = 16;

/// One name of a function.
pub(super) struct Entry {
    pub(super) original: AtomicUsize,
    pub(super) function: &'static Function,
    pub(super) signature: Signature,
    /// Whether the name begins with `PMPI_`.
    is_inner_name: bool,
}

/// The nth hook leads to the nth stub, and that to the nth entry.
struct Binding {
    library: Library,
    entries: &'static [Entry],
    hooks: Vec<Hook>,
}

/// It changes only if the library is unloaded, with all that call it. None is ever freed.
static BINDING: AtomicPtr<Binding> = AtomicPtr::new(null_mut());

/// The start and end of the library that takes the calls from Fortran.
static FORTRAN_BINDING: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub(super) fn note_fortran_binding(image: &Image) {
    let loaded = image.segments(libc::PT_LOAD).reduce(|first, last| first.start..last.end);
    for (bound, address) in
        FORTRAN_BINDING.iter().zip(loaded.map_or([0; 2], |it| [it.start, it.end]))
    {
        bound.store(address, Ordering::Relaxed);
    }
}

fn is_from_fortran(arguments: Arguments) -> bool {
    let [start, end] = FORTRAN_BINDING.each_ref().map(|bound| bound.load(Ordering::Relaxed));
    (start..end).contains(&arguments.return_address())
}

/// Makes the hooks for the functions that the library in `image` has.
pub(super) fn bind(library: Option<Library>, image: &Image) {
    let binding = library.zip(Dynamic::of(image)).map(|(library, dynamic)| {
        let (mut entries, mut names) = (Vec::new(), Vec::new());
        for (name, signature) in functions::all() {
            let Ok(inner) = CString::new(format!("P{name}")) else { continue };
            if dynamic.definition(&inner).is_some() {
                let inner = &*Box::leak(inner.into_boxed_c_str());
                let function = &*Box::leak(Box::new(Function::new(Category::MPI, name.leak())));
                for (name, is_inner_name) in [(&inner[1..], false), (inner, true)] {
                    let original = AtomicUsize::new(0);
                    entries.push(Entry { original, function, signature, is_inner_name });
                    names.push(name);
                }
            }
        }
        let entries = &*entries.leak();
        let hooks = (0..STUB_COUNT).zip(names).map(|(index, name)| Hook {
            name,
            // SAFETY: a stub begins there.
            replacement: unsafe {
                std::mem::transmute::<*const u8, unsafe extern "C" fn()>(
                    (stubs as *const u8).wrapping_add(index * STUB_LENGTH),
                )
            },
            original: &entries[index].original,
        });
        Box::into_raw(Box::new(Binding { library, entries, hooks: hooks.collect() }))
    });
    BINDING.store(binding.unwrap_or(null_mut()), Ordering::Release);
}

pub(super) fn hooks() -> Vec<&'static Hook> {
    // SAFETY: a binding is never freed.
    let binding = unsafe { BINDING.load(Ordering::Acquire).as_ref() };
    binding.into_iter().flat_map(|binding| &binding.hooks).collect()
}

/// Each stub notes its number. Then the registers are pushed, to make the [`Arguments`].
#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    naked_asm!(
        ".cfi_startproc",
        ".set .Lmpi_stub, 0",
        ".rept {count}",
        "endbr64",
        // `mov r11d, number` and `jmp`, spelled out so that all stubs have one length.
        ".byte 0x41, 0xbb",
        ".long .Lmpi_stub",
        ".byte 0xe9",
        ".long 2f - . - 4",
        "int3",
        ".set .Lmpi_stub, .Lmpi_stub + 1",
        ".endr",
        "2:",
        ".irp register, r9, r8, rcx, rdx, rsi, rdi, r11",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "lea rdi, [rsp + 8]",
        "mov esi, r11d",
        "call {dispatch}",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_endproc",
        count = const STUB_COUNT,
        dispatch = sym dispatch,
    )
}

/// An error handler of the program's may throw an exception through this.
extern "C-unwind" fn dispatch(arguments: Arguments, index: usize) -> c_int {
    // SAFETY: no slot leads to a stub before the binding is stored, and it is never freed.
    let binding = unsafe { &*BINDING.load(Ordering::Acquire) };
    let entry = &binding.entries[index];
    let mut call = Invocation::new(arguments, entry, &binding.library);
    let open = &local::current().mpi_frame;
    // A call that lay no higher on the stack than this one was left by an exception or a `longjmp`.
    let outer = if open.get() > arguments.frame() { open.get() } else { 0 };
    if outer != 0 && entry.is_inner_name && !is_from_fortran(arguments) {
        return call.pass_on();
    }
    open.set(arguments.frame());
    let code = call.run();
    open.set(outer);
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_stubs_for_both_names_of_every_function() {
        let names: Vec<_> = functions::all().map(|(name, _)| name).collect();
        assert!(2 * names.len() <= STUB_COUNT, "{} functions", names.len());
        assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
    }
}
