//! The file to rewrite: mapped, checked once, and then read by address.
//!
//! [`Input::open`] refuses whatever cannot be rewritten, and proves that every segment, section and
//! dynamic table lies inside the file, so that the accessors need not fail.

mod admission;
mod contents;
mod dynamic;
mod headers;
mod libraries;
mod notes;
mod relocations;
mod symbols;
mod tokens;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::elf;
use rocprof_sys_symbols::DebugFile;

use crate::address::{FileOffset, OldAddress};
use crate::error::{Error, Problem, Result};
use contents::Contents;
pub(crate) use contents::FileIdentity;
pub use dynamic::Dynamic;
pub(crate) use dynamic::{DT_RELR, DynamicTable};
pub(crate) use headers::{Headers, symbol_table};
pub use headers::{Section, Segment};
pub use libraries::Library;
pub use relocations::Relocation;
pub use symbols::Symbol;
pub(crate) use tokens::{Token, substitute};

/// How a file is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A program that runs at its link-time addresses.
    FixedExecutable,
    /// A program that runs at any address.
    PositionIndependentExecutable,
    /// A shared library.
    Library,
}

/// A dynamically linked x86-64 ELF executable or shared library.
pub struct Input {
    path: PathBuf,
    contents: Contents,
    headers: Headers,
    dynamic: Dynamic,
    relocations: OnceLock<Vec<Relocation>>,
    main: OnceLock<Option<u64>>,
    /// The separate debug file and its sections.
    debug: OnceLock<Option<(DebugFile, Vec<Section>)>>,
}

impl Input {
    /// Maps the file at `path`, and refuses it if it cannot be rewritten.
    pub fn open(path: &Path) -> Result<Self> {
        Self::inspect(path)?.admitted()
    }

    /// Maps any dynamic x86-64 file for reading, even one that [`Input::open`] would refuse.
    pub fn inspect(path: &Path) -> Result<Self> {
        Contents::map(path)
            .and_then(|contents| Self::parse(path, contents))
            .map_err(|problem| Error::new(path, problem))
    }

    /// As [`Input::open`], for a file that is in memory. Messages call it `path`.
    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        Self::parse(path, Contents::Owned(bytes))
            .map_err(|problem| Error::new(path, problem))?
            .admitted()
    }

    fn parse(path: &Path, contents: Contents) -> std::result::Result<Self, Problem> {
        admission::check_format(&contents)?;
        let headers = Headers::parse(&contents)?;
        admission::check_headers(&headers, &contents)?;
        let dynamic = Dynamic::parse(&headers, &contents)?;
        let (relocations, main, debug) = Default::default();
        Ok(Self { path: path.to_owned(), contents, headers, dynamic, relocations, main, debug })
    }

    fn admitted(self) -> Result<Self> {
        admission::check_linking(&self).map_err(|problem| self.error(problem))?;
        Ok(self)
    }

    /// The path that the file was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An error about this file.
    pub fn error(&self, problem: Problem) -> Error {
        Error::new(&self.path, problem)
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.contents
    }

    /// Which file this is on disk, and its permissions.
    pub(crate) fn identity(&self) -> Option<FileIdentity> {
        self.contents.identity()
    }

    /// Lets go of the memory behind the parts that have been read. They can still be read again.
    pub(crate) fn release_pages(&self) {
        self.contents.release_pages();
    }

    pub(crate) fn headers(&self) -> &Headers {
        &self.headers
    }

    /// Whether this is a program or a library.
    pub fn kind(&self) -> Kind {
        // Old linkers do not set the flag, and a few libraries can be run.
        let flagged = self.dynamic.has_flag(elf::DT_FLAGS_1, elf::DF_1_PIE);
        if self.headers.file_type == elf::ET_EXEC {
            Kind::FixedExecutable
        } else if flagged || (self.interpreter().is_some() && self.soname().is_none()) {
            Kind::PositionIndependentExecutable
        } else {
            Kind::Library
        }
    }

    /// Whether the loader chooses where the file lies.
    pub fn is_position_independent(&self) -> bool {
        self.kind() != Kind::FixedExecutable
    }

    /// Where the kernel or the loader starts the program, with no return address on the stack.
    pub fn entry(&self) -> Option<OldAddress> {
        Some(self.headers.entry).filter(|entry| entry.0 != 0)
    }

    /// The path of the dynamic loader that the file asks for.
    pub fn interpreter(&self) -> Option<&[u8]> {
        let segment = self.headers.segment(elf::PT_INTERP)?;
        Some(string_at(segment.bytes(self.bytes()), 0))
    }

    /// The program headers, in the file's order.
    pub fn segments(&self) -> &[Segment] {
        &self.headers.segments
    }

    /// The section headers by index, the null one included. A file may have none.
    pub fn sections(&self) -> &[Section] {
        &self.headers.sections
    }

    /// The first section called `name`.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections().iter().find(|section| section.name == name)
    }

    /// A section's bytes as they are stored, which may be compressed. `.bss` has none.
    pub fn section_bytes(&self, section: &Section) -> &[u8] {
        section.bytes(self.bytes())
    }

    /// Where the byte at `address` is stored, if it is.
    pub fn offset_of(&self, address: OldAddress) -> Option<FileOffset> {
        self.headers.stored_from(address).map(|stored| FileOffset(stored.start as u64))
    }

    /// The bytes from `address` to the end of what its segment stores.
    pub fn bytes_from(&self, address: OldAddress) -> Option<&[u8]> {
        self.bytes().get(self.headers.stored_from(address)?)
    }

    /// The `length` bytes at `address`, if one segment stores them all.
    pub fn bytes_at(&self, address: OldAddress, length: u64) -> Option<&[u8]> {
        self.bytes_from(address)?.get(..length as usize)
    }

    /// The executable sections, or segments in a file without sections, in order of address.
    pub fn code_ranges(&self) -> &[Range<OldAddress>] {
        &self.headers.code
    }

    /// From the first byte of code to the last.
    pub(crate) fn code_span(&self) -> Range<OldAddress> {
        let ends = self.code_ranges().first().zip(self.code_ranges().last());
        ends.map(|(first, last)| first.start..last.end).unwrap_or_default()
    }

    /// Whether `address` is in one of the [`Input::code_ranges`].
    pub fn is_code(&self, address: OldAddress) -> bool {
        let code = self.code_ranges();
        code.get(code.partition_point(|range| range.end <= address))
            .is_some_and(|range| range.contains(&address))
    }

    /// Whether the program cannot change the byte at `address` once it has been relocated.
    pub fn is_constant(&self, address: OldAddress) -> bool {
        self.segments().iter().any(|segment| {
            let protected = match segment.kind {
                elf::PT_LOAD => segment.flags & elf::PF_W == 0,
                kind => kind == elf::PT_GNU_RELRO,
            };
            protected && segment.addresses().contains(&address)
        })
    }

    /// The address and bytes of the index that unwinders search.
    pub fn eh_frame_hdr(&self) -> Option<(OldAddress, &[u8])> {
        let segment = self.headers.segment(elf::PT_GNU_EH_FRAME)?;
        Some((segment.address, self.bytes_at(segment.address, segment.file_size)?))
    }

    /// The dynamic section.
    pub fn dynamic(&self) -> &Dynamic {
        &self.dynamic
    }

    /// The GNU build ID.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.build_id_note().map(|note| note.description)
    }

    pub(crate) fn build_id_note(&self) -> Option<notes::Note<'_>> {
        self.notes().find(|note| note.owner == b"GNU" && note.kind == elf::NT_GNU_BUILD_ID)
    }

    /// The separate debug file, which is looked for on first use.
    pub fn debug_file(&self) -> Option<&DebugFile> {
        self.debug().map(|(file, _)| file)
    }

    fn debug(&self) -> Option<&(DebugFile, Vec<Section>)> {
        let find = || {
            let file = DebugFile::find(&self.path, self.bytes())?;
            let sections = headers::named_sections(file.bytes()).ok()?;
            Some((file, sections))
        };
        self.debug.get_or_init(find).as_ref()
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = notes::Note<'_>> {
        notes::all(&self.headers, self.bytes())
    }
}

/// The string at `offset` of a string table, without its NUL; empty if there is none.
pub(crate) fn string_at(table: &[u8], offset: u64) -> &[u8] {
    let rest = table.get(offset as usize..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}

/// The whole records at the start of `bytes`.
pub(crate) fn records<T: object::Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(all, _)| all)
}
