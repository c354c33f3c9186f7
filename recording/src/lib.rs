//! Internal to rocprof-sys: the formats that pass between the rewriter, the runtime and the report.
//!
//! - Rewriter to runtime: [`probe`], [`module`] and [`site_table`].
//! - Runtime to report: a file of [`block`]s. A [`Packer`] turns the raw [`probe::Slot`]s of a
//!   thread into blocks of events, and [`records`] describe everything else.
//! - The report opens a [`Recording`] and replays each thread to an [`Observer`].

pub mod block;
pub mod causal;
pub mod coverage;
pub mod devices;
mod events;
pub mod facts;
mod index;
mod leaves;
pub mod live;
pub mod metrics;
pub mod module;
mod muting_history;
mod packer;
pub mod probe;
mod reader;
pub mod records;
mod replay;
pub mod samples;
pub mod site_table;
mod timebase;
pub mod wire;

pub use events::{Entry, Exit, Value};
pub use index::Damage;
pub use leaves::Leaves;
pub use muting_history::MutingHistory;
pub use packer::{OwnStack, Packer, Unwatched, Watcher};
pub use reader::{OpenError, Recording};
pub use replay::{Observer, Stretch};
pub use timebase::Timebase;
