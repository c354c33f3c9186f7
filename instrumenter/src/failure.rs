//! Why the command stops.

use std::path::Path;
use std::process::ExitCode;
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Failure>;

/// A message that names the cause and the remedy.
#[derive(Debug)]
pub enum Failure {
    /// The command line is wrong.
    Usage(String),
    /// A file is wrong, or cannot be read or written.
    File(String),
}

impl Failure {
    pub fn unwritable(path: &Path, cause: io::Error) -> Self {
        Self::File(format!(
            "'{}' cannot be written: {cause}; choose another folder",
            path.display()
        ))
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Usage(_) => ExitCode::from(2),
            Self::File(_) => ExitCode::FAILURE,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Usage(message) | Self::File(message)) = self;
        f.write_str(message)
    }
}

impl From<rocprof_sys_rewriter::error::Error> for Failure {
    fn from(error: rocprof_sys_rewriter::error::Error) -> Self {
        Self::File(error.to_string())
    }
}

impl From<rocprof_sys_patterns::Error> for Failure {
    fn from(error: rocprof_sys_patterns::Error) -> Self {
        Self::Usage(error.to_string())
    }
}
