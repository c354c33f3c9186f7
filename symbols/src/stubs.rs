//! The stubs of the procedure linkage table, which have no symbols.

use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustc_hash::FxHashMap;

use crate::mapping::Elf;

pub(crate) const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const BND: [u8; 1] = [0xf2];
const JUMP_THROUGH_SLOT: [u8; 2] = [0xff, 0x25];

/// The start of the stub that holds `address`, and the slot through which it jumps.
pub(crate) fn stub_at(elf: &Elf, address: u64) -> Option<(u64, u64)> {
    [".plt", ".plt.sec", ".plt.got"].into_iter().find_map(|name| {
        let section = elf.section_by_name(name)?;
        let (offset, code) = (address.checked_sub(section.address())?, section.data().ok()?);
        let size = if name == ".plt.got" && !code.starts_with(&ENDBR64) { 8 } else { 16 };
        let stub = code.chunks_exact(size).nth(offset as usize / size)?;
        let jump = stub.strip_prefix(&ENDBR64).unwrap_or(stub);
        let jump = jump.strip_prefix(&BND).unwrap_or(jump);
        let (distance, rest) = jump.strip_prefix(&JUMP_THROUGH_SLOT)?.split_first_chunk()?;
        let start = address - offset % size as u64;
        let after_jump = start.wrapping_add((size - rest.len()) as u64);
        Some((start, after_jump.wrapping_add_signed(i32::from_le_bytes(*distance).into())))
    })
}

/// The symbol whose address the dynamic linker puts into each slot.
pub(crate) fn targets<'a>(elf: &Elf<'a>) -> FxHashMap<u64, &'a str> {
    let symbols = elf.dynamic_symbol_table();
    let relocations = elf.dynamic_relocations().into_iter().flatten();
    let target = |(slot, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        Some((slot, symbols.as_ref()?.symbol_by_index(index).ok()?.name().ok()?))
    };
    relocations.filter_map(target).collect()
}
