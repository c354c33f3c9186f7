//! Builds, rewrites and runs programs for the tests, and reads their outputs.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
