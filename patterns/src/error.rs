//! What can be wrong with patterns.

use std::fmt;
use std::path::PathBuf;

use crate::Pattern;

/// A pattern or a file of patterns that cannot be used.
#[derive(Debug)]
pub enum Error {
    /// The pattern is not a regular expression, for this reason.
    Syntax(Pattern, String),
    /// The patterns of one kind, this many, are too much for one automaton.
    TooMany(usize),
    /// The file cannot be used, for this reason.
    File(PathBuf, String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(pattern, cause) => {
                write!(f, "{pattern} is not a valid regular expression: {cause}; ")?;
                f.write_str(match pattern.text.starts_with('*') {
                    true => "leave out the first '*': a pattern matches anywhere in a name",
                    false => "put '\\' before a special character, or write '=NAME' for one name",
                })
            }
            Self::TooMany(count) => write!(
                f,
                "{count} regular expressions are too many to match at once; \
                 write whole names as '=NAME', of which there may be any number"
            ),
            Self::File(path, cause) => write!(f, "the pattern file '{}' {cause}", path.display()),
        }
    }
}

impl std::error::Error for Error {}
