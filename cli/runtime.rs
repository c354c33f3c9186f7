//! The runtime library, `librocprof-sys.so.1`. `build.rs` links this target as a shared library.

#![no_main]

extern crate rocprof_sys_runtime;
