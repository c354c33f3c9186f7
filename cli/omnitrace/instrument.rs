//! `omnitrace-instrument`, the former name of `rocprof-sys-instrument`.

#![no_main]

mod forward;
