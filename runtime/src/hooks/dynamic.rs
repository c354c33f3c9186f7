//! Reads the symbols and relocations of a loaded module.

use std::ffi::{CStr, c_char};

use libc::{Elf64_Rela, Elf64_Sym};

use crate::image::Image;

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_VERDEF: u64 = 0x6fff_fffc;
const DT_VERNEED: u64 = 0x6fff_fffe;
const STT_FUNC: u8 = 2;
/// Marks a version that only files which were linked against an older library get.
const HIDDEN: u16 = 1 << 15;

/// The current version of a symbol.
#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub(crate) address: usize,
    pub(crate) is_function: bool,
    /// The hash of that version's name, if an older one has other code, as `pthread_cond_wait`'s does.
    pub(super) only_for_version: Option<u32>,
}

/// `Elf64_Verdef`.
#[repr(C)]
struct DefinedVersion {
    _revision_and_flags: [u16; 2],
    index: u16,
    _count: u16,
    hash: u32,
    _names: u32,
    next: u32,
}

/// `Elf64_Verneed`.
#[repr(C)]
struct NeededFile {
    _revision_count_and_name: [u32; 2],
    first_version: u32,
    next: u32,
}

/// `Elf64_Vernaux`.
#[repr(C)]
struct NeededVersion {
    hash: u32,
    _flags: u16,
    index: u16,
    _name: u32,
    next: u32,
}

/// Records with their addresses, each of which gives the distance to the next, or 0.
///
/// # Safety
/// `first` is 0, or the address of such a chain.
unsafe fn chain<T: 'static>(
    first: usize,
    distance: fn(&T) -> u32,
) -> impl Iterator<Item = (usize, &'static T)> {
    // SAFETY: as the caller promises.
    let at = |address: usize| Some((address, unsafe { (address as *const T).as_ref() }?));
    std::iter::successors(at(first), move |&(address, record)| match distance(record) {
        0 => None,
        distance => at(address + distance as usize),
    })
}

/// What the dynamic section of a module says about its symbols and relocations.
#[derive(Default)]
pub(crate) struct Dynamic {
    base: usize,
    strings: usize,
    symbols: usize,
    hash: usize,
    versions: usize,
    defined_versions: usize,
    needed_versions: usize,
    /// Without the leading relative relocations, which name no symbol.
    data_relocations: &'static [Elf64_Rela],
    call_relocations: &'static [Elf64_Rela],
}

impl Dynamic {
    pub(crate) fn of(image: &Image) -> Option<Self> {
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
            base: image.base,
            strings: address(DT_STRTAB),
            symbols: address(DT_SYMTAB),
            hash: address(DT_GNU_HASH),
            versions: address(DT_VERSYM),
            defined_versions: address(DT_VERDEF),
            needed_versions: address(DT_VERNEED),
            data_relocations: relocations(DT_RELA, DT_RELASZ).get(value(DT_RELACOUNT)..)?,
            call_relocations: relocations(DT_JMPREL, DT_PLTRELSZ),
        };
        (dynamic.strings != 0 && dynamic.symbols != 0).then_some(dynamic)
    }

    /// The definition that the runtime's own hides. Not `dlsym`, which from here would miss the
    /// libraries that were opened without `RTLD_GLOBAL`.
    pub(crate) fn next_definition(name: &CStr) -> Option<Definition> {
        let mut is_later = false;
        Image::first(|image| {
            let symbols = is_later.then(|| Self::of(image));
            is_later |= image.is_runtime();
            symbols??.definition(name)
        })
    }

    /// Those that name a symbol.
    pub(super) fn relocations(&self) -> impl Iterator<Item = &Elf64_Rela> {
        self.data_relocations.iter().chain(self.call_relocations)
    }

    pub(super) fn symbol(&self, index: u32) -> &Elf64_Sym {
        // SAFETY: indices come from the module's own relocations and hash table.
        unsafe { &*(self.symbols as *const Elf64_Sym).add(index as usize) }
    }

    /// The first two bytes of the name of a symbol that the module needs from another.
    pub(super) fn start_of_import(&self, symbol: &Elf64_Sym) -> Option<[u8; 2]> {
        // SAFETY: a name has at least one byte and a NUL.
        let read =
            || unsafe { ((self.strings + symbol.st_name as usize) as *const [u8; 2]).read() };
        (symbol.st_shndx == 0 && symbol.st_name != 0).then(read)
    }

    pub(super) fn is_named(&self, symbol: &Elf64_Sym, name: &CStr) -> bool {
        let text = (self.strings + symbol.st_name as usize) as *const c_char;
        // SAFETY: the comparison stops at the first difference, at the latest at the symbol's NUL.
        let byte_at = |index| unsafe { text.add(index).read() as u8 };
        name.to_bytes_with_nul().iter().enumerate().all(|(index, &byte)| byte_at(index) == byte)
    }

    /// Looks `name` up in the GNU hash table. Unlike `dlsym`, this never calls `malloc`, and never
    /// returns an executable's PLT entry, which would lead back to the replacement.
    pub(crate) fn definition(&self, name: &CStr) -> Option<Definition> {
        if self.hash == 0 {
            return None;
        }
        let hash = (name.to_bytes().iter())
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: the indices follow the table's own header and chains.
        let word = |index: u32| unsafe { (self.hash as *const u32).add(index as usize).read() };
        let (bucket_count, first_symbol, buckets) = (word(0), word(1), 4 + 2 * word(2));
        let mut index = word(buckets + hash.checked_rem(bucket_count)?);
        let (mut current, mut older) = (None, Vec::new());
        while index >= first_symbol.max(1) {
            let chained = word(buckets + bucket_count + index - first_symbol);
            let symbol = self.symbol(index);
            if chained | 1 == hash | 1 && symbol.st_shndx != 0 && self.is_named(symbol, name) {
                if self.version_index(index) & HIDDEN == 0 {
                    current = Some(index);
                } else {
                    older.push(symbol.st_value);
                }
            }
            if chained & 1 == 1 {
                break;
            }
            index += 1;
        }
        let (index, symbol) = (current?, self.symbol(current?));
        let has_rival = older.iter().any(|&value| value != symbol.st_value);
        Some(Definition {
            address: self.base.wrapping_add(symbol.st_value as usize),
            is_function: symbol.st_info & 15 == STT_FUNC,
            only_for_version: has_rival.then(|| self.defined_version(index).unwrap_or(0)),
        })
    }

    fn version_index(&self, symbol: u32) -> u16 {
        // SAFETY: the table has an entry for each symbol.
        let read = || unsafe { (self.versions as *const u16).add(symbol as usize).read() };
        if self.versions == 0 { 0 } else { read() }
    }

    fn defined_version(&self, symbol: u32) -> Option<u32> {
        // SAFETY: the dynamic linker has followed the same links.
        let mut versions = unsafe { chain(self.defined_versions, |it: &DefinedVersion| it.next) };
        let (_, version) = versions.find(|(_, it)| it.index == self.version_index(symbol))?;
        Some(version.hash)
    }

    /// The hash of the name of the version that the module asks for.
    pub(super) fn needed_version(&self, symbol: u32) -> Option<u32> {
        // SAFETY: the dynamic linker has followed the same links.
        let mut versions = unsafe {
            chain(self.needed_versions, |it: &NeededFile| it.next).flat_map(|(at, file)| {
                chain(at + file.first_version as usize, |it: &NeededVersion| it.next)
            })
        };
        let (_, version) = versions.find(|(_, it)| it.index == self.version_index(symbol))?;
        Some(version.hash)
    }
}
