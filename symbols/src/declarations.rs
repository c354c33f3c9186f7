//! Names and types of functions, from a unit's entries.

use gimli::{AttributeValue, Unit};

use crate::Signature;
use crate::sections::Reader;
use crate::type_names::{parameter_list, type_of};
use crate::units::{Entry, Units};

/// Which units to read. Reading entries costs several times as much as reading line tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Languages {
    /// Only Fortran, whose symbols do not always give the source name.
    Fortran,
    /// Every unit.
    All,
}

/// A function as its source declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    /// The name, without namespace or module.
    pub name: String,
    /// Whether the source is Fortran.
    pub is_fortran: bool,
    /// The return type and the parameters' types.
    pub signature: Signature,
}

/// The functions of `unit` that start at one of the sorted `addresses`, each with its index.
pub(crate) fn in_unit<'a>(
    units: &Units<'a>,
    unit: &Unit<Reader<'a>>,
    addresses: &[u64],
    which: Languages,
) -> Vec<(usize, Declaration)> {
    let found = units.with_entries(unit, |units, unit| {
        let root = Entry { units, unit, offset: unit.entries_raw(None).ok()?.next_offset() };
        let is_fortran = is_fortran(root);
        (is_fortran || which == Languages::All).then(|| declared(root, addresses, is_fortran))
    });
    found.unwrap_or_default()
}

fn is_fortran(root: Entry) -> bool {
    use gimli::constants::*;
    let Some(AttributeValue::Language(language)) = root.attribute(DW_AT_language) else {
        return false;
    };
    [DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03, DW_LANG_Fortran08]
        .contains(&language)
}

fn declared(root: Entry, addresses: &[u64], is_fortran: bool) -> Vec<(usize, Declaration)> {
    let mut found = Vec::new();
    let Ok(mut entries) = root.unit.entries_raw(None) else { return found };
    while !entries.is_empty() {
        let entry = Entry { offset: entries.next_offset(), ..root };
        let Ok(abbreviation) = entries.read_abbreviation() else { break };
        let Some(abbreviation) = abbreviation else { continue };
        if entries.skip_attributes(abbreviation.attributes()).is_err() {
            break;
        }
        let has_code = |attribute: &gimli::AttributeSpecification| {
            matches!(attribute.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)
        };
        if abbreviation.tag() == gimli::DW_TAG_subprogram
            && abbreviation.attributes().iter().any(has_code)
            && let Some(index) = index_of_start(entry, addresses)
            && let Some(declaration) = declaration(entry, is_fortran)
        {
            found.push((index, declaration));
        }
    }
    found
}

fn index_of_start(function: Entry, addresses: &[u64]) -> Option<usize> {
    let entry = function.unit.entry(function.offset).ok()?;
    let mut ranges = function.units.dwarf.die_ranges(function.unit, &entry).ok()?;
    std::iter::from_fn(|| ranges.next().ok().flatten())
        .find_map(|range| addresses.binary_search(&range.begin).ok())
}

fn declaration(function: Entry, is_fortran: bool) -> Option<Declaration> {
    let name = function.with_origins().find_map(|entry| entry.text(gimli::DW_AT_name))?;
    // An optimised copy may have lost parameters; the end of the chain has them all.
    let parameters = parameter_list(function.with_origins().last()?);
    let signature = Signature { return_type: type_of(function), parameters };
    Some(Declaration { name, is_fortran, signature })
}
