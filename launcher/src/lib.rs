//! The rocprof-sys-run and rocprof-sys-avail commands.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
