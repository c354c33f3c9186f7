//! Why a file could not be rewritten. Each message names the file, the cause and the remedy.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

/// The result of anything in this crate that concerns a whole file.
pub type Result<T> = std::result::Result<T, Error>;

/// A problem, and the file that has it.
#[derive(Debug)]
pub struct Error {
    /// The input or the output, as the user named it.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What can be wrong with an input or an output.
#[derive(Debug)]
pub enum Problem {
    /// The input cannot be opened or mapped.
    Unreadable(io::Error),
    /// The path names this, and not a regular file.
    NotAFile(&'static str),
    /// The file has no bytes.
    Empty,
    /// The file is of another format.
    NotElf,
    /// The file starts with `#!` and this interpreter.
    Script(String),
    /// The file is an `ar` archive or a relocatable object.
    NotLinked(&'static str),
    /// The file is a memory image.
    CoreDump,
    /// The file is what `objcopy --only-keep-debug` leaves.
    DebugInfoOnly,
    /// The file is for this other processor.
    OtherCpu(String),
    /// The file ends before this part does.
    Truncated(&'static str),
    /// The file contradicts itself in this way.
    Damaged(String),
    /// The program does not use the dynamic loader.
    Static,
    /// The file holds Go's runtime.
    Go,
    /// The program is linked against musl.
    Musl,
    /// The file is the loader, the C library or our runtime.
    NeededByRuntime,
    /// The file is an output of the rewriter.
    AlreadyInstrumented,
    /// New code would lie this many bytes from the old.
    OutOfReach(u64),
    /// The file is valid, but has this feature that the rewriter does not handle.
    Unsupported(String),
    /// The output is the input, perhaps under another name.
    OutputIsInput,
    /// The output cannot be created or written.
    Unwritable(io::Error),
    /// This folder must be in the run path, and its name cannot be written there.
    UnnameableFolder(PathBuf),
    /// The rewriter caught this fault of its own.
    Internal(String),
}

impl Error {
    /// An error about the file at `path`.
    pub fn new(path: &Path, problem: Problem) -> Self {
        Self { path: path.to_owned(), problem }
    }
}

impl Problem {
    pub(crate) fn damaged(how: impl Into<String>) -> Self {
        Self::Damaged(how.into())
    }

    pub(crate) fn not_a_file(metadata: &fs::Metadata) -> Self {
        Self::NotAFile(if metadata.is_dir() { "a directory" } else { "a device, pipe or socket" })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' {}", self.path.display(), self.problem)
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAME_A_BINARY: &str = "name an x86-64 executable or shared library";
        const GET_IT_AGAIN: &str = "build or copy it again";
        match self {
            Self::Unreadable(cause) => {
                write!(f, "cannot be read: {cause}; check its name and permissions")
            }
            Self::NotAFile(what) => write!(f, "is {what}; name a regular file"),
            Self::Empty => write!(f, "is empty, not an ELF file; {GET_IT_AGAIN}"),
            Self::NotElf => write!(f, "is not an ELF file; {NAME_A_BINARY}"),
            Self::Script(interpreter) => write!(
                f,
                "is a script run by '{interpreter}'; instrument the program that it starts"
            ),
            Self::NotLinked(what) => {
                write!(f, "is {what}; link it, and instrument the executable or shared library")
            }
            Self::CoreDump => write!(f, "is a core dump; {NAME_A_BINARY}"),
            Self::DebugInfoOnly => {
                write!(f, "holds only debug information; name the binary that it belongs to")
            }
            Self::OtherCpu(cpu) => write!(f, "is built for another CPU ({cpu}); {NAME_A_BINARY}"),
            Self::Truncated(part) => {
                write!(f, "is truncated: it ends before the end of {part}; {GET_IT_AGAIN}")
            }
            Self::Damaged(how) => write!(f, "is damaged: {how}; {GET_IT_AGAIN}"),
            Self::Static => write!(
                f,
                "is statically linked, so it cannot load the profiler's runtime; \
                 link it without -static or -static-pie"
            ),
            Self::Go => write!(
                f,
                "is a Go program, whose runtime stops at code that it does not know; \
                 use Go's pprof, or instrument the C libraries that it loads"
            ),
            Self::Musl => write!(
                f,
                "is linked against musl, and the profiler's runtime needs glibc; build it for glibc"
            ),
            Self::NeededByRuntime => write!(
                f,
                "is a library that the probes themselves run on; instrument its callers instead"
            ),
            Self::AlreadyInstrumented => {
                write!(f, "is already instrumented; run it as it is, or instrument the original")
            }
            Self::OutOfReach(distance) => write!(
                f,
                "has so much static data that new code would lie {:.1} GiB from the old, and a \
                 jump reaches 2 GiB; allocate the large arrays at run time, or move them or the \
                 GPU code into a library of their own",
                *distance as f64 / f64::from(1 << 30)
            ),
            Self::Unsupported(feature) => write!(f, "cannot be rewritten: {feature}"),
            Self::OutputIsInput => write!(f, "is the input file itself; choose another output"),
            Self::Unwritable(cause) => {
                write!(f, "cannot be written: {cause}; choose another output")
            }
            Self::UnnameableFolder(folder) => write!(
                f,
                "needs '{}' in its run path, where ':' and '$' have a meaning; rename that folder",
                folder.display()
            ),
            Self::Internal(fault) => write!(
                f,
                "was not rewritten because of a fault in rocprof-sys: {fault}; please report it"
            ),
        }
    }
}
