//! One run of the known work, by itself or under the runtime.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::evidence::Evidence;
use crate::failure::Failure;
use crate::installation;

const LONGEST_RUN: Duration = Duration::from_secs(120);
const LONGEST_WAIT_FOR_METRICS: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub(super) struct Trial {
    pub folder: PathBuf,
    stdout: String,
    /// How the process ended, unless that was well.
    trouble: Option<String>,
}

impl Trial {
    /// With no `flags` for `rocprof-sys-run`, the work runs by itself. It goes on until the recording
    /// has the `metrics`.
    pub fn run(folder: PathBuf, flags: Option<&str>, metrics: &[String]) -> Result<Self, Failure> {
        let this = installation::this_command()?;
        let mut command = Command::new(&this);
        if let Some(flags) = flags {
            command = Command::new(installation::file("rocprof-sys-run")?);
            command.args(["--suppress-config", "--time-output", "off", "--output-path", "."]);
            command.args(flags.split(' ')).arg("--").arg(&this);
        }
        for (name, _) in std::env::vars_os() {
            if ["ROCPROFSYS_", "OMNITRACE_"].iter().any(|it| name.to_string_lossy().starts_with(it))
            {
                command.env_remove(name);
            }
        }
        let trouble =
            wait_for(command.arg(super::work::FLAG), &folder, metrics).map_err(|cause| {
                Failure::other(format!("cannot run the check in {}: {cause}", folder.display()))
            })?;
        let stdout = std::fs::read(folder.join("stdout.txt")).unwrap_or_default();
        Ok(Self { folder, stdout: String::from_utf8_lossy(&stdout).into_owned(), trouble })
    }

    /// The text of the work's line that starts with `word`.
    pub fn says(&self, word: &str) -> Option<&str> {
        self.stdout.lines().find_map(|line| line.strip_prefix(word)?.strip_prefix(' '))
    }

    /// None if the work came to its end with the right results.
    pub fn problem(&self) -> Option<String> {
        let told = self.says("absent").or(self.says("failed")).map(str::to_owned);
        let is_cut_short = self.says("right").is_none();
        told.or(self.trouble.clone()).or(is_cut_short.then(|| "it ended early".into()))
    }

    pub fn has_trace(&self) -> bool {
        let is_trace = |file: std::fs::DirEntry| {
            file.file_name().to_string_lossy().starts_with("perfetto-trace")
                && file.metadata().is_ok_and(|it| it.len() > 0)
        };
        self.folder.read_dir().into_iter().flatten().flatten().any(is_trace)
    }
}

fn wait_for(
    command: &mut Command,
    folder: &Path,
    metrics: &[String],
) -> io::Result<Option<String>> {
    std::fs::create_dir(folder)?;
    let [stdout, stderr] = ["stdout.txt", "stderr.txt"].map(|name| File::create(folder.join(name)));
    command.current_dir(folder).stdin(Stdio::piped()).stdout(stdout?).stderr(stderr?);
    let (mut child, start) = (command.spawn()?, Instant::now());
    let has_waited_enough = || {
        let evidence = Evidence::read(folder);
        metrics.iter().all(|name| evidence.metrics.contains_key(name))
            || evidence.notes.iter().any(|note| note.starts_with("The GPUs' metrics"))
            || start.elapsed() > LONGEST_WAIT_FOR_METRICS
    };
    while start.elapsed() < LONGEST_RUN {
        child.stdin.take_if(|_| has_waited_enough());
        if let Some(status) = child.try_wait()? {
            return Ok((!status.success()).then(|| format!("it ended with {status}")));
        }
        std::thread::sleep(LOOK_EVERY);
    }
    child.kill()?;
    child.wait()?;
    Ok(Some(format!("it hung, and was killed after {} s", LONGEST_RUN.as_secs())))
}
