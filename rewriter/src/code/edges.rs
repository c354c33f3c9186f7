//! Clones jumps. One that leaves the function, or enters or leaves a loop, passes probes on its way.

use rocprof_sys_recording::probe::Kind;

use super::assembler::{ALWAYS, Condition, Label};
use super::cloner::Cloner;
use super::fixup::Base;
use super::probes::Stub;
use crate::address::OldAddress;
use crate::survey::{Instruction, Obstacle};

#[derive(Clone, Copy)]
pub(super) enum Destination {
    /// An instruction of the function. If it is the first, the entry probe is not run again.
    Own(usize),
    Out(OldAddress),
}

impl Destination {
    pub fn of(jump: &Instruction) -> Self {
        jump.destination.map_or(Self::Out(jump.target), |index| Self::Own(index as usize))
    }
}

impl Cloner<'_> {
    pub(super) fn clone_branch(&mut self, index: usize, condition: Condition) {
        match Destination::of(&self.body.instructions[index]) {
            Destination::Own(to) if !self.crosses_loops(index, to) => {
                self.branch_to(index, condition, to);
            }
            to => {
                let label = self.code.new_label();
                self.stubs.push(Stub::Edge { label, from: index, to });
                self.copy_branch(index, condition, label);
            }
        }
    }

    /// `jrcxz` and `loop` reach only 127 bytes, so they go to a jump that lies right behind them.
    pub(super) fn clone_counted_branch(&mut self, index: usize) {
        let bytes = self.body.bytes_of(index);
        let (taken, not_taken) = (self.code.new_label(), self.code.new_label());
        self.stand_for(index, 0);
        self.code.put(&bytes[..bytes.len() - 1]);
        self.code.put(&[2]);
        self.code.branch(ALWAYS, not_taken);
        self.code.branch(ALWAYS, taken);
        self.code.bind(not_taken);
        let to = Destination::of(&self.body.instructions[index]);
        self.stubs.push(Stub::Edge { label: taken, from: index, to });
    }

    /// The probes of an edge, and a jump along it.
    pub(super) fn jump_along(&mut self, from: usize, to: Destination) {
        match to {
            Destination::Own(to) => {
                self.probe_edge(from, Some(from), Some(to));
                self.branch_to(from, ALWAYS, to);
            }
            Destination::Out(target) => {
                self.probe_edge(from, Some(from), None);
                let kind = if self.is_tail_call(target) { Kind::Leave } else { Kind::Depart };
                self.probe_function(from, kind);
                self.stand_for(from, 0);
                let (base, addend) = self.reference_to(target);
                self.code.long_branch(ALWAYS, base, addend);
            }
        }
    }

    pub(super) fn clone_indirect_tail_call(&mut self, index: usize) {
        // Should the jump stay in the function after all, its red zone is still in use.
        let is_careful = self.body.function().uses_red_zone;
        self.probe_function(index, if is_careful { Kind::Depart } else { Kind::Leave });
        self.copy(index);
    }

    fn branch_to(&mut self, from: usize, condition: Condition, to: usize) {
        match self.body.part_of(to) {
            part if part == self.part => self.copy_branch(from, condition, Label(to as u32)),
            part => {
                self.stand_for(from, 0);
                self.code.long_branch(condition, Base::Piece(part as u16), to as u32);
            }
        }
    }

    /// Whether the flags and the red zone are dead at a jump to `target`, as at any function's entry.
    pub(super) fn is_tail_call(&self, target: OldAddress) -> bool {
        let survey = self.body.survey;
        match survey.at(target).map(|function| survey.function(function).obstacle) {
            Some(Some(obstacle)) => !obstacle.is_expected() && obstacle != Obstacle::PassesFlags,
            Some(None) => true,
            None => survey.parts.is_stub(survey.input, target),
        }
    }

    pub(super) fn crosses_loops(&self, from: usize, to: usize) -> bool {
        self.loops.around(from) != self.loops.around(to)
    }

    /// The loop probes of an edge, whose ends may lie outside the function. They stand for `at`.
    pub(super) fn probe_edge(&mut self, at: usize, from: Option<usize>, to: Option<usize>) {
        let left = from.and_then(|from| self.loops.around(from));
        let entered = to.and_then(|to| self.loops.around(to));
        if left != entered {
            let keep_flags = !to.is_some_and(|to| self.body.flags_are_dead_at(to));
            left.inspect(|&left| self.probe_loop(at, left, Kind::LoopLeave, keep_flags));
            entered.inspect(|&entered| self.probe_loop(at, entered, Kind::LoopEnter, keep_flags));
        }
    }
}
