//! What a `fork` needs beside the wiping. `_Fork` is libc's one way that runs no `atfork` handler.

use super::before;
use crate::{journal, shelter, windows};

before! { HOOKS:
    c"_Fork" => crate::coverage::before_fork,
}

pub(super) fn start() {
    // SAFETY: the handler is safe to run in any child, and is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(reopen_gates)) };
}

/// The limit that closed them is that of the parent's recording. The child gets its own.
extern "C" fn reopen_gates() {
    if journal::take_parents_discarding() {
        shelter::run(windows::set_gates);
    }
}
