//! Copies a function's instructions, and puts probes on every way in and out.
//!
//! Each old part becomes one piece: first its instructions in their old order, then its stubs. Only
//! branches are encoded anew. The label with an instruction's index is where jumps to it land.

use std::ops::Range;

use rocprof_sys_recording::probe::Kind;

use super::assembler::{ALWAYS, Assembler, Blob, Condition, Label};
use super::counters::Counter;
use super::edges::Destination;
use super::fixup::{Base, field};
use super::probes::Stub;
use super::tables::{Place, Table};
use crate::Target;
use crate::address::OldAddress;
use crate::survey::{
    Body, CallEffect, Dispatches, Flow, FunctionId, Instruction, Jump, Loops, Obstacle, Survey,
};
use crate::unwind::SpanKind;

/// A function's new code, before it has an address.
pub(super) struct Cloned {
    pub function: FunctionId,
    /// One for each old part.
    pub blobs: Vec<Blob>,
    pub tables: Vec<Table>,
    /// In order of address.
    pub landing_pads: Vec<(OldAddress, Place)>,
    /// The first address after the entry that the function itself jumps to.
    pub first_target: Option<OldAddress>,
    pub table_jumps: u32,
    pub translated_jumps: u32,
}

/// Clones one function after another, reusing its memory.
pub(super) struct Cloner<'a> {
    pub(super) body: Body<'a>,
    pub(super) target: Target,
    pub(super) dispatches: Dispatches,
    pub(super) loops: Loops,
    pub(super) code: Assembler,
    /// The part that is being cloned.
    pub(super) part: usize,
    /// What is still to be put after the part's instructions.
    pub(super) stubs: Vec<Stub>,
    /// The stub that the part's plain `ret`s share.
    pub(super) return_stub: Option<Label>,
    /// Their entries are labels until all pieces are finished.
    pub(super) tables: Vec<Table>,
    /// The counters of blocks that are still to be put, last first.
    pub(super) counters: Vec<Counter>,
    /// The old address that would continue the current span, if that is a copied one.
    copying_at: Option<OldAddress>,
}

impl<'a> Cloner<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        Self {
            body: Body::new(survey),
            target: Target {
                function: FunctionId(0),
                site: None,
                first_loop_site: None,
                counters: None,
            },
            dispatches: Dispatches::default(),
            loops: Loops::default(),
            code: Assembler::default(),
            part: 0,
            stubs: Vec::new(),
            return_stub: None,
            tables: Vec::new(),
            counters: Vec::new(),
            copying_at: None,
        }
    }

    pub fn clone_function(&mut self, target: Target) -> Result<Cloned, Obstacle> {
        self.body.survey.function(target.function).obstacle.map_or(Ok(()), Err)?;
        self.body.decode(target.function)?;
        self.target = target;
        self.dispatches = Dispatches::of(&mut self.body);
        self.loops = match target.first_loop_site {
            Some(_) => Loops::of(&self.body, &self.dispatches),
            None => Loops::default(),
        };
        self.code.start_function(self.body.instructions.len());
        self.stubs.clear();
        self.plan_counters();
        self.plan_tables()?;
        let blobs: Result<Vec<_>, _> =
            (0..self.body.parts.len()).map(|part| self.clone_part(part)).collect();
        Ok(self.finish(blobs?))
    }

    fn clone_part(&mut self, part: usize) -> Result<Blob, Obstacle> {
        (self.part, self.return_stub) = (part, None);
        let indices = self.body.parts[part].instructions.clone();
        self.stand_for(indices.start, 0);
        if part == 0 {
            self.count_entry();
            self.probe_function(0, Kind::Enter);
            self.probe_edge(0, None, Some(0));
        }
        let is_translating = self.dispatches.need_translation();
        let mut index = indices.start;
        let is_plain = !is_translating
            && !self.loops.any()
            && self.counters.is_empty()
            && self.dispatches.loads.is_empty();
        while index < indices.end {
            if self.body.instructions[index].flow == Flow::Nop {
                let after = self.realign(index);
                (index..after).for_each(|dropped| self.code.bind(Label(dropped as u32)));
                index = after;
            }
            if self.body.instructions[index].is_target || is_translating {
                self.code.bind(Label(index as u32));
            }
            self.count_block(index, false);
            self.clone_instruction(index)?;
            self.count_block(index, true);
            index += 1;
            if is_plain {
                index = self.copy_run(index..indices.end);
            }
        }
        self.close_part();
        self.put_table_edges();
        if is_translating {
            self.put_arrival_pads();
        }
        self.put_stubs();
        Ok(self.code.finish_piece())
    }

    /// Copies the first instructions that need nothing else in one go, and returns the next one.
    fn copy_run(&mut self, indices: Range<usize>) -> usize {
        let run = self.body.instructions[indices.clone()].iter();
        let run =
            run.take_while(|it| it.flow == Flow::Next && it.relative_at == 0 && !it.is_target);
        let (count, size) =
            run.fold((0, 0), |(count, size), it| (count + 1, size + usize::from(it.len)));
        if count > 0 {
            let start = self.old_offset(indices.start) as usize;
            self.begin_copy(indices.start);
            self.code.put(&self.body.parts[self.part].bytes[start..start + size]);
            self.copying_at = Some(self.body.instructions[indices.start + count - 1].end());
        }
        indices.start + count
    }

    /// Replaces padding that aligned a branch target, and returns the next instruction to clone.
    fn realign(&mut self, first: usize) -> usize {
        let instructions = &self.body.instructions[..self.body.parts[self.part].instructions.end];
        let is_filler = |next: &&Instruction| next.flow == Flow::Nop && !next.is_target;
        let after = first + instructions[first..].iter().take_while(is_filler).count();
        let is_aligned = |next: &Instruction| next.is_target && next.address.0.is_multiple_of(8);
        if self.part != 0 || first == 0 || after == first {
            return first;
        }
        if !instructions.get(after).is_some_and(is_aligned) {
            return first;
        }
        if !instructions[first - 1].flow.is_final() {
            self.probe_edge(after, Some(after - 1), Some(after));
        }
        self.stand_for(after, 0);
        self.code.align_loop();
        after
    }

    fn clone_instruction(&mut self, index: usize) -> Result<(), Obstacle> {
        let instruction = self.body.instructions[index];
        if instruction.is_landing_pad && instruction.flow != Flow::Endbr {
            self.probe_landing_pad(index, index);
        }
        match instruction.flow {
            Flow::Next if !self.dispatches.loads.is_empty() => self.copy_or_redirect_load(index),
            // The old entry keeps its marker, and every way into the clone is direct.
            Flow::Endbr if index == 0 && !instruction.is_target => {}
            Flow::Endbr => {
                self.copy(index);
                let next = self.body.next_in_part(index).unwrap_or(index);
                if instruction.is_landing_pad {
                    self.probe_landing_pad(index, next);
                } else if self.follows_resuming_call(index) {
                    self.probe_resumption(next);
                }
            }
            Flow::Call | Flow::IndirectCall => self.clone_call(index)?,
            Flow::Jump => self.jump_along(index, Destination::of(&instruction)),
            Flow::Branch => self.clone_branch(index, Some(instruction.condition)),
            Flow::CountedBranch => self.clone_counted_branch(index),
            Flow::IndirectJump => match self.dispatches.kind_of(index) {
                Jump::Table => self.copy_or_redirect_load(index),
                Jump::TailCall => self.clone_indirect_tail_call(index),
                Jump::Translated => self.translate(index),
            },
            Flow::Return => {
                self.probe_return(index);
                self.copy(index);
            }
            _ => self.copy(index),
        }
        if self.loops.any()
            && !instruction.flow.is_final()
            && let Some(next) = self.body.next_in_part(index)
        {
            self.probe_edge(next, Some(index), Some(next));
        }
        Ok(())
    }

    fn clone_call(&mut self, index: usize) -> Result<(), Obstacle> {
        let call = self.body.instructions[index];
        if call.flow == Flow::Call {
            // Prefixes stay: linkers use them to keep a relaxed call at its length.
            let bytes = self.begin_copy(index);
            let (base, addend) = self.reference_to(call.target);
            self.code.put_field(&bytes[..bytes.len() - 4], base, addend);
        } else {
            self.copy(index);
        }
        match (self.body.survey.effect_of(&call), self.body.next_in_part(index)) {
            (CallEffect::SkipsReturn, _) => return Err(Obstacle::UsesReturnAddress),
            // `longjmp` comes back by an indirect jump, which must land on the marker if any.
            (CallEffect::Resumes, Some(next))
                if self.body.instructions[next].flow != Flow::Endbr =>
            {
                self.probe_resumption(next);
            }
            _ => {}
        }
        Ok(())
    }

    fn follows_resuming_call(&self, index: usize) -> bool {
        index.checked_sub(1).map(|call| &self.body.instructions[call]).is_some_and(|call| {
            call.flow.is_call() && self.body.survey.effect_of(call) == CallEffect::Resumes
        })
    }

    /// Continues the old code where the part does not end by itself.
    fn close_part(&mut self) {
        let part = &self.body.parts[self.part];
        let (last, end) = (part.instructions.end - 1, part.range.end);
        let is_reached = |next: &&Instruction| !next.flow.is_padding() || next.is_target;
        let ending = self.body.instructions[part.instructions.clone()].iter().rfind(is_reached);
        match ending.map(|ending| ending.flow) {
            Some(flow) if flow.is_final() => {}
            // The callee is not meant to return, so this goes without a probe.
            Some(flow) if flow.is_call() => {
                self.stand_for(last, 0);
                self.code.long_branch(ALWAYS, Base::Old, end.0 as u32);
            }
            _ => self.jump_along(last, Destination::Out(end)),
        }
    }

    /// Starts a span of bytes that stand for an instruction, with `pushed` bytes on the stack.
    pub(super) fn stand_for(&mut self, index: usize, pushed: u16) {
        self.copying_at = None;
        self.code.span(self.old_offset(index), SpanKind::Inserted { pushed });
    }

    /// A branch that stands for an old one.
    pub(super) fn copy_branch(&mut self, index: usize, condition: Condition, label: Label) {
        self.copying_at = None;
        let size = self.body.instructions[index].len;
        self.code.copy_branch(self.old_offset(index), size, condition, label);
    }

    fn old_offset(&self, index: usize) -> u32 {
        (self.body.instructions[index].address - self.body.parts[self.part].range.start) as u32
    }

    fn begin_copy(&mut self, index: usize) -> &'a [u8] {
        let (instruction, offset) = (&self.body.instructions[index], self.old_offset(index));
        if self.copying_at != Some(instruction.address) {
            self.code.span(offset, SpanKind::Copied);
        }
        self.copying_at = Some(instruction.end());
        &self.body.parts[self.part].bytes[offset as usize..][..instruction.len.into()]
    }

    pub(super) fn copy(&mut self, index: usize) {
        let bytes = self.begin_copy(index);
        let Instruction { relative_at, target, .. } = self.body.instructions[index];
        if relative_at == 0 {
            return self.code.put(bytes);
        }
        let (head, rest) = bytes.split_at(relative_at.into());
        let immediate = &rest[4..];
        self.code.put_field(
            head,
            Base::Old,
            (target.0 as u32).wrapping_sub(immediate.len() as u32),
        );
        self.code.put(immediate);
    }

    /// How to call or jump to old code, by way of its clone if it gets one.
    pub(super) fn reference_to(&self, target: OldAddress) -> (Base, u32) {
        match self.body.survey.at(target) {
            Some(function) => (Base::Function, function.0),
            None => (Base::Old, target.0 as u32),
        }
    }

    /// Turns labels into offsets, now that every piece is finished.
    fn finish(&mut self, mut blobs: Vec<Blob>) -> Cloned {
        for blob in &mut blobs {
            for fixup in blob.fixups.iter().filter(|fixup| matches!(fixup.base, Base::Piece(_))) {
                let field = field(&mut blob.bytes[fixup.at as usize..]);
                *field = self.code.offset_of(Label(u32::from_le_bytes(*field))).to_le_bytes();
            }
        }
        let mut tables = std::mem::take(&mut self.tables);
        tables.iter_mut().for_each(|table| table.resolve(&self.code));
        let mut landing_pads: Vec<_> = (self.body.call_sites.iter())
            .map(|&(_, pad)| {
                let piece = self.body.part_of(pad as usize) as u16;
                let place = Place { piece, offset: self.code.offset_of(Label(pad)) };
                (self.body.instructions[pad as usize].address, place)
            })
            .collect();
        landing_pads.sort_unstable_by_key(|&(old, _)| old);
        landing_pads.dedup_by_key(|&mut (old, _)| old);
        let mut after_entry = self.body.instructions[1..self.body.parts[0].instructions.end].iter();
        Cloned {
            function: self.target.function,
            blobs,
            tables,
            landing_pads,
            first_target: after_entry.find(|next| next.is_target).map(|next| next.address),
            table_jumps: self.dispatches.count(Jump::Table) as u32,
            translated_jumps: self.dispatches.count(Jump::Translated) as u32,
        }
    }
}
