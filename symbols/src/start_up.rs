//! Finds `main` in a stripped program: it is what the C library's `_start` hands to `__libc_start_main`.

use object::{Object, ObjectSegment, RelocationTarget};

use crate::mapping::Elf;
use crate::stubs::ENDBR64;

/// `xor ebp,ebp; mov r9,rdx; pop rsi; mov rdx,rsp; and rsp,-16; push rax; push rsp`
const PROLOGUE: &[u8] = b"\x31\xed\x49\x89\xd1\x5e\x48\x89\xe2\x48\x83\xe4\xf0\x50\x54";
/// `xor r8d,r8d; xor ecx,ecx`. Before glibc 2.34, these two arguments were loaded with addresses.
const NO_INIT_AND_FINI: &[u8] = b"\x45\x31\xc0\x31\xc9";
const LOAD_LENGTH: usize = 7;

/// The address of `main`, from the `code` at the program's `entry`. `pointer_at` reads a slot of the GOT.
pub fn main_of(entry: u64, code: &[u8], pointer_at: impl Fn(u64) -> Option<u64>) -> Option<u64> {
    let arguments = code.strip_prefix(&ENDBR64).unwrap_or(code).strip_prefix(PROLOGUE)?;
    let load = arguments.strip_prefix(NO_INIT_AND_FINI).or(arguments.get(2 * LOAD_LENGTH..))?;
    let ([rex, opcode, operand, value @ ..], rest) = load.split_first_chunk::<LOAD_LENGTH>()?;
    let value = i64::from(i32::from_le_bytes(*value));
    let relative = entry.wrapping_add((code.len() - rest.len()) as u64).wrapping_add_signed(value);
    match [*rex, *opcode, *operand] {
        [0x48, 0xc7, 0xc7] => value.try_into().ok(), // mov rdi,main
        [0x48, 0x8d, 0x3d] => Some(relative),        // lea rdi,[rip+main]
        [0x48, 0x8b, 0x3d] => pointer_at(relative),  // mov rdi,[rip+slot]
        _ => None,
    }
}

pub(crate) fn main_in(elf: &Elf) -> Option<u64> {
    let bytes_from = |address: u64| {
        elf.segments().find_map(|segment| {
            let offset = usize::try_from(address.checked_sub(segment.address())?).ok()?;
            segment.data().ok()?.get(offset..).filter(|bytes| !bytes.is_empty())
        })
    };
    main_of(elf.entry(), bytes_from(elf.entry())?, |slot| {
        match elf.dynamic_relocations().into_iter().flatten().find(|(at, _)| *at == slot) {
            Some((_, it)) if it.target() == RelocationTarget::Absolute => {
                it.addend().try_into().ok()
            }
            Some(_) => None,
            None => Some(u64::from_le_bytes(*bytes_from(slot)?.first_chunk()?)),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn before_glibc_2_34_main_is_the_third_address_that_is_loaded() {
        let fixed = b"\x49\xc7\xc0\0\x30\x40\0\x48\xc7\xc1\0\x20\x40\0\x48\xc7\xc7\x26\x11\x40\0";
        let code = [&ENDBR64[..], PROLOGUE, fixed].concat();
        assert_eq!(main_of(0x40_1000, &code, |_| None), Some(0x40_1126));
        let movable = b"\x4c\x8d\x05\0\x30\0\0\x48\x8d\x0d\0\x20\0\0\x48\x8d\x3d\xcc\xff\xff\xff";
        let code = [PROLOGUE, movable].concat();
        assert_eq!(main_of(0x1000, &code, |_| None), Some(0xff0));
        assert_eq!(main_of(0x1000, &code[1..], |_| None), None);
        assert_eq!(main_of(0x1000, &code[..code.len() - 1], |_| None), None);
    }
}
