//! The calls of libnuma that place memory or threads, each with its arguments and its result.

use std::ffi::c_int;

use rocprof_sys_recording::probe::ValueType;
use rocprof_sys_settings::{Category, Settings};

use super::forward::{self, Wrapper, wrappers};
use crate::hooks::got::{Hook, Scope};
use crate::image::Image;

/// What a register holds.
#[derive(Clone, Copy)]
enum Type {
    Int,
    Long,
    Size,
    Pointer,
    Void,
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ident),*) -> $result:ident;)*) => {
        wrappers! { HOOKS in NUMA: $(
            $name($($argument),*) => |wrapper, arguments| {
                record(wrapper, arguments, &[$((stringify!($argument), Type::$type)),*], Type::$result)
            },
        )*}
    };
}

functions! {
    mbind(start: Pointer, len: Size, mode: Int, nmask: Pointer, maxnode: Size, flags: Int) -> Long;
    set_mempolicy(mode: Int, nmask: Pointer, maxnode: Size) -> Long;
    migrate_pages(pid: Int, maxnode: Size, frommask: Pointer, tomask: Pointer) -> Long;
    move_pages(pid: Int, count: Size, pages: Pointer, nodes: Pointer, status: Pointer, flags: Int) -> Long;
    numa_migrate_pages(pid: Int, from: Pointer, to: Pointer) -> Int;
    numa_move_pages(pid: Int, count: Size, pages: Pointer, nodes: Pointer, status: Pointer, flags: Int) -> Int;
    numa_alloc(size: Size) -> Pointer;
    numa_alloc_local(size: Size) -> Pointer;
    numa_alloc_interleaved(size: Size) -> Pointer;
    numa_alloc_interleaved_subset(size: Size, nodes: Pointer) -> Pointer;
    numa_alloc_onnode(size: Size, node: Int) -> Pointer;
    numa_realloc(old_address: Pointer, old_size: Size, new_size: Size) -> Pointer;
    numa_free(address: Pointer, size: Size) -> Void;
    numa_tonode_memory(address: Pointer, size: Size, node: Int) -> Void;
    numa_tonodemask_memory(address: Pointer, size: Size, nodes: Pointer) -> Void;
    numa_interleave_memory(address: Pointer, size: Size, nodes: Pointer) -> Void;
    numa_setlocal_memory(address: Pointer, size: Size) -> Void;
    numa_police_memory(address: Pointer, size: Size) -> Void;
    numa_set_preferred(node: Int) -> Void;
    numa_set_localalloc() -> Void;
    numa_set_membind(nodes: Pointer) -> Void;
    numa_set_interleave_mask(nodes: Pointer) -> Void;
    numa_bind(nodes: Pointer) -> Void;
    numa_run_on_node(node: Int) -> Int;
    numa_run_on_node_mask(nodes: Pointer) -> Int;
}

/// Those whose calls reach libnuma. Another library's `move_pages` may have any signature.
pub(crate) fn hooks(settings: &Settings, images: &[Image]) -> Vec<&'static Hook> {
    let is_libnuma = |image: &&Image| {
        let file = image.name.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        // A Python wheel adds a hash to the name of its copy.
        file.starts_with(b"libnuma.so") || file.starts_with(b"libnuma-")
    };
    let library = images.iter().find(is_libnuma).filter(|_| settings.records(Category::NUMA));
    let Some(library) = library else { return Vec::new() };
    let scope = Scope::of(images);
    let is_its =
        |hook: &&Hook| scope.find(hook.name).is_some_and(|it| library.contains(it.address));
    HOOKS.iter().filter(is_its).collect()
}

/// # Safety
/// These are the original's arguments.
#[inline(always)]
unsafe fn record<const COUNT: usize>(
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
        Type::Long => (ValueType::Signed, word as u64),
        Type::Size => (ValueType::Unsigned, word as u64),
        Type::Pointer => (ValueType::Pointer, word as u64),
        Type::Void => return,
    };
    forward::annotate(name, value_type, bits);
}
