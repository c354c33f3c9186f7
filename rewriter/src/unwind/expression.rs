//! DWARF expressions in unwind rules: those that read the stack pointer must follow a probe's pushes.

use gimli::{EndianSlice, LittleEndian, Operation};

use super::encoding::{put_sleb, put_uleb};
use super::rows::{RETURN_ADDRESS, STACK_POINTER};

type Step<'a> = Operation<EndianSlice<'a, LittleEndian>>;

/// Each operation with its bytes. One that cannot be read is `None`, and is the last.
fn steps(expression: &[u8]) -> impl Iterator<Item = (Option<Step<'_>>, &[u8])> {
    let encoding = gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
    let mut rest = expression;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let mut reader = EndianSlice::new(rest, LittleEndian);
        let step = Operation::parse(&mut reader, encoding).ok();
        let bytes;
        (bytes, rest) = rest.split_at(rest.len() - step.map_or(0, |_| reader.len()));
        Some((step, bytes))
    })
}

/// Whether the expression can be made to give the same value in a clone.
///
/// One that reads the instruction pointer cannot. One that reads the stack pointer changes its
/// length, so it must not branch.
pub(super) fn is_movable(expression: &[u8]) -> bool {
    let (mut reads_stack_pointer, mut branches) = (false, false);
    for (step, _) in steps(expression) {
        match step {
            None => return false,
            Some(Operation::RegisterOffset { register, .. } | Operation::Register { register }) => {
                if register.0 == RETURN_ADDRESS {
                    return false;
                }
                reads_stack_pointer |= register.0 == STACK_POINTER;
            }
            Some(Operation::Bra { .. } | Operation::Skip { .. }) => branches = true,
            Some(_) => {}
        }
    }
    !(reads_stack_pointer && branches)
}

/// Appends the expression with its length, for a stack pointer that is `pushed` bytes lower.
pub(super) fn put_shifted(out: &mut Vec<u8>, expression: &[u8], pushed: u16) {
    let mut shifted = Vec::with_capacity(expression.len() + 2);
    for (step, bytes) in steps(expression) {
        let read = match step {
            Some(Operation::RegisterOffset { register, offset, .. }) => Some((register.0, offset)),
            Some(Operation::Register { register }) => Some((register.0, 0)),
            _ => None,
        };
        match read {
            Some((STACK_POINTER, offset)) if pushed != 0 => {
                shifted.push(gimli::DW_OP_breg7.0);
                put_sleb(&mut shifted, offset.wrapping_add(pushed.into()));
            }
            _ => shifted.extend_from_slice(bytes),
        }
    }
    put_uleb(out, shifted.len() as u64);
    out.extend_from_slice(&shifted);
}
