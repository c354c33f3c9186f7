//! Wrappers for C functions that take at most 14 integers or pointers, and return one or nothing.
//!
//! A cancellation or an exception may leave through a wrapper, so none has a destructor.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rocprof_sys_recording::probe::{SiteId, Slot, ValueType};
use rocprof_sys_recording::records::SiteKind;

use crate::wrapped::Function;
use crate::{names, probe};

pub(crate) const MOST_ARGUMENTS: usize = 14;
const IN_REGISTERS: usize = 6;

/// Defines a list of hooks. Each passes its [`Wrapper`] and an array of its arguments to a function,
/// and has the name of the original in a backtrace.
macro_rules! wrappers {
    ($seen:vis $list:ident in $category:ident: $($name:ident($($argument:ident),*) => $how:expr,)*) => {
        $seen static $list: &[crate::hooks::got::Hook] = &[$({
            use crate::wrappers::forward::Wrapper;
            static WRAPPER: Wrapper = Wrapper {
                function: crate::wrapped::Function::new(
                    rocprof_sys_settings::Category::$category,
                    stringify!($name),
                ),
                original: std::sync::atomic::AtomicUsize::new(0),
            };
            #[allow(non_snake_case)]
            unsafe extern "C-unwind" fn $name($($argument: usize),*) -> usize {
                // SAFETY: a slot is patched only once the original is known, and these are its arguments.
                unsafe { $how(&WRAPPER, [$($argument),*]) }
            }
            crate::hooks::got::Hook {
                name: rocprof_sys_rocm::c_name(concat!(stringify!($name), "\0")),
                // SAFETY: the pointer only goes into slots that are called with this signature.
                replacement: unsafe {
                    std::mem::transmute::<*const (), unsafe extern "C" fn()>($name as *const ())
                },
                original: &WRAPPER.original,
            }
        },)*];
    };
}
pub(crate) use wrappers;

pub(crate) struct Wrapper {
    pub(crate) function: Function,
    pub(crate) original: AtomicUsize,
}

impl Wrapper {
    /// # Safety
    /// These are the original's arguments.
    #[inline(always)]
    pub(crate) unsafe fn forward<const COUNT: usize>(&self, arguments: [usize; COUNT]) -> usize {
        // SAFETY: as the caller promises.
        unsafe { call(self.original.load(Relaxed), arguments) }
    }
}

/// # Safety
/// `function` is the address of one that takes these arguments.
#[inline(always)]
pub(crate) unsafe fn call<const COUNT: usize>(function: usize, arguments: [usize; COUNT]) -> usize {
    const { assert!(COUNT <= MOST_ARGUMENTS) };
    let at = |index: usize| if index < COUNT { arguments[index] } else { 0 };
    macro_rules! call_with {
        ($($place:literal)*) => {{
            type Callee = unsafe extern "C-unwind" fn($(call_with!(word $place)),*) -> usize;
            // SAFETY: as the caller promises. A function may ignore the later arguments.
            unsafe { std::mem::transmute::<usize, Callee>(function)($(at($place)),*) }
        }};
        (word $place:literal) => { usize };
    }
    match COUNT <= IN_REGISTERS {
        true => call_with!(0 1 2 3 4 5),
        false => call_with!(0 1 2 3 4 5 6 7 8 9 10 11 12 13),
    }
}

fn key(name: &str) -> Option<SiteId> {
    names::intern(SiteKind::Annotation, "", name.as_bytes())
}

/// Gives the open call a named number.
pub(crate) fn annotate(name: &str, value_type: ValueType, bits: u64) {
    key(name).into_iter().for_each(|key| probe::put(Slot::value(key, value_type, bits)));
}

/// Gives it a named text.
pub(crate) fn annotate_with_text(name: &str, text: &[u8]) {
    // In the shelter, so that no signal handler's events come between the pieces.
    crate::shelter::run(|| {
        let slots: Vec<_> = Slot::text(key(name)?, text).collect();
        crate::thread::record(&slots);
        Some(())
    });
}
