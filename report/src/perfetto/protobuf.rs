//! The protobuf wire format, as much of it as a writer needs.

const VARINT: u32 = 0;
const FIXED_64: u32 = 1;
const LENGTH_DELIMITED: u32 = 2;

/// The most bytes that a varint takes.
const MAX_VARINT: usize = 10;

/// The first byte of a varint field whose number is under 16.
pub const fn varint_key(field: u32) -> u8 {
    assert!(field < 16);
    (field << 3 | VARINT) as u8
}

/// The first byte of a nested message whose field number is under 16.
pub const fn message_key(field: u32) -> u8 {
    assert!(field < 16);
    (field << 3 | LENGTH_DELIMITED) as u8
}

/// Writes `value` at the start of `bytes`, and returns its length.
#[inline(always)]
pub fn put_varint(bytes: &mut [u8], mut value: u64) -> usize {
    if value < 1 << 21 {
        // How many bytes the time between two events takes cannot be predicted: no branch.
        let (has_second, has_third) = (u64::from(value >= 1 << 7), u64::from(value >= 1 << 14));
        let groups = value & 0x7f | (value >> 7 & 0x7f) << 8 | (value >> 14) << 16;
        let word = (groups | has_second << 7 | has_third << 15) as u32;
        bytes[..4].copy_from_slice(&word.to_le_bytes());
        return (1 + has_second + has_third) as usize;
    }
    let mut length = 0;
    while value >= 0x80 {
        bytes[length] = value as u8 | 0x80;
        value >>= 7;
        length += 1;
    }
    bytes[length] = value as u8;
    length + 1
}

/// Appends fields to a buffer.
pub struct Message<'a>(pub &'a mut Vec<u8>);

impl Message<'_> {
    #[inline]
    pub fn number(&mut self, field: u32, value: u64) -> &mut Self {
        self.key(field, VARINT).varint(value)
    }

    pub fn double(&mut self, field: u32, value: f64) -> &mut Self {
        self.fixed(field, value.to_bits())
    }

    pub fn fixed(&mut self, field: u32, value: u64) -> &mut Self {
        self.key(field, FIXED_64).0.extend_from_slice(&value.to_le_bytes());
        self
    }

    pub fn text(&mut self, field: u32, value: &str) -> &mut Self {
        self.bytes(field, value.as_bytes())
    }

    pub fn bytes(&mut self, field: u32, value: &[u8]) -> &mut Self {
        self.key(field, LENGTH_DELIMITED).varint(value.len() as u64);
        self.0.extend_from_slice(value);
        self
    }

    pub fn packed(&mut self, field: u32, values: impl IntoIterator<Item = u64>) -> &mut Self {
        self.nested(field, |list| {
            for value in values {
                list.varint(value);
            }
        })
    }

    pub fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Message)) -> &mut Self {
        // The length of most takes one byte, and then nothing has to move.
        self.key(field, LENGTH_DELIMITED).0.push(0);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            length @ ..0x80 => self.0[start - 1] = length as u8,
            length => {
                let mut prefix = [0; MAX_VARINT];
                let length = put_varint(&mut prefix, length as u64);
                self.0.splice(start - 1..start, prefix[..length].iter().copied());
            }
        }
        self
    }

    #[inline]
    fn key(&mut self, field: u32, wire_type: u32) -> &mut Self {
        self.varint(u64::from(field << 3 | wire_type))
    }

    #[inline]
    fn varint(&mut self, value: u64) -> &mut Self {
        let mut bytes = [0; MAX_VARINT];
        let length = put_varint(&mut bytes, value);
        // A copy of a fixed length needs no call.
        self.0.extend_from_slice(&bytes);
        self.0.truncate(self.0.len() - (MAX_VARINT - length));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_examples_of_the_encoding_guide() {
        let mut bytes = Vec::new();
        Message(&mut bytes).number(1, 150).text(2, "testing").nested(3, |inner| {
            inner.number(1, 150);
        });
        assert_eq!(bytes, b"\x08\x96\x01\x12\x07testing\x1a\x03\x08\x96\x01");
    }

    #[test]
    fn a_long_nested_message_gets_a_long_length() {
        let mut bytes = Vec::new();
        Message(&mut bytes).nested(1, |inner| {
            inner.text(1, &"x".repeat(200));
        });
        assert_eq!(bytes[..6], [0x0a, 0xcb, 0x01, 0x0a, 0xc8, 0x01]);
        assert_eq!(bytes.len(), 206);
    }

    #[test]
    fn varints_of_every_length_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let value = random.u64(..) >> random.u32(0..64);
            let mut bytes = [0; MAX_VARINT];
            let length = put_varint(&mut bytes, value);
            let (last, rest) = bytes[..length].split_last().unwrap();
            assert!(*last < 0x80 && rest.iter().all(|byte| *byte >= 0x80));
            let read =
                bytes[..length].iter().rfold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f));
            assert_eq!((read, length), (value, (value | 1).ilog2() as usize / 7 + 1));
        }
    }
}
