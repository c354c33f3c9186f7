//! Kokkos, through its tools interface: Kokkos opens the library that a variable names, and looks
//! its [`events`] up there.

mod events;
mod labels;
mod memory;
mod offer;

use rocprof_sys_recording::probe::SiteId;

use super::stack::Stack;
use crate::local;
pub(crate) use offer::hooks;

/// The regions and deep copies that a thread is in; None for one that is not recorded.
pub(crate) type OfThread = Stack<Option<SiteId>>;

/// The calling thread is exiting.
pub(crate) fn end_thread() {
    local::current().kokkos.free();
}
