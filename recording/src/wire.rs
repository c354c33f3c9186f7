//! The encoding of records: fields in order, numbers as LEB128, sequences after their length.
//!
//! A record grows only at its end. A reader skips fields that it does not know, and gives those
//! that are missing their default, so no new field needs a new format version.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// Something that a record can hold.
pub trait Field: Sized {
    /// Appends the encoding.
    fn put(&self, out: &mut Vec<u8>);
    /// Takes one value from the front of `input`; `None` if it is malformed.
    fn take(input: &mut &[u8]) -> Option<Self>;
}

/// Appends bytes after their length.
pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    (bytes.len() as u64).put(out);
    out.extend_from_slice(bytes);
}

/// Takes what [`put_bytes`] wrote.
pub fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(u64::take(input)?).ok()?;
    input.split_off(..length)
}

impl Field for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *input.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
}

pub(crate) const LONGEST_NUMBER: usize = 10;

/// Writes what [`Field::put`] would, but at once, and so needs ten bytes of room for any number.
#[inline(always)]
pub(crate) fn put_number(number: u64, room: &mut [u8]) -> usize {
    let length = ((number | 1).ilog2() / 7 + 1) as usize;
    let halves = number & 0x0fff_ffff | (number >> 28 & 0x0fff_ffff) << 32;
    let quarters = halves & 0x3fff_0000_3fff | (halves << 2) & 0x3fff_0000_3fff_0000;
    let groups = quarters & 0x007f_007f_007f_007f | (quarters << 1) & 0x7f00_7f00_7f00_7f00;
    room[..8].copy_from_slice(&(groups | 0x8080_8080_8080_8080).to_le_bytes());
    room[8..10].copy_from_slice(&[(number >> 56) as u8 | 0x80, 1]);
    room[length - 1] &= 0x7f;
    length
}

/// A zigzag difference: one that is small either way is a small number.
#[inline]
pub(crate) fn difference(value: u64, base: u64) -> u64 {
    let signed = value.wrapping_sub(base).cast_signed();
    (signed << 1 ^ signed >> 63).cast_unsigned()
}

/// The reverse of [`difference`].
#[inline]
pub(crate) fn sum(base: u64, difference: u64) -> u64 {
    base.wrapping_add(difference >> 1 ^ (difference & 1).wrapping_neg())
}

impl Field for u32 {
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(*self).put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        u64::take(input)?.try_into().ok()
    }
}

impl Field for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        input.split_off_first().copied()
    }
}

impl Field for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(u64::take(input)? != 0)
    }
}

impl Field for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(Self::from_utf8_lossy(take_bytes(input)?).into_owned())
    }
}

impl Field for PathBuf {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_os_str().as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(OsString::from_vec(take_bytes(input)?.to_vec()).into())
    }
}

impl<T: Field> Field for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(if bool::take(input)? { Some(T::take(input)?) } else { None })
    }
}

impl<T: Field> Field for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        // Every item takes a byte or more, so a false count runs out of input, not of memory.
        (0..u64::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some((A::take(input)?, B::take(input)?))
    }
}

/// Defines a struct that is a [`Field`]. New fields go at the end.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $crate::wire::Field for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let mut fields = Vec::new();
                $($crate::wire::Field::put(&self.$field, &mut fields);)*
                $crate::wire::put_bytes(&fields, out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let mut fields = $crate::wire::take_bytes(input)?;
                let mut record = Self::default();
                $(if !fields.is_empty() {
                    record.$field = $crate::wire::Field::take(&mut fields)?;
                })*
                Some(record)
            }
        }
    };
}

/// Defines an enum that is a [`Field`]. A number that this release does not know reads as the first
/// variant.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident {
        $(#[$first_doc:meta])* $first:ident = 0,
        $($(#[$variant_doc:meta])* $variant:ident = $number:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[$first_doc])*
            #[default]
            $first = 0,
            $($(#[$variant_doc])* $variant = $number,)*
        }

        impl $crate::wire::Field for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $crate::wire::Field::put(&(*self as u32), out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(match <u32 as $crate::wire::Field>::take(input)? {
                    $($number => Self::$variant,)*
                    _ => Self::$first,
                })
            }
        }
    };
}

pub(crate) use {choice, record};

#[cfg(test)]
mod tests {
    use super::*;

    record! {
        /// A record as an earlier release knew it.
        Earlier { number: u64, }
    }
    record! {
        /// The same record with more fields.
        Later { number: u64, pairs: Vec<(String, Option<u32>)>, }
    }

    fn encoded(field: &impl Field) -> Vec<u8> {
        let mut bytes = Vec::new();
        field.put(&mut bytes);
        bytes
    }

    #[test]
    fn records_read_back_in_earlier_and_later_releases() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let number = random.u64(..) >> random.u32(..64);
            let pairs = (0..random.usize(..4))
                .map(|_| (random.char(..).to_string(), random.bool().then(|| random.u32(..))))
                .collect();
            let later = Later { number, pairs };
            let bytes = encoded(&later);
            assert_eq!(Earlier::take(&mut &bytes[..]), Some(Earlier { number }));
            assert_eq!(Later::take(&mut &bytes[..bytes.len() - 1]), None);
            assert_eq!(Later::take(&mut &bytes[..]), Some(later));
            let bytes = encoded(&Earlier { number });
            assert_eq!(Later::take(&mut &bytes[..]), Some(Later { number, pairs: Vec::new() }));
        }
    }

    #[test]
    fn a_false_count_is_refused() {
        assert_eq!(Vec::<u64>::take(&mut &encoded(&u64::MAX)[..]), None);
    }
}
