//! MPI's calls and their facts, under Open MPI and MPICH.

mod calls;
mod hazards;
mod loading;
mod programs;
mod transcript;
