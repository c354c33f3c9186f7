//! Whom a function calls, and the callees that do not return as others do.

use object::elf;

use super::instruction::{Flow, Instruction};
use super::{Body, FunctionId, Survey};
use crate::address::OldAddress;

/// What a direct call or tail call leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee<'input> {
    /// A function of the same file.
    Function(FunctionId),
    /// The mangled name of a symbol that the loader looks up.
    Import(&'input str),
}

/// How a call comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallEffect {
    Returns,
    NeverReturns,
    /// It may come back after other frames were abandoned, or another stack ran.
    Resumes,
    /// It runs the code that follows the call's `ret`, as `-fsplit-stack` has it.
    SkipsReturn,
}

impl CallEffect {
    fn of_name(name: &[u8]) -> Self {
        match name {
            b"setjmp" | b"_setjmp" | b"sigsetjmp" | b"__sigsetjmp" | b"getcontext"
            | b"swapcontext" | b"vfork" | b"__vfork" => Self::Resumes,
            b"abort" | b"exit" | b"_exit" | b"_Exit" | b"__stack_chk_fail" | b"__assert_fail"
            | b"longjmp" | b"_longjmp" | b"siglongjmp" | b"__longjmp_chk" | b"pthread_exit"
            | b"__cxa_throw" | b"__cxa_rethrow" | b"_Unwind_Resume" | b"_ZSt9terminatev" => {
                Self::NeverReturns
            }
            b"__morestack" | b"__morestack_non_split" => Self::SkipsReturn,
            // `std::__throw_length_error` and its kin.
            _ if name.starts_with(b"_ZSt") && name.get(6..14) == Some(b"__throw_") => {
                Self::NeverReturns
            }
            _ => Self::Returns,
        }
    }
}

impl<'input> Survey<'input> {
    /// What the function calls or tail-calls directly, each once.
    pub fn callees(&self, id: FunctionId) -> Vec<Callee<'input>> {
        let mut body = Body::new(self);
        if body.decode(id).is_err() {
            return Vec::new();
        }
        let mut callees: Vec<_> = (body.instructions.iter())
            .filter(|instruction| instruction.destination.is_none())
            .filter_map(|instruction| match self.own_callee(instruction) {
                Some(callee) => Some(Callee::Function(callee)),
                None => str::from_utf8(self.import_of(instruction)?).ok().map(Callee::Import),
            })
            .collect();
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    pub(crate) fn effect_of(&self, call: &Instruction) -> CallEffect {
        self.effects.get(&call.target).copied().unwrap_or(CallEffect::Returns)
    }

    /// Every function, PLT entry and GOT slot whose calls do not simply return.
    pub(super) fn unusual_callees(&self) -> impl Iterator<Item = (OldAddress, CallEffect)> {
        let own = self.functions().iter().map(|function| {
            // Only short routines in assembly have an effect that their code does not show.
            let names = function.names.iter().filter(|_| function.size < 512);
            let mut effects = names.map(|name| CallEffect::of_name(name.text.as_bytes()));
            let known =
                effects.find(|it| matches!(it, CallEffect::Resumes | CallEffect::SkipsReturn));
            let shown =
                if function.may_return { CallEffect::Returns } else { CallEffect::NeverReturns };
            (function.address, known.unwrap_or(shown))
        });
        let stubs = self.pinned.iter().filter_map(|&at| Some((at, self.input.import_at_stub(at)?)));
        let slots = (self.input.relocations().iter())
            .filter(|relocation| {
                matches!(relocation.kind, elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT)
            })
            .filter_map(|slot| Some((slot.address, self.input.dynamic_symbol(slot.symbol)?.name)));
        let imported = stubs.chain(slots).map(|(at, name)| (at, CallEffect::of_name(name)));
        own.chain(imported).filter(|&(at, effect)| effect != CallEffect::Returns && at.0 != 0)
    }

    fn own_callee(&self, instruction: &Instruction) -> Option<FunctionId> {
        let is_direct = instruction.flow == Flow::Call || instruction.flow.is_direct_jump();
        is_direct.then(|| self.at(instruction.target))?
    }

    /// The symbol that a call or jump reaches through the PLT or the GOT.
    pub(super) fn import_of(&self, instruction: &Instruction) -> Option<&'input [u8]> {
        match instruction.flow {
            Flow::IndirectCall | Flow::IndirectJump if instruction.relative_at != 0 => {
                self.input.import_at_slot(instruction.target)
            }
            Flow::Call | Flow::Jump | Flow::Branch => self.input.import_at_stub(instruction.target),
            _ => None,
        }
    }
}
