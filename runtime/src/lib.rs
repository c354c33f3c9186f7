//! What runs inside the profiled process.
//!
//! Internal to rocprof-sys: nothing here is a stable interface but the exported C functions.
//!
//! A [`probe`] writes a slot into its [`thread`]'s [`buffer`]. A full buffer is packed, and appended
//! to the [`process`]'s [`journal`]. At the [`ending`], the [`exporter`] turns that into the outputs.
//!
//! This code is a guest in a program that may be in any state, so it keeps these rules:
//!
//! - Allocate, take a lock or make a system call only inside the [`shelter`].
//! - Once the program runs, call nothing in libc that locks, allocates or is a cancellation point.
//!   Use `rustix`, and neither `thread_local!` nor `HashMap`, whose storage libc allocates lazily.
//! - Hold no file descriptor but those of [`counters`], and write to none of the program's but through
//!   the [`console`].
//! - What a forked child inherits must be whole at every instant; see [`wiped`] and [`roll`].
//! - Take locks in this order: own threads, ending, sampling, devices, threads, one thread, live file,
//!   muting, registry, journal, heap.

mod alarm;
mod allocator;
mod ancestry;
mod api;
mod buffer;
mod causal;
mod clock;
#[cfg(not(test))]
mod close;
mod components;
mod console;
mod counters;
mod coverage;
mod devices;
mod ending;
mod exporter;
mod gates;
mod helper;
mod hooks;
mod image;
mod journal;
mod live_file;
mod local;
mod lock;
mod mapping;
#[cfg(not(test))]
mod memory;
mod modules;
mod muting;
mod names;
mod own_io;
mod own_stack;
mod own_threads;
mod probe;
mod process;
mod ring;
mod roll;
mod sampling;
mod session;
mod shelter;
mod sieve;
mod signal;
mod spool;
mod standstill;
mod thread;
mod threads;
mod windows;
mod wiped;
mod wrapped;
mod wrappers;
