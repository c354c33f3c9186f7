//! Decodes each part once, for what it does to other parts and for what forbids cloning it.

use std::ops::Range;

use iced_x86::{Mnemonic, OpKind, Register};
use rayon::prelude::*;

use super::Obstacle;
use super::instruction::{Flow, Outline, STATUS_FLAGS, decoder};
use super::parts::{Part, Parts};
use super::tables::Format;
use crate::address::OldAddress;
use crate::input::Input;
use crate::unwind::{Frames, Unwinding};

/// Parts that one task scans with the same scratch memory.
const BATCH_SIZE: usize = 512;
const CALL_CACHE_SIZE: usize = 4093;

/// What one part holds.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub instruction_count: u32,
    pub obstacle: Option<Obstacle>,
    pub has_return: bool,
    pub has_indirect_call: bool,
    pub has_indirect_jump: bool,
    /// Whether control can run on past its last byte.
    pub runs_past_end: bool,
    pub reads_flags_at_start: bool,
    /// Whether it addresses memory below the stack pointer.
    pub uses_red_zone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LinkKind {
    Call,
    /// A call whose result is taken from the flags.
    CallForFlags,
    Jump,
    ConditionalJump,
    LandingPad,
    /// The address is computed, as a function pointer or a label is.
    Address,
    /// An instruction takes its own address. The large code model finds everything from that.
    Anchor,
    /// The bytes are read or written.
    Access,
}

/// A reference from one part to another, or to an address inside itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub from: u32,
    pub to: u32,
    /// From the start of `to`.
    pub offset: u32,
    pub kind: LinkKind,
}

/// What scanning found, in the order of the parts.
#[derive(Default)]
pub(crate) struct Scan {
    pub contents: Vec<Contents>,
    /// The instructions, up to the first unknown one.
    pub outlines: Vec<Box<[Outline]>>,
    pub links: Vec<Link>,
    /// Addresses of code outside every part that something refers to.
    pub stray_targets: Vec<OldAddress>,
    /// A part with an indirect jump, and data that it refers to which starts by leading into it.
    pub table_starts: Vec<(u32, OldAddress)>,
    /// Parts with a jump to code outside every part, such as the PLT.
    pub leavers: Vec<u32>,
    /// What follows a jump to unknown code, such as a slow path in assembly that may jump back.
    pub comebacks: Vec<OldAddress>,
}

impl Scan {
    pub fn of(input: &Input, frames: &Frames, parts: &Parts) -> Self {
        let batches = parts.all.par_chunks(BATCH_SIZE).enumerate().map(|(batch, chunk)| {
            let mut scanner = Scanner::new(input, frames, parts);
            for (part, index) in chunk.iter().zip((batch * BATCH_SIZE) as u32..) {
                scanner.scan(part, index);
            }
            scanner.found
        });
        let mut all = Self::default();
        for mut batch in batches.collect::<Vec<_>>() {
            all.contents.append(&mut batch.contents);
            all.outlines.append(&mut batch.outlines);
            all.links.append(&mut batch.links);
            all.stray_targets.append(&mut batch.stray_targets);
            all.table_starts.append(&mut batch.table_starts);
            all.leavers.append(&mut batch.leavers);
            all.comebacks.append(&mut batch.comebacks);
        }
        all
    }

    /// Where the jump tables of a part seem to start.
    pub fn tables_of(&self, part: usize) -> impl Iterator<Item = OldAddress> {
        let first = self.table_starts.partition_point(|&(user, _)| (user as usize) < part);
        let own = self.table_starts[first..].iter().take_while(move |it| it.0 as usize == part);
        own.map(|&(_, start)| start)
    }
}

struct Scanner<'a, 'input> {
    input: &'input Input,
    frames: &'a Frames<'input>,
    parts: &'a Parts<'input>,
    /// From the first byte of code to the last.
    code: Range<OldAddress>,
    unwinding: Unwinding<'input>,
    found: Scan,
    /// A cache of the targets whose calls are recorded. One link to each is enough.
    called: Vec<OldAddress>,
    // The rest is about the current part.
    index: u32,
    range: Range<OldAddress>,
    starts_instruction: Vec<bool>,
    outlines: Vec<Outline>,
    targets: Vec<OldAddress>,
    data: Vec<OldAddress>,
    /// A callee, and the code from its return address to an instruction that reads the flags.
    flag_readers: Vec<(OldAddress, Range<OldAddress>)>,
}

impl<'a, 'input> Scanner<'a, 'input> {
    fn new(input: &'input Input, frames: &'a Frames<'input>, parts: &'a Parts<'input>) -> Self {
        Self {
            input,
            frames,
            parts,
            code: input.code_span(),
            unwinding: Unwinding::default(),
            found: Scan::default(),
            called: vec![OldAddress(0); CALL_CACHE_SIZE],
            index: 0,
            range: Range::default(),
            starts_instruction: Vec::new(),
            outlines: Vec::new(),
            targets: Vec::new(),
            data: Vec::new(),
            flag_readers: Vec::new(),
        }
    }

    fn scan(&mut self, part: &Part, index: u32) {
        (self.index, self.range) = (index, part.range.clone());
        let bytes = self.input.bytes_at(part.range.start, part.size()).unwrap_or_default();
        self.starts_instruction.clear();
        self.starts_instruction.resize(bytes.len(), false);
        self.outlines.clear();
        self.targets.clear();
        self.data.clear();
        self.flag_readers.clear();

        let mut contents = Contents { obstacle: part.obstacle, ..Contents::default() };
        self.decode(bytes, &mut contents);
        if let Err(obstacle) = self.check(part) {
            contents.obstacle.get_or_insert(obstacle);
        }
        self.link_flag_readers();
        if contents.has_indirect_jump {
            self.note_table_starts();
        }
        contents.instruction_count = self.outlines.len() as u32;
        self.found.contents.push(contents);
        self.found.outlines.push(self.outlines[..].into());
    }

    fn decode(&mut self, bytes: &[u8], contents: &mut Contents) {
        let start = self.range.start;
        let is_fixed = !self.input.is_position_independent();
        let mut decoder = decoder(bytes, start);
        let mut instruction = iced_x86::Instruction::default();
        // Where the flags last came from outside: the callee if any, and the address after it.
        let mut foreign_flags = Some((None, start));
        while decoder.can_decode() {
            self.starts_instruction[decoder.position()] = true;
            decoder.decode_out(&mut instruction);
            let flow = Flow::of(&instruction);
            if flow == Flow::Unknown || instruction.memory_base() == Register::EIP {
                contents.obstacle.get_or_insert(Obstacle::UnknownInstruction);
                (contents.runs_past_end, contents.has_return) = (true, true);
                return;
            }
            self.outlines.push(Outline::of(&instruction, flow, &decoder));
            let next = OldAddress(instruction.next_ip());

            if let Some((callee, from)) = foreign_flags {
                let reads = instruction.rflags_read() & STATUS_FLAGS != 0;
                match callee {
                    _ if !reads || ignores_flags(&instruction) => {}
                    Some(callee) => self.flag_readers.push((callee, from..next)),
                    None => contents.reads_flags_at_start = true,
                }
                if !flow.goes_straight_on() || instruction.rflags_modified() != 0 {
                    foreign_flags = None;
                }
            }
            if instruction.is_ip_rel_memory_operand() {
                let target = OldAddress(instruction.ip_rel_memory_address());
                let kind = match instruction.mnemonic() {
                    Mnemonic::Lea if target.0 == instruction.ip() => LinkKind::Anchor,
                    Mnemonic::Lea => LinkKind::Address,
                    _ => LinkKind::Access,
                };
                self.refer(target, kind);
            } else if is_fixed {
                self.note_absolute_operands(&instruction);
            }
            contents.uses_red_zone |= instruction.memory_base() == Register::RSP
                && (instruction.memory_displacement64() as i64) < 0;
            if !flow.is_padding() {
                contents.runs_past_end = !flow.is_final() && !flow.is_call();
            }

            let target = OldAddress(instruction.near_branch64());
            match flow {
                Flow::Call if self.range.contains(&target) && target != start => {
                    contents.obstacle.get_or_insert(Obstacle::UsesReturnAddress);
                }
                Flow::Call => {
                    self.call(target);
                    foreign_flags = Some((Some(target), next));
                }
                Flow::Jump => self.branch(target, next, LinkKind::Jump),
                Flow::Branch | Flow::CountedBranch => {
                    self.branch(target, next, LinkKind::ConditionalJump);
                }
                Flow::IndirectCall => contents.has_indirect_call = true,
                Flow::IndirectJump => contents.has_indirect_jump = true,
                Flow::Return => contents.has_return = true,
                Flow::Unusual => _ = contents.obstacle.get_or_insert(Obstacle::UnusualBranch),
                _ => {}
            }
        }
    }

    /// In a fixed executable any constant may be an address.
    fn note_absolute_operands(&mut self, instruction: &iced_x86::Instruction) {
        if instruction.memory_index_scale() == 8 && instruction.memory_base() == Register::None {
            self.data.push(OldAddress(instruction.memory_displacement64()));
        }
        let constant = match (instruction.op0_kind(), instruction.op1_kind()) {
            (_, OpKind::Immediate64) => instruction.immediate64(),
            (_, OpKind::Immediate32 | OpKind::Immediate32to64) | (OpKind::Immediate32to64, _) => {
                instruction.immediate32().into()
            }
            _ => return,
        };
        let constant = OldAddress(constant);
        let is_plausible = !self.code.contains(&constant)
            || self.range.contains(&constant)
            || self.parts.starting_at(constant).is_some();
        if is_plausible {
            self.refer(constant, LinkKind::Address);
        }
    }

    fn refer(&mut self, target: OldAddress, kind: LinkKind) {
        if kind == LinkKind::Address {
            self.data.push(target);
        }
        if self.code.contains(&target) {
            self.link(target, kind);
        }
    }

    fn call(&mut self, target: OldAddress) {
        let cached = &mut self.called[target.0 as usize % CALL_CACHE_SIZE];
        if std::mem::replace(cached, target) != target {
            self.link(target, LinkKind::Call);
        }
    }

    fn branch(&mut self, target: OldAddress, next: OldAddress, kind: LinkKind) {
        let known = self.found.leavers.len();
        self.jump(target, kind);
        let leaves = self.found.leavers.len() > known;
        if leaves && next < self.range.end && !self.parts.is_stub(self.input, target) {
            self.found.comebacks.push(next);
        }
    }

    fn jump(&mut self, target: OldAddress, kind: LinkKind) {
        if self.range.contains(&target) {
            self.targets.push(target);
        } else if !self.link(target, kind) {
            self.found.leavers.push(self.index);
        }
    }

    /// Returns whether the target lies in a part.
    fn link(&mut self, target: OldAddress, kind: LinkKind) -> bool {
        let Some(to) = self.parts.containing(target) else {
            self.found.stray_targets.push(target);
            return false;
        };
        let offset = (target - self.parts.all[to].range.start) as u32;
        self.found.links.push(Link { from: self.index, to: to as u32, offset, kind });
        true
    }

    fn check(&mut self, part: &Part) -> Result<(), Obstacle> {
        if let Some(fde) = part.fde {
            let mut unwinding = std::mem::take(&mut self.unwinding);
            let fde = &self.frames.fdes()[fde as usize];
            unwinding.load(self.frames, fde).map_err(Obstacle::Unwinding)?;
            unwinding.landing_pads().for_each(|pad| self.jump(pad, LinkKind::LandingPad));
            self.unwinding = unwinding;
        }
        let start = self.range.start;
        if !self.targets.iter().all(|&target| self.starts_instruction[(target - start) as usize]) {
            return Err(Obstacle::BranchIntoInstruction);
        }
        if !self.input.relocations_in(self.range.clone()).is_empty() {
            return Err(Obstacle::TextRelocation);
        }
        Ok(())
    }

    fn link_flag_readers(&mut self) {
        while let Some((callee, code)) = self.flag_readers.pop() {
            // Otherwise the call does not return, and the flags come with a jump.
            if !self.targets.iter().any(|target| code.contains(target)) {
                self.link(callee, LinkKind::CallForFlags);
            }
        }
    }

    fn note_table_starts(&mut self) {
        for &start in &self.data {
            let leads_inside = |entry: OldAddress| {
                entry > self.range.start
                    && self.starts_instruction.get((entry - self.range.start) as usize)
                        == Some(&true)
            };
            // The first cases may lie in a cold part.
            let is_table =
                |format: Format| format.targets(self.input, start).take(4).any(leads_inside);
            if Format::ALL.into_iter().any(is_table) {
                self.found.table_starts.push((self.index, start));
            }
        }
    }
}

/// Whether the instruction only saves the flags, to restore them later.
fn ignores_flags(instruction: &iced_x86::Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Pushfq | Mnemonic::Syscall | Mnemonic::Int3)
}
