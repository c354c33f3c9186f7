//! Wrappers that only record a call, with its arguments and its result.

use std::ffi::{c_int, c_uint};

use rocprof_sys_recording::probe::ValueType;

use super::forward::{self, Wrapper};
use crate::hooks::got::{Hook, Scope};
use crate::image::Image;

/// What a register holds.
#[derive(Clone, Copy)]
pub(super) enum Type {
    Int,
    Unsigned,
    Long,
    Size,
    Pointer,
    Void,
}

/// Defines a list of hooks from the functions' signatures.
macro_rules! functions {
    ($list:ident in $category:ident:
        $($name:ident($($argument:ident: $type:ident),*) -> $result:ident;)*
    ) => {
        crate::wrappers::forward::wrappers! { $list in $category: $(
            $name($($argument),*) => |wrapper, arguments| {
                use crate::wrappers::typed::{Type, record};
                record(wrapper, arguments, &[$((stringify!($argument), Type::$type)),*], Type::$result)
            },
        )*}
    };
}
pub(super) use functions;

/// The hooks whose calls reach this library. Another's function of that name may have any signature.
pub(super) fn reaching(
    library: &str,
    hooks: &'static [Hook],
    images: &[Image],
) -> Vec<&'static Hook> {
    let Some(library) = images.iter().find(|image| image.is_library(library)) else {
        return Vec::new();
    };
    let scope = Scope::of(images);
    let is_its =
        |hook: &&Hook| scope.find(hook.name).is_some_and(|it| library.contains(it.address));
    hooks.iter().filter(is_its).collect()
}

/// # Safety
/// These are the original's arguments.
#[inline(always)]
pub(super) unsafe fn record<const COUNT: usize>(
    wrapper: &Wrapper,
    arguments: [usize; COUNT],
    parameters: &[(&str, Type); COUNT],
    result_type: Type,
) -> usize {
    // SAFETY: as the caller promises.
    let original = || unsafe { wrapper.forward(arguments) };
    let Some(call) = wrapper.function.enter() else { return original() };
    parameters.iter().zip(arguments).for_each(|(&(name, of), word)| annotate(name, of, word));
    let result = original();
    annotate("return", result_type, result);
    call.leave();
    result
}

fn annotate(name: &str, of: Type, word: usize) {
    let (value_type, bits) = match of {
        Type::Int => (ValueType::Signed, i64::from(word as c_int).cast_unsigned()),
        Type::Unsigned => (ValueType::Unsigned, (word as c_uint).into()),
        Type::Long => (ValueType::Signed, word as u64),
        Type::Size => (ValueType::Unsigned, word as u64),
        Type::Pointer => (ValueType::Pointer, word as u64),
        Type::Void => return,
    };
    forward::annotate(name, value_type, bits);
}
