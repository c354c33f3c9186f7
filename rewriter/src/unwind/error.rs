//! Why the unwind tables of a whole file cannot be read or written.

use std::fmt;

use super::section::OutOfReach;
use super::unwinding::Unremappable;
use crate::address::OldAddress;
use crate::error::Problem;

/// A fault in the unwind tables that stops the rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindError {
    /// An entry of `.eh_frame`, at this address, is malformed.
    BadEntry(OldAddress),
    /// The tables of the function at this address must be remapped, and cannot be.
    Function(OldAddress, Unremappable),
    /// A cloned function has this landing pad, which was not cloned.
    LostPad(OldAddress),
    /// The tables point to this address, which is too far from them.
    OutOfReach(u64),
}

impl From<OutOfReach> for UnwindError {
    fn from(OutOfReach(address): OutOfReach) -> Self {
        Self::OutOfReach(address)
    }
}

impl From<UnwindError> for Problem {
    fn from(error: UnwindError) -> Self {
        match error {
            UnwindError::BadEntry(_) => Self::Damaged(error.to_string()),
            _ => Self::Unsupported(error.to_string()),
        }
    }
}

impl fmt::Display for UnwindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::BadEntry(at) => write!(f, "the entry of .eh_frame at {at} cannot be read"),
            Self::Function(at, why) => write!(f, "the function at {at}: {why}"),
            Self::LostPad(at) => write!(f, "the landing pad at {at} has no copy"),
            Self::OutOfReach(at) => {
                write!(
                    f,
                    "the unwind tables point to {at:#x}, more than 2 GiB from their new place"
                )
            }
        }
    }
}

impl std::error::Error for UnwindError {}
