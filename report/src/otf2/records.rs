//! Encodes the records of OTF2: a code, a length, and fields.

/// A longer text is cut, so that any record with one fits into the smallest chunk.
pub const LONGEST_TEXT: usize = 200_000;
/// In place of a record's length, before eight bytes that hold it.
const LONG_RECORD: u8 = u8::MAX;

/// The type of a value decides its encoding, so the fields of a record are given with their types.
pub trait Field {
    fn put(&self, out: &mut Vec<u8>);
}

/// Bytes that go out as they are.
pub struct Raw<const N: usize>(pub [u8; N]);

/// Fields in a row. Their number is not written.
pub struct Each<I>(pub I);

impl Field for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }
}

/// The number of its bytes and those bytes, but for the largest value.
impl Field for u64 {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        if *self == u64::MAX {
            return out.push(u8::MAX);
        }
        let unused = self.leading_zeros() as usize / 8;
        out.push(8 - unused as u8);
        out.extend_from_slice(&self.to_le_bytes());
        out.truncate(out.len() - unused);
    }
}

impl Field for u32 {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        if *self == u32::MAX { u64::MAX } else { u64::from(*self) }.put(out);
    }
}

impl Field for i64 {
    fn put(&self, out: &mut Vec<u8>) {
        self.cast_unsigned().put(out);
    }
}

impl Field for &str {
    fn put(&self, out: &mut Vec<u8>) {
        let text = &self[..self.floor_char_boundary(LONGEST_TEXT)];
        out.extend(text.bytes().map(|byte| if byte == 0 { b'?' } else { byte }).chain([0]));
    }
}

impl<const N: usize> Field for Raw<N> {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
    }
}

impl<I: Iterator<Item: Field> + Clone> Field for Each<I> {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.clone().for_each(|field| field.put(out));
    }
}

impl Field for () {
    fn put(&self, _: &mut Vec<u8>) {}
}

macro_rules! tuples {
    ($(($($name:ident $place:tt),*))*) => {
        $(impl<$($name: Field),*> Field for ($($name,)*) {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$place.put(out);)*
            }
        })*
    };
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// Appends a record.
#[inline]
pub fn put_record(code: u8, fields: impl Field, out: &mut Vec<u8>) {
    out.extend_from_slice(&[code, LONG_RECORD]);
    let start = out.len();
    fields.put(out);
    match out.len() - start {
        length @ ..0xff => out[start - 1] = length as u8,
        length => drop(out.splice(start..start, (length as u64).to_le_bytes())),
    }
}

/// Records that wait to be written.
#[derive(Default)]
pub struct Records {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Records {
    #[inline]
    pub fn push(&mut self, code: u8, fields: impl Field) {
        self.starts.push(self.bytes.len());
        put_record(code, fields, &mut self.bytes);
    }

    /// The oldest kinds of record with one number have no length.
    pub fn push_without_length(&mut self, code: u8, number: u64) {
        self.starts.push(self.bytes.len());
        (code, number).put(&mut self.bytes);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Hands out all but the `first` few in order, and forgets them.
    #[inline]
    pub fn drain(&mut self, first: usize, mut take: impl FnMut(&[u8])) {
        let Some(&kept) = self.starts.get(first) else { return };
        let ends = self.starts[first + 1..].iter().copied().chain([self.bytes.len()]);
        self.starts[first..].iter().zip(ends).for_each(|(&from, to)| take(&self.bytes[from..to]));
        self.starts.truncate(first);
        self.bytes.truncate(kept);
    }
}
