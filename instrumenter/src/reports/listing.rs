//! `--print-available` and its kin.

use super::List;
use super::record::Record;

/// The forms with `+` show labels in place of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Modules,
    Functions,
    Labels,
    Pairs,
    PairsWithLabels,
}

impl Listing {
    pub const ALL: [Self; 5] =
        [Self::Modules, Self::Functions, Self::Labels, Self::Pairs, Self::PairsWithLabels];

    pub fn name(self) -> &'static str {
        match self {
            Self::Modules => "modules",
            Self::Functions => "functions",
            Self::Labels => "functions+",
            Self::Pairs => "pair",
            Self::PairsWithLabels => "pair+",
        }
    }

    /// `records` are sorted by module.
    pub(super) fn lines(self, list: List, records: &[&Record]) -> Vec<String> {
        let function = |record: &&Record| {
            let shows_label = matches!(self, Self::Labels | Self::PairsWithLabels);
            let name = if shows_label { &record.label } else { &record.name };
            format!("[{name}][{}]", record.instruction_count)
        };
        let mut lines = Vec::new();
        for records in records.chunk_by(|one, other| one.module == other.module) {
            let module = &records[0].module;
            let functions = records.iter().map(function);
            match self {
                Self::Modules => lines.push(format!("[{module}]")),
                Self::Functions | Self::Labels => {
                    lines.push(format!("{module}:"));
                    lines.extend(functions.map(|function| format!("   {function}")));
                }
                Self::Pairs | Self::PairsWithLabels => {
                    lines.extend(functions.map(|function| format!("[{module}] --> {function}")));
                }
            }
        }
        lines.into_iter().map(|line| format!("[{}] {line}", list.name())).collect()
    }
}
