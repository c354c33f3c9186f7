//! Encodes the debugging information entries of a companion unit, in DWARF 4.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, DwForm, DwTag};

use super::companion::Extended;
use super::old_dwarf::{Bytes, Dwarf, Unit};
use crate::unwind::put_uleb;

/// The value of an attribute.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value<'a> {
    Flag,
    Number(u64),
    Address(u64),
    Text(&'a [u8]),
    /// An offset in an old section, which stays valid.
    Old(DwForm, u32),
    /// The entry of this unit that stands in for the one at this offset in the old unit.
    StandIn(usize),
    /// An offset in what the companion adds to a section.
    Own(Extended, u32),
}

pub(super) type Attribute<'a> = (DwAt, Value<'a>);

impl<'a> Value<'a> {
    /// The value of an old attribute, in a form that means the same in another unit.
    pub fn of(dwarf: &Dwarf<'a>, unit: &Unit<'a>, old: AttributeValue<Bytes<'a>>) -> Option<Self> {
        let offset = |form, offset: usize| Some(Value::Old(form, offset.try_into().ok()?));
        match old {
            AttributeValue::Flag(is_set) => is_set.then_some(Value::Flag),
            AttributeValue::UnitRef(at) => {
                let unit_start = unit.header.offset().as_debug_info_offset()?.0;
                offset(gimli::DW_FORM_ref_addr, unit_start.checked_add(at.0)?)
            }
            AttributeValue::DebugInfoRef(at) => offset(gimli::DW_FORM_ref_addr, at.0),
            AttributeValue::DebugInfoRefSup(at) => offset(gimli::DW_FORM_GNU_ref_alt, at.0),
            AttributeValue::DebugStrRef(at) => offset(gimli::DW_FORM_strp, at.0),
            AttributeValue::DebugStrRefSup(at) => offset(gimli::DW_FORM_GNU_strp_alt, at.0),
            AttributeValue::DebugStrOffsetsIndex(index) => {
                offset(gimli::DW_FORM_strp, dwarf.string_offset(unit, index).ok()?.0)
            }
            AttributeValue::String(_) | AttributeValue::DebugLineStrRef(_) => {
                Some(Value::Text(dwarf.attr_string(unit, old).ok()?.slice()))
            }
            _ => old.udata_value().map(Value::Number),
        }
    }

    fn form(&self) -> DwForm {
        match *self {
            Value::Flag => gimli::DW_FORM_flag_present,
            Value::Number(0..=0xff) => gimli::DW_FORM_data1,
            Value::Number(0x100..=0xffff) => gimli::DW_FORM_data2,
            Value::Number(_) => gimli::DW_FORM_udata,
            Value::Address(_) => gimli::DW_FORM_addr,
            Value::Text(_) => gimli::DW_FORM_string,
            Value::Old(form, _) => form,
            Value::StandIn(_) => gimli::DW_FORM_ref4,
            Value::Own(..) => gimli::DW_FORM_sec_offset,
        }
    }
}

/// A tree of entries, with the abbreviations and range lists that it needs.
#[derive(Default)]
pub(super) struct Entries {
    pub bytes: Vec<u8>,
    /// The places in `bytes` that hold a [`Value::Own`].
    pub own_offsets: Vec<(usize, Extended)>,
    /// The old entry of each [`Value::StandIn`], and the place in `bytes` that waits for it.
    pub stand_ins: Vec<(usize, usize)>,
    pub range_lists: Vec<u8>,
    abbreviations: Vec<Vec<u8>>,
    abbreviation: Vec<u8>,
}

impl Entries {
    /// Starts an entry. Its children follow, and then [`Entries::close`].
    pub fn open(&mut self, tag: DwTag, attributes: &[Attribute]) {
        let code = self.code_for(tag, attributes);
        put_uleb(&mut self.bytes, code);
        for &(_, value) in attributes {
            match value {
                Value::Flag => {}
                Value::Number(number @ 0..=0xff) => self.bytes.push(number as u8),
                Value::Number(number @ 0x100..=0xffff) => {
                    self.bytes.extend((number as u16).to_le_bytes());
                }
                Value::Number(number) => put_uleb(&mut self.bytes, number),
                Value::Address(address) => self.bytes.extend(address.to_le_bytes()),
                Value::Text(text) => self.bytes.extend(text.iter().chain(&[0])),
                Value::Old(_, offset) => self.bytes.extend(offset.to_le_bytes()),
                Value::StandIn(old) => {
                    self.stand_ins.push((old, self.bytes.len()));
                    self.bytes.extend([0; 4]);
                }
                Value::Own(section, offset) => {
                    self.own_offsets.push((self.bytes.len(), section));
                    self.bytes.extend(offset.to_le_bytes());
                }
            }
        }
    }

    pub fn close(&mut self) {
        self.bytes.push(0);
    }

    /// Adds the attributes that give an entry these addresses.
    pub fn place(&mut self, ranges: &[Range<u64>], attributes: &mut Vec<Attribute>) {
        if let [only] = ranges {
            attributes.push((gimli::DW_AT_low_pc, Value::Address(only.start)));
            attributes.push((gimli::DW_AT_high_pc, Value::Number(only.end - only.start)));
        } else {
            attributes.push((gimli::DW_AT_ranges, self.add_range_list(ranges)));
        }
    }

    pub fn add_range_list(&mut self, ranges: &[Range<u64>]) -> Value<'static> {
        let offset = self.range_lists.len() as u32;
        let bounds = ranges.iter().flat_map(|range| [range.start, range.end]);
        self.range_lists.extend(bounds.chain([0, 0]).flat_map(u64::to_le_bytes));
        Value::Own(Extended::Ranges, offset)
    }

    fn code_for(&mut self, tag: DwTag, attributes: &[Attribute]) -> u64 {
        let wanted = &mut self.abbreviation;
        wanted.clear();
        put_uleb(wanted, tag.0.into());
        wanted.push(gimli::DW_CHILDREN_yes.0);
        for (name, value) in attributes {
            put_uleb(wanted, name.0.into());
            put_uleb(wanted, value.form().0.into());
        }
        let known = self.abbreviations.iter().position(|known| known == wanted);
        1 + known.unwrap_or_else(|| {
            self.abbreviations.push(wanted.clone());
            self.abbreviations.len() - 1
        }) as u64
    }

    /// The unit's part of `.debug_abbrev`.
    pub fn abbreviation_table(&self) -> Vec<u8> {
        let mut table = Vec::new();
        for (abbreviation, code) in self.abbreviations.iter().zip(1..) {
            put_uleb(&mut table, code);
            table.extend(abbreviation.iter().chain(&[0, 0]));
        }
        table.push(0);
        table
    }
}
