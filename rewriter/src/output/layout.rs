//! Where each new part lies.
//!
//! Nothing old shifts. Three segments follow the input's last one, in memory and in the file:
//! read-only tables, code, and writable data. The last is stored whole, zeros included, because
//! older kernels expect only one segment to have a `.bss`.

use std::ops::Range;

use object::{LittleEndian, elf};

use crate::address::{FileOffset, NewAddress, OldAddress};
use crate::error::Problem;
use crate::input::{DynamicTable, Input, Kind};

pub(super) const PAGE: u64 = 4096;
/// How far a 32-bit displacement reaches.
const REACH: u64 = 1 << 31;
/// The most address space that is left empty before the new segments.
const MARGIN_LIMIT: u64 = 16 << 20;

/// The `PF_*` flags of the new segments, in order.
pub(super) const SEGMENT_FLAGS: [u32; 3] = [READ_ONLY, EXECUTABLE, WRITABLE];
const READ_ONLY: u32 = elf::PF_R;
const EXECUTABLE: u32 = elf::PF_R | elf::PF_X;
const WRITABLE: u32 = elf::PF_R | elf::PF_W;

/// Something that the output loads and the input does not, or not at that address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// The program headers, if they cannot grow where they are.
    SegmentTable,
    /// Old bytes that gave way to the program headers, by the address that they had.
    Displaced(OldAddress),
    Note,
    Descriptor,
    Table(DynamicTable),
    Sites,
    /// What the counters stand for.
    Points,
    EhFrameHdr,
    EhFrame,
    ExceptTable,
    JumpTables,
    Text,
    Hooks,
    /// The dynamic section, if it cannot grow where it is.
    Dynamic,
    Import,
    Pointers,
    Control,
    Counters,
}

impl Part {
    pub fn segment_flags(self) -> u32 {
        match self {
            Self::Text | Self::Hooks => EXECUTABLE,
            Self::Dynamic | Self::Import | Self::Pointers | Self::Control | Self::Counters => {
                WRITABLE
            }
            _ => READ_ONLY,
        }
    }

    pub fn alignment(self) -> u64 {
        match self {
            Self::Counters => PAGE,
            Self::Text | Self::Control => 64,
            Self::Hooks | Self::Displaced(_) => 16,
            Self::Note | Self::Descriptor | Self::EhFrameHdr | Self::ExceptTable => 4,
            Self::Table(DynamicTable::Versions) => 2,
            Self::Table(DynamicTable::Strings) => 1,
            _ => 8,
        }
    }

    /// Displaced bytes may be several sections, which all keep their alignment this way.
    fn misalignment(self) -> u64 {
        match self {
            Self::Displaced(old) => old.0 % self.alignment(),
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Placed {
    pub part: Part,
    pub address: NewAddress,
    pub size: u64,
}

pub(super) struct Layout {
    /// In order of address.
    pub parts: Vec<Placed>,
    /// In the order of [`SEGMENT_FLAGS`].
    pub segments: [Range<NewAddress>; 3],
    first_offset: FileOffset,
}

impl Layout {
    /// Places parts of the given sizes after the input's memory and the `kept` start of its file.
    pub fn plan(input: &Input, kept: FileOffset, sizes: &[(Part, u64)]) -> Result<Self, Problem> {
        let moves_table = sizes.iter().any(|&(part, _)| part == Part::SegmentTable);
        let (mut next, first_offset) = start(input, kept, moves_table);
        let mut parts = Vec::new();
        let segments = SEGMENT_FLAGS.map(|flags| {
            next = next.align_up(PAGE);
            let start = next;
            for &(part, size) in sizes.iter().filter(|(part, _)| part.segment_flags() == flags) {
                let address = next.align_up(part.alignment()) + part.misalignment();
                parts.push(Placed { part, address, size });
                next = address + size;
            }
            start..next
        });

        // Code at a fixed address may hold the address of anything new in 32 bits.
        let oldest_code = input.code_ranges().first().filter(|_| input.is_position_independent());
        let distance = next.0 - oldest_code.map_or(0, |code| code.start.0);
        if distance >= REACH {
            return Err(Problem::OutOfReach(distance));
        }
        Ok(Self { parts, segments, first_offset })
    }

    pub fn find(&self, part: Part) -> Option<&Placed> {
        self.parts.iter().find(|placed| placed.part == part)
    }

    /// The address of a part that every output has.
    pub fn address(&self, part: Part) -> NewAddress {
        self.find(part).expect("every output has this part").address
    }

    /// The address that an old byte has now, if it gave way to the program headers.
    pub fn displaced(&self, address: OldAddress) -> Option<NewAddress> {
        self.parts.iter().find_map(|placed| match placed.part {
            Part::Displaced(old) if address - old < placed.size => {
                Some(placed.address + (address - old))
            }
            _ => None,
        })
    }

    pub fn offset_of(&self, address: NewAddress) -> FileOffset {
        self.first_offset + (address - self.segments[0].start)
    }

    /// Where the last new segment ends in the file.
    pub fn end(&self) -> FileOffset {
        self.offset_of(self.segments[2].end)
    }
}

/// `eu-elflint` takes a relocation to be as long as its symbol, and would report that one near the
/// end of the data writes to our read-only segment.
fn relocated_end(input: &Input) -> u64 {
    let symbols = input.dynamic_symbol_table().rows;
    let ends = input.plain_relocations().filter_map(|relocation| {
        let size = symbols.get(relocation.symbol as usize)?.st_size.get(LittleEndian);
        Some(relocation.address.0.saturating_add(size).saturating_add(1))
    });
    ends.max().unwrap_or(0)
}

/// The address and offset of the first new segment.
fn start(input: &Input, kept: FileOffset, moves_table: bool) -> (NewAddress, FileOffset) {
    let loads = || input.headers().loads();
    let old_end = loads().map(|load| load.addresses().end.0).max().unwrap_or(0);
    let old_end = old_end.max(relocated_end(input).min(old_end + MARGIN_LIMIT));
    let (address, offset) = (NewAddress(old_end).align_up(PAGE), kept.align_up(PAGE));
    if !moves_table || input.kind() == Kind::Library {
        return (address, offset);
    }
    // Before Linux 5.18, the kernel finds a program's headers in memory by their offset in the
    // file. That costs a hole in the file as large as the `.bss`.
    let base = loads().next().map_or(0, |load| load.address.0.saturating_sub(load.offset.0));
    let base = base - base % PAGE;
    let offset = offset.max(FileOffset(address.0 - base));
    (NewAddress(base + offset.0), offset)
}
