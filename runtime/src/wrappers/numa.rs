//! The calls of libnuma that place memory or threads, each with its arguments and its result.

use rocprof_sys_settings::{Category, Settings};

use super::typed::{self, functions};
use crate::hooks::got::Hook;
use crate::image::Image;

functions! { HOOKS in NUMA:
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

pub(crate) fn hooks(settings: &Settings, images: &[Image]) -> Vec<&'static Hook> {
    let hooks = if settings.records(Category::NUMA) { HOOKS } else { &[] };
    typed::reaching("libnuma", hooks, images)
}
