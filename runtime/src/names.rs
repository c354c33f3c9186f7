//! The sites of the names that the program gives: regions, annotations and the like.
//!
//! Looking up a known name takes no lock and calls nothing, so it is safe in a signal handler, and
//! counts no call of the program's own `strlen` or `memcmp`. Names and their numbers outlive a fork.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{Site, SiteKind};

use crate::modules::{self, Registry};
use crate::process::Process;
use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::{components, console, shelter};

/// A program with more names makes them up as it goes; the rest share [`OVERFLOW`].
const MAX_NAMES: usize = 1 << 20;
const OVERFLOW: &[u8] = b"(too many names)";
/// Longer names are cut.
pub(crate) const MAX_LENGTH: usize = 4096;

pub(crate) static NAMES: Roll<Name> = Roll::new();
static TABLE: AtomicPtr<Table> = AtomicPtr::new(null_mut());

pub(crate) struct Name {
    id: SiteId,
    hash: u64,
    kind: SiteKind,
    category: &'static str,
    text: Box<[u8]>,
}

impl Name {
    pub(crate) fn site(&self) -> Site {
        let (name, category) = (String::from_utf8_lossy(&self.text).into(), self.category.into());
        Site { id: self.id, kind: self.kind, name, literal: true, category, ..Site::default() }
    }
}

#[derive(Clone, Copy)]
struct Key<'a> {
    hash: u64,
    kind: SiteKind,
    category: &'static str,
    text: &'a [u8],
}

impl<'a> Key<'a> {
    fn new(kind: SiteKind, category: &'static str, text: &'a [u8]) -> Self {
        let mix = |hash: u64, word: u64| {
            (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let (words, rest) = text.as_chunks();
        let hash = words.iter().map(|&word| u64::from_le_bytes(word)).fold(kind as u64, mix);
        let last = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        Self { hash: mix(hash, last), kind, category, text }
    }

    fn is(&self, name: &Name) -> bool {
        // Not `==`, which calls `bcmp`.
        let same = |a: &[u8], b: &[u8]| {
            a.len() == b.len() && a.iter().zip(b).fold(0, |bits, (a, b)| bits | a ^ b) == 0
        };
        (name.hash, name.kind) == (self.hash, self.kind)
            && same(&name.text, self.text)
            && same(name.category.as_bytes(), self.category.as_bytes())
    }
}

/// Open addressing, at most half full. One that is outgrown stays, for readers that are still in it.
struct Table(Box<[AtomicPtr<Name>]>);

impl Table {
    fn current() -> Option<&'static Self> {
        // SAFETY: tables are never freed.
        unsafe { TABLE.load(Ordering::Acquire).as_ref() }
    }

    fn places(&self, hash: u64) -> impl Iterator<Item = &AtomicPtr<Name>> {
        ((hash >> 32) as usize..).map(|index| &self.0[index & (self.0.len() - 1)])
    }

    fn find(key: &Key) -> Option<SiteId> {
        let places = Self::current()?.places(key.hash);
        // SAFETY: names are never moved or freed.
        let mut names = places.map_while(|place| unsafe { place.load(Ordering::Acquire).as_ref() });
        names.find(|name| key.is(name)).map(|name| name.id)
    }

    fn insert(&self, name: &'static Name) {
        let free = self.places(name.hash).find(|place| place.load(Ordering::Relaxed).is_null());
        free.expect("the search has no end")
            .store((&raw const *name).cast_mut(), Ordering::Release);
    }
}

/// The site of a name; an empty `category` is `host`. None if the process has no numbers left.
pub(crate) fn intern(kind: SiteKind, category: &'static str, text: &[u8]) -> Option<SiteId> {
    let key = Key::new(kind, category, &text[..text.len().min(MAX_LENGTH)]);
    Table::find(&key)
        .or_else(|| shelter::run(|| components::unobserved(|| add(key, &WIPED.registry.lock())))?)
}

fn add(mut key: Key, registry: &Registry) -> Option<SiteId> {
    static HAS_OVERFLOWED: AtomicBool = AtomicBool::new(false);
    if NAMES.len() >= MAX_NAMES && Table::find(&key).is_none() {
        key = Key::new(key.kind, key.category, OVERFLOW);
        if !HAS_OVERFLOWED.swap(true, Ordering::Relaxed) {
            console::warn(format_args!(
                "the program has over {MAX_NAMES} names; the rest share one"
            ));
        }
    }
    if let Some(id) = Table::find(&key) {
        return Some(id);
    }
    let (Key { hash, kind, category, text }, id) = (key, modules::take_sites(1, registry)?);
    let name = NAMES.push(Name { id, hash, kind, category, text: text.into() }, registry);
    // The recording has the name before any slot has its number, so a kill cannot part them.
    if let Some(process) = Process::existing() {
        process.announce(registry);
    }
    match Table::current().filter(|table| table.0.len() >= 2 * NAMES.len()) {
        Some(table) => table.insert(name),
        None => {
            let length = (4 * NAMES.len()).next_power_of_two();
            let table = Table((0..length).map(|_| AtomicPtr::default()).collect());
            NAMES.iter().for_each(|name| table.insert(name));
            TABLE.store(Box::leak(Box::new(table)), Ordering::Release);
        }
    }
    Some(id)
}

/// The bytes of a C string, up to [`MAX_LENGTH`]; None for a null pointer.
///
/// # Safety
/// `text` is null, or a string that does not change while the result is in use.
pub(crate) unsafe fn c_text<'a>(text: *const std::ffi::c_char) -> Option<&'a [u8]> {
    // SAFETY: the reads stop at the string's end. They are volatile so as not to become a `strlen`.
    (!text.is_null()).then(|| unsafe {
        let length =
            (0..MAX_LENGTH).take_while(|&index| text.add(index).read_volatile() != 0).count();
        std::slice::from_raw_parts(text.cast(), length)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_site_and_shares_it_with_no_other() {
        let sites = || -> Vec<_> {
            let keys =
                [(SiteKind::Region, ""), (SiteKind::Region, "user"), (SiteKind::Annotation, "")];
            let of = |n: u32| {
                keys.map(|(kind, category)| intern(kind, category, n.to_string().as_bytes()))
            };
            (0..2000).flat_map(of).flatten().collect()
        };
        let first = sites();
        assert_eq!(first.iter().collect::<std::collections::BTreeSet<_>>().len(), 6000);
        assert_eq!(sites(), first);
    }
}
