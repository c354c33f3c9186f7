//! The note that a program's code lies mostly in its libraries.

use rocprof_sys_patterns::{LibraryClass, library_stem};
use rocprof_sys_rewriter::input::Input;

use super::Library;
use crate::console::Console;

/// Says so if most of the code is in libraries that were left as they are.
pub fn hint_at_others(program: &Input, loaded: &[Library], chosen: &[Library], console: &Console) {
    let size_of = |library: &Library| Input::open(&library.path).map_or(0, |it| code_size(&it));
    let mut left: Vec<_> = (loaded.iter())
        .filter(|library| matches!(library.class, LibraryClass::Own | LibraryClass::System))
        .filter(|library| chosen.iter().all(|other| other.name != library.name))
        .map(|library| (size_of(library), library))
        .collect();
    left.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    let outside: u64 = left.iter().map(|(size, _)| size).sum();
    let inside = code_size(program) + chosen.iter().map(size_of).sum::<u64>();
    let Some((_, largest)) = left.first().filter(|_| outside > inside) else { return };
    let flag = match largest.class {
        LibraryClass::Own => "--with-libraries".into(),
        _ => format!("--with-libraries={}", library_stem(&largest.path).replace('+', "[+]")),
    };
    console.note(format_args!(
        "{}% of the code is in libraries that were not instrumented, above all {}; add {flag}",
        outside * 100 / (outside + inside),
        largest.name.display(),
    ));
}

fn code_size(input: &Input) -> u64 {
    input.code_ranges().iter().map(|range| range.end.0 - range.start.0).sum()
}
