//! Whose a fact is, and the facts of a call as names and values.

mod call;
mod names;
mod open;
mod wrapped;

pub use call::{CallFacts, bytes_moved};
pub use names::Name;
pub use open::OpenFacts;
pub use wrapped::Wrapped;
