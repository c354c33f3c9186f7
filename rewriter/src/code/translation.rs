//! Indirect jumps whose targets are not known: each looks its target up when it runs.
//!
//! Labels keep their old addresses as values, so a computed goto aims at the old body. A map with a
//! slot for each old byte leads to an *arrival pad* for the instruction that starts there. Any other
//! target is a tail call, and then the original jump runs with everything as it was.
//!
//! The new target travels in `rcx`, whose own value waits below the red zone, with the stack pointer
//! moved so that no signal overwrites it. The pad restores both and jumps on.

use iced_x86::{OpKind, Register};

use super::assembler::{ABOVE_OR_EQUAL, ALWAYS, Label};
use super::cloner::Cloner;
use super::fixup::Base;
use super::probes::{POP_RCX, PUSH_RCX, RED_ZONE, SKIP_RED_ZONE, UNSKIP_RED_ZONE};
use super::tables::{Encoding, Place, Slot, Table};

/// How far the stack pointer is down while `rcx` is saved.
const PARKED: u16 = RED_ZONE + 8;

impl Cloner<'_> {
    /// Adds a map for each part. A jump to the entry is a call, so its slot stays empty.
    pub(super) fn plan_translation(&mut self) {
        for (part, piece) in self.body.parts.iter().zip(0..) {
            let mut slots = vec![Slot::Zero; part.bytes.len()];
            for index in part.instructions.clone().filter(|&index| index != 0) {
                let offset = self.body.instructions[index].address - part.range.start;
                slots[offset as usize] =
                    Slot::New(Place { piece, offset: self.code.new_label().0 });
            }
            self.tables.push(Table::new(Encoding::FromStart, part.range.start, slots));
        }
    }

    pub(super) fn put_arrival_pads(&mut self) {
        let part = &self.body.parts[self.part];
        let (start, indices) = (part.range.start, part.instructions.clone());
        for index in indices {
            let offset = self.body.instructions[index].address - start;
            if let Slot::New(pad) = self.tables[self.part].slots[offset as usize] {
                self.code.bind(Label(pad.offset));
                self.stand_for(index, PARKED);
                self.unpark(index);
                self.code.branch(ALWAYS, Label(index as u32));
            }
        }
    }

    pub(super) fn translate(&mut self, jump: usize) {
        self.stand_for(jump, 0);
        self.put_then(SKIP_RED_ZONE, jump, RED_ZONE);
        self.put_then(PUSH_RCX, jump, PARKED);
        self.load_target(jump);
        self.put_then(b"\x50", jump, PARKED + 8); // push %rax
        self.put_then(b"\x52", jump, PARKED + 16); // push %rdx
        self.code.put(b"\x9f\x0f\x90\xc0"); // lahf; seto %al

        // This leaves a map's address in rcx and its slot in rdx, or zero in rdx.
        let found = self.code.new_label();
        for (part, map) in self.body.parts.iter().zip(0..) {
            let elsewhere = self.code.new_label();
            self.code.put_field(b"\x48\x8d\x15", Base::Old, part.range.start.0 as u32); // lea, %rdx
            self.code.put(b"\x48\xf7\xda\x48\x01\xca\x48\x81\xfa"); // neg %rdx; add %rcx, %rdx; cmp
            self.code.put(&(part.bytes.len() as u32).to_le_bytes());
            self.code.branch(ABOVE_OR_EQUAL, elsewhere);
            self.code.put_field(b"\x48\x8d\x0d", Base::Table(map), 0); // lea map, %rcx
            self.code.put(b"\x48\x63\x14\x91"); // movslq (%rcx,%rdx,4), %rdx
            self.code.branch(ALWAYS, found);
            self.code.bind(elsewhere);
        }
        self.code.put(b"\x31\xd2"); // xor %edx, %edx
        self.code.bind(found);
        self.code.put(b"\x48\x01\xd1\x85\xd2"); // add %rdx, %rcx; test %edx, %edx
        self.code.put(b"\x48\x0f\x44\xca"); // cmovz %rdx, %rcx

        self.code.put(b"\x04\x7f\x9e"); // add $127, %al, which overflows if al is 1; sahf
        self.put_then(b"\x5a", jump, PARKED + 8); // pop %rdx
        self.put_then(b"\x58", jump, PARKED); // pop %rax
        self.code.put(b"\xe3\x03\x3e\xff\xe1"); // jrcxz past the jump; notrack jmp *%rcx
        self.unpark(jump);
        self.clone_indirect_tail_call(jump);
    }

    fn unpark(&mut self, at: usize) {
        self.put_then(POP_RCX, at, RED_ZONE);
        self.put_then(UNSKIP_RED_ZONE, at, 0);
    }

    /// Moves the jump's operand to `rcx`.
    fn load_target(&mut self, jump: usize) {
        let details = self.body.details_of(jump);
        let number = |register: Register| register.is_gpr().then(|| register.number() as u8);
        if details.op0_kind() == OpKind::Register {
            let source = details.op0_register().number() as u8;
            return self.code.put(&[0x48 | source >> 3, 0x8b, 0xc8 | source & 7]);
        }
        if details.memory_base().is_gpr32() || details.memory_index().is_gpr32() {
            self.code.put(b"\x67");
        }
        match details.segment_prefix() {
            Register::FS => self.code.put(b"\x64"),
            Register::GS => self.code.put(b"\x65"),
            _ => {}
        }
        let mut displacement = details.memory_displacement64() as u32;
        if details.memory_base() == Register::RIP {
            self.code.put_field(b"\x48\x8b\x0d", Base::Old, displacement);
            return;
        }
        if details.memory_base() == Register::RSP {
            displacement = displacement.wrapping_add(PARKED.into());
        }
        // Always with a SIB byte and 32 bits of displacement, which can express every operand.
        let (base, index) = (number(details.memory_base()), number(details.memory_index()));
        let modrm = if base.is_some() { 0x8c } else { 0x0c };
        let (base, index) = (base.unwrap_or(5), index.unwrap_or(4));
        let scale = details.memory_index_scale().trailing_zeros() as u8;
        let sib = scale << 6 | (index & 7) << 3 | base & 7;
        self.code.put(&[0x48 | (index >> 3) << 1 | base >> 3, 0x8b, modrm, sib]);
        self.code.put(&displacement.to_le_bytes());
    }
}
