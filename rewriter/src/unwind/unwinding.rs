//! The unwind rules and landing pads of one FDE, and why they may not carry over to a clone.

use std::fmt;

use super::expression;
use super::frames::{Fde, Frames};
use super::lsda::{CallSite, Lsda};
use super::rows::Rows;
use crate::address::OldAddress;

/// Why a function's unwind tables cannot describe a clone of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unremappable {
    /// Its call frame program is malformed, or has an instruction that we do not know.
    BadRules,
    /// Its rows cannot start at every byte.
    CodeAlignment,
    /// A rule is computed from the instruction pointer, or from the stack pointer with branches.
    Expression,
    /// Its LSDA is malformed, or in another format.
    BadExceptionTable,
}

impl fmt::Display for Unremappable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BadRules => "its unwind rules cannot be read",
            Self::CodeAlignment => "its unwind rules count in units of more than a byte",
            Self::Expression => "an expression in its unwind rules would not hold in a copy",
            Self::BadExceptionTable => "its exception table cannot be read",
        })
    }
}

/// The tables of one FDE, known to carry over to a clone.
#[derive(Debug, Default)]
pub struct Unwinding<'a> {
    pub(super) rows: Rows<'a>,
    pub(super) lsda: Option<Lsda<'a>>,
}

impl<'a> Frames<'a> {
    /// Works out the entry's rows and call sites.
    pub fn unwinding(&self, fde: &Fde) -> Result<Unwinding<'a>, Unremappable> {
        let mut unwinding = Unwinding::default();
        unwinding.load(self, fde)?;
        Ok(unwinding)
    }
}

impl<'a> Unwinding<'a> {
    /// As [`Frames::unwinding`], but reuses this one's memory. After an error it holds nothing useful.
    pub fn load(&mut self, frames: &Frames<'a>, fde: &Fde) -> Result<(), Unremappable> {
        let cie = frames.cie_of(fde);
        if cie.dialect.code_alignment != 1 {
            return Err(Unremappable::CodeAlignment);
        }
        let filled = self.rows.fill(cie, frames.program_of(fde), fde.start.0, fde.end.0);
        filled.ok_or(Unremappable::BadRules)?;
        if self.rows.has_expressions && !self.rows.expressions().all(expression::is_movable) {
            return Err(Unremappable::Expression);
        }
        let lsda = fde.has_lsda().then(|| Lsda::parse(frames, fde));
        self.lsda = lsda.map(|lsda| lsda.ok_or(Unremappable::BadExceptionTable)).transpose()?;
        Ok(())
    }

    /// Whether the return address is on top of the stack there, as at an entry or a tail jump.
    pub fn is_entry_state_at(&self, address: OldAddress) -> bool {
        self.rows.is_at_entry(&self.rows.rows[self.rows.index_at(address.0)])
    }

    /// The ranges that exceptions may pass through, in ascending order.
    pub fn call_sites(&self) -> &[CallSite] {
        self.lsda.as_ref().map_or(&[], |lsda| &lsda.call_sites)
    }

    /// The landing pad of each call site that has one; a pad may come more than once.
    pub fn landing_pads(&self) -> impl Iterator<Item = OldAddress> + '_ {
        self.call_sites().iter().filter_map(|site| site.landing_pad)
    }
}
