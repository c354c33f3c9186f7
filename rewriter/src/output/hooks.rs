//! How the runtime learns of the file: a note that it finds by itself at start-up, and `DT_INIT`
//! and `DT_FINI` routines that tell it of `dlopen` and `dlclose`.

use std::ops::Range;

use object::elf;
use rocprof_sys_recording::module::{
    Coverage, Descriptor, EVENT_LOADED, EVENT_UNLOADED, NOTE_NAME, NOTE_TYPE,
};
use rocprof_sys_recording::site_table::SiteTable;

use super::Module;
use super::layout::{Layout, Part};
use crate::address::NewAddress;
use crate::input::Input;

/// The two routines' places in [`Part::Hooks`].
pub(super) const INIT: Range<u64> = 0..48;
pub(super) const FINI: Range<u64> = 48..96;

/// Their names, offsets and sizes.
pub(super) const SYMBOLS: [(&[u8], u32, u32); 2] = [
    (b"rocprofsys_module_init", INIT.start as u32, (INIT.end - INIT.start) as u32),
    (b"rocprofsys_module_fini", FINI.start as u32, (FINI.end - FINI.start) as u32),
];

/// The note, and the descriptor that must come right after it.
pub(super) const MARKER: [(Part, u64); 2] =
    [(Part::Note, NOTE_SIZE as u64), (Part::Descriptor, Descriptor::LENGTH as u64)];
const NOTE_SIZE: usize = (12 + NOTE_NAME.len() + 1).next_multiple_of(4);

const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
const INT3: u8 = 0xcc;

pub(super) fn note() -> Vec<u8> {
    let header = [NOTE_NAME.len() as u32 + 1, 0, NOTE_TYPE];
    let mut note = [header.map(u32::to_le_bytes).as_flattened(), NOTE_NAME].concat();
    note.resize(NOTE_SIZE, 0);
    note
}

pub(super) fn descriptor(layout: &Layout, module: &Module) -> Vec<u8> {
    let site_table = &module.site_table;
    let offset_of = |part| (layout.address(part) - layout.address(Part::Descriptor)) as i32;
    let descriptor = Descriptor {
        version: Descriptor::VERSION,
        site_count: SiteTable::parse(site_table).map_or(0, |table| table.site_count()),
        control_offset: offset_of(Part::Control),
        table_offset: offset_of(Part::Sites),
        table_length: site_table.len() as u32,
        coverage: match module.point_count {
            0 => Coverage::default(),
            point_count => Coverage {
                point_count,
                table_offset: offset_of(Part::Points),
                table_length: module.point_table.len() as u32,
                counters_offset: offset_of(Part::Counters),
                code_offset: offset_of(Part::Text),
                code_length: (layout.address(Part::Hooks) - layout.address(Part::Text)) as u32,
            },
        },
    };
    descriptor.to_bytes()
}

/// Both routines. Each chains to the input's own, so that the probes are live while it runs.
pub(super) fn code(input: &Input, layout: &Layout) -> Vec<u8> {
    let mut code = Assembler { start: layout.address(Part::Hooks), bytes: Vec::new() };
    let import = layout.address(Part::Import).0;
    let original = |tag| input.dynamic().value(tag).filter(|&address| address != 0);

    // The loader passes argc, argv and envp. Saving them also aligns the stack.
    code.put(ENDBR64);
    code.put(b"\x57\x56\x52"); // push %rdi, %rsi, %rdx
    code.load_arguments(layout, EVENT_LOADED);
    code.put_relative(b"\xff\x15", import); // call *
    code.put(b"\x5a\x5e\x5f"); // pop %rdx, %rsi, %rdi
    match original(elf::DT_INIT) {
        Some(init) => code.put_relative(b"\xe9", init), // jmp
        None => code.put(b"\xc3"),                      // ret
    }
    code.bytes.resize(INIT.end as usize, INT3);

    code.put(ENDBR64);
    if let Some(fini) = original(elf::DT_FINI) {
        code.put(b"\x50"); // push %rax
        code.put_relative(b"\xe8", fini); // call
        code.put(b"\x58"); // pop %rax
    }
    code.load_arguments(layout, EVENT_UNLOADED);
    code.put_relative(b"\xff\x25", import); // jmp *
    code.bytes.resize(FINI.end as usize, INT3);
    code.bytes
}

struct Assembler {
    start: NewAddress,
    bytes: Vec<u8>,
}

impl Assembler {
    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// An instruction that ends with the distance to `target`, which the layout keeps in reach.
    fn put_relative(&mut self, opcode: &[u8], target: u64) {
        self.put(opcode);
        let end = self.start + self.bytes.len() as u64 + 4;
        self.put(&(target.wrapping_sub(end.0) as u32).to_le_bytes());
    }

    fn load_arguments(&mut self, layout: &Layout, event: u32) {
        self.put_relative(b"\x48\x8d\x3d", layout.address(Part::Descriptor).0); // lea ..., %rdi
        self.put(b"\xbe"); // mov $..., %esi
        self.put(&event.to_le_bytes());
    }
}
