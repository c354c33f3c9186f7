//! Coverage: keeps a module's counters in a file, and makes them cheap while one thread runs it.
//!
//! A forked child goes on counting in its parent's file.

mod file;
mod locking;

use rocprof_sys_recording::coverage::{CONTROL_GUARD, FILE_EXTENSION, Guard, counters_length};
use rocprof_sys_recording::module::Descriptor;
use rustix::io::Errno;

use crate::{console, session, signal};
pub(crate) use locking::{before_fork, forget};

/// Runs once, before any module is attached.
pub(crate) fn start() {
    locking::watch_forks();
}

/// Moves a module's counters, if it has any, into the file. Runs before the module's initialisers.
///
/// # Safety
/// `descriptor` is the address of a loaded module's descriptor. [`forget`] is called before it goes.
pub(crate) unsafe fn attach(descriptor: usize) {
    // SAFETY: as the caller promises.
    let Some(module) = (unsafe { Counted::at(descriptor) }) else { return };
    if let Some(session) = session::current().filter(|it| it.settings.use_code_coverage) {
        let path = session.claim.recording().with_extension(FILE_EXTENSION);
        if let Err(error) = session::without_cancellation(|| file::map_counters(module, &path)) {
            Errno::from_io_error(&error).into_iter().for_each(signal::discard_for);
            console::warn(format_args!(
                "cannot keep counters in {}: {}; the coverage leaves out a file. Set \
                 ROCPROFSYS_OUTPUT_PATH to a local folder with room",
                path.display(),
                error.kind()
            ));
        }
    }
    locking::unlock(module);
}

/// A loaded module that has counters.
#[derive(Clone, Copy)]
struct Counted {
    descriptor: &'static Descriptor,
}

impl Counted {
    /// `None` if the module has no counters.
    ///
    /// # Safety
    /// `address` is that of a module's descriptor, and the module outlives every use of the result.
    unsafe fn at(address: usize) -> Option<Self> {
        // SAFETY: as the caller promises.
        let descriptor = unsafe { &*(address as *const Descriptor) };
        (descriptor.coverage.point_count > 0).then_some(Self { descriptor })
    }

    fn address(self, offset: i32) -> usize {
        std::ptr::from_ref(self.descriptor).addr().wrapping_add_signed(offset as isize)
    }

    fn guard(self) -> &'static Guard {
        let address = self.address(self.descriptor.control_offset) + CONTROL_GUARD as usize;
        // SAFETY: the control block is writable and aligned, and the guard's fields are atomic.
        unsafe { &*(address as *const Guard) }
    }

    fn table(self) -> &'static [u8] {
        let coverage = &self.descriptor.coverage;
        let start = self.address(coverage.table_offset) as *const u8;
        // SAFETY: the table lies in a read-only segment of the module.
        unsafe { std::slice::from_raw_parts(start, coverage.table_length as usize) }
    }

    fn counters(self) -> std::ops::Range<usize> {
        let start = self.address(self.descriptor.coverage.counters_offset);
        start..start + counters_length(self.descriptor.coverage.point_count) as usize
    }
}
