//! The surroundings that settings and output names depend on, gathered in one place.

use std::path::PathBuf;

use crate::Lineage;
use crate::job::{self, Job};
use crate::launch_time::LaunchTime;

/// Environment variables.
#[derive(Clone, Debug, Default)]
pub struct Environment(Vec<(String, String)>);

impl Environment {
    /// Those of this process.
    pub fn current() -> Self {
        let text = |os: std::ffi::OsString| {
            os.into_string().unwrap_or_else(|os| os.to_string_lossy().into_owned())
        };
        std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
    }

    /// The value of one variable.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|&(other, _)| other == name).map(|(_, value)| value)
    }

    /// Gives a variable a value, here only.
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.retain(|(other, _)| other != name);
        self.0.push((name.to_owned(), value.to_owned()));
    }

    /// Every name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<Name: Into<String>, Text: Into<String>> FromIterator<(Name, Text)> for Environment {
    fn from_iter<I: IntoIterator<Item = (Name, Text)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// A process, as far as its settings and the names of its outputs go.
#[derive(Clone, Debug, Default)]
pub struct Process {
    /// Its environment.
    pub environment: Environment,
    /// Its command line, the program first.
    pub command: Vec<String>,
    /// The folder in which it started.
    pub directory: PathBuf,
    /// Its id.
    pub pid: u32,
    /// The id of its parent.
    pub parent: u32,
    /// The id of its process group.
    pub group: u32,
    /// The id of its session.
    pub session: u32,
    /// When it started.
    pub launch_time: LaunchTime,
    /// Where `/proc` is.
    pub proc_folder: PathBuf,
    /// That of the recorded process which it descends from, or was before an `exec`.
    pub lineage: Option<Lineage>,
}

impl Process {
    /// This process, as if it ran `command`.
    pub fn current(command: Vec<String>) -> Self {
        let environment = Environment::current();
        // SAFETY: these calls take no pointer, and cannot fail for the calling process.
        let (group, session) = unsafe { (libc::getpgid(0), libc::getsid(0)) };
        Self {
            launch_time: LaunchTime::now(environment.get("TZ")),
            environment,
            command,
            directory: std::env::current_dir().unwrap_or_default(),
            pid: std::process::id(),
            parent: std::os::unix::process::parent_id(),
            group: group.cast_unsigned(),
            session: session.cast_unsigned(),
            proc_folder: PathBuf::from("/proc"),
            lineage: None,
        }
    }

    /// The parallel job that it is a rank of.
    pub fn job(&self) -> Option<Job> {
        job::of(self)
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = u32> {
        const MOST_ANCESTORS: usize = 32;
        let parent_of = |&pid: &u32| {
            let status = self.proc_file(pid, "stat");
            // The name before the state and the parent may hold blanks and brackets.
            status.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
        };
        std::iter::successors(Some(self.parent), parent_of).take(MOST_ANCESTORS)
    }

    /// A file of `/proc/<pid>`, or nothing if it cannot be read.
    pub fn proc_file(&self, pid: u32, name: &str) -> String {
        let bytes = std::fs::read(self.proc_folder.join(format!("{pid}/{name}")));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }
}
