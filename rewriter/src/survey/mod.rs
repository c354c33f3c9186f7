//! What functions a file has, and what each one does with control. Nothing here makes code.
//!
//! [`Survey::of`] decodes the whole file once and keeps a few words for each function. The
//! instructions, jump tables and loops of a function are worked out again whenever they are needed,
//! which costs less than keeping them.

mod body;
mod callees;
mod dispatch;
mod functions;
mod graph;
mod instruction;
mod joining;
mod loops;
mod obstacle;
mod parts;
mod pointers;
mod scan;
mod tables;

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::address::OldAddress;
use crate::error::Result;
use crate::input::Input;
use crate::unwind::Frames;
pub(crate) use body::Body;
pub(crate) use callees::CallEffect;
pub use callees::Callee;
pub(crate) use dispatch::{Dispatches, Jump, Load};
use instruction::Outline;
pub(crate) use instruction::{Flow, Instruction, decoder};
pub(crate) use loops::Loops;
pub use loops::{Loop, Shape};
pub use obstacle::Obstacle;
use parts::Parts;
use pointers::Pointers;
use scan::Scan;
pub(crate) use tables::{Entry, Format, JumpTable};

/// The position of a function in [`Survey::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

impl FunctionId {
    /// As an index into [`Survey::functions`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A symbol of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'input> {
    /// Mangled, and without a symbol version.
    pub text: &'input str,
    /// One of `STB_*`.
    pub binding: u8,
    /// One of `STV_*`.
    pub visibility: u8,
    /// Whether it names the function that this one, a resolver, selects.
    pub is_indirect: bool,
}

/// A function, with its cold parts.
#[derive(Clone, Debug, Default)]
pub struct Function<'input> {
    /// Its entry.
    pub address: OldAddress,
    /// Its code, starting with the part that holds the entry. A second entry has none of its own.
    pub parts: Vec<Range<OldAddress>>,
    /// The bytes of all its parts.
    pub size: u64,
    /// The instructions of all its parts.
    pub instruction_count: u32,
    /// Its aliases, the best one first; none if it was stripped.
    pub names: Vec<Name<'input>>,
    /// Why it cannot be instrumented.
    pub obstacle: Option<Obstacle>,
    /// Whether it calls through a pointer.
    pub has_indirect_call: bool,
    /// Whether other code enters it past its entry. Such code keeps running the old body.
    pub is_overlapping: bool,
    pub(crate) has_indirect_jump: bool,
    pub(crate) uses_red_zone: bool,
    /// Whether an address inside it is used as a value.
    pub(crate) has_labels: bool,
    /// Whether it is exported, or code or data yields its address.
    pub(crate) is_address_taken: bool,
    pub(crate) may_return: bool,
}

/// The functions of one file.
pub struct Survey<'input> {
    pub(crate) input: &'input Input,
    pub(crate) frames: Frames<'input>,
    pub(crate) parts: Parts<'input>,
    functions: Vec<Function<'input>>,
    by_address: FxHashMap<OldAddress, FunctionId>,
    /// For each part, its function.
    pub(crate) owners: Vec<Option<FunctionId>>,
    /// For each part, its instructions.
    outlines: Vec<Box<[Outline]>>,
    /// The functions, PLT entries and GOT slots whose calls do more or less than return.
    effects: FxHashMap<OldAddress, CallEffect>,
    /// For each part, whether control can reach the byte after it.
    pub(crate) runs_past_end: Vec<bool>,
    /// Whether code may reach a function by arithmetic, with no reference to it that we can see.
    pub(crate) computes_addresses: bool,
    /// Addresses of code, other than entries, that must keep their meaning. Sorted.
    pinned: Vec<OldAddress>,
    /// Where jump tables seem to start. Sorted.
    table_starts: Vec<OldAddress>,
    /// The same as (part, start). Sorted.
    table_users: Vec<(u32, OldAddress)>,
}

impl<'input> Survey<'input> {
    /// Finds and decodes every function of `input`.
    pub fn of(input: &'input Input) -> Result<Self> {
        let find_parts = || Frames::of(input).map(|frames| (Parts::find(input, &frames), frames));
        let (found, pointers) = rayon::join(find_parts, || Pointers::in_data_of(input));
        let (parts, frames) = found?;
        let scan = Scan::of(input, &frames, &parts);
        Ok(functions::assemble(input, frames, parts, scan, &pointers))
    }

    /// Every function, in order of address.
    pub fn functions(&self) -> &[Function<'input>] {
        &self.functions
    }

    /// The function with this identity.
    pub fn function(&self, id: FunctionId) -> &Function<'input> {
        &self.functions[id.index()]
    }

    /// The function whose entry is at `address`.
    pub fn at(&self, address: OldAddress) -> Option<FunctionId> {
        self.by_address.get(&address).copied()
    }

    /// The function that the byte at `address` belongs to.
    pub(crate) fn owner_of(&self, address: OldAddress) -> Option<FunctionId> {
        self.owners[self.parts.containing(address)?]
    }

    /// The likely jump tables that the part at `range` refers to.
    fn table_starts_of(&self, range: &Range<OldAddress>) -> impl Iterator<Item = OldAddress> {
        let part = self.parts.starting_at(range.start).map(|part| part as u32);
        let first = self.table_users.partition_point(|&(user, _)| Some(user) < part);
        let own = self.table_users[first..].iter().take_while(move |(user, _)| Some(*user) == part);
        own.map(|&(_, start)| start)
    }

    /// The first address from `start` on that no patch may cover.
    pub(crate) fn first_pinned_from(&self, start: OldAddress) -> OldAddress {
        let index = self.pinned.partition_point(|&pinned| pinned < start);
        self.pinned.get(index).copied().unwrap_or(OldAddress(u64::MAX))
    }
}
