//! Every reason to leave a function alone.

use std::fmt;

use crate::unwind::Unremappable;

/// Why a function cannot be instrumented. The message completes "skipped: ".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Obstacle {
    /// It is `_start`, or another frame that has no caller.
    Outermost,
    /// The kernel or hand-written code enters it with something else than a call.
    NotCalled,
    /// Its symbol lies inside another function.
    InsideAnother,
    /// It has no unwind entry, in a file whose compiled functions have one.
    HandWritten,
    /// Its language's garbage collector looks return addresses up in a table of its own.
    ManagedRuntime,
    /// It holds a restartable sequence, which the kernel would not restart in a clone.
    Restartable,
    /// The decoder does not know one of its instructions.
    UnknownInstruction,
    /// Code reads or writes its bytes.
    HoldsData,
    /// The loader writes into it.
    TextRelocation,
    /// A branch or landing pad leads into the middle of one of its instructions.
    BranchIntoInstruction,
    /// It holds a far or transactional branch.
    UnusualBranch,
    /// It calls into its own body, or relies on what follows a call.
    UsesReturnAddress,
    /// It takes or returns a value in the flags, which the probes of a function do not keep.
    PassesFlags,
    /// One of its landing pads lies in another function.
    ForeignLandingPad,
    /// Its unwind tables cannot describe a clone.
    Unwinding(Unremappable),
    /// It is larger than 256 MiB, or has more than 65,535 parts or jump tables.
    TooLarge,
    /// No tactic can lead its callers to the clone.
    NoRoom,
}

impl Obstacle {
    /// Whether the code was never a function that a compiler made, so that nobody misses it.
    pub fn is_expected(self) -> bool {
        matches!(self, Self::Outermost | Self::NotCalled | Self::InsideAnother | Self::HandWritten)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Outermost => "it starts the program or a thread, and has no caller",
            Self::NotCalled => "it is not entered by a call",
            Self::InsideAnother => "it is a second entry into another function",
            Self::HandWritten => "it has no unwind information: hand-written code, or data",
            Self::ManagedRuntime => "a garbage collector must recognise its return addresses",
            Self::Restartable => "the kernel knows its restartable sequence by address",
            Self::UnknownInstruction => "it holds data, or an unknown instruction",
            Self::HoldsData => "it holds data that the program reads",
            Self::TextRelocation => "the loader relocates its code",
            Self::BranchIntoInstruction => "it branches into the middle of an instruction",
            Self::UnusualBranch => "it holds a far or transactional branch",
            Self::UsesReturnAddress => "it computes with a return address",
            Self::PassesFlags => "it takes or returns a value in the flags",
            Self::ForeignLandingPad => "it catches exceptions in another function",
            Self::Unwinding(why) => return why.fmt(f),
            Self::TooLarge => "it is over 256 MiB, or has over 65,535 parts or jump tables",
            Self::NoRoom => "it is too short: there is no room for a jump at its entry",
        })
    }
}
