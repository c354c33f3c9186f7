//! What the rewriter needs to know of one instruction.

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind, Register, RflagsBits,
};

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
    /// A conditional jump.
    Branch,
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
    #[inline]
    pub fn of(instruction: &iced_x86::Instruction) -> Self {
        let is_near = || instruction.op0_kind() == OpKind::NearBranch64;
        match instruction.flow_control() {
            FlowControl::Next => match instruction.mnemonic() {
                Mnemonic::Nop => Self::Nop,
                Mnemonic::Endbr64 => Self::Endbr,
                Mnemonic::Hlt => Self::Trap,
                _ => Self::Next,
            },
            FlowControl::ConditionalBranch if instruction.is_jcc_short_or_near() => Self::Branch,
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
        matches!(self, Self::Jump | Self::Branch | Self::CountedBranch)
    }

    /// Whether the next instruction never follows.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Jump | Self::IndirectJump | Self::Return | Self::Trap)
    }
}

/// The little of an instruction that is kept for the whole file. With its bytes it gives an
/// [`Instruction`], several times faster than decoding again.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outline {
    flow: Flow,
    /// Low four bits: the length. High four: the offset of the field that holds a distance, or 0.
    sizes: u8,
}

impl Outline {
    /// `instruction` is the last one that `decoder` gave.
    #[inline]
    pub fn of(instruction: &iced_x86::Instruction, flow: Flow, decoder: &Decoder) -> Self {
        let field_at = if flow == Flow::Call || flow.is_direct_jump() {
            let is_short = flow == Flow::CountedBranch
                || instruction.is_jcc_short()
                || instruction.is_jmp_short();
            instruction.len() - if is_short { 1 } else { 4 }
        } else if instruction.memory_base() == Register::RIP {
            decoder.get_constant_offsets(instruction).displacement_offset()
        } else {
            0
        };
        Self { flow, sizes: (field_at << 4 | instruction.len()) as u8 }
    }

    /// The instruction at `address`, which `bytes` start with.
    #[inline]
    pub fn expand(self, address: OldAddress, bytes: &[u8]) -> Instruction {
        let (flow, len, field_at) = (self.flow, self.sizes & 15, self.sizes >> 4);
        let mut instruction = Instruction {
            address,
            target: OldAddress(0),
            destination: None,
            flow,
            len,
            relative_at: 0,
            condition: 0,
            is_target: false,
            is_landing_pad: false,
        };
        if field_at != 0 {
            let field = &bytes[field_at.into()..len.into()];
            let long = field.first_chunk().map(|field| i32::from_le_bytes(*field));
            instruction.target =
                instruction.end().offset(long.unwrap_or((field[0] as i8).into()).into());
            instruction.condition = bytes[usize::from(field_at) - 1] & 15;
            if flow != Flow::Call && !flow.is_direct_jump() {
                instruction.relative_at = field_at;
            }
        }
        instruction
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
    /// For a [`Flow::Branch`], the low four bits of its opcode.
    pub condition: u8,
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
