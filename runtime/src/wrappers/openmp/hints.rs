//! Better places than the return addresses that libomp reports. After a tail call that is an address in
//! the caller's caller, for a `taskloop` one in libomp itself, and for a `target` often one with no line.

use super::nesting::At;
use super::places::Place;
use crate::hooks::before;

before! { HOOKS:
    c"__kmpc_fork_call" => note_location,
    c"__kmpc_fork_teams" => note_location,
    c"__kmpc_barrier" => note_location,
    c"__kmpc_cancel_barrier" => note_location,
    c"__kmpc_omp_taskwait" => note_location,
    c"__kmpc_taskloop" => note_taskloop,
    c"__kmpc_taskloop_5" => note_taskloop,
    c"__tgt_target_kernel" => note_target,
    c"__tgt_target_kernel_nowait" => note_target,
    c"__tgt_target_data_begin_mapper" => note_target,
    c"__tgt_target_data_begin_nowait_mapper" => note_target,
    c"__tgt_target_data_end_mapper" => note_target,
    c"__tgt_target_data_end_nowait_mapper" => note_target,
    c"__tgt_target_data_update_mapper" => note_target,
    c"__tgt_target_data_update_nowait_mapper" => note_target,
}

before! { GOMP_HOOKS:
    c"GOMP_parallel" => note_body,
    c"GOMP_parallel_reductions" => note_body,
    c"GOMP_parallel_sections" => note_body,
    c"GOMP_parallel_loop_static" => note_body,
    c"GOMP_parallel_loop_dynamic" => note_body,
    c"GOMP_parallel_loop_guided" => note_body,
    c"GOMP_parallel_loop_nonmonotonic_dynamic" => note_body,
    c"GOMP_parallel_loop_nonmonotonic_guided" => note_body,
    c"GOMP_parallel_loop_runtime" => note_body,
    c"GOMP_parallel_loop_nonmonotonic_runtime" => note_body,
    c"GOMP_parallel_loop_maybe_nonmonotonic_runtime" => note_body,
    c"GOMP_task" => note_body,
    c"GOMP_taskloop" => note_taskloop_body,
    c"GOMP_taskloop_ull" => note_taskloop_body,
}

/// libomp's `ident_t`.
#[repr(C)]
pub(super) struct Location {
    _flags: [i32; 4],
    /// `;file;function;line;column;;`
    source: *const std::ffi::c_char,
}

impl Location {
    /// The file and the line. None if the compiler has left them out.
    pub(super) fn source(&self) -> Option<(String, u32)> {
        // SAFETY: only compilers make these, and the text is null or a string.
        let text = String::from_utf8_lossy(unsafe { crate::names::c_text(self.source) }?);
        let mut fields = text.strip_prefix(';')?.split(';');
        let (file, line) = (fields.next()?, fields.nth(1)?.parse().ok()?);
        (line > 0).then(|| (file.to_owned(), line))
    }
}

extern "C" fn note_location(location: Option<&Location>) {
    super::of_thread().hint.set(location.and_then(Place::of_location));
}

/// Kept apart, since not every run-time goes on to report it.
extern "C" fn note_target(location: Option<&Location>) {
    super::of_thread().target_hint.set(location.and_then(Place::of_location));
}

/// Kept apart, since libomp does not report one with no iteration.
extern "C" fn note_taskloop(location: Option<&Location>) {
    super::of_thread().taskloop_hint.set(location.and_then(Place::of_location));
}

extern "C" fn note_taskloop_body(body: usize) {
    super::of_thread().taskloop_hint.set(Place::at(body));
}

extern "C" fn note_body(body: usize) {
    super::of_thread().hint.set(Place::at(body));
}

/// The place of a construct for which libomp gives the return address `caller`.
#[inline]
pub(super) fn place_of(caller: usize) -> At {
    super::of_thread().hint.take().or_else(|| Place::of_call(caller))
}

pub(super) fn place_of_taskloop(caller: usize) -> At {
    super::of_thread().taskloop_hint.take().or_else(|| Place::of_call(caller))
}

pub(super) fn place_of_target(caller: usize) -> At {
    super::of_thread().target_hint.take().or_else(|| Place::of_call(caller))
}
