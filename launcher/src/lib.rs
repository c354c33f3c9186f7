//! The rocprof-sys-run, rocprof-sys-sample, rocprof-sys-causal and rocprof-sys-avail commands.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

mod arguments;
mod avail;
mod causal;
mod failure;
mod gpu;
mod installation;
mod run;

pub use avail::avail;
pub use causal::causal;
pub use run::{run, sample};
