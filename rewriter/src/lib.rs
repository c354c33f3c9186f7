//! An ELF file in, the same file with probes out.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

pub mod address;
mod debug;
pub mod error;
pub mod input;
pub mod output;
pub mod unwind;
