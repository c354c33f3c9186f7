//! What a process hands down to the programs that it starts, so that they write beside it.

use std::path::{Path, PathBuf};

use crate::{Job, LaunchTime, Process, Settings, expand};

/// The variable in which `rocprof-sys-run` leaves the lineage of its command. Unlike a process, it
/// outlasts `exec` and the end of a parent.
pub const LINEAGE: &str = "ROCPROFSYS_LINEAGE";

const VERSION: &str = "1";
const NO_SEAT: &str = "-";

/// Where a recorded process writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lineage {
    /// The id of that process.
    pub pid: u32,
    pub(crate) launch_time: LaunchTime,
    /// Counts the jobs that wanted its folder, from 1.
    pub(crate) attempt: u32,
    /// Its job and rank.
    seat: String,
    /// A hash of its `OUTPUT_PATH`, and the folder that this stood for.
    setting: String,
    root: PathBuf,
}

impl Lineage {
    /// That of a process that will be recorded, and descends from none that is.
    pub fn of_launch(settings: &Settings, process: &Process) -> Self {
        let root = process.directory.join(expand(&settings.output_path, process, settings));
        Self::new(settings, process, root)
    }

    pub(crate) fn new(settings: &Settings, process: &Process, root: PathBuf) -> Self {
        Self {
            pid: process.pid,
            launch_time: process.launch_time,
            attempt: 1,
            seat: seat(process.job().as_ref()),
            setting: hash(&settings.output_path),
            root,
        }
    }

    /// Whether the process is this rank of this job, or descends from it.
    pub fn is_of(&self, job: &Job) -> bool {
        self.seat == seat(Some(job))
    }

    /// Its output path, unless the descendant has another, or the user has asked by a placeholder
    /// for one that is the descendant's own.
    pub(crate) fn root_for(&self, settings: &Settings) -> Option<&Path> {
        let path = &settings.output_path;
        let is_shared = !path.contains('%') || *path == Settings::default().output_path;
        (is_shared && self.has_output_path_of(settings)).then_some(&self.root)
    }

    pub(crate) fn has_output_path_of(&self, settings: &Settings) -> bool {
        self.setting == hash(&settings.output_path)
    }

    /// `None` if the folder's name is not UTF-8.
    pub fn to_text(&self) -> Option<String> {
        let Self { pid, launch_time, attempt, seat, setting, root } = self;
        let (LaunchTime { unix_seconds, utc_offset }, root) = (launch_time, root.to_str()?);
        Some(format!(
            "{VERSION} {pid} {unix_seconds} {utc_offset} {attempt} {seat} {setting} {root}"
        ))
    }

    /// The reverse of [`Lineage::to_text`].
    pub fn from_text(text: &str) -> Option<Self> {
        let fields: Vec<_> = text.splitn(8, ' ').collect();
        let [VERSION, pid, seconds, offset, attempt, seat, setting, root] = fields[..] else {
            return None;
        };
        let launch_time =
            LaunchTime { unix_seconds: seconds.parse().ok()?, utc_offset: offset.parse().ok()? };
        Some(Self {
            pid: pid.parse().ok()?,
            launch_time,
            attempt: attempt.parse().ok()?,
            seat: seat.to_owned(),
            setting: setting.to_owned(),
            root: root.into(),
        })
    }
}

fn seat(job: Option<&Job>) -> String {
    job.map_or(NO_SEAT.into(), |job| format!("{}/{}:{}", job.rank, job.size, job.fingerprint()))
}

fn hash(text: &str) -> String {
    format!("{:x}", md5::compute(text))
}
