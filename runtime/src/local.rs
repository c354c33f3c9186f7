//! The runtime's thread-local storage.
//!
//! It uses the initial-exec model, which Rust cannot ask for: an access is one load, and never
//! allocates. It is small enough for the room that libc keeps for libraries loaded by `dlopen`.

use std::arch::{asm, global_asm};
use std::cell::Cell;

use rocprof_sys_recording::OwnStack;

use crate::api::switches::Switch;
use crate::buffer::Cursor;
use crate::components::{self, Io};
use crate::thread::Thread;
use crate::wrappers::{kokkos, openmp, roctx};

/// Starts as all zeros.
#[repr(C)]
pub(crate) struct Local {
    /// Where probes reserve slots. With none, they take the slow path.
    pub(crate) probe_cursor: Cell<Option<&'static Cursor>>,
    cursor: Cell<Option<&'static Cursor>>,
    pub(crate) last_stack: Cell<usize>,
    /// Whether the thread is in the shelter, where probes record nothing.
    pub(crate) is_inside: Cell<bool>,
    /// The thread called `vfork`: its next event may be the child's, which shares this storage.
    pub(crate) has_vforked: Cell<bool>,
    /// The thread sealed the recording for an `exec`: if it has a next event, that failed.
    pub(crate) has_suspended: Cell<bool>,
    /// The one thread of that `vfork` child.
    pub(crate) vfork_child: Cell<Option<&'static Thread>>,
    /// Whether the program has stopped or started tracing on this thread.
    pub(crate) switch: Cell<Switch>,
    /// Which of the sampler's signal and its carrier the program last had this thread block.
    pub(crate) believed_mask: Cell<u64>,
    /// The thread is in a call such as `sigsuspend`, whose mask lets the sampler's signal through.
    pub(crate) awaits_sample_signal: Cell<bool>,
    /// The part of this thread's I/O that was the runtime's.
    pub(crate) own_io: Cell<Io>,
    /// Where on the stack its innermost open call of MPI lies, or 0.
    pub(crate) mpi_frame: Cell<usize>,
    pub(crate) mpi_spin: crate::wrappers::mpi::Spin,
    /// The stack that it began on, once a wrapper has needed to know.
    pub(crate) own_stack: Cell<OwnStack>,
    /// Where its performance counters are, counted from 1.
    pub(crate) counter_place: Cell<usize>,
    pub(crate) causal: crate::causal::delays::OfThread,
    pub(crate) openmp: openmp::OfThread,
    pub(crate) kokkos: kokkos::OfThread,
    pub(crate) rocm: crate::devices::rocm::OfThread,
    pub(crate) roctx: roctx::OfThread,
}

global_asm!(
    ".pushsection .tbss.runtime_local, \"awT\", @nobits",
    ".globl runtime_local",
    ".hidden runtime_local",
    ".type runtime_local, @tls_object",
    ".balign 8",
    "runtime_local:",
    ".zero {size}",
    ".size runtime_local, {size}",
    ".popsection",
    size = const size_of::<Local>(),
);

/// The calling thread's storage, which cannot be sent to another.
#[inline]
pub(crate) fn current() -> &'static Local {
    let local: *const Local;
    // SAFETY: the first word of the thread's control block is its own address, and the storage lies
    // at a fixed offset from there for as long as the thread lives.
    unsafe {
        asm!(
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + runtime_local@GOTTPOFF]",
            out(reg) local,
            options(nostack, pure, readonly),
        );
        &*local
    }
}

impl Local {
    pub(crate) fn cursor(&self) -> Option<&'static Cursor> {
        self.cursor.get()
    }

    pub(crate) fn set_cursor(&self, cursor: Option<&'static Cursor>) {
        self.cursor.set(cursor);
        self.probe_cursor.set(None);
    }

    pub(crate) fn set_inside(&self, is_inside: bool) {
        self.is_inside.set(is_inside);
        let needs_a_look = is_inside
            || self.has_vforked.get()
            || self.has_suspended.get()
            || components::are_read();
        self.probe_cursor.set(self.cursor.get().filter(|_| !needs_a_look));
    }
}
