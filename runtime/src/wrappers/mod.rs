//! The libraries whose calls are recorded, by way of [`crate::wrapped`].

pub(crate) mod mpi;
