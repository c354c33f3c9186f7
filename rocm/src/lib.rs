//! The binary interface of rocprofiler-sdk, AMD's library for GPU tools, which is found at run time.
//!
//! Internal to rocprof-sys. This crate knows what differs between the SDK's versions, and nothing of
//! recordings. Every call of the SDK may lock and allocate in libc.

pub mod abi;
mod agents;
mod arguments;
mod counters;
mod functions;
mod library;
mod rccl;
mod records;
mod services;
mod table;

pub use agents::{Agent, has_driver};
pub use arguments::{Argument, ArgumentType};
pub use counters::Counter;
pub use library::{Error, Sdk, Version, c_name, load, owned};
pub use records::{Activity, Place, Reader, Span};
pub use services::{Buffer, Context};
