//! Finds the call frame information for an address, and boils it down to a rule that can be cached.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, EndianSlice, LittleEndian, Register,
    RegisterRule, UnwindContext, UnwindContextStorage, UnwindExpression, UnwindSection,
    UnwindTableRow,
};

use super::memory::Memory;
use super::{CALLEE_SAVED, RIP, RSP, Registers, expression};
use crate::sampling::libraries;

/// The version and encodings of `.eh_frame_hdr` that every linker writes.
const INDEX_FORMAT: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
const INDEX_HEADER: u64 = 12;

#[derive(Clone, Copy, Default)]
#[repr(u8)]
pub(super) enum Kind {
    /// The return address lies below the frame's address.
    #[default]
    Plain = 0,
    First,
    Signal,
}

/// How to leave nearly any frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Rule {
    pub(super) kind: Kind,
    /// The frame's address is this register and `offset`.
    pub(super) base: u8,
    pub(super) offset: i32,
    /// How many words below that each of [`CALLEE_SAVED`] lies; 0 if it is unchanged.
    pub(super) saved: [u8; 6],
}

pub(super) enum Found {
    /// With the addresses that it holds for.
    Rule(Rule, Range<u64>),
    /// No rule can say it, so the step has been taken, or has failed.
    Caller(Option<Registers>),
}

struct OnStack;

impl UnwindContextStorage<usize> for OnStack {
    type Rules = [(Register, RegisterRule<usize>); 32];
    type Stack = [UnwindTableRow<usize, Self>; 6];
}

type Row = UnwindTableRow<usize, OnStack>;

/// A copy of one CIE and, right after it, one FDE.
pub(super) struct Entry([u8; 1 << 20]);

impl Entry {
    /// The start of the function that `address` is in.
    pub(super) fn function_at(&mut self, address: u64, memory: &mut impl Memory) -> Option<u64> {
        let found = search(address, memory);
        memory.enter_file(0..0);
        Some(found?.0)
    }

    /// None if there is no information for `address`.
    pub(super) fn find(
        &mut self,
        address: u64,
        registers: &Registers,
        memory: &mut impl Memory,
    ) -> Option<Found> {
        let copied =
            search(address, memory).and_then(|(_, fde)| Some((fde, self.copy(fde, memory)?)));
        memory.enter_file(0..0);
        let (fde_address, (offset, bytes)) = copied?;
        let mut section = EhFrame::new(bytes, LittleEndian);
        section.set_address_size(8);
        let bases = BaseAddresses::default().set_eh_frame(fde_address - offset as u64);
        let fde = section.fde_from_offset(&bases, EhFrameOffset(offset), EhFrame::cie_from_offset);
        let fde = fde.ok().filter(|fde| fde.contains(address))?;
        if fde.is_signal_trampoline() {
            let rule = Rule { kind: Kind::Signal, ..Rule::default() };
            return Some(Found::Rule(rule, address..address + 1));
        }
        let mut context = UnwindContext::<usize, OnStack>::new_in();
        let row = fde.unwind_info_for_address(&section, &bases, &mut context, address).ok()?;
        let caller =
            || Found::Caller(apply(row, EndianSlice::new(bytes, LittleEndian), registers, memory));
        Some(
            simplify(row).map_or_else(caller, |rule| {
                Found::Rule(rule, row.start_address()..row.end_address())
            }),
        )
    }

    /// Returns the offset of the FDE in the copy, and the copy.
    fn copy(&mut self, fde: u64, memory: &mut impl Memory) -> Option<(usize, &[u8])> {
        let mut field = |address| memory.bytes(address).map(u32::from_le_bytes);
        let cie = (fde + 4).checked_sub(field(fde + 4)?.into())?;
        let offset = field(cie)? as usize + 4;
        let bytes = self.0.get_mut(..offset + field(fde)? as usize + 4)?;
        memory.read(cie, &mut bytes[..offset])?;
        memory.read(fde, &mut bytes[offset..])?;
        bytes.get_mut(offset + 4..offset + 8)?.copy_from_slice(&(offset as u32 + 4).to_le_bytes());
        Some((offset, bytes))
    }
}

/// The start of the last function at or before `address`, and the address of its FDE.
fn search(address: u64, memory: &mut impl Memory) -> Option<(u64, u64)> {
    let library = libraries::at(address).filter(|library| !library.frame_index.is_empty())?;
    let index = &library.frame_index;
    let start = memory.bytes(index.start).filter(|start| *start == library.fingerprint)?;
    let count = u32::from_le_bytes(*start.strip_prefix(&INDEX_FORMAT)?[4..].first_chunk()?);
    memory.enter_file(library.range());
    let mut row = |number: u64| {
        let pair = memory.word(index.start + INDEX_HEADER + 8 * number)?;
        let resolve = |half: u64| index.start.wrapping_add_signed((half as i32).into());
        Some((resolve(pair), resolve(pair >> 32)))
    };
    let (mut low, mut high) =
        (0, u64::from(count).min((index.end - index.start - INDEX_HEADER) / 8));
    while low < high {
        let middle = low.midpoint(high);
        if row(middle)?.0 <= address { low = middle + 1 } else { high = middle }
    }
    row(low.checked_sub(1)?).filter(|(_, fde)| library.range().contains(fde))
}

fn rule_of(row: &Row, register: usize) -> RegisterRule<usize> {
    row.register(Register(register as u16))
}

fn simplify(row: &Row) -> Option<Rule> {
    let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else { return None };
    let kind = match (rule_of(row, RIP), rule_of(row, RSP)) {
        (RegisterRule::Undefined, _) => Kind::First,
        (RegisterRule::Offset(-8), RegisterRule::Undefined) => Kind::Plain,
        _ => return None,
    };
    let mut saved = [0; 6];
    for (words, register) in saved.iter_mut().zip(CALLEE_SAVED) {
        *words = match rule_of(row, register) {
            RegisterRule::Undefined | RegisterRule::SameValue => 0,
            RegisterRule::Offset(offset @ ..0) if offset % 8 == 0 => {
                (offset / -8).try_into().ok()?
            }
            _ => return None,
        };
    }
    Some(Rule { kind, base: register.0.try_into().ok()?, offset: offset.try_into().ok()?, saved })
}

/// Takes a step by any rules: those of a PLT, a realigned stack, `vfork` or `longjmp`.
fn apply(
    row: &Row,
    section: EndianSlice<'_, LittleEndian>,
    registers: &Registers,
    memory: &mut impl Memory,
) -> Option<Registers> {
    let code = |it: &UnwindExpression<usize>| section.slice().get(it.offset..)?.get(..it.length);
    let frame = match row.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => {
            registers.get(register.0.into())?.wrapping_add_signed(*offset)
        }
        CfaRule::Expression(it) => expression::evaluate(code(it)?, 0, registers, memory)?,
    };
    let mut value_of = |register| match rule_of(row, register) {
        RegisterRule::Undefined if register == RSP => Some(frame),
        RegisterRule::Undefined | RegisterRule::SameValue => registers.get(register),
        RegisterRule::Offset(offset) => memory.word(frame.wrapping_add_signed(offset)),
        RegisterRule::ValOffset(offset) => Some(frame.wrapping_add_signed(offset)),
        RegisterRule::Register(other) => registers.get(other.0.into()),
        RegisterRule::Expression(it) => {
            let place = expression::evaluate(code(&it)?, frame, registers, memory)?;
            memory.word(place)
        }
        RegisterRule::ValExpression(it) => {
            expression::evaluate(code(&it)?, frame, registers, memory)
        }
        _ => None,
    };
    let mut caller = *registers;
    caller.return_to(value_of(RIP)?, value_of(RSP)?);
    CALLEE_SAVED.into_iter().for_each(|register| caller.set(register, value_of(register)));
    Some(caller)
}
