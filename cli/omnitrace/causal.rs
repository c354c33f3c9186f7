//! `omnitrace-causal`, the former name of `rocprof-sys-causal`.

#![no_main]

mod forward;
