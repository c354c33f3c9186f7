//! The entry points by which a program that was not rewritten starts and ends its own recording.

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rocprof_sys_recording::probe::{Kind, SiteId};
use rocprof_sys_recording::records::EndCause;
use rocprof_sys_settings::Category;

use super::regions;
use crate::process::Process;
use crate::{console, names, probe, session, shelter, threads};

/// The region named after the program: the id of its thread, then its site. Zero if there is none.
static ROOT: AtomicU64 = AtomicU64::new(0);

/// Opens the region that stands for the whole program, unless it is open.
pub(crate) fn open_root(program: &[u8]) {
    let name = program.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    if let Some(site) = regions::site_of(Category::HOST, name) {
        let root = u64::from(threads::own_tid()) << 32 | u64::from(site);
        if ROOT.compare_exchange(0, root, Ordering::SeqCst, Ordering::SeqCst).is_ok() {
            probe::record(Kind::RegionBegin, site);
        }
    }
}

/// Only the thread that opened that region can close it.
pub(crate) fn close_root() {
    let root = ROOT.load(Ordering::SeqCst);
    if root != 0 && root >> 32 == u64::from(threads::own_tid()) {
        ROOT.store(0, Ordering::SeqCst);
        probe::record(Kind::RegionEnd, root as SiteId);
    }
}

/// # Safety
/// `text` is null or a string.
unsafe fn owned(text: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for the string.
    unsafe { names::c_text(text) }.map(|text| String::from_utf8_lossy(text).into_owned())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofsys_set_env(name: *const c_char, value: *const c_char) {
    shelter::run(|| {
        // SAFETY: the C interface asks for strings.
        if let (Some(name), Some(value)) = unsafe { (owned(name), owned(value)) }
            && !session::add_default(&name, &value)
            && session::current().is_some()
        {
            console::warn(format_args!(
                "rocprofsys_set_env of {name} has no effect, because recording has begun"
            ));
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofsys_init(
    mode: *const c_char,
    _is_rewrite: bool,
    program: *const c_char,
) {
    shelter::run(|| {
        // SAFETY: the C interface asks for a string.
        unsafe { owned(mode) }.map(|mode| session::add_default("ROCPROFSYS_MODE", &mode))
    });
    let Some(session) = session::start_if_deferred() else { return };
    let own_name = session.record.command_line.first().map(String::as_bytes);
    // SAFETY: the C interface asks for a string.
    let given_name = unsafe { names::c_text(program) }.filter(|name| !name.is_empty());
    open_root(given_name.or(own_name).unwrap_or_default());
}

#[unsafe(no_mangle)]
extern "C" fn rocprofsys_init_tooling() -> bool {
    session::start_if_deferred().is_some()
}

#[unsafe(no_mangle)]
extern "C" fn rocprofsys_finalize() {
    if session::current().is_none() {
        return;
    }
    crate::devices::flush(EndCause::Finalize);
    close_root();
    shelter::run(|| {
        if let Some(process) = Process::existing() {
            process.ending.finish(process, EndCause::Finalize, 0);
            process.stop_recording();
        }
    });
}

/// This stage is the runtime's constructor.
#[unsafe(no_mangle)]
extern "C" fn rocprofsys_init_library() {}

/// The runtime sees for itself what was rewritten.
#[unsafe(no_mangle)]
extern "C" fn rocprofsys_set_instrumented(_how: c_int) {}

/// The runtime finds MPI by itself.
#[unsafe(no_mangle)]
extern "C" fn rocprofsys_set_mpi(_uses_mpi: bool, _is_attached: bool) {}

/// Its arguments, and those of `rocprofsys_register_source`, are not looked at.
#[unsafe(no_mangle)]
extern "C" fn rocprofsys_register_coverage() {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !HAS_WARNED.swap(true, Ordering::Relaxed) {
        shelter::run(|| {
            console::warn(
                "coverage points that a program registers itself are not supported; \
                 use rocprof-sys-instrument --coverage",
            );
        });
    }
}

#[unsafe(no_mangle)]
extern "C" fn rocprofsys_register_source() {
    rocprofsys_register_coverage();
}

super::old_names! {
    omnitrace_set_env => rocprofsys_set_env,
    omnitrace_init => rocprofsys_init,
    omnitrace_init_library => rocprofsys_init_library,
    omnitrace_init_tooling => rocprofsys_init_tooling,
    omnitrace_finalize => rocprofsys_finalize,
    omnitrace_set_instrumented => rocprofsys_set_instrumented,
    omnitrace_set_mpi => rocprofsys_set_mpi,
}
