//! The bytes that the runtime itself has read and written, which are not the program's I/O.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::components;

static READ: AtomicU64 = AtomicU64::new(0);
static WRITTEN: AtomicU64 = AtomicU64::new(0);

/// For a read on a thread of the program's.
pub(crate) fn note_read(bytes: usize) {
    components::add_own_io([bytes as u64, 0, 0, 0]);
    READ.fetch_add(bytes as u64, Relaxed);
}

/// For a write on any thread.
pub(crate) fn note_written(bytes: usize) {
    WRITTEN.fetch_add(bytes as u64, Relaxed);
}

/// Read and written, as noted. A forked child goes on from its parent's.
pub(crate) fn totals() -> [u64; 2] {
    [READ.load(Relaxed), WRITTEN.load(Relaxed)]
}
