//! Causal profiling.

mod command;
mod experiments;
mod generated;
mod ranking;
mod results;
mod scopes;
mod series;
