//! Builds, rewrites and runs programs for the tests, and reads their outputs.
//!
//! Internal to rocprof-sys: nothing here is a stable interface. Everything panics on failure, with
//! the command and its output in the message.
//!
//! ```ignore
//! let scratch = Scratch::new();
//! scratch.compile("gcc -O2", "control_flow/recursion.c", "app");
//! scratch.instrument("-i 0", "app", "app.inst");
//! scratch.command("./app.inst").succeed();
//! assert_eq!(scratch.profile().calls("fibonacci"), 177);
//! assert_eq!(scratch.trace().slices("fibonacci"), 177);
//! ```

mod child;
mod command;
mod coz;
mod hatchet;
mod known_path;
mod locations;
mod mpi;
mod otf2;
mod pprof;
mod profile;
mod protobuf;
mod rocm;
mod rocpd;
mod scratch;
mod summary;
mod synthetic;
mod trace;
mod trace_processor;
mod workload;

pub use child::{Finished, Running, Status};
pub use command::Command;
pub use coz::read_with_coz;
pub use hatchet::{HatchetRow, read_with_hatchet};
pub use known_path::{KnownAnswer, KnownFunction, KnownPath};
pub use locations::{binary, repository, test_tool, testdata};
pub use mpi::Mpi;
pub use otf2::Archive;
pub use pprof::read_pprof;
pub use profile::{Profile, Row};
pub use rocm::RocmDouble;
pub use rocpd::Database;
pub use scratch::Scratch;
pub use summary::instrumented_functions;
pub use synthetic::{SYNTHETIC_START_NS, SyntheticGpu, SyntheticJob, SyntheticRank};
pub use trace::Trace;
pub use trace_processor::Cell;
pub use workload::{OPEN_MPI, Workload, open_mpi};
