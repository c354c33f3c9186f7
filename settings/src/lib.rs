//! The table of settings, config files and output names.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
