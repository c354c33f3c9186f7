//! The rocprof-sys-run, rocprof-sys-sample and rocprof-sys-avail commands.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

mod avail;
mod failure;
mod gpu;
mod installation;
mod run;

pub use avail::avail;
pub use run::{run, sample};
