//! `rocprofsys_push_trace` and `rocprofsys_pop_trace`: regions of the category `host`, by name.

use std::ffi::c_char;

use rocprof_sys_recording::probe::Kind;
use rocprof_sys_recording::records::SiteKind;

use crate::{names, probe, session};

/// # Safety
/// `name` is null or a string.
unsafe fn record(kind: Kind, name: *const c_char) {
    if session::current().is_some()
        // SAFETY: the caller vouches for the string.
        && let Some(name) = unsafe { names::c_text(name) }
        && let Some(site) = names::intern(SiteKind::Region, "", name)
    {
        probe::record(kind, site);
    }
}

macro_rules! export {
    ($($name:ident => $kind:expr,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(name: *const c_char) {
            // SAFETY: the C interface asks for a string.
            unsafe { record($kind, name) }
        }
    )*};
}

export! {
    rocprofsys_push_trace => Kind::RegionBegin,
    rocprofsys_pop_trace => Kind::RegionEnd,
    omnitrace_push_trace => Kind::RegionBegin,
    omnitrace_pop_trace => Kind::RegionEnd,
}
