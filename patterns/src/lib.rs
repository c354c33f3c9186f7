//! Which functions to instrument, and why.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
