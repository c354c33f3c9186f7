//! The DWARF expressions that call frame information has in practice: arithmetic without branches.

use gimli::{Encoding, EndianSlice, Format, LittleEndian, Operation};

use super::Registers;
use super::memory::Memory;

const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };

/// The stack starts with `first`.
pub(super) fn evaluate(
    code: &[u8],
    first: u64,
    registers: &Registers,
    memory: &mut impl Memory,
) -> Option<u64> {
    let mut code = EndianSlice::new(code, LittleEndian);
    let (mut stack, mut depth) = ([first; 8], 1usize);
    while !code.is_empty() {
        let mut pop = || {
            depth = depth.checked_sub(1)?;
            Some(stack[depth])
        };
        let value = match Operation::parse(&mut code, ENCODING).ok()? {
            Operation::UnsignedConstant { value } => value,
            Operation::SignedConstant { value } => value.cast_unsigned(),
            Operation::RegisterOffset { register, offset, .. } => {
                registers.get(register.0.into())?.wrapping_add_signed(offset)
            }
            Operation::Deref { size: 8, .. } => memory.word(pop()?)?,
            Operation::PlusConstant { value } => pop()?.wrapping_add(value),
            Operation::Drop => {
                pop()?;
                continue;
            }
            operation => match (operation, pop()?, pop()?) {
                (Operation::Plus, right, left) => left.wrapping_add(right),
                (Operation::Minus, right, left) => left.wrapping_sub(right),
                (Operation::Mul, right, left) => left.wrapping_mul(right),
                (Operation::And, right, left) => left & right,
                (Operation::Shl, right, left) => left.checked_shl(right.try_into().ok()?)?,
                (Operation::Ge, right, left) => (left.cast_signed() >= right.cast_signed()).into(),
                _ => return None,
            },
        };
        *stack.get_mut(depth)? = value;
        depth += 1;
    }
    Some(stack[depth.checked_sub(1)?])
}

#[cfg(test)]
mod tests {
    use super::super::OwnMemory;
    use super::*;

    #[test]
    fn a_plt_entry_has_pushed_a_word_from_its_eleventh_byte_on() {
        let code = [0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22];
        let frame_at = |code: &[u8], instruction| {
            let registers = Registers::of_system_call(&[], 1000, instruction);
            evaluate(code, 0, &registers, &mut OwnMemory::new(Default::default(), &registers))
        };
        assert_eq!([frame_at(&code, 0x1026), frame_at(&code, 0x102b)], [Some(1008), Some(1016)]);
        assert_eq!([frame_at(&[0x22], 0), frame_at(&[0x30; 9], 0)], [None; 2]);
    }
}
