//! Owned memory mappings.

use std::os::fd::BorrowedFd;
use std::ptr::null_mut;

use rustix::io::Result;
use rustix::mm::{self, MapFlags, ProtFlags};

pub(crate) const PAGE: usize = 4096;

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// Readable and writable pages, unmapped on drop.
pub(crate) struct Mapping {
    start: *mut u8,
    len: usize,
}

// SAFETY: a mapping belongs to no thread, and gives access to its bytes only as a raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Zeroed pages that cost nothing until they are touched.
    pub(crate) fn anonymous(len: usize) -> Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel picks the address, so nothing is replaced.
        let start = unsafe { mm::mmap_anonymous(null_mut(), len, READ_WRITE, flags) }?;
        Ok(Self { start: start.cast(), len })
    }

    /// A window on `file`, whose blocks there must already be allocated: a store that the file
    /// system cannot back is a `SIGBUS`.
    pub(crate) fn shared(file: BorrowedFd<'_>, offset: u64, len: usize) -> Result<Self> {
        // SAFETY: the kernel picks the address, so nothing is replaced.
        let start =
            unsafe { mm::mmap(null_mut(), len, READ_WRITE, MapFlags::SHARED, file, offset) }?;
        Ok(Self { start: start.cast(), len })
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    pub(crate) fn end(&self) -> *mut u8 {
        self.start.wrapping_add(self.len)
    }

    /// Keeps the pages for the life of the process.
    pub(crate) fn leak(self) -> *mut u8 {
        std::mem::ManuallyDrop::new(self).start
    }

    /// Leaves the pages out of forked children.
    pub(crate) fn keep_from_children(&self) -> Result<()> {
        // SAFETY: the advice changes nothing in this process.
        unsafe { mm::madvise(self.start.cast(), self.len, mm::Advice::LinuxDontFork) }
    }

    /// Puts zeroed private pages at the same addresses, which lets go of the file.
    pub(crate) fn detach(&self) -> Result<()> {
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: only this mapping's own pages are replaced, and they stay valid memory.
        unsafe { mm::mmap_anonymous(self.start.cast(), self.len, READ_WRITE, flags) }.map(drop)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's own.
        let _ = unsafe { mm::munmap(self.start.cast(), self.len) };
    }
}

/// The kernel reads the set before it refuses the operation, and no sandbox forbids this call.
pub(crate) fn is_readable(page: u64) -> bool {
    // SAFETY: the call changes nothing.
    let result = unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, page, 0usize, 8usize) };
    result < 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}

/// Asks that a forked child see zeros in these private anonymous pages. Linux has this since 4.14.
pub(crate) fn wipe_on_fork(start: *mut u8, len: usize) -> Result<()> {
    // SAFETY: the advice changes nothing in this process.
    unsafe { mm::madvise(start.cast(), len, mm::Advice::LinuxWipeOnFork) }
}
