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
        let starts = &body.survey.table_starts;
        let later = &starts[starts.partition_point(|&start| start <= base)..];
        let next_table = later.first().copied().unwrap_or(OldAddress(u64::MAX));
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
        if format == Format::Pointer && checked_count.is_none() {
            table.extend_backwards(body);
        }
        Some(table)
    }

    /// For `goto *table[index + 2]`, the compiler adds the constant to the table's address.
    fn extend_backwards(&mut self, body: &Body) {
        let before = (1..).map_while(|back: i64| self.entry_at(body, self.base.offset(-8 * back)));
        let mut entries: Vec<_> = before
            .take_while(|entry| matches!(entry, Entry::Own(_) | Entry::Foreign(OldAddress(0))))
            .collect();
        while entries.pop_if(|entry| matches!(entry, Entry::Foreign(_))).is_some() {}
        self.start = self.base.offset(-8 * entries.len() as i64);
        entries.reverse();
        entries.append(&mut self.entries);
        self.entries = entries;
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

    pub fn targets(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Own(index) => Some(*index),
            Entry::Foreign(_) => None,
        })
    }
}

/// Whether the entry is null, or the end of a part, where compilers send impossible cases.
fn is_hole(body: &Body, entry: Entry) -> bool {
    let Entry::Foreign(target) = entry else { return false };
    target.0 == 0 || body.parts.iter().any(|part| part.range.end == target)
}
