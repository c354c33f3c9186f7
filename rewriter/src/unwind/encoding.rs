//! The numbers and pointers of unwind tables: LEB128 and the `DW_EH_PE_*` encodings.

/// The field is absent.
pub(super) const OMIT: u8 = 0xff;
pub(super) const ABSOLUTE: u8 = 0x00;
pub(super) const ULEB128: u8 = 0x01;
pub(super) const UDATA4: u8 = 0x03;
pub(super) const SDATA4: u8 = 0x0b;
pub(super) const PC_RELATIVE: u8 = 0x10;
pub(super) const DATA_RELATIVE: u8 = 0x30;
/// The pointer leads to a slot that holds the value.
pub(super) const INDIRECT: u8 = 0x80;
/// The encoding of every pointer that we write.
pub(super) const RELATIVE_32: u8 = PC_RELATIVE | SDATA4;

const FORMAT_BITS: u8 = 0x0f;
const BASE_BITS: u8 = 0x70;

/// The size of a value, if the encoding fixes it.
pub(super) fn size_of(encoding: u8) -> Option<usize> {
    match encoding & FORMAT_BITS {
        0x02 | 0x0a => Some(2),
        0x03 | 0x0b => Some(4),
        0x00 | 0x04 | 0x0c => Some(8),
        _ => None,
    }
}

/// The loaded bytes of the input, by address.
#[derive(Default)]
pub(super) struct Memory<'a> {
    pub segments: Vec<(u64, &'a [u8])>,
}

impl<'a> Memory<'a> {
    /// A reader from the address to the end of its segment.
    pub fn at(&self, address: u64) -> Option<Reader<'a>> {
        self.segments.iter().find_map(|&(start, bytes)| {
            let offset = usize::try_from(address.checked_sub(start)?).ok()?;
            (offset < bytes.len()).then(|| Reader { bytes: &bytes[offset..], address })
        })
    }
}

/// A pointer in a form that can be written elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pointer {
    /// Zero for a null pointer.
    pub address: u64,
    pub is_indirect: bool,
}

impl Pointer {
    /// The encoding that we write it in.
    pub fn encoding(self) -> u8 {
        if self.is_indirect { INDIRECT | RELATIVE_32 } else { RELATIVE_32 }
    }
}

/// A cursor that knows its address. Each method gives `None` past the end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reader<'a> {
    pub bytes: &'a [u8],
    pub address: u64,
}

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Splits off the next `len` bytes.
    pub fn take(&mut self, len: u64) -> Option<Reader<'a>> {
        let (head, rest) = self.bytes.split_at_checked(usize::try_from(len).ok()?)?;
        let head = Reader { bytes: head, address: self.address };
        *self = Reader { bytes: rest, address: self.address.wrapping_add(len) };
        Some(head)
    }

    /// Splits off bytes that are preceded by their count.
    pub fn block(&mut self) -> Option<Reader<'a>> {
        let len = self.uleb()?;
        self.take(len)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N as u64)?.bytes.try_into().ok()
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// The value and the number of bits read. Assemblers pad with leading zero digits.
    fn leb(&mut self) -> Option<(u64, u32)> {
        let (mut value, mut bits) = (0, 0u32);
        loop {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f).checked_shl(bits).unwrap_or(0);
            bits = bits.saturating_add(7);
            if byte < 0x80 {
                return Some((value, bits));
            }
        }
    }

    pub fn uleb(&mut self) -> Option<u64> {
        self.leb().map(|(value, _)| value)
    }

    pub fn sleb(&mut self) -> Option<i64> {
        let (value, bits) = self.leb()?;
        let unused = 64u32.saturating_sub(bits);
        Some((value << unused) as i64 >> unused)
    }

    /// A number in the encoding's format, whatever its base.
    pub fn number(&mut self, encoding: u8) -> Option<u64> {
        Some(match encoding & FORMAT_BITS {
            0x00 | 0x04 | 0x0c => u64::from_le_bytes(self.array()?),
            0x01 => self.uleb()?,
            0x02 => u16::from_le_bytes(self.array()?).into(),
            0x03 => self.u32()?.into(),
            0x09 => self.sleb()? as u64,
            0x0a => i16::from_le_bytes(self.array()?) as u64,
            0x0b => i32::from_le_bytes(self.array()?) as u64,
            _ => return None,
        })
    }

    /// An address; zero stays zero. x86-64 has no text or data base, so other bases are refused.
    pub fn direct_pointer(&mut self, encoding: u8) -> Option<u64> {
        let base = match encoding & !FORMAT_BITS {
            ABSOLUTE => 0,
            PC_RELATIVE => self.address,
            _ => return None,
        };
        let number = self.number(encoding)?;
        Some(if number == 0 { 0 } else { base.wrapping_add(number) })
    }

    /// A pointer to a personality routine or a type.
    ///
    /// The dynamic linker may fill in an absolute one of 8 bytes, so that the file does not hold its
    /// value. The old field itself then serves as the slot of an indirect pointer.
    pub fn pointer(&mut self, encoding: u8) -> Option<Pointer> {
        let field = self.address;
        let address = self.direct_pointer(encoding & !INDIRECT)?;
        let may_be_relocated =
            encoding & (INDIRECT | BASE_BITS) == ABSOLUTE && size_of(encoding) == Some(8);
        Some(if may_be_relocated {
            Pointer { address: field, is_indirect: true }
        } else {
            Pointer { address, is_indirect: encoding & INDIRECT != 0 }
        })
    }
}

/// Appends an unsigned LEB128 number.
pub(crate) fn put_uleb(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends a signed LEB128 number.
pub(crate) fn put_sleb(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}
