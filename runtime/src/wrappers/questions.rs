//! The functions of a wrapped library that the runtime calls for itself.

/// Defines `Question`, and `QUESTIONS` with the name of each one's function.
macro_rules! questions {
    ($(#[$doc:meta])* enum Question { $($question:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(super) enum Question { $($question,)* }
        const QUESTIONS: &[&std::ffi::CStr] = &[$($name,)*];
    };
}
pub(crate) use questions;
