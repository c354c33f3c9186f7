//! `omnitrace-critical-trace`, the former name of `rocprof-sys-critical-trace`.

#![no_main]

mod forward;
