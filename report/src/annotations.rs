//! What every format says of a call besides its name and times.

use std::borrow::Cow;

use rocprof_sys_recording::metrics::Unit;
use rocprof_sys_recording::{Exit, Value};
use rocprof_sys_settings::{Component, Quantity};

/// A value that outlives the block that it was read from.
#[derive(Clone)]
pub enum Annotated<'a> {
    Number(Value<'static>),
    Text(Cow<'a, [u8]>),
}

impl Annotated<'_> {
    pub fn keep(value: Value<'_>) -> Self {
        Self::Number(match value {
            Value::Text(text) => return Self::Text(text.to_vec().into()),
            Value::Unsigned(number) => Value::Unsigned(number),
            Value::Signed(number) => Value::Signed(number),
            Value::Float(number) => Value::Float(number),
            Value::Pointer(address) => Value::Pointer(address),
        })
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Number(value) => *value,
            Self::Text(text) => Value::Text(text),
        }
    }
}

/// The annotation `end` of a call that did not return in the usual way.
#[inline]
pub fn ending(how: Exit) -> Option<&'static str> {
    match how {
        Exit::Returned => None,
        Exit::Unwound => Some("unwound"),
        Exit::Muted => Some("muted"),
        Exit::Cut => Some("continued"),
        Exit::Unfinished => Some("unfinished"),
    }
}

/// The component whose readings have this name, and their unit. Any other is a performance counter.
pub fn component_named(name: &str) -> (Option<Component>, Unit) {
    let known = Component::ALL.iter().copied().find(|it| it.name() == name);
    let unit = match known.map(Component::quantity) {
        Some(Quantity::Time) => Unit::Nanoseconds,
        Some(Quantity::Memory) => Unit::Bytes,
        Some(Quantity::Count) | None => Unit::Count,
    };
    (known, unit)
}
