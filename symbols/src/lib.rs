//! Names and source places of functions.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
