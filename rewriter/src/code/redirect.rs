//! Leads callers from each old entry to its clone, by the first tactic that has room.
//!
//! The old body stays as it is apart from these few bytes. It still runs when other code jumps into
//! its middle, so no patch may cover an address that such code can reach.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use rayon::prelude::*;

use super::callers;
use super::cloner::Cloned;
use super::probes::ENDBR64;
use crate::address::OldAddress;
use crate::survey::{Flow, FunctionId, Obstacle, Survey, decoder};

pub(super) const JUMP_SIZE: u64 = 5;
const HOP_SIZE: u64 = 2;
/// The most padding that is looked at after a part.
const MAX_PADDING: u64 = 256;

/// How a function's callers reach its clone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tactic {
    /// A jump replaces its first five bytes.
    Jump,
    /// The jump runs over into the padding after it.
    Padding,
    /// A two-byte jump leads to a longer one in unused bytes nearby.
    Hop,
    /// Its entry is untouched, and every call of it is changed.
    Callers,
}

impl fmt::Display for Tactic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Jump => "a jump at the entry",
            Self::Padding => "a jump that runs into padding",
            Self::Hop => "a short hop to a jump nearby",
            Self::Callers => "redirected callers",
        })
    }
}

/// A change to the old code.
#[derive(Clone, Copy)]
pub(super) enum Patch {
    Jump(FunctionId),
    Hop(i8),
    /// The 32-bit distance in a call or jump.
    Distance(FunctionId),
}

pub(super) struct Redirection {
    /// For each clone.
    pub outcomes: Vec<Result<Tactic, Obstacle>>,
    pub patches: Vec<(OldAddress, Patch)>,
    /// The jumps that lie outside every old part, which need unwind entries. Sorted.
    pub in_padding: Vec<Range<OldAddress>>,
}

pub(super) fn plan(survey: &Survey, clones: &[&Cloned]) -> Redirection {
    let mut planner = Planner {
        survey,
        is_patched: vec![false; survey.functions().len()],
        taken: BTreeMap::new(),
        plan: Redirection { outcomes: Vec::new(), patches: Vec::new(), in_padding: Vec::new() },
    };
    let rooms: Vec<_> = clones.par_iter().map(|clone| planner.room_at_entry(clone)).collect();
    let mut tactics: Vec<_> =
        clones.iter().zip(&rooms).map(|(clone, room)| planner.jump(clone.function, room)).collect();
    for ((tactic, clone), room) in tactics.iter_mut().zip(clones).zip(&rooms) {
        *tactic = tactic.or_else(|| planner.hop(clone.function, room));
    }

    let Planner { is_patched, mut plan, .. } = planner;
    let without_room = tactics.iter().zip(clones).filter(|(tactic, _)| tactic.is_none());
    let without_room: Vec<_> = without_room.map(|(_, clone)| clone.function).collect();
    let mut calls = callers::find(survey, &without_room, &is_patched);
    for (tactic, clone) in tactics.iter_mut().zip(clones).filter(|(tactic, _)| tactic.is_none()) {
        if let Some(fields) = calls.remove(&clone.function) {
            plan.patches.extend(fields.into_iter().map(|at| (at, Patch::Distance(clone.function))));
            *tactic = Some(Tactic::Callers);
        }
    }
    plan.outcomes = tactics.into_iter().map(|tactic| tactic.ok_or(Obstacle::NoRoom)).collect();
    plan.in_padding.sort_unstable_by_key(|jump| jump.start);
    plan
}

struct Planner<'a> {
    survey: &'a Survey<'a>,
    /// For each function, whether its entry has a patch.
    is_patched: Vec<bool>,
    /// The start and end of each jump that a hop leads to.
    taken: BTreeMap<OldAddress, OldAddress>,
    plan: Redirection,
}

impl Planner<'_> {
    /// The bytes that a patch at the function's entry may cover, as far as a jump needs them.
    fn room_at_entry(&self, clone: &Cloned) -> Range<OldAddress> {
        let function = self.survey.function(clone.function);
        let start = self.patch_start(function.address);
        let mut end = function.parts[0].end;
        if end < start + JUMP_SIZE {
            let part = self.survey.parts.starting_at(function.address);
            end = part.map_or(end, |part| self.padding_after(part).end);
        }
        end = end.min(self.survey.first_pinned_from(start + 1));
        if function.is_overlapping || function.has_labels {
            end = clone.first_target.map_or(end, |target| end.min(target));
        }
        start..end.max(start)
    }

    /// Indirect calls must still land on a marker.
    fn patch_start(&self, entry: OldAddress) -> OldAddress {
        let size = ENDBR64.len() as u64;
        if self.survey.input.bytes_at(entry, size) == Some(ENDBR64) { entry + size } else { entry }
    }

    /// The filler after a part that nothing executes.
    fn padding_after(&self, index: usize) -> Range<OldAddress> {
        let Survey { input, parts, runs_past_end, .. } = self.survey;
        let (part, code) = (&parts.all[index].range, input.code_ranges());
        let section_end = code[code.partition_point(|range| range.end <= part.start)].end;
        let next_part = parts.all.get(index + 1).map_or(section_end, |next| next.range.start);
        let limit = next_part.min(section_end).min(self.survey.first_pinned_from(part.end));
        let size = if runs_past_end[index] { 0 } else { (limit - part.end).min(MAX_PADDING) };
        let bytes = input.bytes_at(part.end, size).unwrap_or_default();
        let filler =
            decoder(bytes, part.end).into_iter().take_while(|it| Flow::of(it).is_padding());
        let end = filler.last().map_or(part.end, |last| OldAddress(last.next_ip()));
        // Code that we do not know follows. It may begin with a `nop`, but surely begins aligned.
        part.end..if end == limit { end } else { OldAddress(end.0 & !15).max(part.end) }
    }

    fn jump(&mut self, function: FunctionId, room: &Range<OldAddress>) -> Option<Tactic> {
        let end = room.start + JUMP_SIZE;
        if end > room.end {
            return None;
        }
        self.is_patched[function.index()] = true;
        self.plan.patches.push((room.start, Patch::Jump(function)));
        let fits = end <= self.survey.function(function).parts[0].end;
        Some(if fits { Tactic::Jump } else { Tactic::Padding })
    }

    fn hop(&mut self, function: FunctionId, room: &Range<OldAddress>) -> Option<Tactic> {
        let from = room.start + HOP_SIZE;
        if from > room.end {
            return None;
        }
        let reach = OldAddress(from.0.saturating_sub(128))..from + 128;
        let parts = &self.survey.parts;
        let nearby = parts.first_after(reach.start).saturating_sub(1)..parts.first_after(reach.end);
        let find = |spare: Range<OldAddress>| self.free_spot(spare, &reach);
        let in_padding = nearby.clone().find_map(|part| find(self.spare_padding(part)));
        let spot =
            in_padding.or_else(|| nearby.clone().find_map(|part| find(self.dead_body(part)?)))?;

        self.is_patched[function.index()] = true;
        self.taken.insert(spot, spot + JUMP_SIZE);
        self.plan.in_padding.extend(in_padding.map(|spot| spot..spot + JUMP_SIZE));
        self.plan.patches.push((room.start, Patch::Hop((spot - from) as i8)));
        self.plan.patches.push((spot, Patch::Jump(function)));
        Some(Tactic::Hop)
    }

    /// The padding after a part, less what a patch at its start may cover.
    fn spare_padding(&self, part: usize) -> Range<OldAddress> {
        let padding = self.padding_after(part);
        let patch_end = self.patch_start(self.survey.parts.all[part].range.start) + JUMP_SIZE;
        padding.start.max(patch_end)..padding.end
    }

    /// The old code of a part that can never run again.
    fn dead_body(&self, part: usize) -> Option<Range<OldAddress>> {
        let owner = self.survey.owners[part].filter(|owner| self.is_patched[owner.index()])?;
        let (function, range) = (self.survey.function(owner), &self.survey.parts.all[part].range);
        let may_run = function.is_overlapping || function.has_labels || function.has_indirect_jump;
        (!may_run).then(|| self.patch_start(range.start) + JUMP_SIZE..range.end)
    }

    /// The first address in `reach` from which a jump fits into `spare`.
    fn free_spot(&self, spare: Range<OldAddress>, reach: &Range<OldAddress>) -> Option<OldAddress> {
        let mut spot = spare.start.max(reach.start);
        while spot < reach.end && spot + JUMP_SIZE <= spare.end {
            match self.taken.range(..spot + JUMP_SIZE).next_back() {
                Some((_, &end)) if end > spot => spot = end,
                _ => return Some(spot),
            }
        }
        None
    }
}
