//! Decodes the instructions of call frame programs.

use super::encoding::Reader;

/// The `DW_CFA_*` codes. The first three hold their first operand in the low six bits.
pub(super) mod code {
    pub const ADVANCE_LOC: u8 = 0x40;
    pub const OFFSET: u8 = 0x80;
    pub const RESTORE: u8 = 0xc0;
    pub const NOP: u8 = 0x00;
    pub const SET_LOC: u8 = 0x01;
    pub const ADVANCE_LOC1: u8 = 0x02;
    pub const ADVANCE_LOC2: u8 = 0x03;
    pub const ADVANCE_LOC4: u8 = 0x04;
    pub const OFFSET_EXTENDED: u8 = 0x05;
    pub const RESTORE_EXTENDED: u8 = 0x06;
    pub const UNDEFINED: u8 = 0x07;
    pub const SAME_VALUE: u8 = 0x08;
    pub const REGISTER: u8 = 0x09;
    pub const REMEMBER_STATE: u8 = 0x0a;
    pub const RESTORE_STATE: u8 = 0x0b;
    pub const DEF_CFA: u8 = 0x0c;
    pub const DEF_CFA_REGISTER: u8 = 0x0d;
    pub const DEF_CFA_OFFSET: u8 = 0x0e;
    pub const DEF_CFA_EXPRESSION: u8 = 0x0f;
    pub const EXPRESSION: u8 = 0x10;
    pub const OFFSET_EXTENDED_SF: u8 = 0x11;
    pub const DEF_CFA_SF: u8 = 0x12;
    pub const DEF_CFA_OFFSET_SF: u8 = 0x13;
    pub const VAL_OFFSET: u8 = 0x14;
    pub const VAL_OFFSET_SF: u8 = 0x15;
    pub const VAL_EXPRESSION: u8 = 0x16;
    pub const GNU_ARGS_SIZE: u8 = 0x2e;
    pub const GNU_NEGATIVE_OFFSET_EXTENDED: u8 = 0x2f;
}

/// Where the caller's value of a register is. Offsets count in the CIE's data alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule<'a> {
    Undefined,
    SameValue,
    Offset(i64),
    ValueOffset(i64),
    Register(u16),
    Expression(&'a [u8]),
    ValueExpression(&'a [u8]),
}

/// An instruction, with the variants of its encoding folded together.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction<'a> {
    Nop,
    Advance(u64),
    SetLocation(u64),
    Cfa { register: Option<u16>, offset: Option<i64> },
    CfaExpression(&'a [u8]),
    Set(u16, Rule<'a>),
    Restore(u16),
    RememberState,
    RestoreState,
    ArgumentsSize(u64),
}

/// The fields of a CIE that decoding depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Dialect {
    pub code_alignment: u64,
    pub data_alignment: i64,
    pub address_encoding: u8,
}

/// The x86-64 ABI numbers its registers below this. It bounds the size of a row.
const REGISTER_LIMIT: u64 = 160;

fn register(reader: &mut Reader) -> Option<u16> {
    reader.uleb().filter(|&number| number < REGISTER_LIMIT).map(|number| number as u16)
}

impl Dialect {
    /// The next instruction; `None` if it is cut short or unknown.
    #[inline]
    pub fn decode<'a>(&self, reader: &mut Reader<'a>) -> Option<Instruction<'a>> {
        use Instruction::*;
        let advance = |delta: u64| delta.checked_mul(self.code_alignment).map(Advance);
        let scaled = |offset: i64| offset.checked_mul(self.data_alignment);
        let byte = reader.u8()?;
        let operand = byte & 0x3f;
        Some(match if byte >= code::ADVANCE_LOC { byte & 0xc0 } else { byte } {
            code::ADVANCE_LOC => advance(operand.into())?,
            code::OFFSET => Set(operand.into(), Rule::Offset(reader.uleb()? as i64)),
            code::RESTORE => Restore(operand.into()),
            code::NOP => Nop,
            code::SET_LOC => SetLocation(reader.direct_pointer(self.address_encoding)?),
            code::ADVANCE_LOC1 => advance(reader.u8()?.into())?,
            code::ADVANCE_LOC2 => advance(u16::from_le_bytes(reader.array()?).into())?,
            code::ADVANCE_LOC4 => advance(reader.u32()?.into())?,
            code::OFFSET_EXTENDED => Set(register(reader)?, Rule::Offset(reader.uleb()? as i64)),
            code::OFFSET_EXTENDED_SF => Set(register(reader)?, Rule::Offset(reader.sleb()?)),
            code::GNU_NEGATIVE_OFFSET_EXTENDED => {
                Set(register(reader)?, Rule::Offset((reader.uleb()? as i64).wrapping_neg()))
            }
            code::VAL_OFFSET => Set(register(reader)?, Rule::ValueOffset(reader.uleb()? as i64)),
            code::VAL_OFFSET_SF => Set(register(reader)?, Rule::ValueOffset(reader.sleb()?)),
            code::RESTORE_EXTENDED => Restore(register(reader)?),
            code::UNDEFINED => Set(register(reader)?, Rule::Undefined),
            code::SAME_VALUE => Set(register(reader)?, Rule::SameValue),
            code::REGISTER => Set(register(reader)?, Rule::Register(register(reader)?)),
            code::EXPRESSION => Set(register(reader)?, Rule::Expression(reader.block()?.bytes)),
            code::VAL_EXPRESSION => {
                Set(register(reader)?, Rule::ValueExpression(reader.block()?.bytes))
            }
            code::REMEMBER_STATE => RememberState,
            code::RESTORE_STATE => RestoreState,
            code::DEF_CFA => {
                Cfa { register: Some(register(reader)?), offset: Some(reader.uleb()? as i64) }
            }
            code::DEF_CFA_SF => {
                Cfa { register: Some(register(reader)?), offset: Some(scaled(reader.sleb()?)?) }
            }
            code::DEF_CFA_REGISTER => Cfa { register: Some(register(reader)?), offset: None },
            code::DEF_CFA_OFFSET => Cfa { register: None, offset: Some(reader.uleb()? as i64) },
            code::DEF_CFA_OFFSET_SF => {
                Cfa { register: None, offset: Some(scaled(reader.sleb()?)?) }
            }
            code::DEF_CFA_EXPRESSION => CfaExpression(reader.block()?.bytes),
            code::GNU_ARGS_SIZE => ArgumentsSize(reader.uleb()?),
            _ => return None,
        })
    }

    /// Whether the program holds an address, and so cannot be copied to another place as it is.
    pub fn holds_address(&self, mut program: Reader) -> bool {
        program.bytes.contains(&code::SET_LOC)
            && std::iter::from_fn(|| self.decode(&mut program))
                .any(|instruction| matches!(instruction, Instruction::SetLocation(_)))
    }
}
