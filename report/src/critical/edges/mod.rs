//! Finds the cause of each wait: the last of the moments that it could not end before.

mod children;
pub mod devices;
pub mod mpi;
pub mod openmp;
pub mod threads;

use super::family::Party;
use super::graph::Graph;
use crate::job::Job;

pub fn between_processes(job: &Job, parties: &[Party], graph: &mut Graph) {
    children::link(parties, graph);
    if graph[..job.ranks.len()].iter().any(|rank| rank.calls_mpi) {
        mpi::link(job, graph);
    }
}
