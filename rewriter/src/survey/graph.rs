//! The control-flow graph of a function, with one node for each instruction.

use iced_x86::{InstructionInfoFactory, Mnemonic, OpAccess, Register};

use super::instruction::Flow;
use super::{Body, CallEffect};

const CALLEE_SAVED: [Register; 6] =
    [Register::RBX, Register::RBP, Register::R12, Register::R13, Register::R14, Register::R15];

/// The edges known so far. Jump tables add theirs as they are found.
pub(super) struct Graph<'a> {
    body: &'a Body<'a>,
    /// For each instruction, whether the next one can follow it.
    falls_through: Vec<bool>,
    /// Every other edge as (to, from), sorted.
    jumps: Vec<(u32, u32)>,
    /// For each instruction, once it was asked about.
    effects: Vec<Option<Effect>>,
    info: InstructionInfoFactory,
    /// For each instruction, the last search that visited it.
    visits: Vec<u32>,
    search: u32,
}

/// One bit for each general register.
#[derive(Clone, Copy, Default)]
struct Effect {
    used: u16,
    written: u16,
}

/// Where the value of a register can come from.
#[derive(Default)]
pub(super) struct Sources {
    /// The instructions that write it last.
    pub writers: Vec<usize>,
    /// Whether it comes only from those, and is neither read nor taken by a branch on the way.
    pub is_private: bool,
}

impl<'a> Graph<'a> {
    pub fn of(body: &'a Body<'a>) -> Self {
        let mut falls_through: Vec<bool> = (body.instructions.iter())
            .map(|instruction| match instruction.flow {
                flow if flow.is_call() => {
                    body.survey.effect_of(instruction) != CallEffect::NeverReturns
                }
                flow => !flow.is_final(),
            })
            .collect();
        for part in &body.parts {
            falls_through[part.instructions.end - 1] = false;
        }
        let direct = (body.instructions.iter().zip(0..))
            .filter_map(|(instruction, from)| Some((instruction.destination?, from)));
        let thrown = body.call_sites.iter().flat_map(|(range, pad)| {
            let calls = body.indices_in(range.clone());
            calls.filter(|&at| body.instructions[at].flow.is_call()).map(|at| (*pad, at as u32))
        });
        let count = body.instructions.len();
        let mut graph = Self {
            body,
            falls_through,
            jumps: Vec::new(),
            effects: vec![None; count],
            info: InstructionInfoFactory::new(),
            visits: vec![0; count],
            search: 0,
        };
        graph.add_jumps(direct.chain(thrown));
        graph
    }

    /// Adds edges given as (to, from).
    pub fn add_jumps(&mut self, edges: impl Iterator<Item = (u32, u32)>) {
        self.jumps.extend(edges);
        self.jumps.sort_unstable();
        self.jumps.dedup();
    }

    pub fn predecessors(&self, index: usize) -> impl Iterator<Item = usize> + use<'_> {
        let first = self.jumps.partition_point(|&(to, _)| (to as usize) < index);
        let jumps = self.jumps[first..].iter().take_while(move |&&(to, _)| to as usize == index);
        let previous = index.checked_sub(1).filter(|&previous| self.falls_through[previous]);
        previous.into_iter().chain(jumps.map(|&(_, from)| from as usize))
    }

    /// Whether some code follows a jump or a return, and no known edge leads to it.
    pub fn has_unreached_code(&self) -> bool {
        let mut is_reached = true;
        for (index, instruction) in self.body.instructions.iter().enumerate() {
            is_reached = is_reached
                || self.jumps.binary_search_by_key(&(index as u32), |&(to, _)| to).is_ok();
            if !is_reached && !instruction.flow.is_padding() && instruction.flow != Flow::Trap {
                return true;
            }
            is_reached &= !instruction.flow.is_final();
        }
        false
    }

    /// Follows a register backwards, from just before the instruction `from`.
    pub fn sources(&mut self, from: usize, register: Register) -> Sources {
        let bit = bit_of(register);
        let mut sources = Sources { is_private: true, ..Sources::default() };
        self.search += 1;
        let mut pending = vec![from];
        let mut predecessors = Vec::new();
        while let Some(index) = pending.pop() {
            sources.is_private &= index != 0;
            predecessors.extend(self.predecessors(index));
            for previous in predecessors.drain(..) {
                if std::mem::replace(&mut self.visits[previous], self.search) == self.search {
                    continue;
                }
                let (effect, flow) = (self.effect(previous), self.body.instructions[previous].flow);
                if effect.written & bit != 0 {
                    sources.writers.push(previous);
                    continue;
                }
                let is_straight = flow.goes_straight_on() || flow == Flow::Jump;
                sources.is_private &= is_straight && effect.used & bit == 0;
                pending.push(previous);
            }
        }
        sources
    }

    /// Whether code from one of `starts` on uses the address that the register holds there.
    pub fn is_read_from(&mut self, starts: impl Iterator<Item = u32>, register: Register) -> bool {
        let bit = bit_of(register);
        self.search += 1;
        let mut pending: Vec<_> = starts.map(|start| start as usize).collect();
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut self.visits[index], self.search) == self.search {
                continue;
            }
            let (effect, instruction) = (self.effect(index), self.body.instructions[index]);
            if effect.used & bit != 0 && reads_whole(&self.body.details_of(index), register) {
                return true;
            }
            // How many arguments a callee takes is unknown, but most take one.
            if instruction.flow.is_call() && register == Register::RDI {
                return true;
            }
            let is_lost = instruction.flow.is_call() && !CALLEE_SAVED.contains(&register);
            if effect.written & bit == 0 && !is_lost {
                pending.extend(self.falls_through[index].then_some(index + 1));
                pending.extend(instruction.destination.map(|to| to as usize));
            }
        }
        false
    }

    fn effect(&mut self, index: usize) -> Effect {
        *self.effects[index].get_or_insert_with(|| {
            let mut effect = Effect::default();
            for used in self.info.info(&self.body.details_of(index)).used_registers() {
                let bit = bit_of(used.register());
                effect.used |= bit;
                if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead) {
                    effect.written |= bit;
                }
            }
            if self.body.instructions[index].flow.is_call() {
                effect.written |= bit_of(Register::RAX);
            }
            effect
        })
    }
}

/// Whether the instruction copies, compares or follows the register's value. Compilers also `push`,
/// `or` and `sbb` registers that hold nothing.
fn reads_whole(details: &iced_x86::Instruction, register: Register) -> bool {
    let (first, second) = (details.op0_register() == register, details.op1_register() == register);
    match details.mnemonic() {
        Mnemonic::Cmp | Mnemonic::Jmp => first || second,
        Mnemonic::Sub | Mnemonic::Xor => first != second,
        _ => second && !first,
    }
}

fn bit_of(register: Register) -> u16 {
    if register.is_gpr() { 1 << register.full_register().number() } else { 0 }
}
