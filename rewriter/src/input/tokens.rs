//! The `$NAME` and `${NAME}` tokens that the loader replaces in run paths and library names.

use std::io;
use std::path::PathBuf;

use super::{Input, Kind};

#[derive(Clone, Copy)]
pub(crate) enum Token {
    Origin,
    Lib,
    Platform,
}

impl Token {
    pub const ALL: [Self; 3] = [Self::Origin, Self::Lib, Self::Platform];

    /// What follows the token, if `text` starts with it.
    fn strip(self, text: &[u8]) -> Option<&[u8]> {
        let name: &[u8] = match self {
            Self::Origin => b"ORIGIN",
            Self::Lib => b"LIB",
            Self::Platform => b"PLATFORM",
        };
        let text = text.strip_prefix(b"$")?;
        match text.strip_prefix(b"{") {
            Some(braced) => braced.strip_prefix(name)?.strip_prefix(b"}"),
            None => text.strip_prefix(name).filter(|rest| {
                !rest.first().is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'_')
            }),
        }
    }
}

/// `text` with `value` in place of each `token`.
pub(crate) fn substitute(mut text: &[u8], token: Token, value: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    while let Some((first, others)) = text.split_at_checked(1) {
        let (piece, rest) = token.strip(text).map_or((first, others), |rest| (value, rest));
        result.extend_from_slice(piece);
        text = rest;
    }
    result
}

impl Input {
    /// The path that the loader would know the file by. It follows a link to a program, but not a
    /// link to a library.
    pub(super) fn loaded_path(&self) -> io::Result<PathBuf> {
        match self.kind() {
            Kind::Library => std::path::absolute(self.path()),
            _ => self.path().canonicalize(),
        }
    }

    /// The folder that `$ORIGIN` stands for.
    pub(crate) fn origin(&self) -> Option<PathBuf> {
        self.loaded_path().ok()?.parent()?.canonicalize().ok()
    }
}
