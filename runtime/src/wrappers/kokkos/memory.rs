//! The bytes that are allocated in each memory space.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32};

use rocprof_sys_recording::probe::{Kind, SiteId, Slot, ValueType};
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::Settings;

use super::labels;
use crate::wrappers::callbacks;
use crate::{clock, probe};

/// Each with the site of its track, counted from 1. A build of Kokkos has five spaces at most, and a
/// program may add its own.
static SPACES: [(AtomicU32, AtomicI64); 256] =
    [const { (AtomicU32::new(0), AtomicI64::new(0)) }; _];

/// The track of the space, and its new total.
fn add(space: &[u8], bytes: i64) -> Option<(SiteId, i64)> {
    let track = labels::site(SiteKind::Level, &[b"Kokkos Memory [", space, b"]"])?;
    let (_, total) = SPACES.iter().find(|(owner, _)| {
        owner
            .compare_exchange(0, track + 1, Relaxed, Relaxed)
            .err()
            .is_none_or(|it| it == track + 1)
    })?;
    Some((track, total.fetch_add(bytes, Relaxed).wrapping_add(bytes)))
}

/// Records a slice of no length, which holds the new total.
pub(super) fn record(settings: &Settings, space: &[u8], name: &[u8], bytes: i64, is_freed: bool) {
    let level = add(space, if is_freed { bytes.wrapping_neg() } else { bytes });
    // Leaving it out would make the track wrong.
    let name = if labels::is_too_long(settings, name) { b"" } else { name };
    let what: &[u8] = if is_freed { b"][deallocate]" } else { b"][allocate]" };
    let Some(site) = labels::operation(settings, &[], &[name, b" [", space, what]) else { return };
    let now = clock::now();
    callbacks::record(Kind::RegionBegin, site, now);
    callbacks::annotate("bytes", bytes);
    if let Some((track, total)) = level {
        probe::put(Slot::value(track, ValueType::Unsigned, total.max(0).cast_unsigned()));
    }
    callbacks::record(Kind::RegionEnd, site, now);
}
