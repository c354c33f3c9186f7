//! DWARF types, spelt as a C++ demangler spells them.

use gimli::constants::*;

use crate::units::Entry;

/// Entries that one type may visit. Damaged DWARF can hold a cycle.
const BUDGET: u32 = 200;

/// The type of a parameter, or what a function returns.
pub(crate) fn type_of(entry: Entry) -> String {
    Speller { budget: BUDGET }.type_of(entry)
}

/// The types of a function's parameters, in parentheses, without `this`.
pub(crate) fn parameter_list(function: Entry) -> String {
    Speller { budget: BUDGET }.parameter_list(function)
}

struct Speller {
    budget: u32,
}

impl Speller {
    fn type_of(&mut self, entry: Entry) -> String {
        let Some(holder) = entry.with_origins().find(|e| e.attribute(DW_AT_type).is_some()) else {
            return "void".into();
        };
        holder.follow(DW_AT_type).and_then(|target| self.spell(target)).unwrap_or("?".into())
    }

    fn parameter_list(&mut self, function: Entry) -> String {
        let spell = |child: Entry| match child.tag()? {
            gimli::DW_TAG_formal_parameter if child.attribute(DW_AT_artificial).is_none() => {
                Some(self.type_of(child))
            }
            gimli::DW_TAG_unspecified_parameters => Some("...".into()),
            _ => None,
        };
        let types: Vec<_> = function.children().into_iter().filter_map(spell).collect();
        format!("({})", types.join(", "))
    }

    fn spell(&mut self, entry: Entry) -> Option<String> {
        self.budget = self.budget.checked_sub(1)?;
        if let Some(name) = entry.text(DW_AT_name) {
            return Some(name);
        }
        let suffix = match entry.tag()? {
            gimli::DW_TAG_pointer_type => "*".into(),
            gimli::DW_TAG_reference_type => "&".into(),
            gimli::DW_TAG_rvalue_reference_type => "&&".into(),
            gimli::DW_TAG_const_type => " const".into(),
            gimli::DW_TAG_volatile_type => " volatile".into(),
            gimli::DW_TAG_restrict_type | gimli::DW_TAG_atomic_type => String::new(),
            gimli::DW_TAG_array_type => "[]".into(),
            gimli::DW_TAG_subroutine_type => self.parameter_list(entry),
            gimli::DW_TAG_string_type => return Some("character".into()),
            _ => return None,
        };
        Some(self.type_of(entry) + &suffix)
    }
}
