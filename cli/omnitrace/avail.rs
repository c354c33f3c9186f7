//! `omnitrace-avail`, the former name of `rocprof-sys-avail`.

#![no_main]

mod forward;
