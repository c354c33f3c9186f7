//! Records the calls of MPI, with their messages.
//!
//! The imports of both `MPI_Send` and `PMPI_Send` are patched, and each goes on to what it led to. So
//! the wrappers of the C functions also serve the Fortran bindings, which call either, and another
//! tool stays in the chain. A `PMPI_` call inside a wrapped call is part of that call, unless it
//! comes from the Fortran binding, and so from a callback of the program's.
//!
//! Facts are gathered only once the call has succeeded, when its arguments are known to be valid. To
//! ask MPI about a bad one would raise an error that the program might not have had.

mod collectives;
mod communicators;
mod completion;
mod files;
mod functions;
mod handles;
mod invocation;
mod library;
mod lifetime;
mod one_sided;
mod point_to_point;
mod requests;
mod room;
mod spins;
mod stubs;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rocprof_sys_recording::records::Note;
use rocprof_sys_settings::Category;

use crate::hooks::dynamic::Dynamic;
use crate::hooks::got;
use crate::image::Image;
use crate::process::Process;
use crate::session::Session;
use library::Library;
pub(crate) use spins::Spin;

/// The base address of the MPI library that was found last.
static FOUND: AtomicUsize = AtomicUsize::new(NONE);
const NONE: usize = usize::MAX;

/// Patches the `new` images, or all of them if MPI is among those.
pub(crate) fn patch(session: &Session, new: &[Image], images: &[Image]) {
    if !session.settings.use_mpip || !session.settings.records(Category::MPI) {
        return;
    }
    let candidates = if FOUND.load(Relaxed) == NONE { new } else { images };
    // Some tools define `PMPI_Init` too, but they have no use for groups.
    let found = definer(candidates, c"PMPI_Init")
        .map(|image| definer(images, c"PMPI_Comm_group").unwrap_or(image));
    let Some(found) = found else { return FOUND.store(NONE, Relaxed) };
    let is_new = FOUND.swap(found.base, Relaxed) != found.base;
    if is_new {
        let library = Library::of(found, images);
        if library.is_none() {
            note_unknown(found);
        }
        stubs::bind(library, found);
    }
    if let Some(binding) = definer(images, c"pmpi_init_") {
        stubs::note_fortran_binding(binding);
    }
    // Open MPI's own plugins do some of their work by the public names.
    let is_plugin = |image: &Image| file_name(image).starts_with(b"mca_");
    for run in (if is_new { images } else { new }).split(is_plugin) {
        got::patch(run, images, &stubs::hooks());
    }
}

fn definer<'a>(images: &'a [Image], name: &std::ffi::CStr) -> Option<&'a Image> {
    images.iter().find(|image| Dynamic::of(image).is_some_and(|it| it.definition(name).is_some()))
}

fn file_name(image: &Image) -> &[u8] {
    image.name.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

fn note_unknown(library: &Image) {
    let text = format!(
        "Calls of MPI are not traced, because {} has neither Open MPI's nor MPICH's binary interface.",
        crate::modules::path_of(library).display()
    );
    if let Some(process) = Process::existing() {
        process.journal.lock().append_record(&Note { text });
    }
}
