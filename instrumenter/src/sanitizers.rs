//! Finds the static functions of a sanitizer's run-time that is linked into the program.
//!
//! The built-in list knows its other functions by their names. These have plain names, such as
//! `thread_finalize`, and only their place in the symbol table tells whose they are.

use object::elf;
use rocprof_sys_rewriter::address::OldAddress;
use rocprof_sys_rewriter::input::Input;

const FILE_PREFIXES: [&str; 7] =
    ["sanitizer_", "asan_", "hwasan_", "lsan_", "msan_", "tsan_", "ubsan_"];

/// Their addresses, sorted.
pub fn static_functions(input: &Input) -> Vec<OldAddress> {
    let mut symbols = input.symbols().take_while(|it| it.binding == elf::STB_LOCAL).peekable();
    let mut found = Vec::new();
    while let Some(file) = symbols.find(|symbol| symbol.kind == elf::STT_FILE) {
        let Some(prefix) = FILE_PREFIXES.iter().find(|it| file.name.starts_with(it.as_bytes()))
        else {
            continue;
        };
        let members: Vec<_> =
            std::iter::from_fn(|| symbols.next_if(|next| next.kind != elf::STT_FILE)).collect();
        // A user's `asan_test.cpp` has nothing in the sanitizer's namespaces.
        let namespace = format!("__{}", prefix.trim_end_matches('_'));
        let is_in_namespace = |name: &str| {
            name.starts_with("_Z") && (name.contains(&namespace) || name.contains("11__sanitizer"))
        };
        if members.iter().any(|member| str::from_utf8(member.name).is_ok_and(is_in_namespace)) {
            found.extend(members.iter().filter(|it| it.is_function()).map(|it| it.address));
        }
    }
    found.sort_unstable();
    found
}
