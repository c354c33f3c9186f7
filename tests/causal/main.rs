//! Causal profiling.
