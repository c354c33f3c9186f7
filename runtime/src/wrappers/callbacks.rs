//! Records slices that begin in one callback of a library and end in another. No frame on the stack
//! belongs to such a slice, so it is packed as a region is, by its site.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::{Kind, SiteId, Slot, ValueType};
use rocprof_sys_recording::records::Note;

use crate::process::Process;
use crate::{clock, probe, wrapped};

#[inline]
pub(crate) fn record(kind: Kind, site: SiteId, time: u64) {
    probe::put(Slot::new(kind, site, time, wrapped::own_frame()));
}

/// Begins a call that acts on `object`, and gives the slot that ends it, but for its time.
/// It begins now, unless it has a `past` start.
#[inline(always)]
pub(crate) fn enter(site: SiteId, object: usize, past: Option<u64>) -> Slot {
    let frame = wrapped::own_frame();
    match past {
        Some(start) => wrapped::put_late(Slot::new(Kind::Enter, site, start, frame)),
        None => probe::put(Slot::new(Kind::Enter, site, clock::now(), frame)),
    }
    wrapped::fact(Fact::Object { address: object as u64 });
    Slot::new(Kind::Leave, site, 0, frame)
}

/// Says in the outputs, once, that `what` is not recorded. Only inside the shelter.
pub(crate) fn give_way(has_told: &AtomicBool, what: &str, cause: &str) {
    if let Some(process) = Process::existing()
        && !has_told.swap(true, Relaxed)
    {
        let end = if cause.ends_with('?') { "" } else { "." };
        let text = format!("{what} is not recorded, because {cause}{end}");
        process.journal.lock().append_record(&Note { text });
    }
}

/// Whether the first of a list of tools is the runtime, under any of its names.
pub(crate) fn names_runtime(libraries: &str, separator: char) -> bool {
    let first = libraries.split(separator).next().unwrap_or_default();
    first.rsplit('/').next().is_some_and(|file| file.starts_with("librocprof-sys"))
}

/// Gives the innermost slice a named number.
pub(crate) fn annotate(name: &str, number: i64) {
    super::forward::annotate(name, ValueType::Signed, number.cast_unsigned());
}
