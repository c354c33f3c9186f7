//! Redirects calls to libc by patching the GOT slots of every loaded module.
//!
//! Exporting wrappers would not do: under a plain executable the runtime comes after libc in the
//! search order. A slot is patched only if it leads to the definition that the dynamic linker would
//! choose, so whatever the program or another tool interposes stays in the chain.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{Elf64_Rela, Elf64_Sym};
use rustix::mm::{MprotectFlags, mprotect};

use crate::image::Image;
use crate::mapping::PAGE;

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_VERNEED: u64 = 0x6fff_fffe;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const R_X86_64_64: u32 = 1;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;
const STT_FUNC: u8 = 2;
/// In a symbol's version: it is not the default one of its name.
const HIDDEN_VERSION: u16 = 0x8000;
/// The hash of the name `GLIBC_2.2.5`.
const FIRST_VERSION: u32 = 0x0969_1a75;
/// Their first versions behave differently, so calls of those are left alone.
const CHANGED_SINCE: [&CStr; 3] = [c"posix_spawn", c"posix_spawnp", c"pthread_kill"];

/// A function of libc and what runs in its place.
pub(super) struct Hook {
    pub(super) name: &'static CStr,
    pub(super) replacement: unsafe extern "C" fn(),
    pub(super) original: &'static AtomicUsize,
}

/// What the dynamic section of a module says about its symbols and relocations.
#[derive(Default)]
struct Dynamic {
    strings: usize,
    symbols: usize,
    hash: usize,
    versions: usize,
    needed_versions: usize,
    /// Without the leading relative relocations, which name no symbol.
    data_relocations: &'static [Elf64_Rela],
    call_relocations: &'static [Elf64_Rela],
}

impl Dynamic {
    fn of(image: &Image) -> Option<Self> {
        let segment = image.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the dynamic section is loaded, and is an array of pairs.
        let entries = unsafe {
            std::slice::from_raw_parts(segment.start as *const [u64; 2], segment.len() / 16)
        };
        let value = |tag| {
            let mut entries = entries.iter().take_while(|entry| entry[0] != 0);
            entries.find(|entry| entry[0] == tag).map_or(0, |entry| entry[1] as usize)
        };
        // The dynamic linker relocates these entries in place only if the section is writable.
        let address = |tag| match value(tag) {
            0 => 0,
            value if image.contains(value) => value,
            value => image.base.wrapping_add(value),
        };
        let relocations = |start, size| match address(start) {
            0 => &[][..],
            // SAFETY: the dynamic linker has processed this table, and it stays mapped.
            start => unsafe {
                let count = value(size) / size_of::<Elf64_Rela>();
                std::slice::from_raw_parts(start as *const Elf64_Rela, count)
            },
        };
        let dynamic = Self {
            strings: address(DT_STRTAB),
            symbols: address(DT_SYMTAB),
            hash: address(DT_GNU_HASH),
            versions: address(DT_VERSYM),
            needed_versions: address(DT_VERNEED),
            data_relocations: relocations(DT_RELA, DT_RELASZ).get(value(DT_RELACOUNT)..)?,
            call_relocations: relocations(DT_JMPREL, DT_PLTRELSZ),
        };
        (dynamic.strings != 0 && dynamic.symbols != 0).then_some(dynamic)
    }

    fn symbol(&self, index: u32) -> &Elf64_Sym {
        // SAFETY: indices come from the module's own relocations and hash table.
        unsafe { &*(self.symbols as *const Elf64_Sym).add(index as usize) }
    }

    fn version(&self, index: u32) -> u16 {
        let versions = self.versions as *const u16;
        // SAFETY: the table has an entry for each symbol.
        if versions.is_null() { 0 } else { unsafe { versions.add(index as usize).read() } }
    }

    /// The hash of the name of the version that an undefined symbol asks for.
    fn needed_version(&self, index: u32) -> Option<u32> {
        // SAFETY: the offsets are those of `Elf64_Verneed` and `Elf64_Vernaux`, and follow their links.
        let word = |entry: usize, offset| unsafe { ((entry + offset) as *const u32).read() };
        let chain = |first: usize| {
            std::iter::successors(Some(first).filter(|&it| it != 0), move |&entry| {
                Some(entry + word(entry, 12) as usize).filter(|&next| next != entry)
            })
        };
        let wanted = u32::from(self.version(index) & !HIDDEN_VERSION);
        let mut all = chain(self.needed_versions).flat_map(|it| chain(it + word(it, 8) as usize));
        all.find(|&entry| word(entry, 4) >> 16 == wanted).map(|entry| word(entry, 0))
    }

    fn is_named(&self, symbol: &Elf64_Sym, name: &CStr) -> bool {
        let text = (self.strings + symbol.st_name as usize) as *const c_char;
        // SAFETY: the comparison stops at the first difference, at the latest at the symbol's NUL.
        let byte_at = |index| unsafe { text.add(index).read() as u8 };
        name.to_bytes_with_nul().iter().enumerate().all(|(index, &byte)| byte_at(index) == byte)
    }

    /// Looks `name` up in the GNU hash table. Unlike `dlsym`, this never calls `malloc`, and never
    /// returns an executable's PLT entry, which would lead back to the replacement.
    fn definition(&self, name: &CStr) -> Option<&Elf64_Sym> {
        if self.hash == 0 {
            return None;
        }
        let hash = (name.to_bytes().iter())
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: the indices follow the table's own header and chains.
        let word = |index: u32| unsafe { (self.hash as *const u32).add(index as usize).read() };
        let (bucket_count, first_symbol, buckets) = (word(0), word(1), 4 + 2 * word(2));
        let mut index = word(buckets + hash.checked_rem(bucket_count)?);
        while index >= first_symbol.max(1) {
            let chained = word(buckets + bucket_count + index - first_symbol);
            let symbol = self.symbol(index);
            let is_default = symbol.st_shndx != 0 && self.version(index) & HIDDEN_VERSION == 0;
            if chained | 1 == hash | 1 && is_default && self.is_named(symbol, name) {
                return Some(symbol);
            }
            if chained & 1 == 1 {
                break;
            }
            index += 1;
        }
        None
    }
}

/// Notes the first definition of each hooked function. `images` are in search order.
pub(super) fn find_originals(images: &[Image], hooks: &[&Hook]) {
    let modules: Vec<_> =
        images.iter().filter_map(|image| Some((image.base, Dynamic::of(image)?))).collect();
    for hook in hooks {
        let found =
            modules.iter().find_map(|(base, dynamic)| Some((base, dynamic.definition(hook.name)?)));
        if let Some((base, symbol)) = found.filter(|(_, symbol)| symbol.st_info & 15 == STT_FUNC) {
            hook.original.store(base.wrapping_add(symbol.st_value as usize), Ordering::Relaxed);
        }
    }
}

/// Points the slots of `image` at the replacements. The module must be fully relocated.
pub(super) fn patch(image: &Image, hooks: &[&Hook]) {
    let Some(dynamic) = Dynamic::of(image) else { return };
    // Most names are ruled out by their first two bytes.
    let pair_bit = |pair: [u8; 2]| 1u128 << ((u32::from(pair[0]) * 31 + u32::from(pair[1])) % 128);
    let pairs = hooks.iter().fold(0, |pairs, hook| {
        pairs | pair_bit([hook.name.to_bytes()[0], hook.name.to_bytes()[1]])
    });

    let mut patches = Vec::new();
    for relocation in dynamic.data_relocations.iter().chain(dynamic.call_relocations) {
        let (kind, index) = (relocation.r_info as u32, (relocation.r_info >> 32) as u32);
        if !matches!(kind, R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT) {
            continue;
        }
        let symbol = dynamic.symbol(index);
        if symbol.st_shndx != 0 || symbol.st_name == 0 {
            continue;
        }
        // SAFETY: a name has at least one byte and a NUL.
        let pair =
            unsafe { ((dynamic.strings + symbol.st_name as usize) as *const [u8; 2]).read() };
        if pairs & pair_bit(pair) == 0 {
            continue;
        }
        let Some(hook) = hooks.iter().find(|hook| dynamic.is_named(symbol, hook.name)) else {
            continue;
        };
        let slot = image.base.wrapping_add(relocation.r_offset as usize);
        let original = hook.original.load(Ordering::Relaxed);
        if original == 0 || !slot.is_multiple_of(8) || !image.is_writable(slot) {
            continue;
        }
        // SAFETY: the slot is an aligned word of a loaded segment.
        let slot = unsafe { AtomicUsize::from_ptr(slot as *mut usize) };
        let target = slot.load(Ordering::Relaxed);
        let is_unbound = kind == R_X86_64_JUMP_SLOT && image.contains(target);
        let is_outdated = || {
            CHANGED_SINCE.contains(&hook.name)
                && dynamic.needed_version(index) == Some(FIRST_VERSION)
        };
        if target == original || is_unbound && !is_outdated() {
            patches.push((slot, hook.replacement as usize));
        }
    }
    write(image, &patches);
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
