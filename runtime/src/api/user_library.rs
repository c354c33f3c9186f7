//! Gives upstream's build of `librocprof-sys-user.so` its callbacks. Ours finds them by itself.

use std::ffi::{c_int, c_uint};
use std::ptr::null;

use super::{regions, switches};

const UNION_CONFIG: c_uint = 0;

/// `rocprofsys_user_callbacks_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Callbacks([*const (); 10]);

type Configure = extern "C" fn(c_uint, Callbacks, &mut Callbacks) -> c_int;

/// The function of the user library, if the program has one.
fn configure() -> Option<Configure> {
    let address: *const ();
    // SAFETY: the GOT slot of a weak symbol holds null or its address, and the symbol has this type.
    unsafe {
        std::arch::asm!(
            ".weak rocprofsys_user_configure",
            "mov {}, qword ptr [rip + rocprofsys_user_configure@GOTPCREL]",
            out(reg) address,
            options(nostack, readonly),
        );
        std::mem::transmute::<*const (), Option<Configure>>(address)
    }
}

pub(crate) fn bind() {
    let Some(configure) = configure() else { return };
    let mut wanted = Callbacks([
        switches::rocprofsys_start_trace as _,
        switches::rocprofsys_stop_trace as _,
        switches::rocprofsys_start_thread_trace as _,
        switches::rocprofsys_stop_thread_trace as _,
        regions::rocprofsys_push_region as _,
        regions::rocprofsys_pop_region as _,
        regions::rocprofsys_progress as _,
        regions::rocprofsys_push_annotated_region as _,
        regions::rocprofsys_pop_annotated_region as _,
        regions::rocprofsys_annotated_progress as _,
    ]);
    // Those that the program has installed already stay.
    let mut present = Callbacks([null(); 10]);
    configure(UNION_CONFIG, present, &mut present);
    for (wanted, _) in wanted.0.iter_mut().zip(present.0).filter(|(_, present)| !present.is_null())
    {
        *wanted = null();
    }
    configure(UNION_CONFIG, wanted, &mut present);
}
