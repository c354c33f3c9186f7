//! Steps that the call frame information does not give. Each must end right after a call.

use super::memory::Memory;
use super::rules::Rule;
use super::{RBP, RIP, RSP, Registers, Step, leave_signal_frame};
use crate::sampling::libraries;

/// `mov $15, %rax; syscall`
const SIGRETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// `add $8, %rsp; ret`, with which `_init` and `_fini` end.
const SHORT_EPILOGUE: [u8; 5] = [0x48, 0x83, 0xc4, 0x08, 0xc3];

/// Leaves code that has no information: start-up code, some PLTs, and what a JIT compiler wrote.
pub(super) fn step(registers: &mut Registers, memory: &mut impl Memory) -> Option<Step> {
    let (instruction, stack) = (registers.get(RIP)?, registers.get(RSP)?);
    if memory.bytes(instruction) == Some(SIGRETURN) {
        return leave_signal_frame(registers, memory);
    }
    // SAFETY: the call only reads the auxiliary vector.
    let dynamic_linker = unsafe { libc::getauxval(libc::AT_BASE) };
    // Its entry point, which runs the constructors of libraries, is its only code of this kind.
    if libraries::at(instruction).is_some_and(|library| library.range().start == dynamic_linker) {
        return Some(Step::End);
    }
    let base = registers.get(RBP);
    // OpenSSL adds a call of its own to `_init`.
    let after_call =
        instruction.wrapping_add(if memory.bytes(instruction) == Some([0xe8]) { 5 } else { 0 });
    let has_one_word = memory.bytes(after_call) == Some(SHORT_EPILOGUE)
        || !registers.is_caller && base.is_some() && memory.word(stack) == base;
    let by_stack = if has_one_word { Some(16) } else { (!registers.is_caller).then_some(8) };
    if let Some(frame) = by_stack.map(|size| stack.wrapping_add(size))
        && let Some(caller) = caller_below(frame, memory)
    {
        registers.return_to(caller, frame);
    } else {
        let frame = base.filter(|&base| base >= stack)?.checked_add(16)?;
        registers.return_to(caller_below(frame, memory)?, frame);
        registers.set(RBP, memory.word(frame - 16));
    }
    Some(Step::Caller)
}

/// The address of a frame that has a frame pointer, when that is unknown, as in a blocked thread. The
/// function's prologue gives the size of the frame, unless it grew later.
pub(super) fn frame_without_base(
    function: u64,
    rule: &Rule,
    registers: &Registers,
    memory: &mut impl Memory,
) -> Option<u64> {
    const MOST_PUSHED_ARGUMENTS: u64 = 4;
    let saved_words = rule.saved.into_iter().max().filter(|_| usize::from(rule.base) == RBP)?;
    let after_saved = registers.get(RSP)?.checked_add(8 * u64::from(saved_words))?;
    let sizes = reserved_by(&memory.bytes::<96>(function)?).into_iter().chain([0]);
    // Calls are made with the stack aligned to 16 bytes.
    let mut frames = sizes.flat_map(|size| {
        let lowest = after_saved.wrapping_add(size + 15) & !15;
        (0..=MOST_PUSHED_ARGUMENTS / 2).map(move |pairs| lowest.wrapping_add(16 * pairs))
    });
    frames.find(|&frame| caller_below(frame, memory).is_some())
}

/// What the first `sub $n, %rsp` of a prologue takes.
fn reserved_by(prologue: &[u8]) -> Option<u64> {
    prologue.array_windows::<7>().find_map(|bytes| match *bytes {
        [0x48, 0x83, 0xec, size @ ..0x80, ..] => Some(size.into()),
        [0x48, 0x83, 0xc4, 0x80, ..] => Some(128),
        [0x48, 0x81, 0xec, a, b, c, d] => Some(u32::from_le_bytes([a, b, c, d]).into()),
        _ => None,
    })
}

/// The word below `frame`, if it is the address after a call.
fn caller_below(frame: u64, memory: &mut impl Memory) -> Option<u64> {
    let caller = memory.word(frame.checked_sub(8)?)?;
    is_return_address(caller, memory).then_some(caller)
}

pub(super) fn is_return_address(address: u64, memory: &mut impl Memory) -> bool {
    memory.bytes(address.wrapping_sub(7)).is_some_and(|code| ends_with_call(&code))
        || memory.bytes(address) == Some(SIGRETURN)
}

fn ends_with_call(code: &[u8; 7]) -> bool {
    let is_indirect_call = |length: usize| {
        let &[0xff, operand, ref rest @ ..] = &code[7 - length..] else { return false };
        let (mode, has_index) = (operand >> 6, operand >> 6 != 3 && operand & 7 == 4);
        let base = if has_index { rest.first().map_or(0, |index| index & 7) } else { operand & 7 };
        let displacement = [if base == 5 { 4 } else { 0 }, 1, 4, 0][usize::from(mode)];
        operand >> 3 & 7 == 2 && rest.len() == usize::from(has_index) + displacement
    };
    code[2] == 0xe8 || (2..=7).any(is_indirect_call)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_of_every_form_are_told_from_jumps() {
        let ends_so = |end: &[u8]| ends_with_call([&[0x90; 7], end].concat().last_chunk().unwrap());
        let calls: [&[u8]; 6] = [
            &[0xe8, 1, 2, 3, 4],
            &[0x41, 0xff, 0xd4],
            &[0xff, 0x50, 8],
            &[0xff, 0x54, 0x24, 8],
            &[0xff, 0x15, 1, 2, 3, 4],
            &[0xff, 0x14, 0xc5, 1, 2, 3, 4],
        ];
        assert_eq!(calls.map(ends_so), [true; 6]);
        let others: [&[u8]; 3] = [&[0xe9, 1, 2, 3, 4], &[0xff, 0xe0], &[0xff, 0xd0, 0x90]];
        assert_eq!(others.map(ends_so), [false; 3]);
    }
}
