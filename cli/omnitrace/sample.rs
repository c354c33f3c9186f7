//! `omnitrace-sample`, the former name of `rocprof-sys-sample`.

#![no_main]

mod forward;
