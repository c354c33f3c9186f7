//! The addresses of code that a file's data holds.

use object::elf;

use crate::address::OldAddress;
use crate::input::Input;

/// The size of the kernel's `struct rseq_cs`, and the offset of its `start_ip`.
const RSEQ_SIZE: u64 = 32;
const RSEQ_START: u64 = 8;

pub(super) struct Pointers {
    /// Those that a relocation proves.
    pub relocated: Vec<OldAddress>,
    /// In a fixed executable, every aligned word that happens to be such an address.
    pub stored: Vec<OldAddress>,
    /// Where restartable sequences start, which tcmalloc and librseq list in a section.
    pub restartable: Vec<OldAddress>,
}

impl Pointers {
    pub fn in_data_of(input: &Input) -> Self {
        let code = input.code_span();
        let relocated = (input.relocations().iter())
            .filter(|entry| matches!(entry.kind, elf::R_X86_64_RELATIVE | elf::R_X86_64_IRELATIVE))
            .map(|entry| OldAddress(entry.addend as u64))
            .filter(|&target| input.is_code(target));
        let mut stored = Vec::new();
        if !input.is_position_independent() {
            for segment in input.segments().iter().filter(|segment| segment.kind == elf::PT_LOAD) {
                let skipped = segment.address.0.wrapping_neg() as usize % 8;
                let bytes = segment.bytes(input.bytes()).get(skipped..).unwrap_or_default();
                let words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
                stored.extend(words.map(OldAddress).filter(|word| code.contains(word)));
            }
        }
        let lists = input.sections().iter().filter(|section| section.name == "__rseq_cs");
        let restartable = lists.flat_map(|list| {
            (0..list.size / RSEQ_SIZE)
                .map(|index| list.address + index * RSEQ_SIZE + RSEQ_START)
                .map_while(|slot| input.pointer_at(slot))
        });
        Self { relocated: relocated.collect(), stored, restartable: restartable.collect() }
    }
}
