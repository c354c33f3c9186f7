//! The dynamic section and the tables that it points to, read as the loader reads them: through
//! the program headers, with no help from sections.

use std::ops::Range;

use object::elf::{self, Dyn64, Rela64, Sym64};
use object::{LittleEndian as LE, U32};

use super::{Headers, Input, Segment, records, string_at};
use crate::address::OldAddress;
use crate::error::Problem;

const DT_RELRSZ: u32 = 35;
pub(crate) const DT_RELR: u32 = 36;
/// Android's packed relocations, which lld can write for any target.
const DT_ANDROID_RELA: u32 = 0x6000_0011;

/// A table that the dynamic section points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DynamicTable {
    Strings,
    Symbols,
    Versions,
    Hash,
    GnuHash,
    Relocations,
    PltRelocations,
    PackedRelocations,
}

impl DynamicTable {
    /// The tag of the entry that holds its address.
    pub fn tag(self) -> u32 {
        match self {
            Self::Strings => elf::DT_STRTAB,
            Self::Symbols => elf::DT_SYMTAB,
            Self::Versions => elf::DT_VERSYM,
            Self::Hash => elf::DT_HASH,
            Self::GnuHash => elf::DT_GNU_HASH,
            Self::Relocations => elf::DT_RELA,
            Self::PltRelocations => elf::DT_JMPREL,
            Self::PackedRelocations => DT_RELR,
        }
    }
}

/// The entries of the dynamic section.
pub struct Dynamic {
    segment: Segment,
    entries: Vec<(u64, u64)>,
    /// Where each [`DynamicTable`] is stored; empty if the file has none.
    tables: [Range<usize>; 8],
}

impl Dynamic {
    /// The tags and values before `DT_NULL`.
    pub fn entries(&self) -> &[(u64, u64)] {
        &self.entries
    }

    /// The value of a `DT_*` tag. As in the loader, the last entry wins.
    pub fn value(&self, tag: u32) -> Option<u64> {
        self.entries.iter().rfind(|entry| entry.0 == u64::from(tag)).map(|entry| entry.1)
    }

    /// The value of a `DT_*` tag that holds an address.
    pub fn address(&self, tag: u32) -> Option<OldAddress> {
        self.value(tag).map(OldAddress)
    }

    /// Whether the value of `tag` has the bit `flag`.
    pub fn has_flag(&self, tag: u32, flag: u32) -> bool {
        self.value(tag).is_some_and(|flags| flags & u64::from(flag) != 0)
    }

    pub(crate) fn segment(&self) -> &Segment {
        &self.segment
    }

    pub(super) fn parse(headers: &Headers, file: &[u8]) -> Result<Self, Problem> {
        let segment = headers.segment(elf::PT_DYNAMIC).ok_or(Problem::Static)?;
        let stored = (headers.stored_from(segment.address))
            .filter(|stored| stored.start as u64 == segment.offset.0)
            .filter(|stored| stored.len() as u64 >= segment.file_size)
            .ok_or_else(|| Problem::damaged("its dynamic section is not loaded"))?;
        let entries = records::<Dyn64<LE>>(&file[stored][..segment.file_size as usize])
            .iter()
            .map(|entry| (entry.d_tag.get(LE), entry.d_val.get(LE)))
            .take_while(|entry| entry.0 != u64::from(elf::DT_NULL));
        let mut dynamic =
            Self { segment: *segment, entries: entries.collect(), tables: Default::default() };
        if dynamic.value(elf::DT_REL).or(dynamic.value(DT_ANDROID_RELA)).is_some() {
            let feature = "its relocations are in a format that glibc does not read on x86-64";
            return Err(Problem::Unsupported(feature.to_owned()));
        }
        dynamic.locate_tables(headers, file)?;
        Ok(dynamic)
    }

    fn locate_tables(&mut self, headers: &Headers, file: &[u8]) -> Result<(), Problem> {
        use DynamicTable::*;
        for (table, size_tag) in [
            (Strings, elf::DT_STRSZ),
            (Relocations, elf::DT_RELASZ),
            (PltRelocations, elf::DT_PLTRELSZ),
            (PackedRelocations, DT_RELRSZ),
        ] {
            self.locate(table, self.value(size_tag).unwrap_or(0), headers)?;
        }
        // Some linkers count the PLT's relocations as the tail of the others.
        let plt = self.tables[PltRelocations as usize].clone();
        let others = &mut self.tables[Relocations as usize];
        if others.end == plt.end && others.start <= plt.start {
            others.end = plt.start;
        }

        let words = |table: DynamicTable| {
            let stored = self.address(table.tag()).and_then(|start| headers.stored_from(start));
            stored.map(|stored| records::<U32<LE>>(&file[stored]))
        };
        let damaged = || Problem::damaged("a symbol hash table is malformed");
        let hash = words(Hash).map(|words| measure_hash(words).ok_or_else(damaged));
        let gnu_hash = words(GnuHash).map(|words| measure_gnu_hash(words).ok_or_else(damaged));
        let hash = hash.transpose()?.unwrap_or_default();
        let gnu_hash = gnu_hash.transpose()?.unwrap_or_default();
        self.locate(Hash, hash.bytes, headers)?;
        self.locate(GnuHash, gnu_hash.bytes, headers)?;

        let symbols = self.count_symbols(headers, file, hash.symbols.max(gnu_hash.symbols));
        self.locate(Symbols, symbols * size_of::<Sym64<LE>>() as u64, headers)?;
        self.locate(Versions, symbols * 2, headers)?;
        if self.tables[Symbols as usize].is_empty() || self.tables[Strings as usize].is_empty() {
            return Err(Problem::damaged("it has no dynamic symbol table"));
        }
        Ok(())
    }

    fn locate(&mut self, table: DynamicTable, size: u64, headers: &Headers) -> Result<(), Problem> {
        if let Some(address) = self.address(table.tag()).filter(|_| size > 0) {
            let stored = (headers.stored_from(address))
                .filter(|stored| stored.len() as u64 >= size)
                .ok_or_else(|| {
                    Problem::damaged(format!("the dynamic table at {address} is not loaded"))
                })?;
            self.tables[table as usize] = stored.start..stored.start + size as usize;
        }
        Ok(())
    }

    /// No entry gives the number of symbols. Without a section header, it is the number that the
    /// hash tables and the relocations can reach.
    fn count_symbols(&self, headers: &Headers, file: &[u8], hashed: u64) -> u64 {
        let section = headers.sections.iter().find(|section| {
            section.kind == elf::SHT_DYNSYM && Some(section.address) == self.address(elf::DT_SYMTAB)
        });
        if let Some(section) = section {
            return section.size / size_of::<Sym64<LE>>() as u64;
        }
        [DynamicTable::Relocations, DynamicTable::PltRelocations]
            .iter()
            .flat_map(|&table| records::<Rela64<LE>>(&file[self.tables[table as usize].clone()]))
            .map(|relocation| u64::from(relocation.r_sym(LE, false)) + 1)
            .fold(hashed.max(1), u64::max)
    }
}

#[derive(Default)]
struct HashExtent {
    bytes: u64,
    symbols: u64,
}

fn measure_hash(words: &[U32<LE>]) -> Option<HashExtent> {
    let [buckets, symbols] = words.first_chunk()?.map(|word| u64::from(word.get(LE)));
    Some(HashExtent { bytes: 4 * (2 + buckets + symbols), symbols })
}

/// The table ends with the chain of the highest bucket, whose last word is odd.
fn measure_gnu_hash(words: &[U32<LE>]) -> Option<HashExtent> {
    let [buckets, unhashed, filter, _] = words.first_chunk()?.map(|word| word.get(LE) as usize);
    let chains_start = 4 + 2 * filter + buckets;
    let buckets = words.get(chains_start - buckets..chains_start)?;
    let hashed = match buckets.iter().map(|bucket| bucket.get(LE) as usize).max() {
        None | Some(0) => 0,
        Some(last) => {
            let last = last.checked_sub(unhashed)?;
            let chain = words.get(chains_start + last..)?;
            last + chain.iter().position(|word| word.get(LE) & 1 != 0)? + 1
        }
    };
    let (bytes, symbols) = (4 * (chains_start + hashed), unhashed + hashed);
    Some(HashExtent { bytes: bytes as u64, symbols: symbols as u64 })
}

impl Input {
    pub(crate) fn dynamic_table(&self, table: DynamicTable) -> &[u8] {
        &self.bytes()[self.dynamic.tables[table as usize].clone()]
    }

    pub(crate) fn dynamic_string(&self, offset: u64) -> &[u8] {
        string_at(self.dynamic_table(DynamicTable::Strings), offset)
    }

    /// The names of the libraries that the file needs, in the order that they are searched.
    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        (self.dynamic.entries.iter())
            .filter(|entry| entry.0 == u64::from(elf::DT_NEEDED))
            .map(|entry| self.dynamic_string(entry.1))
    }

    /// The name that other files know this library by.
    pub fn soname(&self) -> Option<&[u8]> {
        self.dynamic.value(elf::DT_SONAME).map(|offset| self.dynamic_string(offset))
    }

    /// The tag and text of the run path that counts: `DT_RUNPATH` hides `DT_RPATH`.
    pub(crate) fn run_path(&self) -> Option<(u32, &[u8])> {
        [elf::DT_RUNPATH, elf::DT_RPATH]
            .into_iter()
            .find_map(|tag| Some((tag, self.dynamic_string(self.dynamic.value(tag)?))))
    }
}
