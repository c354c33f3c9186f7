//! The instructions of a probe. `recording::probe` has the contract with the runtime.
//!
//! ```text
//!       testb $bit, gate(%rip)          stub: push  %rcx
//!       jne   stub                            mov   $tag, %ecx
//! back:                                       call  thunk
//!                                             pop   %rcx
//!                                             jmp   back
//! ```
//!
//! At a function's entry and exits the flags and the red zone are dead. Elsewhere the stub first steps
//! over the red zone, and where the flags are live the whole probe takes a slower form.

use rocprof_sys_recording::probe::{
    CONTROL_FIRST_TAG, CONTROL_GATES, CONTROL_PROBE, GATE_ENTRIES, GATE_EXITS, Kind, SiteId,
};

use super::assembler::{ALWAYS, Assembler, Label, NOT_ZERO};
use super::cloner::Cloner;
use super::edges::Destination;
use super::fixup::Base;
use crate::unwind::SpanKind;

pub(super) const RED_ZONE: u16 = 128;
pub(super) const SKIP_RED_ZONE: &[u8] = b"\x48\x8d\x64\x24\x80"; // lea -128(%rsp), %rsp
pub(super) const UNSKIP_RED_ZONE: &[u8] = b"\x48\x8d\xa4\x24\x80\0\0\0"; // lea 128(%rsp), %rsp
pub(super) const PUSH_RCX: &[u8] = b"\x51";
pub(super) const POP_RCX: &[u8] = b"\x59";
pub(super) const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
const RET: &[u8] = b"\xc3";

/// One event, and the old instruction whose machine state it runs in.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    at: usize,
    site: SiteId,
    kind: Kind,
}

/// Code that lies after a part's instructions, off the path that runs while gates are shut.
#[derive(Clone, Copy)]
pub(super) enum Stub {
    /// It ends with a jump to `back`, or else with a `ret`.
    Probe { label: Label, probe: Probe, back: Option<Label> },
    /// A conditional edge that has probes.
    Edge { label: Label, from: usize, to: Destination },
    /// The same for an entry of a jump table.
    TableEdge { label: Label, from: usize, to: Destination },
    /// What runs when a load reads another table than the one that was guessed.
    OtherTable { label: Label, load: usize, jump: usize },
}

impl Probe {
    fn gate_bit(self) -> u8 {
        if matches!(self.kind, Kind::Enter | Kind::LoopEnter) { GATE_ENTRIES } else { GATE_EXITS }
    }

    fn gate(self) -> u32 {
        CONTROL_GATES as u32 + self.site
    }

    fn is_red_zone_dead(self) -> bool {
        matches!(self.kind, Kind::Enter | Kind::Leave | Kind::Resume)
    }
}

/// What all stubs of a module call: it makes the tag unique in the process.
pub(super) fn put_thunk(code: &mut Assembler) {
    code.span(0, SpanKind::Inserted { pushed: 0 });
    code.put_field(b"\x03\x0d", Base::Control, CONTROL_FIRST_TAG as u32); // add first_tag, %ecx
    code.put_field(b"\xff\x25", Base::Control, CONTROL_PROBE as u32); // jmp *probe
}

impl Cloner<'_> {
    pub(super) fn probe_function(&mut self, at: usize, kind: Kind) {
        if let Some(site) = self.target.site {
            self.probe(Probe { at, site, kind }, kind == Kind::Depart);
        }
    }

    pub(super) fn probe_loop(&mut self, at: usize, number: u32, kind: Kind, keep_flags: bool) {
        if let Some(first) = self.target.first_loop_site {
            self.probe(Probe { at, site: first + number, kind }, keep_flags);
        }
    }

    pub(super) fn probe_return(&mut self, at: usize) {
        let Some(site) = self.target.site else { return };
        let probe = Probe { at, site, kind: Kind::Leave };
        if self.body.bytes_of(at) != RET {
            return self.probe(probe, false);
        }
        let label = *self.return_stub.get_or_insert_with(|| {
            let label = self.code.new_label();
            self.stubs.push(Stub::Probe { label, probe, back: None });
            label
        });
        self.test_gate(probe, label);
    }

    /// An exception has ended the callees, and the loops that it was thrown out of.
    pub(super) fn probe_landing_pad(&mut self, pad: usize, at: usize) {
        self.probe_function(at, Kind::Resume);
        if !self.loops.any() {
            return;
        }
        let mut left: Vec<u32> = (self.body.call_sites.iter())
            .filter(|&&(_, to)| to as usize == pad)
            .flat_map(|(range, _)| self.body.indices_in(range.clone()))
            .filter_map(|index| self.loops.around(index))
            .collect();
        left.dedup();
        self.leave_other_loops(at, left);
    }

    /// A `longjmp` may have come from anywhere in or below the function.
    pub(super) fn probe_resumption(&mut self, at: usize) {
        self.probe_function(at, Kind::Resume);
        self.leave_other_loops(at, 0..self.loops.count());
    }

    fn leave_other_loops(&mut self, at: usize, loops: impl IntoIterator<Item = u32>) {
        let own = self.loops.around(at);
        for number in loops.into_iter().filter(|&number| Some(number) != own) {
            self.probe_loop(at, number, Kind::LoopLeave, false);
        }
    }

    fn probe(&mut self, probe: Probe, keep_flags: bool) {
        if keep_flags {
            return self.probe_keeping_flags(probe);
        }
        let (label, back) = (self.code.new_label(), self.code.new_label());
        self.test_gate(probe, label);
        self.code.bind(back);
        self.stubs.push(Stub::Probe { label, probe, back: Some(back) });
    }

    fn test_gate(&mut self, probe: Probe, stub: Label) {
        self.stand_for(probe.at, 0);
        self.code.put_field(b"\xf6\x05", Base::Control, probe.gate() - 1); // testb
        self.code.put(&[probe.gate_bit()]);
        self.code.branch(NOT_ZERO, stub);
    }

    /// `popf` is slow, so it runs only if the gate is open, which `jrcxz` finds out without flags.
    fn probe_keeping_flags(&mut self, probe: Probe) {
        let at = probe.at;
        self.stand_for(at, 0);
        self.put_then(SKIP_RED_ZONE, at, RED_ZONE);
        self.put_then(PUSH_RCX, at, RED_ZONE + 8);
        self.code.put_field(b"\x0f\xb6\x0d", Base::Control, probe.gate()); // movzbl gate, %ecx
        self.put_then(b"\xe3\x11\x9c", at, RED_ZONE + 16); // jrcxz past popf; pushf
        self.code.put(&[0xf6, 0xc1, probe.gate_bit(), 0x74, 10]); // test $bit, %cl; je to popf
        self.call_runtime(probe);
        self.put_then(b"\x9d", at, RED_ZONE + 8); // popf
        self.put_then(POP_RCX, at, RED_ZONE);
        self.put_then(UNSKIP_RED_ZONE, at, 0);
    }

    pub(super) fn put_stubs(&mut self) {
        // An edge's stub adds those of its probes.
        let mut next = 0;
        while let Some(&stub) = self.stubs.get(next) {
            next += 1;
            match stub {
                Stub::Probe { label, probe, back } => {
                    self.code.bind(label);
                    self.put_probe_stub(probe, back);
                }
                Stub::Edge { label, from, to } => {
                    self.code.bind(label);
                    self.jump_along(from, to);
                }
                Stub::OtherTable { label, load, jump } => {
                    self.code.bind(label);
                    self.stand_for(load, 0);
                    (load..jump).for_each(|index| self.copy(index));
                    self.translate(jump);
                }
                Stub::TableEdge { label, from, to } => {
                    self.code.bind(label);
                    self.stand_for(from, 0);
                    self.code.put(ENDBR64);
                    self.jump_along(from, to);
                }
            }
        }
        self.stubs.clear();
    }

    fn put_probe_stub(&mut self, probe: Probe, back: Option<Label>) {
        let skipped = if probe.is_red_zone_dead() { 0 } else { RED_ZONE };
        self.stand_for(probe.at, 0);
        if skipped != 0 {
            self.put_then(SKIP_RED_ZONE, probe.at, skipped);
        }
        self.put_then(PUSH_RCX, probe.at, skipped + 8);
        self.call_runtime(probe);
        self.put_then(POP_RCX, probe.at, skipped);
        if skipped != 0 {
            self.put_then(UNSKIP_RED_ZONE, probe.at, 0);
        }
        match back {
            Some(back) => self.code.branch(ALWAYS, back),
            None => self.code.put(RET),
        }
    }

    /// Ten bytes.
    fn call_runtime(&mut self, probe: Probe) {
        let [a, b, c, d] = probe.kind.tag(probe.site).to_le_bytes();
        self.code.put_field(&[0xb9, a, b, c, d, 0xe8], Base::Thunk, 0); // mov $tag, %ecx; call
    }

    /// Puts instructions whose last one moves the stack pointer to `pushed` below that at `at`.
    pub(super) fn put_then(&mut self, bytes: &[u8], at: usize, pushed: u16) {
        self.code.put(bytes);
        self.stand_for(at, pushed);
    }
}
