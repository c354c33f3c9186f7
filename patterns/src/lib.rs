//! Which functions to instrument, and why.
//!
//! [`Rules`] holds what the user asked for and decides on one [`Candidate`] at a time. Nothing
//! here knows about ELF. The built-in lists are the text files in `lists/`.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

mod candidate;
mod egrep;
mod error;
mod libraries;
mod pattern_file;
mod pattern_set;
mod rules;
mod sizes;

pub use candidate::{Candidate, Linkage, Visibility};
pub use egrep::compile;
pub use error::Error;
pub use libraries::{LibraryClass, LibraryRules, library_stem};
pub use pattern_file::read_pattern_file;
pub use pattern_set::{Origin, Pattern, PatternSet};
pub use rules::{Findings, Purpose, Rule, Rules};
pub use sizes::{Minimum, Minimums, SizeFlags};
