//! The clones of jump tables, and the loads that read them.

use super::assembler::{Assembler, Label, NOT_ZERO};
use super::cloner::Cloner;
use super::edges::Destination;
use super::fixup::Base;
use super::probes::Stub;
use crate::address::OldAddress;
use crate::survey::{Entry, Format, JumpTable, Load, Obstacle};

/// A position in the clone of one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub piece: u16,
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// The offset is a label's number until the table is resolved.
    New(Place),
    Old(OldAddress),
    Zero,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    /// Four bytes: the distance from the old table's base, which the code still adds.
    FromOldBase(OldAddress),
    /// Four bytes: the distance from the new table's start.
    FromStart,
    /// Eight bytes: an address.
    Pointer,
}

pub(super) struct Table {
    pub encoding: Encoding,
    /// The old address that corresponds to the first slot.
    pub old_start: OldAddress,
    pub slots: Vec<Slot>,
    /// The old table, and the loop whose jumps use this copy.
    original: Option<(usize, Option<u32>)>,
    /// Edges that need loop probes, which lie in the part of the jump.
    edges: Vec<(Label, usize, usize)>,
}

impl Table {
    pub fn new(encoding: Encoding, old_start: OldAddress, slots: Vec<Slot>) -> Self {
        Self { encoding, old_start, slots, original: None, edges: Vec::new() }
    }

    pub fn resolve(&mut self, code: &Assembler) {
        for slot in &mut self.slots {
            if let Slot::New(place) = slot {
                place.offset = code.offset_of(Label(place.offset));
            }
        }
    }
}

impl Cloner<'_> {
    /// Makes the function's tables: first the maps for translation if any, one for each part.
    pub(super) fn plan_tables(&mut self) -> Result<(), Obstacle> {
        self.tables.clear();
        if self.dispatches.need_translation() {
            self.plan_translation();
        }
        for index in 0..self.dispatches.loads.len() {
            let load = self.dispatches.loads[index];
            if self.table_for(load.table, load.jump).is_none() {
                let table = self.clone_table(load.table, load.jump);
                self.tables.push(table);
            }
            if let Some((_, expected)) = load.guard
                && self.constant(expected).is_none()
            {
                self.tables.push(Table::new(
                    Encoding::Pointer,
                    expected,
                    vec![Slot::Old(expected)],
                ));
            }
        }
        if self.tables.len() > usize::from(u16::MAX) { Err(Obstacle::TooLarge) } else { Ok(()) }
    }

    fn table_for(&self, original: usize, jump: usize) -> Option<usize> {
        let wanted = Some((original, self.loops.around(jump)));
        self.tables.iter().position(|table| table.original == wanted)
    }

    /// The table whose one slot holds an old address, for a guard to compare with.
    fn constant(&self, address: OldAddress) -> Option<usize> {
        self.tables.iter().position(|table| {
            table.original.is_none()
                && matches!(table.slots[..], [Slot::Old(held)] if held == address)
        })
    }

    fn clone_table(&mut self, original: usize, jump: usize) -> Table {
        let JumpTable { format, base, start, ref entries } = self.dispatches.tables[original];
        let encoding = match format {
            Format::Relative => Encoding::FromOldBase(base),
            Format::Pointer => Encoding::Pointer,
        };
        let mut table = Table::new(encoding, start, Vec::with_capacity(entries.len()));
        table.original = Some((original, self.loops.around(jump)));
        for &entry in entries {
            let place = |index, label: Label| {
                Slot::New(Place { piece: self.body.part_of(index) as u16, offset: label.0 })
            };
            table.slots.push(match entry {
                Entry::Foreign(target) => Slot::Old(target),
                Entry::Own(to) if !self.crosses_loops(jump, to as usize) => {
                    place(to as usize, Label(to))
                }
                Entry::Own(to) => {
                    let known = table.edges.iter().find(|edge| edge.2 == to as usize).copied();
                    let (label, ..) = known.unwrap_or_else(|| {
                        table.edges.push((self.code.new_label(), jump, to as usize));
                        table.edges[table.edges.len() - 1]
                    });
                    place(jump, label)
                }
            });
        }
        table
    }

    /// Queues the stubs of the table edges that start in the current part.
    pub(super) fn put_table_edges(&mut self) {
        let own = self.body.parts[self.part].instructions.clone();
        for &(label, from, to) in self.tables.iter().flat_map(|table| &table.edges) {
            if own.contains(&from) {
                self.stubs.push(Stub::TableEdge { label, from, to: Destination::Own(to) });
            }
        }
    }

    /// Copies an instruction, unless it loads from a table. Then it gets a 32-bit displacement that
    /// reaches the new one.
    pub(super) fn copy_or_redirect_load(&mut self, index: usize) {
        let loads = &self.dispatches.loads;
        let load = loads.binary_search_by_key(&index, |load| load.at).ok().map(|at| loads[at]);
        let table = load.and_then(|load| self.table_for(load.table, load.jump));
        let Some((load, table)) = load.zip(table) else { return self.copy(index) };
        self.stand_for(index, 0);
        self.guard(load);
        let (bytes, details) = (self.body.bytes_of(index), self.body.details_of(index));
        let displacement_size = details.memory_displ_size().min(4) as usize;
        let (head, [modrm, sib]) = bytes[..bytes.len() - displacement_size]
            .split_last_chunk()
            .expect("an operand with an index has both bytes");
        let modrm = if displacement_size == 4 { *modrm } else { modrm & 0x3f | 0x80 };
        self.code.put(head);
        let displacement = details.memory_displacement64() as u32;
        self.code.put_field(&[modrm, *sib], Base::TableShift(table as u16), displacement);
    }

    fn guard(&mut self, load: Load) {
        let Some((register, expected)) = load.guard else { return };
        let constant = self.constant(expected).expect("each guard's constant is planned");
        let number = register.number() as u8;
        let compare = [0x48 | (number >> 3) << 2, 0x3b, (number & 7) << 3 | 5]; // cmp constant, %reg
        self.code.put_field(&compare, Base::Table(constant as u16), 0);
        let label = self.code.new_label();
        self.code.branch(NOT_ZERO, label);
        self.stubs.push(Stub::OtherTable { label, load: load.at, jump: load.jump });
    }
}
