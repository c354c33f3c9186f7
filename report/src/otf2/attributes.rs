//! The attributes of the open calls of a thread. They stand on the event that leaves a call.

use std::sync::Mutex;

use rocprof_sys_recording::Value;
use rocprof_sys_recording::probe::SiteId;
use rustc_hash::FxHashMap;

use super::definitions::Definitions;
use super::locked;
use super::records::Field;
use super::schema::value_type;
use crate::run::Run;

/// The most that one call keeps, which is well within what readers take.
const MOST_OF_A_CALL: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name {
    /// One that the program gave.
    Site(SiteId),
    Own(&'static str),
}

#[derive(Clone, Copy)]
pub struct Attribute {
    number: u32,
    value_type: u8,
    bits: u64,
}

impl Field for Attribute {
    fn put(&self, out: &mut Vec<u8>) {
        (self.number, self.value_type).put(out);
        match self.value_type {
            value_type::DOUBLE => out.extend_from_slice(&self.bits.to_le_bytes()),
            _ => self.bits.put(out),
        }
    }
}

pub struct Attributes<'a> {
    run: &'a Run,
    definitions: &'a Mutex<Definitions>,
    numbers: FxHashMap<(Name, u8), u32>,
    /// Those of the outermost call come first.
    pub open: Vec<Attribute>,
}

impl<'a> Attributes<'a> {
    pub fn new(run: &'a Run, definitions: &'a Mutex<Definitions>) -> Self {
        Self { run, definitions, numbers: FxHashMap::default(), open: Vec::new() }
    }

    /// Gives the innermost call a value, in place of any with that name. Its own begin at `first`.
    pub fn set(&mut self, first: usize, name: Name, value: Value<'_>) {
        let (value_type, bits) = match value {
            Value::Unsigned(number) | Value::Pointer(number) => (value_type::UNSIGNED, number),
            Value::Signed(number) => (value_type::SIGNED, number.cast_unsigned()),
            Value::Float(number) => (value_type::DOUBLE, number.to_bits()),
            Value::Text(text) => {
                let text = String::from_utf8_lossy(text);
                (value_type::STRING, locked(self.definitions).text_of_annotation(&text).into())
            }
        };
        let number = *self.numbers.entry((name, value_type)).or_insert_with(|| {
            let name = match name {
                Name::Site(key) => self.run.site_name(key),
                Name::Own(name) => name,
            };
            locked(self.definitions).attribute(name, value_type)
        });
        let (attribute, own) = (Attribute { number, value_type, bits }, &mut self.open[first..]);
        if let Some(old) = own.iter_mut().find(|old| old.number == number) {
            *old = attribute;
        } else if own.len() < MOST_OF_A_CALL || matches!(name, Name::Own(_)) {
            self.open.push(attribute);
        }
    }
}
