//! Reads a jump table, whose length nothing states.
//!
//! A bounds check before the jump is often missing or far away, so the length is not taken from one.
//! Instead the table is read for as long as it *may* go on. Reading too much is harmless: an entry
//! that is not one of the function's instructions is copied with its old meaning.

use super::Body;
use crate::address::OldAddress;
use crate::input::Input;

/// After this many entries in a row that lead out of the function, the table has ended.
const MAX_FOREIGN_RUN: usize = 256;
/// Compilers make no table for a smaller `switch`, so such a comparison is about something else.
const MIN_CASES: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// Four bytes: the distance from the table's start. Compilers use it in relocatable code.
    Relative,
    /// Eight bytes: an address. Used for a switch in fixed code, and for computed goto.
    Pointer,
}

impl Format {
    pub const ALL: [Self; 2] = [Self::Relative, Self::Pointer];

    pub fn entry_size(self) -> u64 {
        match self {
            Self::Relative => 4,
            Self::Pointer => 8,
        }
    }

    /// What a table at `base` would lead to, for as long as that is code.
    pub fn targets(self, input: &Input, base: OldAddress) -> impl Iterator<Item = OldAddress> {
        (0..).map_while(move |index| self.target(input, base, base + index * self.entry_size()))
    }

    fn target(self, input: &Input, base: OldAddress, slot: OldAddress) -> Option<OldAddress> {
        let target = match self {
            Self::Relative => {
                base.offset(i32::from_le_bytes(*input.bytes_from(slot)?.first_chunk()?).into())
            }
            Self::Pointer => input.pointer_at(slot)?,
        };
        // The label of a case that cannot happen may be the end of the section.
        (input.is_code(target) || input.is_code(target.offset(-1))).then_some(target)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    /// The index of one of the function's instructions.
    Own(u32),
    /// Anything else: a case that cannot happen, a null pointer, or data after the table.
    Foreign(OldAddress),
}

#[derive(Debug)]
pub(crate) struct JumpTable {
    pub format: Format,
    /// The address that the code indexes from.
    pub base: OldAddress,
    /// The address of the first entry, which is lower if the index may be negative.
    pub start: OldAddress,
    pub entries: Vec<Entry>,
}

impl JumpTable {
    /// Reads the table at `base`, if it is constant and starts by leading into the function.
    /// `checked_count` is what a comparison before the jump suggests for its length.
    pub(super) fn read(
        body: &Body,
        format: Format,
        base: OldAddress,
        checked_count: Option<u64>,
    ) -> Option<Self> {
        let size = format.entry_size();
        let mut table = Self { format, base, start: base, entries: Vec::new() };
        let next_table = table.next_table(body);
        let is_confirmed = checked_count.is_some_and(|count| base + count * size == next_table);

        let mut foreign_run = 0;
        let mut slot = base;
        while let Some(entry) = table.entry_at(body, slot) {
            // What looks like the next table may be `array - 1`, so our own entries overrule it.
            let is_own = matches!(entry, Entry::Own(_) | Entry::Foreign(OldAddress(0)));
            if slot >= next_table && (is_confirmed || !is_own) || foreign_run > MAX_FOREIGN_RUN {
                break;
            }
            foreign_run = if is_own || is_hole(body, entry) { 0 } else { foreign_run + 1 };
            table.entries.push(entry);
            slot += size;
        }
        while table.entries.pop_if(|entry| *entry == Entry::Foreign(OldAddress(0))).is_some() {}

        // A table of functions, even one that starts with this function, is for tail calls.
        let first = table.entries.iter().find(|&&entry| match entry {
            Entry::Own(_) => true,
            Entry::Foreign(target) => !is_hole(body, entry) && body.survey.at(target).is_some(),
        })?;
        if !matches!(first, Entry::Own(1..)) {
            return None;
        }
        let length = table.entries.len() as u64;
        let is_whole = checked_count.is_some_and(|count| (MIN_CASES..=length).contains(&count));
        if format == Format::Pointer && !is_whole {
            table.extend(body);
        }
        Some(table)
    }

    /// Takes in the labels on either side. An index may be negative, as in `goto *table[last - i]`,
    /// and labels that are fields of records have other data between them.
    fn extend(&mut self, body: &Body) {
        let end = self.base + 8 * self.entries.len() as u64;
        self.entries.extend(self.up_to_last_label(body, end, 8));
        let before = self.up_to_last_label(body, self.base.offset(-8), -8);
        self.start = self.base.offset(-8 * before.len() as i64);
        self.entries.splice(..0, before.into_iter().rev());
    }

    fn up_to_last_label(&self, body: &Body, first: OldAddress, step: i64) -> Vec<Entry> {
        let slot = |index: usize| first.offset(step * index as i64);
        let is_label = |&index: &usize| {
            let target = body.survey.input.pointer_at(slot(index));
            target.and_then(|target| body.index_of(target)).is_some_and(|at| at != 0)
                && body.survey.input.is_constant(slot(index))
        };
        let mut count = 0;
        while let Some(label) = (count..=count + MAX_FOREIGN_RUN).find(is_label) {
            count = label + 1;
        }
        let entry = |index| self.entry_at(body, slot(index));
        (0..count).map(|index| entry(index).unwrap_or(Entry::Foreign(OldAddress(0)))).collect()
    }

    /// The entry in `slot`, unless what is there cannot be one.
    fn entry_at(&self, body: &Body, slot: OldAddress) -> Option<Entry> {
        let input = body.survey.input;
        let bytes = input.bytes_at(slot, self.format.entry_size())?;
        if !input.is_constant(slot) {
            return None;
        }
        if bytes == [0; 8] && input.relocations_in(slot..slot + 8).is_empty() {
            return Some(Entry::Foreign(OldAddress(0)));
        }
        let target = self.format.target(input, self.base, slot)?;
        Some(body.index_of(target).map_or(Entry::Foreign(target), Entry::Own))
    }

    fn next_table(&self, body: &Body) -> OldAddress {
        let starts = &body.survey.table_starts;
        let later = &starts[starts.partition_point(|&start| start <= self.base)..];
        later.first().copied().unwrap_or(OldAddress(u64::MAX))
    }

    pub fn targets(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().filter_map(Entry::index)
    }

    /// The targets, less those that were probably read from a neighbouring table.
    pub(super) fn likely_targets(&self, body: &Body) -> impl Iterator<Item = u32> {
        let count = |bytes: u64| (bytes / self.format.entry_size()) as usize;
        let from_base = self.entries.iter().skip(count(self.base - self.start));
        from_base.take(count(self.next_table(body) - self.base)).filter_map(Entry::index)
    }
}

impl Entry {
    fn index(&self) -> Option<u32> {
        match self {
            Self::Own(index) => Some(*index),
            Self::Foreign(_) => None,
        }
    }
}

/// Whether the entry is null, or the end of a part, where compilers send impossible cases.
fn is_hole(body: &Body, entry: Entry) -> bool {
    let Entry::Foreign(target) = entry else { return false };
    target.0 == 0 || body.parts.iter().any(|part| part.range.end == target)
}
