//! Redirects calls to a library by patching the GOT slots of every loaded module.
//!
//! Exporting wrappers would not do: under a plain executable the runtime comes after libc in the
//! search order. A slot is patched only if it leads to the definition that the dynamic linker would
//! choose, so whatever the program or another tool interposes stays in the chain.

use std::cell::LazyCell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::mm::{MprotectFlags, mprotect};

use super::dynamic::{Definition, Dynamic};
use crate::image::Image;
use crate::mapping::PAGE;
use crate::wrappers::waits;

const R_X86_64_64: u32 = 1;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

/// How many images there were at the start. They come first in every search.
static AT_START: AtomicUsize = AtomicUsize::new(0);

/// A function of a library and what runs in its place.
pub(crate) struct Hook {
    pub(crate) name: &'static CStr,
    pub(crate) replacement: unsafe extern "C" fn(),
    /// Set before any slot is patched.
    pub(crate) original: &'static AtomicUsize,
}

/// The symbols of all loaded modules, in search order.
pub(crate) struct Scope(Vec<Option<Dynamic>>);

impl Scope {
    pub(crate) fn of(images: &[Image]) -> Self {
        Self(images.iter().map(Dynamic::of).collect())
    }

    /// Each with the place of its module.
    fn definitions(&self, name: &CStr) -> impl Iterator<Item = (usize, Definition)> {
        let modules = self.0.iter().enumerate();
        modules.filter_map(move |(place, module)| Some((place, module.as_ref()?.definition(name)?)))
    }

    /// The first definition of a function or variable.
    pub(crate) fn find(&self, name: &CStr) -> Option<Definition> {
        Some(self.definitions(name).next()?.1)
    }

    /// Whether a slot that is not bound yet is sure to get the first definition. Of two libraries that
    /// were opened later, it may see either.
    fn has_no_rival(&self, name: &CStr) -> bool {
        let mut definitions = self.definitions(name);
        definitions.next().is_some_and(|(place, _)| place < AT_START.load(Ordering::Relaxed))
            || definitions.next().is_none()
    }
}

/// Runs once, with the images that the runtime finds as it starts. One hook may go on to the original
/// of another, which no module need import.
pub(super) fn start(images: &[Image], hooks: &[&Hook]) {
    AT_START.store(images.len(), Ordering::Relaxed);
    let scope = Scope::of(images);
    for hook in hooks {
        if let Some(original) = scope.find(hook.name).filter(|it| it.is_function) {
            hook.original.store(original.address, Ordering::Relaxed);
        }
    }
}

/// Points the slots of the `new` images at the replacements. They must be fully relocated. Of two hooks
/// with one name, the first gets the slot.
pub(crate) fn patch(new: &[Image], images: &[Image], hooks: &[&Hook]) {
    let scope = LazyCell::new(|| Scope::of(images));
    // Most names are ruled out by their first two bytes.
    let pair_bit = |pair: [u8; 2]| 1u128 << ((u32::from(pair[0]) * 31 + u32::from(pair[1])) % 128);
    let pairs = hooks.iter().fold(0, |pairs, hook| {
        pairs | pair_bit([hook.name.to_bytes()[0], hook.name.to_bytes()[1]])
    });

    for image in new.iter().filter(|image| !image.is_runtime()) {
        let Some(dynamic) = Dynamic::of(image) else { continue };
        let patches = dynamic.relocations().filter_map(|relocation| {
            let (kind, index) = (relocation.r_info as u32, (relocation.r_info >> 32) as u32);
            matches!(kind, R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT).then_some(())?;
            let symbol = dynamic.symbol(index);
            dynamic.start_of_import(symbol).filter(|&pair| pairs & pair_bit(pair) != 0)?;
            let named = || hooks.iter().filter(|hook| dynamic.is_named(symbol, hook.name));
            // A function that was linked to libc's has its version.
            let is_libcs = || dynamic.needed_version(index).is_some();
            let hook = named().find(|hook| !waits::has_an_everyday_name(hook) || is_libcs())?;
            let original = scope.find(hook.name).filter(|it| it.is_function)?;
            let slot = image.base.wrapping_add(relocation.r_offset as usize);
            (slot.is_multiple_of(8) && image.is_writable(slot)).then_some(())?;
            // SAFETY: the slot is an aligned word of a loaded segment.
            let slot = unsafe { AtomicUsize::from_ptr(slot as *mut usize) };
            let target = slot.load(Ordering::Relaxed);
            let will_be_bound_to_it = || {
                kind == R_X86_64_JUMP_SLOT
                    && image.contains(target)
                    && scope.has_no_rival(hook.name)
                    && original
                        .only_for_version
                        .is_none_or(|it| Some(it) == dynamic.needed_version(index))
            };
            (target == original.address || will_be_bound_to_it()).then(|| {
                named().for_each(|hook| hook.original.store(original.address, Ordering::Relaxed));
                (slot, hook.replacement as usize)
            })
        });
        write(image, &Vec::from_iter(patches));
    }
}

/// Stores the new targets, lifting the protection of the RELRO pages for the moment.
fn write(image: &Image, patches: &[(&AtomicUsize, usize)]) {
    let relro = image.segments(libc::PT_GNU_RELRO).next().unwrap_or(0..0);
    let relro = relro.start & !(PAGE - 1)..relro.end & !(PAGE - 1);
    let is_protected = |slot: &AtomicUsize| relro.contains(&slot.as_ptr().addr());
    // SAFETY: these are the pages that the dynamic linker made read-only, and they end up so again.
    let protect = |flags| unsafe { mprotect(relro.start as *mut _, relro.len(), flags) }.is_ok();

    let is_lifted = patches.iter().any(|(slot, _)| is_protected(slot))
        && protect(MprotectFlags::READ | MprotectFlags::WRITE);
    for (slot, target) in patches {
        if is_lifted || !is_protected(slot) {
            slot.store(*target, Ordering::Release);
        }
    }
    if is_lifted {
        protect(MprotectFlags::READ);
    }
}
