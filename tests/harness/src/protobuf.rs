//! Just enough of the protobuf wire format to talk to the trace processor and to walk a trace.

use std::io::Read;

/// A field's value. Fixed-width values come as bytes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

pub(crate) fn read_varint(input: &mut impl Read) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let mut byte = [0];
        input.read_exact(&mut byte).ok()?;
        value |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Some(value);
        }
    }
    None
}

/// The numbered fields of a message. Panics where it is malformed or cut short.
pub(crate) fn fields(mut message: &[u8]) -> impl Iterator<Item = (u64, Field<'_>)> {
    std::iter::from_fn(move || {
        (!message.is_empty()).then(|| {
            next_field(&mut message).expect("a protobuf message is malformed or cut short")
        })
    })
}

/// The values of a repeated message, string or packed field.
pub(crate) fn byte_fields(message: &[u8], wanted: u64) -> impl Iterator<Item = &[u8]> {
    fields(message).filter_map(move |field| match field {
        (number, Field::Bytes(bytes)) if number == wanted => Some(bytes),
        _ => None,
    })
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = read_varint(rest).filter(|key| key >> 3 != 0)?;
    let length = match key & 7 {
        0 => return Some((key >> 3, Field::Number(read_varint(rest)?))),
        1 => 8,
        2 => read_varint(rest)? as usize,
        5 => 4,
        _ => return None,
    };
    Some((key >> 3, Field::Bytes(rest.split_off(..length)?)))
}

pub(crate) fn encode(fields: &[(u64, Field)]) -> Vec<u8> {
    let mut message = Vec::new();
    for &(number, field) in fields {
        match field {
            Field::Number(value) => {
                write_varint(&mut message, number << 3);
                write_varint(&mut message, value);
            }
            Field::Bytes(bytes) => {
                write_varint(&mut message, number << 3 | 2);
                write_varint(&mut message, bytes.len() as u64);
                message.extend_from_slice(bytes);
            }
        }
    }
    message
}

fn write_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
