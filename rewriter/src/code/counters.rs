//! The counters of coverage. `recording::coverage` has the contract with the runtime.
//!
//! A counter is one `lock incq`, at the first place in its block where the flags are dead. `lock`
//! costs more than most blocks do, so the runtime takes it out while only one thread runs this code.
//! To notice a second thread, every old entry leads through a porch that calls the guard. Calls
//! between clones skip it.

use iced_x86::RflagsBits;
use rocprof_sys_recording::coverage::{CONTROL_GUARD, Guard, LOCKED_INCREMENT};

use super::assembler::{ALWAYS, Assembler, Label};
use super::cloner::Cloner;
use super::fixup::Base;
use super::probes::{POP_RCX, PUSH_RCX, RED_ZONE, SKIP_RED_ZONE, UNSKIP_RED_ZONE};
use crate::Counters;
use crate::survey::{Flow, FunctionId, Jump};
use crate::unwind::SpanKind;

/// `call guard; jmp clone`.
pub(super) const PORCH_SIZE: u32 = 10;
const GUARD_SIZE: i32 = 33;

/// `inc` leaves the carry flag alone.
const CHANGED_FLAGS: u32 =
    RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::PF;
/// How far into a block a counter may move in search of dead flags.
const MAX_DELAY: usize = 16;

/// Where a block's counter goes.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    at: usize,
    /// Whether it follows the instruction, which is a marker that indirect jumps must land on.
    is_after: bool,
    number: u32,
    keep_flags: bool,
}

/// Appends the guard and the porches of the functions. Returns the label of the first porch.
pub(super) fn put_porches(code: &mut Assembler, functions: &[FunctionId]) -> Label {
    let sole_thread = CONTROL_GUARD as u32 + std::mem::offset_of!(Guard, sole_thread) as u32;
    code.put(PUSH_RCX);
    code.span(0, SpanKind::Inserted { pushed: 8 });
    code.put_field(b"\x48\x8b\x0d", Base::Control, sole_thread); // mov sole_thread, %rcx
    code.put(b"\xe3\x15"); // jrcxz to the pop
    code.put(b"\x64\x48\x3b\x0c\x25\0\0\0\0"); // cmp %fs:0, %rcx
    code.put(b"\x74\x0a"); // je to the pop
    code.put_field(b"\x48\x8d\x0d", Base::Control, CONTROL_GUARD as u32); // lea guard, %rcx
    code.put(&[0xff, 0x51, std::mem::offset_of!(Guard, lock_counters) as u8]); // call *
    code.put(POP_RCX);
    code.span(0, SpanKind::Inserted { pushed: 0 });
    code.put(b"\xc3"); // ret

    let first = code.new_label();
    code.bind(first);
    for (function, index) in functions.iter().zip(0..) {
        let [a, b, c, d] = (-(GUARD_SIZE + index * PORCH_SIZE as i32 + 5)).to_le_bytes();
        code.put(&[0xe8, a, b, c, d]);
        code.long_branch(ALWAYS, Base::Function, function.0);
    }
    first
}

impl Cloner<'_> {
    /// Places the counters of blocks, last first.
    pub(super) fn plan_counters(&mut self) {
        self.counters.clear();
        let Some(Counters::Blocks { first }) = self.target.counters else { return };
        let starts: Vec<usize> = self.body.block_starts().collect();
        for (index, &start) in starts.iter().enumerate().rev() {
            let next = starts.get(index + 1).map_or(self.body.instructions.len(), |&next| next);
            let end = next.min(self.body.parts[self.body.part_of(start)].instructions.end);
            let is_plain = |at: usize| match self.body.instructions[at].flow {
                Flow::Endbr => false,
                Flow::Nop => at == start,
                _ => true,
            };
            let mut places = (start..end).take(MAX_DELAY).filter(|&at| is_plain(at));
            let free = places.find(|&at| self.can_count_freely_at(at));
            self.counters.push(Counter {
                at: free.unwrap_or(start),
                is_after: free.is_none() && !is_plain(start),
                number: first + index as u32,
                keep_flags: free.is_none(),
            });
        }
    }

    fn can_count_freely_at(&self, at: usize) -> bool {
        let instruction = &self.body.instructions[at];
        match instruction.flow {
            Flow::Jump if instruction.destination.is_none() => {
                self.is_tail_call(instruction.target)
            }
            Flow::IndirectJump => {
                self.dispatches.kind_of(at) == Jump::TailCall && !self.body.function().uses_red_zone
            }
            _ => self.body.are_dead_at(CHANGED_FLAGS, at),
        }
    }

    /// Counts a call of the function, if that is what is counted.
    pub(super) fn count_entry(&mut self) {
        if let Some(Counters::Entry { number }) = self.target.counters {
            self.put_counter(Counter { at: 0, is_after: false, number, keep_flags: false });
        }
    }

    /// Puts the counter that is due before the instruction, or after it.
    pub(super) fn count_block(&mut self, at: usize, is_after: bool) {
        if let Some(counter) = self.counters.pop_if(|it| (it.at, it.is_after) == (at, is_after)) {
            self.put_counter(counter);
        }
    }

    fn put_counter(&mut self, Counter { at, number, keep_flags, .. }: Counter) {
        self.stand_for(at, 0);
        if keep_flags {
            // Much quicker than `pushf` and `popf`.
            self.put_then(SKIP_RED_ZONE, at, RED_ZONE);
            self.put_then(b"\x50", at, RED_ZONE + 8); // push %rax
            self.code.put(b"\x9f\x0f\x90\xc0"); // lahf; seto %al
        }
        self.code.put_field(&LOCKED_INCREMENT, Base::Counters, number * 8);
        if keep_flags {
            self.put_then(b"\x04\x7f\x9e\x58", at, RED_ZONE); // add $127, %al; sahf; pop %rax
            self.put_then(UNSKIP_RED_ZONE, at, 0);
        }
    }
}
