//! Causal profiling.

mod experiments;
