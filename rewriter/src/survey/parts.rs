//! Finds the ranges of code: one for each unwind entry, and one for each symbol that has none.

use std::ops::Range;

use object::elf;
use rustc_hash::FxHashMap;

use super::{Name, Obstacle};
use crate::address::OldAddress;
use crate::input::{Input, Symbol};
use crate::unwind::{Fde, Frames};

const MAX_PART_SIZE: u64 = 256 << 20;

/// A contiguous range of code: a whole function, or its hot or cold part.
pub(crate) struct Part<'input> {
    pub range: Range<OldAddress>,
    /// An index into [`Frames::fdes`].
    pub fde: Option<u32>,
    /// The best one first. Those of an entry move to its function.
    pub names: Vec<Name<'input>>,
    pub is_exported: bool,
    pub obstacle: Option<Obstacle>,
}

/// Every part, in order of address and without overlaps.
pub(crate) struct Parts<'input> {
    pub all: Vec<Part<'input>>,
    by_start: FxHashMap<OldAddress, u32>,
    starts: Vec<OldAddress>,
    /// The sections of the PLT.
    stubs: Vec<Range<OldAddress>>,
    /// Function symbols that start no part: they have no size, or lie inside one.
    pub other_symbols: Vec<Symbol<'input>>,
}

impl<'input> Parts<'input> {
    pub fn find(input: &'input Input, frames: &Frames) -> Self {
        let stubs: Vec<_> = (input.sections().iter())
            .filter(|section| section.name.starts_with(".plt") || section.name == ".iplt")
            .map(|section| section.addresses())
            .collect();
        let is_ours = |start: OldAddress| {
            input.is_code(start) && !stubs.iter().any(|stubs| stubs.contains(&start))
        };
        let mut all: Vec<Part> = (frames.fdes().iter().zip(0..))
            .filter(|(fde, _)| is_ours(fde.start) && fde.start < fde.end)
            .map(|(fde, index)| Part::new(fde.start..fde.end, Some(index), obstacle_in(fde)))
            .collect();

        let symbols = function_symbols(input, is_ours);
        let bare = parts_without_unwind_entry(&all, &symbols);
        // Unless the compiler was told to leave unwind entries out, code without one is somebody's
        // assembly or a virtual machine's built-ins, and may follow rules of its own.
        let obstacle = (bare.len() < all.len()).then_some(Obstacle::HandWritten);
        all.extend(bare.into_iter().map(|range| Part::new(range, None, obstacle)));
        all.sort_by_key(|part| part.range.start);
        check_ranges(input, &mut all);

        let starts: Vec<_> = all.iter().map(|part| part.range.start).collect();
        let by_start = starts.iter().copied().zip(0..).collect();
        let mut parts = Self { all, by_start, starts, stubs, other_symbols: Vec::new() };
        parts.name(symbols);
        if let Some(index) = input.entry().and_then(|entry| parts.starting_at(entry))
            && input.interpreter().is_some()
        {
            parts.all[index].obstacle = Some(Obstacle::Outermost);
        }
        parts.exclude_ocaml(input);
        parts
    }

    pub fn starting_at(&self, address: OldAddress) -> Option<usize> {
        self.by_start.get(&address).map(|&index| index as usize)
    }

    pub fn containing(&self, address: OldAddress) -> Option<usize> {
        self.starting_at(address).or_else(|| {
            let index = self.first_after(address).checked_sub(1)?;
            self.all[index].range.contains(&address).then_some(index)
        })
    }

    /// Whether `address` is an entry of the PLT.
    pub fn is_stub(&self, input: &Input, address: OldAddress) -> bool {
        self.stubs.iter().any(|stubs| stubs.contains(&address))
            || input.import_at_stub(address).is_some()
    }

    /// The index of the first part that starts after `address`.
    pub fn first_after(&self, address: OldAddress) -> usize {
        self.starts.partition_point(|&start| start <= address)
    }

    fn name(&mut self, symbols: Vec<(Symbol<'input>, bool)>) {
        for (symbol, is_exported) in symbols {
            let Some(index) = self.starting_at(symbol.address) else {
                self.other_symbols.push(symbol);
                continue;
            };
            let part = &mut self.all[index];
            part.is_exported |= is_exported;
            if let Some(name) = Name::of(&symbol)
                && !part.names.iter().take(8).any(|known| known.text == name.text)
            {
                part.names.reserve_exact(usize::from(part.names.is_empty()));
                part.names.push(name);
            }
        }
        for part in self.all.iter_mut().filter(|part| part.names.len() > 1) {
            part.names.sort_by_key(Name::rank);
            part.names.dedup_by_key(|name| name.text);
        }
    }

    /// OCaml's collector finds each frame's roots by its return address.
    fn exclude_ocaml(&mut self, input: &Input) {
        let mut symbols = input.dynamic_symbols().chain(input.symbols());
        if symbols.any(|symbol| symbol.name == b"caml_frametable") {
            for part in &mut self.all {
                if part.names.first().is_none_or(|name| name.text.starts_with("caml")) {
                    part.obstacle.get_or_insert(Obstacle::ManagedRuntime);
                }
            }
        }
    }
}

impl Part<'_> {
    fn new(range: Range<OldAddress>, fde: Option<u32>, obstacle: Option<Obstacle>) -> Self {
        Self { range, fde, names: Vec::new(), is_exported: false, obstacle }
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Whether its symbol says that a compiler or BOLT split it from a function.
    pub fn is_named_as_cold(&self) -> bool {
        let is_cold = |name: &Name| {
            // In a Rust symbol `..` stands for `::`, and a module may have any of these names.
            let last_path_element = name.text.rsplit("..").next().unwrap_or_default();
            let mut suffixes = last_path_element.split('.').skip(1);
            suffixes.any(|suffix| matches!(suffix, "cold" | "warm" | "eh" | "__part"))
        };
        !self.names.is_empty() && self.names.iter().all(is_cold)
    }
}

fn obstacle_in(fde: &Fde) -> Option<Obstacle> {
    if fde.is_outermost {
        Some(Obstacle::Outermost)
    } else {
        fde.is_signal_frame.then_some(Obstacle::NotCalled)
    }
}

/// Each function symbol and whether it is exported, in order of address and the largest first.
fn function_symbols(
    input: &Input,
    is_ours: impl Fn(OldAddress) -> bool,
) -> Vec<(Symbol<'_>, bool)> {
    let local = input.symbols().map(|symbol| (symbol, false));
    let mut symbols: Vec<_> = (input.dynamic_symbols().map(|symbol| (symbol, true)).chain(local))
        .filter(|(symbol, _)| symbol.is_function() && is_ours(symbol.address))
        .collect();
    symbols.sort_by_key(|(symbol, _)| (symbol.address, !symbol.size));
    symbols
}

fn parts_without_unwind_entry(
    known: &[Part],
    symbols: &[(Symbol, bool)],
) -> Vec<Range<OldAddress>> {
    let mut ranges: Vec<Range<OldAddress>> = Vec::new();
    let mut known = known.iter().map(|part| &part.range).peekable();
    for (symbol, _) in symbols {
        while known.next_if(|range| range.end <= symbol.address).is_some() {}
        let limit = known.peek().map_or(OldAddress(u64::MAX), |range| range.start);
        let end = limit.min(symbol.address + symbol.size);
        if symbol.address < end && ranges.last().is_none_or(|last| last.end <= symbol.address) {
            ranges.push(symbol.address..end);
        }
    }
    ranges
}

/// Cuts each part to the code that is stored for it alone, and marks those that lose bytes.
fn check_ranges(input: &Input, parts: &mut [Part]) {
    let code = input.code_ranges();
    let mut next_start = OldAddress(u64::MAX);
    for part in parts.iter_mut().rev() {
        let start = part.range.start;
        let section_end = code[code.partition_point(|range| range.end <= start)].end;
        let stored = input.bytes_from(start).map_or(0, |bytes| bytes.len() as u64);
        let end = next_start.min(section_end).min(start + stored);
        if part.range.end > end {
            part.range.end = end;
            part.obstacle.get_or_insert(Obstacle::UnknownInstruction);
        }
        if part.size() > MAX_PART_SIZE {
            part.obstacle.get_or_insert(Obstacle::TooLarge);
        }
        next_start = start;
    }
}

impl<'input> Name<'input> {
    pub(super) fn of(symbol: &Symbol<'input>) -> Option<Self> {
        // A version, as in `f@@V2`, is no part of the name.
        let end = memchr::memchr(b'@', symbol.name).unwrap_or(symbol.name.len());
        let text = str::from_utf8(&symbol.name[..end]).ok().filter(|text| !text.is_empty())?;
        let is_indirect = symbol.kind == elf::STT_GNU_IFUNC;
        Some(Self { text, binding: symbol.binding, visibility: symbol.visibility, is_indirect })
    }

    /// Orders aliases: the name that a programmer would look for comes first.
    fn rank(&self) -> (bool, bool, usize, u8, usize, &'input str) {
        let is_mangled = self.text.starts_with("_Z") || self.text.starts_with("_R");
        let underscores = self.text.bytes().take_while(|&byte| byte == b'_').count();
        let binding = match self.binding {
            elf::STB_GLOBAL => 0,
            elf::STB_LOCAL => 2,
            _ => 1,
        };
        let reserved = if is_mangled { 0 } else { underscores };
        (self.is_indirect, self.text.contains('.'), reserved, binding, self.text.len(), self.text)
    }
}
