//! Names and source places of functions.
//!
//! [`demangle`] turns a symbol into the name that outputs show. [`DebugFile`] finds debug
//! information that was split off a file, and [`Sources`] answers questions from it. [`Image`]
//! names the addresses that samples have met.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

mod debug_file;
mod declarations;
mod demangle;
mod fortran;
mod frames;
mod image;
mod mapping;
mod pieces;
mod places;
mod printable;
mod sections;
mod sources;
mod spelling;
mod start_up;
mod stubs;
mod type_names;
mod units;

pub use debug_file::DebugFile;
pub use declarations::{Declaration, Languages};
pub use demangle::{Signature, demangle, signature};
pub use frames::Frame;
pub use image::{Image, nameless};
pub use pieces::Piece;
pub use places::Place;
pub use printable::printable;
pub use sections::Sections;
pub use sources::Sources;
pub use start_up::main_of;
