//! Recordings in, traces and profiles out.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
