//! `omnitrace-run`, the former name of `rocprof-sys-run`.

#![no_main]

mod forward;
