//! Decides which parts start a function, and to which function each of the others belongs.
//!
//! A cold part gives itself away by its name, or by unwind rules that start with a frame already set
//! up. That of a function without a frame, in a stripped file, does neither. What remains is that
//! compilers write its unwind entry right after its parent's, and that only its parent jumps to it.
//!
//! A wrong guess costs counts: a part that is taken for cold keeps its old code for whoever else
//! calls it, and one that is taken for a function is entered by a tail call.

use super::parts::Parts;
use super::scan::{LinkKind, Scan};
use super::tables::Format;
use crate::address::OldAddress;
use crate::input::Input;
use crate::unwind::{Fde, Frames};

/// How many cold parts may lie between one and its function.
const MAX_CHAIN: usize = 256;

/// What a part is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Entry,
    /// A cold part of the function that starts with this part.
    PartOf(u32),
    /// A cold part that no function is known to reach.
    Orphan,
}

/// How the rest of the file refers to one part.
#[derive(Clone, Default)]
pub(super) struct Uses {
    pub is_called: bool,
    pub is_address_taken: bool,
    /// A part that jumps into it, or else one into whose middle it jumps.
    neighbour: Option<u32>,
    /// The part whose unwind entry comes just before its own.
    predecessor: Option<u32>,
    is_jumped_to_by_others: bool,
    is_jumped_to_by_predecessor: bool,
    is_branched_to_by_predecessor: bool,
    /// Whether it or its predecessor jumps into the middle of the other.
    is_entwined: bool,
}

impl Uses {
    pub fn of(frames: &Frames, parts: &Parts, scan: &Scan) -> Vec<Self> {
        let mut all = vec![Self::default(); parts.all.len()];
        let mut by_order = vec![None; frames.fdes().len()];
        let order = |part: usize| fde_of(frames, parts, part).map(|fde| fde.order as usize);
        for part in 0..all.len() {
            order(part).inspect(|&order| by_order[order] = Some(part as u32));
        }
        for (part, uses) in all.iter_mut().enumerate() {
            uses.predecessor = order(part).and_then(|order| by_order[order.checked_sub(1)?]);
        }
        for link in &scan.links {
            let to = &mut all[link.to as usize];
            match link.kind {
                LinkKind::Call | LinkKind::CallForFlags => to.is_called |= link.offset == 0,
                LinkKind::Address | LinkKind::Access => to.is_address_taken |= link.offset == 0,
                LinkKind::Anchor => {}
                kind => {
                    let is_inner = link.offset != 0 || kind == LinkKind::LandingPad;
                    if to.predecessor == Some(link.from) {
                        to.is_jumped_to_by_predecessor = true;
                        to.is_branched_to_by_predecessor |= kind == LinkKind::ConditionalJump;
                        to.is_entwined |= is_inner;
                    } else {
                        to.is_jumped_to_by_others = true;
                    }
                    to.neighbour = Some(link.from);
                    let from = &mut all[link.from as usize];
                    if is_inner {
                        from.neighbour.get_or_insert(link.to);
                        from.is_entwined |= from.predecessor == Some(link.to);
                    }
                }
            }
        }
        all
    }
}

pub(super) fn roles(
    input: &Input,
    frames: &Frames,
    parts: &Parts,
    scan: &Scan,
    uses: &[Uses],
) -> Vec<Role> {
    let joiner = Joiner { input, frames, parts, scan, uses };
    let direct: Vec<Role> = (0..uses.len()).map(|part| joiner.role(part)).collect();
    // A function split in three has a part whose neighbour is a part too.
    let resolve = |mut role| {
        for _ in 0..MAX_CHAIN {
            let Role::PartOf(parent) = role else { return role };
            match direct[parent as usize] {
                Role::Entry => return role,
                next => role = next,
            }
        }
        Role::Orphan
    };
    let mut roles: Vec<_> = direct.iter().copied().map(resolve).collect();
    adopt_orphans(scan, &mut roles);
    roles
}

/// BOLT's warm and cold parts jump to each other, and each may have been taken for the other's
/// parent. They belong to whichever function jumps to one of them.
fn adopt_orphans(scan: &Scan, roles: &mut [Role]) {
    let is_jump = |kind| matches!(kind, LinkKind::Jump | LinkKind::ConditionalJump);
    let mut open: Vec<_> = (scan.links.iter())
        .filter(|link| is_jump(link.kind) && roles[link.to as usize] == Role::Orphan)
        .collect();
    for _ in 0..MAX_CHAIN {
        let before = open.len();
        for link in &open {
            roles[link.to as usize] = match (roles[link.to as usize], roles[link.from as usize]) {
                (Role::Orphan, Role::Entry) => Role::PartOf(link.from),
                (Role::Orphan, inherited) => inherited,
                (settled, _) => settled,
            };
        }
        open.retain(|link| roles[link.to as usize] == Role::Orphan);
        if open.len() == before {
            break;
        }
    }
}

struct Joiner<'a> {
    input: &'a Input,
    frames: &'a Frames<'a>,
    parts: &'a Parts<'a>,
    scan: &'a Scan,
    uses: &'a [Uses],
}

impl Joiner<'_> {
    fn role(&self, index: usize) -> Role {
        let (part, uses) = (&self.parts.all[index], &self.uses[index]);
        if uses.is_called || part.obstacle.is_some() {
            return Role::Entry;
        }
        let is_named_as_cold = part.is_named_as_cold();
        if !is_named_as_cold && !part.names.is_empty() {
            return Role::Entry;
        }
        let fde = fde_of(self.frames, self.parts, index);
        if is_named_as_cold || fde.is_some_and(|fde| !fde.starts_like_function) {
            return self.parent(index).map_or(Role::Orphan, Role::PartOf);
        }
        match uses.predecessor {
            Some(parent) if self.looks_split_from(index, parent as usize) => Role::PartOf(parent),
            _ => Role::Entry,
        }
    }

    fn parent(&self, index: usize) -> Option<u32> {
        let uses = &self.uses[index];
        let is_linked = uses.is_jumped_to_by_predecessor || uses.is_entwined;
        let by_table = |&part: &u32| self.table_entry(part as usize, index).is_some();
        uses.predecessor.filter(|part| is_linked || by_table(part)).or(uses.neighbour)
    }

    fn looks_split_from(&self, index: usize, parent: usize) -> bool {
        let uses = &self.uses[index];
        if uses.is_entwined {
            return true;
        }
        // Most linkers gather the cold parts before all other code. And an entry probe in a cold
        // part would overwrite its parent's red zone, so there the doubt goes the other way.
        let is_apart = index < parent || self.scan.contents[parent].uses_red_zone;
        if is_apart && self.table_entry(parent, index) == Some(self.parts.all[index].range.start) {
            return true;
        }
        if uses.is_address_taken || uses.is_jumped_to_by_others {
            return false;
        }
        (uses.is_jumped_to_by_predecessor && is_apart)
            || (uses.is_branched_to_by_predecessor && index != parent + 1)
    }

    /// Where a jump table of one part first leads into the other.
    fn table_entry(&self, from: usize, to: usize) -> Option<OldAddress> {
        let (own, other) = (&self.parts.all[from].range, &self.parts.all[to].range);
        self.scan.tables_of(from).find_map(|start| {
            Format::ALL.into_iter().find_map(|format| {
                // The end of a part stands for a case that cannot happen.
                let mut targets = format.targets(self.input, start);
                let first_other = targets.find(|target| !(own.start..=own.end).contains(target));
                first_other.filter(|target| other.contains(target))
            })
        })
    }
}

fn fde_of<'a>(frames: &'a Frames, parts: &Parts, part: usize) -> Option<&'a Fde> {
    parts.all[part].fde.map(|fde| &frames.fdes()[fde as usize])
}
