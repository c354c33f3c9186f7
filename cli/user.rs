//! The user library, `librocprof-sys-user.so.1`. `build.rs` links this target as a shared library.
//!
//! Each function calls an entry of a table of callbacks. The table starts out as weak references to
//! the runtime, which the dynamic linker makes null if there is none. So the library needs no
//! constructor, and costs a program that is not being profiled a load and a test a call.

#![no_main]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

const SUCCESS: c_int = 0;
const NO_BINDING: c_int = 1;
const BAD_VALUE: c_int = 2;
const INVALID_CATEGORY: c_int = 3;
const INTERNAL: c_int = 4;

const UNION: c_uint = 0;
const REPLACE: c_uint = 1;
const INTERSECT: c_uint = 2;

const CALLBACK_COUNT: usize = 10;

/// `rocprofsys_user_callbacks_t`.
#[repr(C)]
struct Callbacks([*mut c_void; CALLBACK_COUNT]);

unsafe extern "C" {
    safe static user_callbacks: [AtomicPtr<c_void>; CALLBACK_COUNT];
}

/// Takes the functions in the order of `rocprofsys_user_callbacks_t`, each with the runtime's own.
macro_rules! functions {
    ($($index:literal $name:ident($($argument:ident: $type:ty),*) => $target:literal;)+) => {
        std::arch::global_asm!(
            ".pushsection .data.user_callbacks, \"aw\"",
            ".balign 8",
            ".globl user_callbacks",
            ".hidden user_callbacks",
            "user_callbacks:",
            $(concat!(".weak ", $target), concat!(".quad ", $target),)+
            ".popsection",
        );

        // A callback may be the user's, and throw.
        $(#[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> c_int {
            type Callback = unsafe extern "C-unwind" fn($($type),*) -> c_int;
            let address = user_callbacks[$index].load(Ordering::Acquire);
            // SAFETY: the entry is null or a function of this type, as the C header demands.
            match unsafe { std::mem::transmute::<*mut c_void, Option<Callback>>(address) } {
                None => NO_BINDING,
                // SAFETY: the caller vouches for the arguments.
                Some(callback) => if unsafe { callback($($argument),*) } == 0 { SUCCESS } else { INTERNAL },
            }
        })+
    };
}

type Name = *const c_char;
type Annotations = *const c_void;

functions! {
    0 rocprofsys_user_start_trace() => "rocprofsys_start_trace";
    1 rocprofsys_user_stop_trace() => "rocprofsys_stop_trace";
    2 rocprofsys_user_start_thread_trace() => "rocprofsys_start_thread_trace";
    3 rocprofsys_user_stop_thread_trace() => "rocprofsys_stop_thread_trace";
    4 rocprofsys_user_push_region(name: Name) => "rocprofsys_push_region";
    5 rocprofsys_user_pop_region(name: Name) => "rocprofsys_pop_region";
    6 rocprofsys_user_progress(name: Name) => "rocprofsys_progress";
    7 rocprofsys_user_push_annotated_region(name: Name, list: Annotations, count: usize) => "rocprofsys_push_annotated_region";
    8 rocprofsys_user_pop_annotated_region(name: Name, list: Annotations, count: usize) => "rocprofsys_pop_annotated_region";
    9 rocprofsys_user_annotated_progress(name: Name, list: Annotations, count: usize) => "rocprofsys_annotated_progress";
}

/// `former` is null or has room for the table.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofsys_user_configure(
    mode: c_uint,
    given: Callbacks,
    former: *mut Callbacks,
) -> c_int {
    // SAFETY: the caller vouches for the pointer.
    unsafe { rocprofsys_user_get_callbacks(former) };
    for (entry, given) in user_callbacks.iter().zip(given.0) {
        let current = entry.load(Ordering::Acquire);
        let next = match mode {
            UNION if given.is_null() => current,
            UNION | REPLACE => given,
            INTERSECT if given == current => current,
            INTERSECT => std::ptr::null_mut(),
            _ => return INVALID_CATEGORY,
        };
        entry.store(next, Ordering::Release);
    }
    SUCCESS
}

/// `callbacks` is null or has room for the table.
#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofsys_user_get_callbacks(callbacks: *mut Callbacks) -> c_int {
    if callbacks.is_null() {
        return BAD_VALUE;
    }
    let current = Callbacks(user_callbacks.each_ref().map(|entry| entry.load(Ordering::Acquire)));
    // SAFETY: the caller vouches for the pointer.
    unsafe { callbacks.write(current) };
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn rocprofsys_user_error_string(code: c_int) -> *const c_char {
    let text = match code {
        SUCCESS => c"success",
        NO_BINDING => c"no profiler is loaded, or the callback was cleared",
        BAD_VALUE => c"an argument is not valid",
        INVALID_CATEGORY => c"there is no such mode of configuration",
        INTERNAL => c"the callback failed",
        _ => c"unknown error code",
    };
    text.as_ptr()
}
