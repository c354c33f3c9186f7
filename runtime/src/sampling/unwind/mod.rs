//! Walks a stack by the call frame information in memory. It takes no lock and allocates nothing.
//!
//! Nothing is prepared at the start. The [`rules`] for an address are worked out when it is first met,
//! and kept in a cache of the thread's. Where there are none, the unwinder makes a careful [`guess`].

mod expression;
mod guess;
mod memory;
mod rules;

use std::ops::Range;

pub(super) use memory::{OthersMemory, OwnMemory};
use rocprof_sys_recording::samples::MOST_FRAMES;

use super::libraries;
use crate::mapping::Mapping;
use memory::Memory;
use rules::{Entry, Found, Kind, Rule};

/// DWARF's numbers of the registers.
const RBP: usize = 6;
const RSP: usize = 7;
const RIP: usize = 16;
const CALLEE_SAVED: [usize; 6] = [3, RBP, 12, 13, 14, 15];
/// The place of each register in a signal's context.
const IN_CONTEXT: [usize; 17] = [13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16];
/// The offset of those places.
const CONTEXT_REGISTERS: u64 = 40;
const CACHE_BITS: u32 = 12;
const NEIGHBOUR_BITS: u32 = 8;

/// What is known of the registers in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Registers {
    values: [u64; 17],
    known: u32,
    /// Whether the instruction pointer is a return address, and so lies after the call.
    is_caller: bool,
}

impl Registers {
    pub(super) fn of_context(context: &[i64; 23]) -> Self {
        Self { values: IN_CONTEXT.map(|place| context[place] as u64), known: !0, is_caller: false }
    }

    pub(super) fn of_system_call(arguments: &[u64], stack: u64, instruction: u64) -> Self {
        const ARGUMENTS: [usize; 6] = [5, 4, 1, 10, 8, 9];
        let mut registers = Self::default();
        let pointers = [(RSP, stack), (RIP, instruction)];
        let all = ARGUMENTS.into_iter().zip(arguments.iter().copied()).chain(pointers);
        all.for_each(|(register, value)| registers.set(register, Some(value)));
        registers
    }

    fn get(&self, register: usize) -> Option<u64> {
        self.values.get(register).copied().filter(|_| self.known >> register & 1 == 1)
    }

    fn set(&mut self, register: usize, value: Option<u64>) {
        self.values[register] = value.unwrap_or(0);
        self.known = self.known & !(1 << register) | u32::from(value.is_some()) << register;
    }

    /// An address inside the instruction that was running.
    fn address(&self) -> u64 {
        self.values[RIP].wrapping_sub(self.is_caller.into())
    }

    /// Goes on to the caller, but for the registers that the callee has saved.
    fn return_to(&mut self, instruction: u64, stack: u64) {
        self.known &= const { 1 << 3 | 1 << RBP | 0xf << 12 };
        self.set(RIP, Some(instruction));
        self.set(RSP, Some(stack));
        self.is_caller = true;
    }
}

/// Where a step out of a frame led.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Caller,
    /// It was the thread's first frame.
    End,
}

/// All zeros is a valid one, and its pages cost nothing until they are used.
struct Workspace {
    cache: [Cached; 1 << CACHE_BITS],
    /// Filled from the end.
    frames: [u64; MOST_FRAMES],
    entry: Entry,
}

#[derive(Clone, Copy)]
struct Cached {
    /// The rule holds for `length` addresses from here.
    start: u64,
    length: u32,
    epoch: u32,
    rule: Rule,
}

pub(super) struct Unwinder {
    workspace: Mapping,
    depth: usize,
    is_whole: bool,
}

impl Unwinder {
    pub(super) fn new() -> Option<Self> {
        let workspace = Mapping::anonymous(size_of::<Workspace>()).ok()?;
        Some(Self { workspace, depth: 0, is_whole: false })
    }

    /// The last stack, outermost frame first.
    pub(super) fn frames(&self) -> &[u64] {
        // SAFETY: the mapping is this large, aligned and zeroed, and changes only through `&mut self`.
        let workspace = unsafe { &*self.workspace.start().cast::<Workspace>() };
        &workspace.frames[MOST_FRAMES - self.depth..]
    }

    pub(super) fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub(super) fn walk(&mut self, mut registers: Registers, memory: &mut impl Memory) {
        // SAFETY: as above.
        let workspace = unsafe { &mut *self.workspace.start().cast::<Workspace>() };
        let epoch = libraries::epoch();
        (self.depth, self.is_whole) = (0, false);
        while self.depth < MOST_FRAMES {
            self.depth += 1;
            workspace.frames[MOST_FRAMES - self.depth] = registers.address();
            let place = (registers.values[RIP], registers.values[RSP]);
            let is_caller = registers.is_caller;
            let step = workspace.step(&mut registers, memory, epoch);
            // Wrong information, as at the end of `_Unwind_RaiseException`, leads to any word at all.
            if step.is_none() && is_caller && !guess::is_return_address(place.0, memory) {
                self.depth -= 1;
            }
            self.is_whole = step == Some(Step::End);
            let is_stuck = place == (registers.values[RIP], registers.values[RSP]);
            if step != Some(Step::Caller) || is_stuck || registers.values[RIP] == 0 {
                break;
            }
        }
    }
}

impl Workspace {
    #[inline]
    fn step(
        &mut self,
        registers: &mut Registers,
        memory: &mut impl Memory,
        epoch: u32,
    ) -> Option<Step> {
        let address = registers.address();
        // A thread is interrupted at ever new addresses, most of which share their neighbours' rule.
        let key = if registers.is_caller { address } else { address >> NEIGHBOUR_BITS };
        let place = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_BITS);
        let cached = &mut self.cache[place as usize];
        if address.wrapping_sub(cached.start) >= cached.length.into() || cached.epoch != epoch {
            match self.entry.find(address, registers, memory) {
                Some(Found::Rule(rule, Range { start, end })) => {
                    *cached = Cached { start, length: (end - start) as u32, epoch, rule }
                }
                Some(Found::Caller(caller)) => {
                    *registers = caller?;
                    return Some(Step::Caller);
                }
                None => return guess::step(registers, memory),
            }
        }
        let rule = cached.rule;
        match rule.kind {
            Kind::First => Some(Step::End),
            Kind::Signal => leave_signal_frame(registers, memory),
            Kind::Plain => {
                let frame = match registers.get(rule.base.into()) {
                    Some(base) => base.wrapping_add_signed(rule.offset.into()),
                    None => {
                        let function = self.entry.function_at(address, memory)?;
                        guess::frame_without_base(function, &rule, registers, memory)?
                    }
                };
                registers.return_to(memory.word(frame.wrapping_sub(8))?, frame);
                for (register, words) in CALLEE_SAVED.into_iter().zip(rule.saved) {
                    if words != 0 {
                        let place = frame.wrapping_sub(8 * u64::from(words));
                        registers.set(register, memory.word(place));
                    }
                }
                Some(Step::Caller)
            }
        }
    }
}

/// When a handler returns, the stack pointer is at the context that the kernel saved.
fn leave_signal_frame(registers: &mut Registers, memory: &mut impl Memory) -> Option<Step> {
    let saved = registers.get(RSP)?.wrapping_add(CONTEXT_REGISTERS);
    for (register, place) in IN_CONTEXT.into_iter().enumerate() {
        registers.set(register, Some(memory.word(saved.wrapping_add(8 * place as u64))?));
    }
    registers.is_caller = false;
    Some(Step::Caller)
}
