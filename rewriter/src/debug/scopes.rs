//! Copies the entries of cloned functions, of the calls inlined into them, and of the namespaces
//! around them.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::entries::{Attribute, Entries, Value};
use super::moves::{Moves, PieceMap};
use super::old_dwarf::{Bytes, Dwarf, Unit};

/// What says who a function is, and holds no address. File numbers stay valid because the
/// companion's line table has the old header.
const COPIED: [DwAt; 16] = [
    gimli::DW_AT_name,
    gimli::DW_AT_linkage_name,
    gimli::DW_AT_MIPS_linkage_name,
    gimli::DW_AT_abstract_origin,
    gimli::DW_AT_specification,
    gimli::DW_AT_type,
    gimli::DW_AT_external,
    gimli::DW_AT_artificial,
    gimli::DW_AT_prototyped,
    gimli::DW_AT_main_subprogram,
    gimli::DW_AT_calling_convention,
    gimli::DW_AT_decl_file,
    gimli::DW_AT_decl_line,
    gimli::DW_AT_call_file,
    gimli::DW_AT_call_line,
    gimli::DW_AT_call_column,
];

/// An old entry whose children are being read.
struct Scope<'a> {
    depth: isize,
    is_written: bool,
    kind: ScopeKind<'a>,
}

enum ScopeKind<'a> {
    /// It is written only once a function inside it is.
    Namespace(DwTag, Vec<Attribute<'a>>),
    /// With the pieces of its clone, which may be none.
    Function(Vec<PieceMap>),
    InlinedCall,
}

struct Copier<'c, 'a> {
    dwarf: &'c Dwarf<'a>,
    unit: &'c Unit<'a>,
    moves: &'c Moves<'c>,
    entries: &'c mut Entries,
    scopes: Vec<Scope<'a>>,
    described: Vec<usize>,
    /// Those of the entry that was read last.
    attributes: Vec<Attribute<'a>>,
    old_ranges: Vec<Range<u64>>,
    /// Its abstract origin, if that lies in the same unit.
    own_origin: Option<UnitOffset>,
}

/// Appends the entries, and returns the indices of the pieces that they describe.
pub(super) fn copy<'a>(
    dwarf: &Dwarf<'a>,
    unit: &Unit<'a>,
    moves: &Moves,
    entries: &mut Entries,
) -> Vec<usize> {
    let (scopes, described, attributes, old_ranges, own_origin) = Default::default();
    let mut copier = Copier {
        dwarf,
        unit,
        moves,
        entries,
        scopes,
        described,
        attributes,
        old_ranges,
        own_origin,
    };
    // What comes before a damaged entry is still good.
    let _ = copier.walk();
    copier.close_from(isize::MIN);
    copier.put_stand_ins();
    copier.described
}

impl<'a> Copier<'_, 'a> {
    fn walk(&mut self) -> gimli::Result<()> {
        let mut old = self.unit.entries_raw(None)?;
        while !old.is_empty() {
            let depth = old.next_depth();
            let Some(abbreviation) = old.read_abbreviation()? else { continue };
            self.close_from(depth);
            let tag = abbreviation.tag();
            let is_wanted = match tag {
                gimli::DW_TAG_subprogram | gimli::DW_TAG_namespace | gimli::DW_TAG_module => true,
                gimli::DW_TAG_inlined_subroutine => !self.function().is_empty(),
                _ => false,
            };
            if !is_wanted {
                old.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            self.read(abbreviation.attributes().iter().map(|&spec| old.read_attribute(spec)))?;
            let (is_written, kind) = match tag {
                gimli::DW_TAG_subprogram => self.open_function(),
                gimli::DW_TAG_inlined_subroutine => self.open_inlined_call(),
                _ => (false, ScopeKind::Namespace(tag, self.attributes.clone())),
            };
            self.scopes.push(Scope { depth, is_written, kind });
        }
        Ok(())
    }

    fn read(
        &mut self,
        attributes: impl Iterator<Item = gimli::Result<gimli::Attribute<Bytes<'a>>>>,
    ) -> gimli::Result<()> {
        let (dwarf, unit) = (self.dwarf, self.unit);
        self.attributes.clear();
        self.old_ranges.clear();
        self.own_origin = None;
        let (mut low, mut high) = (None, None);
        for attribute in attributes {
            let attribute = attribute?;
            match attribute.name() {
                gimli::DW_AT_low_pc => low = dwarf.attr_address(unit, attribute.value())?,
                gimli::DW_AT_high_pc => high = Some(attribute.value()),
                gimli::DW_AT_ranges => {
                    let Some(mut list) = dwarf.attr_ranges(unit, attribute.value())? else {
                        continue;
                    };
                    while let Ok(Some(range)) = list.next() {
                        self.old_ranges.push(range.begin..range.end);
                    }
                }
                name if COPIED.contains(&name) => {
                    if let (gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin)) =
                        (name, attribute.raw_value())
                    {
                        self.own_origin = Some(origin);
                    }
                    let value = Value::of(dwarf, unit, attribute.raw_value());
                    self.attributes.extend(value.map(|value| (name, value)));
                }
                _ => {}
            }
        }
        if let (Some(low), Some(high)) = (low, high) {
            let end = match high {
                AttributeValue::Udata(size) => low.checked_add(size),
                address => dwarf.attr_address(unit, address)?,
            };
            self.old_ranges.extend(end.map(|end| low..end));
        }
        Ok(())
    }

    /// The pieces of the innermost function.
    fn function(&self) -> &[PieceMap] {
        let maps = self.scopes.iter().rev().find_map(|scope| match &scope.kind {
            ScopeKind::Function(maps) => Some(&maps[..]),
            _ => None,
        });
        maps.unwrap_or_default()
    }

    fn open_function(&mut self) -> (bool, ScopeKind<'a>) {
        // In the old order: gdb takes the first range for the entry.
        let pieces: Vec<usize> =
            self.old_ranges.iter().flat_map(|old| self.moves.starting_in(old.clone())).collect();
        if !pieces.is_empty() {
            for scope in self.scopes.iter_mut().filter(|scope| !scope.is_written) {
                if let ScopeKind::Namespace(tag, attributes) = &scope.kind {
                    self.entries.open(*tag, attributes);
                    scope.is_written = true;
                }
            }
            let ranges: Vec<_> = pieces.iter().map(|&index| self.moves.range(index)).collect();
            self.entries.place(&ranges, &mut self.attributes);
            self.entries.open(gimli::DW_TAG_subprogram, &self.attributes);
            self.described.extend(&pieces);
        }
        let maps = pieces.iter().map(|&index| self.moves.map_of(index)).collect();
        (!pieces.is_empty(), ScopeKind::Function(maps))
    }

    fn open_inlined_call(&mut self) -> (bool, ScopeKind<'a>) {
        let mut ranges = Vec::new();
        for old in &self.old_ranges {
            self.function().iter().for_each(|map| map.translate(old, &mut ranges));
        }
        if !ranges.is_empty() {
            for (name, value) in &mut self.attributes {
                if let (gimli::DW_AT_abstract_origin, Some(old)) = (*name, self.own_origin) {
                    *value = Value::StandIn(old.0);
                }
            }
            self.entries.place(&ranges, &mut self.attributes);
            self.entries.open(gimli::DW_TAG_inlined_subroutine, &self.attributes);
        }
        (!ranges.is_empty(), ScopeKind::InlinedCall)
    }

    /// valgrind and libdw look for the origin of an inlined call only in the call's own unit. So
    /// each origin gets an entry here, with its name and a link to the real one.
    fn put_stand_ins(&mut self) {
        let mut references = std::mem::take(&mut self.entries.stand_ins);
        references.sort_unstable();
        for group in references.chunk_by(|first, second| first.0 == second.0) {
            let offset = (self.entries.bytes.len() as u32).to_le_bytes();
            for &(_, at) in group {
                self.entries.bytes[at..][..4].copy_from_slice(&offset);
            }
            let origin = UnitOffset(group[0].0);
            let link = Value::of(self.dwarf, self.unit, AttributeValue::UnitRef(origin));
            let attributes = [
                (gimli::DW_AT_name, self.name_of(origin)),
                (gimli::DW_AT_specification, link),
                (gimli::DW_AT_inline, Some(Value::Number(gimli::DW_INL_inlined.0.into()))),
            ];
            self.attributes.clear();
            self.attributes
                .extend(attributes.iter().filter_map(|&(name, value)| Some((name, value?))));
            self.entries.open(gimli::DW_TAG_subprogram, &self.attributes);
            self.entries.close();
        }
    }

    /// The name of an old entry, or of the declaration that it completes.
    fn name_of(&self, mut offset: UnitOffset) -> Option<Value<'a>> {
        const MAX_LINKS: usize = 4;
        for _ in 0..MAX_LINKS {
            let entry = self.unit.entry(offset).ok()?;
            let attribute = |name| entry.attr_value_raw(name).ok().flatten();
            if let Some(name) = attribute(gimli::DW_AT_name) {
                return Value::of(self.dwarf, self.unit, name);
            }
            let link = attribute(gimli::DW_AT_specification)
                .or_else(|| attribute(gimli::DW_AT_abstract_origin));
            let Some(AttributeValue::UnitRef(next)) = link else { break };
            offset = next;
        }
        None
    }

    fn close_from(&mut self, depth: isize) {
        while let Some(scope) = self.scopes.pop_if(|scope| scope.depth >= depth) {
            if scope.is_written {
                self.entries.close();
            }
        }
    }
}
