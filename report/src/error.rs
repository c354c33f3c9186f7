//! Why a report, or one of its files, cannot be made.

use std::path::PathBuf;
use std::{fmt, io};

use rocprof_sys_recording::OpenError;

#[derive(Debug)]
pub enum Error {
    Open(OpenError),
    NoRecordings(PathBuf),
    NoJob,
    /// Says why a question has no answer.
    Question(String),
    TooManyWaits(PathBuf, u64),
    TwoJobs([PathBuf; 2]),
    WindowAfterTheEnd {
        recording: PathBuf,
        seconds: f64,
    },
    WindowAfterTheJob(PathBuf),
    Write(PathBuf, io::Error),
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        Self::Open(error)
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open(error) => error.fmt(f),
            Self::NoRecordings(folder) => write!(
                f,
                "{} holds no recording (*.rocprofsys); give the output folder of a run",
                folder.display()
            ),
            Self::NoJob => write!(
                f,
                "--job-only has nothing to write: give the folder of a job with two or more ranks, \
                 whose trace or profile is on"
            ),
            Self::Question(cause) => cause.fmt(f),
            Self::TooManyWaits(folder, most) => write!(
                f,
                "the run in {} has more than {} million wrapped calls and activities of devices, \
                 which is the limit for a critical path; record a shorter run, or a part of it with \
                 ROCPROFSYS_TRACE_DURATION",
                folder.display(),
                most / 1_000_000
            ),
            Self::TwoJobs([first, second]) => write!(
                f,
                "{} and {} are ranks of two jobs; give the recordings of one job",
                first.display(),
                second.display()
            ),
            Self::WindowAfterTheEnd { recording, seconds } => write!(
                f,
                "{} ends after {seconds:.6} s; give an earlier time to --from",
                recording.display()
            ),
            Self::WindowAfterTheJob(folder) => write!(
                f,
                "all traced ranks in {} end before the window; give an earlier time to --from",
                folder.display()
            ),
            Self::Write(path, error) => write!(
                f,
                "cannot write {}: {error}; rocprof-sys-report -o FOLDER exports the recording to \
                 another place",
                path.display()
            ),
        }
    }
}
