//! Messages on stderr, for as long as that is the file it was at the start.
//!
//! A program may close its standard descriptors and open its own files in their place.

use std::fmt::Display;
use std::os::fd::{BorrowedFd, RawFd};
use std::sync::OnceLock;

use crate::signal;

type Identity = Option<(u64, u64)>;

static AT_START: OnceLock<[Identity; 3]> = OnceLock::new();

fn borrow(descriptor: RawFd) -> BorrowedFd<'static> {
    // SAFETY: if the descriptor is closed, the calls that get it fail and nothing else happens.
    unsafe { BorrowedFd::borrow_raw(descriptor) }
}

fn identity(descriptor: RawFd) -> Identity {
    rustix::fs::fstat(borrow(descriptor)).ok().map(|status| (status.st_dev, status.st_ino))
}

pub(crate) fn start() {
    AT_START.get_or_init(|| [None, identity(1), identity(2)]);
}

/// Whether stdout or stderr is still what the user gave the program.
pub(crate) fn is_unchanged(descriptor: RawFd) -> bool {
    let at_start = AT_START.get().and_then(|identities| identities[descriptor as usize]);
    at_start.is_some() && at_start == identity(descriptor)
}

/// Prints one line.
pub(crate) fn say(message: impl Display) {
    if is_unchanged(libc::STDERR_FILENO) {
        let line = format!("[rocprof-sys] {message}\n");
        if let Err(error) = rustix::io::write(borrow(libc::STDERR_FILENO), line.as_bytes()) {
            signal::discard_for(error);
        }
    }
}

pub(crate) fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// The text of an error. `strerror` takes a lock for the locale, and may allocate.
pub(crate) fn describe(error: rustix::io::Errno) -> impl Display {
    std::io::Error::from(error).kind()
}
