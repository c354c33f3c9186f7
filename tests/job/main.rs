//! The outputs of parallel jobs.

mod facts;
mod profile;
mod real_facts;
