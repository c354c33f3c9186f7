//! Programs that we did not write behave as before, and our counts agree with other tools'.
//!
//! The tests marked `ignore` take minutes; docs/testing.md has their command.

mod example;
mod independent_counts;
mod python_suite;
mod workloads;
