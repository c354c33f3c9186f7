//! The sites of what Kokkos names. It passes a new string each time, so the text is what is looked up.

use std::mem::MaybeUninit;

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::{Category, Settings};

use crate::names::{self, MAX_LENGTH};
use crate::wrapped;

/// Runs `work` on the `pieces` in a row, as far as a name goes. It does not allocate.
fn joined<'a, T>(pieces: impl Iterator<Item = &'a [u8]>, work: impl FnOnce(&[u8]) -> T) -> T {
    let (mut text, mut length) = ([MaybeUninit::uninit(); MAX_LENGTH], 0);
    for piece in pieces {
        let piece = &piece[..piece.len().min(MAX_LENGTH - length)];
        text[length..][..piece.len()].write_copy_of_slice(piece);
        length += piece.len();
    }
    // SAFETY: so many bytes are written.
    work(unsafe { text[..length].assume_init_ref() })
}

pub(super) fn site(kind: SiteKind, pieces: &[&[u8]]) -> Option<SiteId> {
    joined(pieces.iter().copied(), |text| names::intern(kind, Category::KOKKOS.name(), text))
}

/// The site of an operation on things with these `names`. None if it is not to be recorded now.
pub(super) fn operation(settings: &Settings, names: &[&[u8]], pieces: &[&[u8]]) -> Option<SiteId> {
    let is_wanted = wrapped::is_recording() || crate::causal::is_on();
    if !is_wanted || names.iter().any(|name| is_too_long(settings, name)) {
        return None;
    }
    let prefix = settings.kokkosp_prefix.as_bytes();
    let start = [prefix, b" "].into_iter().filter(|_| !prefix.is_empty());
    joined(start.chain(pieces.iter().copied()), |text| {
        names::intern(SiteKind::Wrapped, Category::KOKKOS.name(), text.trim_ascii_start())
    })
}

pub(super) fn is_too_long(settings: &Settings, name: &[u8]) -> bool {
    (1..name.len() as i64).contains(&settings.kokkosp_name_length_max)
}
