//! The benchmark.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
