//! The rocprof-sys-instrument command.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
