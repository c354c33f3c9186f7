//! The C interface of the runtime: upstream's entry points, and what the user library calls.
//!
//! All of it is safe to call when nothing is recorded, and then succeeds and does nothing.

mod annotations;
pub(crate) mod lifetime;
mod regions;
pub(crate) mod switches;
pub(crate) mod user_library;

const SUCCESS: std::ffi::c_int = 0;
const FAILURE: std::ffi::c_int = 1;

/// Exports functions under the names that they had in omnitrace, too.
macro_rules! old_names {
    ($($old:ident => $new:ident,)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $old() {
            std::arch::naked_asm!(".cfi_startproc", "endbr64", "jmp {}@PLT", ".cfi_endproc", sym $new)
        }
    )*};
}
use old_names;
