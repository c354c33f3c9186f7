//! What reading the settings has to tell the user.

use std::fmt;

/// One line for stderr, without the `[rocprof-sys]` in front.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// Something is accepted, but does less than it says or goes by another name now.
    Warning(String),
    /// Something could not be understood, and was left out. A command stops at this; the runtime
    /// goes on, because the program must run.
    Error(String),
}

impl Message {
    /// Whether this is an [`Error`](Self::Error).
    pub fn is_error(&self) -> bool {
        matches!(self, Self::Error(_))
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warning(text) => write!(f, "warning: {text}"),
            Self::Error(text) => write!(f, "error: {text}"),
        }
    }
}

/// The candidate that `misspelt` was most likely meant to be.
pub fn closest<'a>(
    misspelt: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    const LONGEST_NAME: usize = 100;
    if misspelt.len() > LONGEST_NAME {
        return None;
    }
    let tolerance = (misspelt.len() / 3).max(1);
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(misspelt, candidate), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// `; did you mean X?`, or nothing.
pub fn did_you_mean(suggestion: Option<impl fmt::Display>) -> String {
    suggestion.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}
