//! `rocprof-sys-sample`: turns sampling on and flags into settings, and becomes the user's program.

// Rust's own start-up would ignore `SIGPIPE` and fill closed descriptors, for the program to inherit.
#![no_main]

#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    rocprof_sys_launcher::sample(std::env::args_os().collect()).into()
}
