//! The libraries whose calls are recorded, by way of [`crate::wrapped`].

pub(crate) mod callbacks;
pub(crate) mod forward;
pub(crate) mod futex;
pub(crate) mod kokkos;
pub(crate) mod mpi;
pub(crate) mod numa;
pub(crate) mod openmp;
pub(crate) mod pointer;
pub(crate) mod pthread;
pub(crate) mod questions;
pub(crate) mod roctx;
mod stack;
pub(crate) mod table;
mod typed;
pub(crate) mod vaapi;
pub(crate) mod waits;
