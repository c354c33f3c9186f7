//! The libraries that make one process parallel, as the runtime records them.

mod kokkos;
mod numa;
mod openmp;
mod outline;
mod threads;
