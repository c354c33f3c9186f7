//! What the addresses of one executable or library stand for.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustc_hash::FxHashMap;

use crate::mapping::{Elf, map};
use crate::{DebugFile, Frame, Place, Sources, demangle, start_up, stubs};

/// Few, for all ranks of a node name their samples at once. `None` if no thread can be started.
pub(crate) static READERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
    ThreadPoolBuilder::new().num_threads(threads).build().ok()
});

/// An ELF file whose code has run.
pub struct Image {
    path: PathBuf,
    bytes: Box<dyn AsRef<[u8]>>,
}

pub(crate) struct Symbol<'a> {
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) name: &'a [u8],
}

/// What a function is named after.
enum Name<'a> {
    Symbol(&'a [u8]),
    StubOf(&'a str),
    None,
}

impl Image {
    /// `None` if there is no ELF file at `path`.
    pub fn open(path: &Path) -> Option<Self> {
        Self::new(path, map(path)?)
    }

    /// A file that is on no disk, such as the vDSO. `None` if it is not ELF.
    pub fn new(path: &Path, bytes: impl AsRef<[u8]> + 'static) -> Option<Self> {
        Elf::parse(bytes.as_ref()).ok()?;
        Some(Self { path: path.to_owned(), bytes: Box::new(bytes) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn elf(&self) -> Elf<'_> {
        Elf::parse((*self.bytes).as_ref()).expect("it was parsed before")
    }

    /// In hexadecimal; empty if it has none.
    pub fn build_id(&self) -> String {
        let id = self.elf().build_id().ok().flatten().unwrap_or_default();
        id.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// The addresses of the segment that holds `address`, and its offset in the file.
    pub fn segment_at(&self, address: u64) -> Option<(Range<u64>, u64)> {
        self.elf().segments().find_map(|segment| {
            let range = segment.address()..segment.address().saturating_add(segment.size());
            range.contains(&address).then_some((range, segment.file_range().0))
        })
    }

    /// The source place of each of `addresses`. At the start of a function, that is the function's.
    pub fn places(&self, addresses: &[u64]) -> Vec<Option<Place>> {
        let (path, bytes) = (&self.path, (*self.bytes).as_ref());
        let debug_file = DebugFile::find(path, bytes);
        let read = || Sources::open(path, bytes, debug_file.as_ref()).few_places(addresses);
        READERS.as_ref().map_or_else(|| vec![None; addresses.len()], |pool| pool.install(read))
    }

    /// The frames at each of `addresses`: its function, then the calls that were inlined there.
    /// A function without a symbol is named by its start, as in `libz.so.1+0x3b20`.
    pub fn frames(&self, addresses: &[u64]) -> Vec<Vec<Frame>> {
        let elf = self.elf();
        let debug_file = DebugFile::find(&self.path, elf.data());
        let debug_elf = debug_file.as_ref().and_then(|file| Elf::parse(file.bytes()).ok());
        let symbols = symbols([&elf].into_iter().chain(&debug_elf));
        let unwind_tables = UnwindTables::of(&elf);
        let targets = LazyCell::new(|| stubs::targets(&elf));
        let main = LazyCell::new(|| start_up::main_in(&elf));

        let function_at = |address: u64| {
            let before = &symbols[..symbols.partition_point(|symbol| symbol.start <= address)];
            // A function can hold a few smaller ones, which are its other entries.
            if let Some(symbol) = before.iter().rev().take(4).find(|symbol| address < symbol.end) {
                return (symbol.start, Name::Symbol(symbol.name));
            }
            if let Some((start, slot)) = stubs::stub_at(&elf, address)
                && let Some(target) = targets.get(&slot)
            {
                return (start, Name::StubOf(target));
            }
            let entry = unwind_tables.as_ref().and_then(|tables| tables.last_from(address));
            // A function in assembly may have no size. It goes on until another thing begins.
            let sizeless = before.last().filter(|symbol| {
                symbol.start == symbol.end
                    && entry.as_ref().is_none_or(|entry| match entry.contains(&address) {
                        true => entry.start == symbol.start,
                        false => entry.end <= symbol.start,
                    })
                    && elf.sections().any(|section| {
                        section.address() <= symbol.start
                            && address - section.address() < section.size()
                            && section.kind() == SectionKind::Text
                    })
            });
            let start = entry.filter(|entry| entry.contains(&address)).map(|entry| entry.start);
            let unnamed = (start.unwrap_or(address), Name::None);
            sizeless.map_or(unnamed, |symbol| (symbol.start, Name::Symbol(symbol.name)))
        };
        let mut names = FxHashMap::<u64, Arc<str>>::default();
        let mut name_at = |address: u64| {
            let (start, name) = function_at(address);
            let spell = || match name {
                Name::Symbol(name) => demangle(&String::from_utf8_lossy(name)).into(),
                Name::StubOf(target) => format!("{}@plt", demangle(target)).into(),
                Name::None if *main == Some(start) => "main".into(),
                Name::None => nameless(&self.path, start).into(),
            };
            names.entry(start).or_insert_with(spell).clone()
        };
        let (path, bytes) = (&self.path, elf.data());
        let read = || Sources::open(path, bytes, debug_file.as_ref()).frames(addresses);
        let from_dwarf =
            READERS.as_ref().map_or_else(|| vec![None; addresses.len()], |pool| pool.install(read));
        let complete = |(&address, frames): (&u64, Option<Vec<Frame>>)| {
            let mut frames = frames.unwrap_or_else(|| vec![Frame::default()]);
            frames[0].function = name_at(address);
            frames
        };
        addresses.iter().zip(from_dwarf).map(complete).collect()
    }
}

/// What stands for the code at `address` in a file that gives it no name.
pub fn nameless(path: &Path, address: u64) -> String {
    format!("{}+{address:#x}", path.file_name().unwrap_or_default().display())
}

/// The functions by address. Of several names for one, that which a programmer would write stays.
pub(crate) fn symbols<'a: 'e, 'e>(files: impl Iterator<Item = &'e Elf<'a>>) -> Vec<Symbol<'a>> {
    let mut ranked = Vec::new();
    for symbol in files.flat_map(|elf| elf.symbols().chain(elf.dynamic_symbols())) {
        let (start, size) = (symbol.address(), symbol.size());
        let is_code =
            symbol.kind() == SymbolKind::Text || (symbol.kind() == SymbolKind::Unknown && size > 0);
        let versioned = symbol.name_bytes().unwrap_or_default();
        let name = versioned.split(|&byte| byte == b'@').next().unwrap_or_default();
        if is_code && !symbol.is_undefined() && !name.is_empty() {
            let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
            let rank = (start, Reverse(size), symbol.is_local(), underscores, name.len());
            ranked.push((rank, Symbol { start, end: start.saturating_add(size), name }));
        }
    }
    ranked.sort_unstable_by_key(|(rank, symbol)| (*rank, symbol.name));
    ranked.dedup_by_key(|(_, symbol)| symbol.start);
    ranked.into_iter().map(|(_, symbol)| symbol).collect()
}

/// Says where the functions of a stripped file begin.
pub(crate) struct UnwindTables<'a> {
    bases: BaseAddresses,
    header: gimli::ParsedEhFrameHdr<crate::sections::Reader<'a>>,
    entries: EhFrame<crate::sections::Reader<'a>>,
}

impl<'a> UnwindTables<'a> {
    pub(crate) fn of(elf: &Elf<'a>) -> Option<Self> {
        let header = elf.section_by_name(".eh_frame_hdr")?;
        let entries = elf.section_by_name(".eh_frame")?;
        let bases = BaseAddresses::default()
            .set_eh_frame_hdr(header.address())
            .set_eh_frame(entries.address());
        let header = EhFrameHdr::new(header.data().ok()?, LittleEndian).parse(&bases, 8).ok()?;
        Some(Self { bases, header, entries: EhFrame::new(entries.data().ok()?, LittleEndian) })
    }

    /// The addresses of every function.
    pub(crate) fn all(&self) -> Vec<Range<u64>> {
        let Some(table) = self.header.table() else { return Vec::new() };
        let mut rows = table.iter(&self.bases);
        let starts = std::iter::from_fn(|| rows.next().ok().flatten());
        starts.filter_map(|(start, _)| self.last_from(start.direct().ok()?)).collect()
    }

    /// The last function that begins at or before `address`.
    fn last_from(&self, address: u64) -> Option<Range<u64>> {
        let table = self.header.table()?;
        let offset = table.pointer_to_offset(table.lookup(address, &self.bases).ok()?).ok()?;
        let entry =
            self.entries.fde_from_offset(&self.bases, offset, EhFrame::cie_from_offset).ok()?;
        Some(entry.initial_address()..entry.end_address()).filter(|range| range.start <= address)
    }
}
