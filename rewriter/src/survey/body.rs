//! The instructions of one function, with its direct jumps and landing pads resolved to them.

use std::ops::Range;

use super::instruction::{Flow, Instruction, STATUS_FLAGS, decoder};
use super::{Function, FunctionId, Obstacle, Survey};
use crate::address::OldAddress;
use crate::unwind::{Fde, Unwinding};

/// What the next few instructions do with the status flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flags {
    Live,
    Dead,
    Unknown,
}

/// One part of a [`Body`].
pub(crate) struct BodyPart<'input> {
    pub range: Range<OldAddress>,
    pub bytes: &'input [u8],
    /// Its indices in [`Body::instructions`].
    pub instructions: Range<usize>,
}

/// A decoded function. One value serves many functions in turn, to reuse its memory.
pub(crate) struct Body<'a> {
    pub survey: &'a Survey<'a>,
    pub id: FunctionId,
    pub instructions: Vec<Instruction>,
    pub parts: Vec<BodyPart<'a>>,
    /// Ranges that can throw, each with the index of its landing pad.
    pub call_sites: Vec<(Range<OldAddress>, u32)>,
    unwinding: Unwinding<'a>,
}

impl<'a> Body<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        Self {
            survey,
            id: FunctionId(0),
            instructions: Vec::new(),
            parts: Vec::new(),
            call_sites: Vec::new(),
            unwinding: Unwinding::default(),
        }
    }

    pub fn function(&self) -> &'a Function<'a> {
        self.survey.function(self.id)
    }

    pub fn decode(&mut self, id: FunctionId) -> Result<(), Obstacle> {
        self.id = id;
        self.instructions.clear();
        self.parts.clear();
        self.call_sites.clear();
        let function = self.function();
        if function.parts.len() > usize::from(u16::MAX) {
            return Err(Obstacle::TooLarge);
        }
        function.parts.iter().try_for_each(|part| self.decode_part(part.clone()))?;
        for index in 0..self.instructions.len() {
            let Instruction { flow, target, .. } = self.instructions[index];
            if flow.is_direct_jump() && self.part_at(target).is_some() {
                self.instructions[index].destination = Some(self.mark_target(target)?);
            }
        }
        function.parts.iter().try_for_each(|part| self.find_landing_pads(part.start))
    }

    fn decode_part(&mut self, range: Range<OldAddress>) -> Result<(), Obstacle> {
        let bytes = self.survey.input.bytes_at(range.start, range.end - range.start);
        let bytes = bytes.filter(|bytes| !bytes.is_empty()).ok_or(Obstacle::UnknownInstruction)?;
        let part = self.survey.parts.starting_at(range.start).ok_or(Obstacle::InsideAnother)?;
        let first = self.instructions.len();
        let mut offset = 0;
        self.instructions.extend(self.survey.outlines[part].iter().map(|outline| {
            let instruction = outline.expand(range.start + offset as u64, &bytes[offset..]);
            offset += usize::from(instruction.len);
            instruction
        }));
        if offset != bytes.len() {
            return Err(Obstacle::UnknownInstruction);
        }
        self.parts.push(BodyPart { range, bytes, instructions: first..self.instructions.len() });
        Ok(())
    }

    fn find_landing_pads(&mut self, part: OldAddress) -> Result<(), Obstacle> {
        let Some(fde) = self.fde_of(part).filter(|fde| fde.has_lsda()) else { return Ok(()) };
        self.unwinding.load(&self.survey.frames, fde).map_err(Obstacle::Unwinding)?;
        for index in 0..self.unwinding.call_sites().len() {
            let site = self.unwinding.call_sites()[index];
            if let Some(pad) = site.landing_pad {
                self.part_at(pad).ok_or(Obstacle::ForeignLandingPad)?;
                let pad = self.mark_target(pad)?;
                self.instructions[pad as usize].is_landing_pad = true;
                self.call_sites.push((site.start..site.end, pad));
            }
        }
        Ok(())
    }

    fn fde_of(&self, part: OldAddress) -> Option<&'a Fde> {
        let Survey { frames, parts, .. } = self.survey;
        Some(&frames.fdes()[parts.all[parts.starting_at(part)?].fde? as usize])
    }

    /// Whether the unwind rules show a frame at one of the instructions, so that it is no tail call.
    pub(super) fn has_frame_at_any(&self, indices: &[usize]) -> bool {
        self.parts.iter().any(|part| {
            let mut own = indices.iter().filter(|at| part.instructions.contains(at)).peekable();
            let fde = own.peek().and_then(|_| self.fde_of(part.range.start));
            let rules = fde.and_then(|fde| self.survey.frames.unwinding(fde).ok());
            rules.is_some_and(|rules| {
                own.any(|&at| !rules.is_entry_state_at(self.instructions[at].address))
            })
        })
    }

    fn mark_target(&mut self, address: OldAddress) -> Result<u32, Obstacle> {
        let index = self.index_of(address).ok_or(Obstacle::BranchIntoInstruction)?;
        self.instructions[index as usize].is_target = true;
        Ok(index)
    }

    fn part_at(&self, address: OldAddress) -> Option<&BodyPart<'a>> {
        self.parts.iter().find(|part| part.range.contains(&address))
    }

    /// The index of the part that holds an instruction.
    pub fn part_of(&self, index: usize) -> usize {
        self.parts.partition_point(|part| part.instructions.end <= index)
    }

    /// The index of the instruction that starts at `address`.
    pub fn index_of(&self, address: OldAddress) -> Option<u32> {
        let within = self.indices_in(address..address + 1);
        (!within.is_empty()).then_some(within.start as u32)
    }

    /// The instructions that start in `range`, which lies in one part.
    pub fn indices_in(&self, range: Range<OldAddress>) -> Range<usize> {
        let Some(part) = self.part_at(range.start) else { return 0..0 };
        let all = &self.instructions[part.instructions.clone()];
        let skipped = all.partition_point(|instruction| instruction.address < range.start);
        let count = all[skipped..].iter().take_while(|next| next.address < range.end).count();
        let first = part.instructions.start + skipped;
        first..first + count
    }

    pub fn bytes_of(&self, index: usize) -> &'a [u8] {
        let (part, instruction) = (&self.parts[self.part_of(index)], &self.instructions[index]);
        &part.bytes[(instruction.address - part.range.start) as usize..][..instruction.len.into()]
    }

    /// The instruction with all its operands.
    pub fn details_of(&self, index: usize) -> iced_x86::Instruction {
        decoder(self.bytes_of(index), self.instructions[index].address).decode()
    }

    /// The instruction that lies right after this one, in the same part.
    pub fn next_in_part(&self, index: usize) -> Option<usize> {
        (index + 1 < self.parts[self.part_of(index)].instructions.end).then_some(index + 1)
    }

    /// The likely jump tables that the function refers to.
    pub(super) fn table_starts(&self) -> impl Iterator<Item = OldAddress> {
        self.parts.iter().flat_map(|part| self.survey.table_starts_of(&part.range))
    }

    /// Whether the code from this instruction on surely overwrites the flags before it reads them.
    pub fn flags_are_dead_at(&self, index: usize) -> bool {
        self.are_dead_at(STATUS_FLAGS, index)
    }

    /// The same for some of the flags, given as `RflagsBits`.
    pub fn are_dead_at(&self, flags: u32, index: usize) -> bool {
        self.use_of(flags, index) == Flags::Dead
    }

    pub(super) fn flags_at(&self, index: usize) -> Flags {
        self.use_of(STATUS_FLAGS, index)
    }

    fn use_of(&self, mut live: u32, mut index: usize) -> Flags {
        for _ in 0..32 {
            let details = self.details_of(index);
            if details.rflags_read() & live != 0 {
                return Flags::Live;
            }
            live &= !details.rflags_modified();
            let Instruction { flow, destination, .. } = self.instructions[index];
            let next = match flow {
                _ if live == 0 => return Flags::Dead,
                Flow::Call | Flow::IndirectCall | Flow::Return | Flow::Trap => return Flags::Dead,
                Flow::Jump => destination.map(|index| index as usize),
                Flow::Next | Flow::Nop | Flow::Endbr => self.next_in_part(index),
                _ => None,
            };
            let Some(next) = next else { break };
            index = next;
        }
        Flags::Unknown
    }
}
