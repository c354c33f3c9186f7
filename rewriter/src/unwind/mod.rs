//! Unwind tables: reads the input's, and writes ones that also cover the new code.
//!
//! `.eh_frame` holds one frame description entry (FDE) for each range of code. An FDE is a small
//! program whose result is a table with one row for each address: how to find the canonical frame
//! address (CFA, the stack pointer before the call) and the caller's registers. An FDE may point to
//! a language-specific data area (LSDA), which lists the landing pad of each range that can throw.
//!
//! A clone's stubs lie out of line, so its rows come in another order than the original's. We
//! therefore run the old program to its rows, pick the row for each [`Span`] of the clone, and
//! encode the differences between neighbours as a new program.
//!
//! The old code stays in the file and may still run. Debuggers read only one `.eh_frame`, so the new
//! one holds the old entries too.

mod encoding;
mod error;
mod expression;
mod frames;
mod instruction;
mod lsda;
mod piece;
mod remap_lsda;
mod remap_rows;
mod rows;
mod section;
mod tables;
#[cfg(test)]
mod tests;
mod unwinding;

pub(crate) use encoding::{put_sleb, put_uleb};
pub use error::UnwindError;
pub use frames::{Fde, Frames};
pub use lsda::CallSite;
pub(crate) use piece::Extent;
pub use piece::{Piece, Span, SpanKind};
pub use section::UnwindAddresses;
pub use tables::UnwindTables;
pub use unwinding::{Unremappable, Unwinding};
