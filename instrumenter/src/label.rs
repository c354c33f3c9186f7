//! `--label`: what a region's name holds besides the function's.

use rocprof_sys_symbols::{Place, Signature};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LabelParts {
    pub file: bool,
    pub line: bool,
    pub return_type: bool,
    pub arguments: bool,
}

impl LabelParts {
    pub fn is_plain(self) -> bool {
        self == Self::default()
    }

    pub fn needs_types(self) -> bool {
        self.return_type || self.arguments
    }

    /// `<return> name(<types>) [file:line]`, less the parts that are not wanted or not known.
    pub fn label(self, name: &str, signature: &Signature, place: Option<&Place>) -> String {
        let mut label = match self.return_type && !signature.return_type.is_empty() {
            true => format!("{} {name}", signature.return_type),
            false => name.to_owned(),
        };
        if self.arguments {
            label += &signature.parameters;
        }
        match (place, self.file, self.line) {
            (Some(at), true, true) => format!("{label} [{}:{}]", base_name(&at.file), at.line),
            (Some(at), true, false) => format!("{label} [{}]", base_name(&at.file)),
            (Some(at), false, true) => format!("{label} [{}]", at.line),
            _ => label,
        }
    }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
