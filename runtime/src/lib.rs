//! What runs inside the profiled process.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
