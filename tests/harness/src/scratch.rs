//! A temporary folder in which a test builds, rewrites and runs its programs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::{Command, Finished, Profile, Trace, binary, repository, testdata};

/// A folder that is removed when dropped, unless the test is failing. Relative paths given to its
/// methods start from it, and commands run in it.
pub struct Scratch {
    folder: PathBuf,
}

impl Scratch {
    /// An empty folder under `target/scratch/`: a temporary folder may not allow execution.
    #[expect(clippy::new_without_default, reason = "it creates a folder")]
    pub fn new() -> Self {
        let parent = repository().join("target/scratch");
        fs::create_dir_all(&parent).expect("creating target/scratch");
        let folder = tempfile::Builder::new()
            .prefix("t")
            .tempdir_in(parent)
            .expect("creating a scratch folder");
        Self { folder: folder.keep().canonicalize().expect("the folder exists") }
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        &self.folder
    }

    /// The absolute form of a path.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.join(relative)
    }

    /// Writes a file, and the folders above it.
    #[track_caller]
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.with_parent(relative);
        fs::write(&path, contents)
            .unwrap_or_else(|error| panic!("writing {}: {error}", path.display()));
        path
    }

    /// Reads a text file.
    #[track_caller]
    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        let path = self.path(relative);
        fs::read_to_string(&path)
            .unwrap_or_else(|error| panic!("reading {}: {error}", path.display()))
    }

    /// A program under test, such as `./app.inst`, with an empty environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::new(program, &self.folder)
    }

    /// An installed tool, such as `gdb`, found on `PATH`.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Command {
        Command::tool(program, &self.folder)
    }

    /// One of our commands by the end of its name: `ours("report")` is `rocprof-sys-report`.
    pub fn ours(&self, name: &str) -> Command {
        self.command(binary(&format!("rocprof-sys-{name}")))
    }

    /// Builds `source` with a compiler and flags such as `gcc -O2 -shared -fPIC`. The source is an
    /// absolute path or one under `testdata/`. The flags follow it, so they may name libraries.
    #[track_caller]
    pub fn compile(
        &self,
        compiler_and_flags: &str,
        source: impl AsRef<Path>,
        output: &str,
    ) -> PathBuf {
        let (compiler, flags) =
            compiler_and_flags.split_once(' ').unwrap_or((compiler_and_flags, ""));
        let path = self.with_parent(output);
        self.tool(compiler).arg(testdata(source)).words(flags).args(["-o", output]).succeed();
        path
    }

    /// Runs `rocprof-sys-instrument <flags> -o <output> -- <input>`, which must succeed.
    #[track_caller]
    pub fn instrument(&self, flags: &str, input: impl AsRef<Path>, output: &str) -> Finished {
        self.ours("instrument")
            .words(flags)
            .args(["-o", output, "--"])
            .arg(self.path(input))
            .succeed()
    }

    /// Every file below the folder whose whole name matches a regular expression, sorted by path.
    pub fn find(&self, name: &str) -> Vec<PathBuf> {
        let pattern = Regex::new(&format!("^(?:{name})$")).expect("a valid pattern");
        let mut found = Vec::new();
        let mut folders = vec![self.folder.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(entry.path());
                } else if pattern.is_match(&entry.file_name().to_string_lossy()) {
                    found.push(entry.path());
                }
            }
        }
        found.sort();
        found
    }

    /// The one file that [`Scratch::find`] finds.
    #[track_caller]
    pub fn find_one(&self, name: &str) -> PathBuf {
        let mut found = self.find(name);
        assert!(
            found.len() == 1,
            "expected one file like {name}, found {found:?} among {:#?}",
            self.find(".*")
        );
        found.remove(0)
    }

    /// The profile of the one process that ran.
    #[track_caller]
    pub fn profile(&self) -> Profile {
        Profile::read(self.find_one(PROFILE_FILE))
    }

    /// The profile of each process that ran.
    pub fn profiles(&self) -> Vec<Profile> {
        self.find(PROFILE_FILE).into_iter().map(Profile::read).collect()
    }

    /// The trace of the one process that ran, loaded and checked by [`Trace::open`].
    #[track_caller]
    pub fn trace(&self) -> Trace {
        Trace::open(self.find_one(TRACE_FILE))
    }

    /// The trace of each process that ran, loaded one at a time.
    pub fn traces(&self) -> impl ExactSizeIterator<Item = Trace> {
        self.find(TRACE_FILE).into_iter().map(Trace::open)
    }

    /// Removes the output folders that earlier runs made under their default names.
    pub fn remove_outputs(&self) {
        for entry in fs::read_dir(&self.folder).expect("listing the scratch folder").flatten() {
            if entry.file_name().to_string_lossy().starts_with("rocprofsys-") {
                fs::remove_dir_all(entry.path()).expect("removing an output folder");
            }
        }
    }

    fn with_parent(&self, relative: impl AsRef<Path>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().expect("inside the scratch folder"))
            .expect("creating a folder");
        path
    }
}

const PROFILE_FILE: &str = r"(.*-)?wall_clock(-.*)?\.json";
const TRACE_FILE: &str = r".*perfetto-trace.*\.proto";

impl Drop for Scratch {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the failed test's files are in {}", self.folder.display());
        } else if let Err(error) = fs::remove_dir_all(&self.folder) {
            eprintln!("cannot remove {}: {error}", self.folder.display());
        }
    }
}
