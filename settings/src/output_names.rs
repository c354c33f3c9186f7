//! The names of a process's outputs: `<prefix><name>[-<id>].<extension>`, beside its recording.
//!
//! They follow from the name of the recording alone, so a folder can be moved and exported again.

use std::path::{Path, PathBuf};

use crate::Settings;

const RECORDING_NAME: &str = "recording";
const RECORDING_EXTENSION: &str = "rocprofsys";

/// Whether this is named like a recording.
pub fn is_recording(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == RECORDING_EXTENSION)
}

/// The names of one process's outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputNames {
    pub(crate) folder: PathBuf,
    pub(crate) prefix: String,
    pub(crate) id: Option<String>,
}

impl OutputNames {
    /// The names that go with this recording. If it was renamed, its new name becomes the prefix.
    pub fn of_recording(recording: &Path) -> Self {
        let stem = recording.file_stem().unwrap_or_default().to_string_lossy();
        let (prefix, id) = match stem.rsplit_once(RECORDING_NAME) {
            Some((prefix, "")) => (prefix.to_owned(), None),
            Some((prefix, rest)) if rest.starts_with('-') => {
                (prefix.to_owned(), Some(rest[1..].to_owned()))
            }
            _ => (format!("{stem}-"), None),
        };
        Self { folder: recording.parent().unwrap_or(Path::new("")).to_owned(), prefix, id }
    }

    /// The same names in another folder.
    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self }
    }

    /// The same names for another process, or with no id for the whole job.
    pub fn with_id(self, id: Option<String>) -> Self {
        Self { id, ..self }
    }

    /// The folder of the outputs.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The rank or process id in the names, if they have one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Whether they are those of a rank's child, whose id is like `3-4712`.
    pub fn is_under_rank(&self) -> bool {
        self.id().is_some_and(|id| id.contains('-'))
    }

    /// The path of one output, such as `file("wall_clock", "txt")`.
    pub fn file(&self, name: &str, extension: &str) -> PathBuf {
        let id = self.id.as_ref().map(|id| format!("-{id}")).unwrap_or_default();
        self.folder.join(format!("{}{name}{id}.{extension}", self.prefix))
    }

    /// The path of the Perfetto trace. `PERFETTO_FILE` can put it in a folder that does not exist yet.
    pub fn trace(&self, settings: &Settings) -> PathBuf {
        let is_folder = settings.perfetto_file.ends_with('/');
        let wanted =
            format!("{}{}", settings.perfetto_file, if is_folder { "perfetto-trace" } else { "" });
        let wanted = Path::new(&wanted);
        let name =
            wanted.file_stem().map_or("perfetto-trace".into(), |stem| stem.to_string_lossy());
        let extension = wanted.extension().map_or("proto".into(), |end| end.to_string_lossy());
        match wanted.parent().filter(|folder| !folder.as_os_str().is_empty()) {
            Some(folder) => {
                Self { folder: folder.to_owned(), prefix: String::new(), id: self.id.clone() }
                    .file(&name, &extension)
            }
            None => self.file(&name, &extension),
        }
    }

    /// The file by which a job owns these names. No other job's has the same text.
    pub fn job_file(&self) -> PathBuf {
        self.folder.join(format!("{}rocprofsys-job.txt", self.prefix))
    }

    /// The path of the recording.
    pub fn recording(&self) -> PathBuf {
        self.file(RECORDING_NAME, RECORDING_EXTENSION)
    }
}
