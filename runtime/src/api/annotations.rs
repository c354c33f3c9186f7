//! The named values that a program attaches to a region.

use std::ffi::{c_char, c_void};

use rocprof_sys_recording::probe::{Slot, ValueType};
use rocprof_sys_recording::records::SiteKind;

use crate::names;

/// Further annotations of one call are left out.
const MOST_ANNOTATIONS: usize = 256;

// The values of `rocprofsys_annotation_type_t`.
const CSTR: usize = 1;
const SIZE_T: usize = 2;
const INT64: usize = 3;
const UINT64: usize = 4;
const FLOAT64: usize = 5;
const VOID_P: usize = 6;
const INT32: usize = 7;
const UINT32: usize = 8;
const FLOAT32: usize = 9;
const INT16: usize = 10;
const UINT16: usize = 11;

/// `rocprofsys_annotation_t`.
#[repr(C)]
pub(super) struct Annotation {
    name: *const c_char,
    value_type: usize,
    value: *const c_void,
}

impl Annotation {
    /// # Safety
    /// The value is null or what its type says.
    unsafe fn number(&self) -> Option<(ValueType, u64)> {
        let value = self.value;
        let signed = |number: i64| (ValueType::Signed, number.cast_unsigned());
        let unsigned = |number: u64| (ValueType::Unsigned, number);
        let float = |number: f64| (ValueType::Float, number.to_bits());
        // SAFETY: the caller vouches for the type.
        Some(unsafe {
            match self.value_type {
                VOID_P => (ValueType::Pointer, value.addr() as u64),
                _ if value.is_null() => return None,
                SIZE_T | UINT64 => unsigned(value.cast::<u64>().read_unaligned()),
                UINT32 => unsigned(value.cast::<u32>().read_unaligned().into()),
                UINT16 => unsigned(value.cast::<u16>().read_unaligned().into()),
                INT64 => signed(value.cast::<i64>().read_unaligned()),
                INT32 => signed(value.cast::<i32>().read_unaligned().into()),
                INT16 => signed(value.cast::<i16>().read_unaligned().into()),
                FLOAT64 => float(value.cast::<f64>().read_unaligned()),
                FLOAT32 => float(value.cast::<f32>().read_unaligned().into()),
                _ => return None,
            }
        })
    }
}

/// The slots of those annotations that have a name and a value. Only inside the shelter.
///
/// # Safety
/// Each name is null or a string, and each value is null or what its type says.
pub(super) unsafe fn slots(list: &[Annotation]) -> Vec<Slot> {
    let mut slots = Vec::new();
    for annotation in list.iter().take(MOST_ANNOTATIONS) {
        // SAFETY: the caller vouches for the annotation.
        let (name, text, number) = unsafe {
            let text =
                (annotation.value_type == CSTR).then(|| names::c_text(annotation.value.cast()));
            (names::c_text(annotation.name), text.flatten(), annotation.number())
        };
        let Some(key) = name.and_then(|name| names::intern(SiteKind::Annotation, "", name)) else {
            continue;
        };
        slots.extend(text.into_iter().flat_map(|text| Slot::text(key, text)));
        slots.extend(number.map(|(value_type, bits)| Slot::value(key, value_type, bits)));
    }
    slots
}
