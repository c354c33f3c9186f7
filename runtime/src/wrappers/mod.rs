//! The libraries whose calls are recorded, by way of [`crate::wrapped`].

mod forward;
pub(crate) mod mpi;
pub(crate) mod numa;
pub(crate) mod pthread;
