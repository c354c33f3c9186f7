//! What the rewriter needs to know of one instruction.

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind, RflagsBits};

use crate::address::OldAddress;

/// The flags that a probe's gate test overwrites.
pub(crate) const STATUS_FLAGS: u32 = RflagsBits::OF
    | RflagsBits::SF
    | RflagsBits::ZF
    | RflagsBits::AF
    | RflagsBits::CF
    | RflagsBits::PF;

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Nop,
    Endbr,
    /// `int3`, which linkers also use as padding.
    Breakpoint,
    Call,
    IndirectCall,
    Jump,
    /// A conditional jump, with the condition as the opcode's low four bits encode it.
    Branch(u8),
    /// `jrcxz` and the `loop` family, which have only a short form.
    CountedBranch,
    IndirectJump,
    Return,
    /// `ud2` or `hlt`.
    Trap,
    Unusual,
    Unknown,
}

impl Flow {
    pub fn of(instruction: &iced_x86::Instruction) -> Self {
        let is_near = || instruction.op0_kind() == OpKind::NearBranch64;
        match instruction.flow_control() {
            FlowControl::Next => match instruction.mnemonic() {
                Mnemonic::Nop => Self::Nop,
                Mnemonic::Endbr64 => Self::Endbr,
                Mnemonic::Hlt => Self::Trap,
                _ => Self::Next,
            },
            FlowControl::ConditionalBranch if instruction.is_jcc_short_or_near() => {
                // iced numbers the conditions as the processor does, after one for "none".
                Self::Branch(instruction.condition_code() as u8 - 1)
            }
            FlowControl::ConditionalBranch => Self::CountedBranch,
            FlowControl::Call if is_near() => Self::Call,
            FlowControl::Call => Self::Next, // syscall
            FlowControl::UnconditionalBranch if is_near() => Self::Jump,
            FlowControl::Return if instruction.mnemonic() == Mnemonic::Ret => Self::Return,
            FlowControl::IndirectCall if instruction.code() == Code::Call_rm64 => {
                Self::IndirectCall
            }
            FlowControl::IndirectBranch if instruction.code() == Code::Jmp_rm64 => {
                Self::IndirectJump
            }
            FlowControl::Interrupt if instruction.code() == Code::Int3 => Self::Breakpoint,
            FlowControl::Interrupt => Self::Next,
            FlowControl::Exception if instruction.is_invalid() => Self::Unknown,
            FlowControl::Exception => Self::Trap,
            FlowControl::XbeginXabortXend if !is_near() => Self::Next,
            _ => Self::Unusual,
        }
    }

    pub fn is_padding(self) -> bool {
        matches!(self, Self::Nop | Self::Breakpoint)
    }

    pub fn goes_straight_on(self) -> bool {
        matches!(self, Self::Next | Self::Nop | Self::Endbr)
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::IndirectCall)
    }

    pub fn is_direct_jump(self) -> bool {
        matches!(self, Self::Jump | Self::Branch(_) | Self::CountedBranch)
    }

    /// Whether the next instruction never follows.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Jump | Self::IndirectJump | Self::Return | Self::Trap)
    }
}

/// A decoded instruction, small enough to keep for a whole function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub address: OldAddress,
    /// Where a direct branch or call leads, or what a RIP-relative operand refers to.
    pub target: OldAddress,
    /// The index of the instruction that a direct jump leads to, if it stays in the function.
    pub destination: Option<u32>,
    pub flow: Flow,
    pub len: u8,
    /// The offset of a RIP-relative displacement; 0 if there is none.
    pub relative_at: u8,
    /// Whether a jump, a jump table or an exception leads here.
    pub is_target: bool,
    pub is_landing_pad: bool,
}

impl Instruction {
    pub fn end(&self) -> OldAddress {
        self.address + u64::from(self.len)
    }
}

pub(crate) fn decoder(bytes: &[u8], address: OldAddress) -> Decoder<'_> {
    Decoder::with_ip(64, bytes, address.0, DecoderOptions::NONE)
}
