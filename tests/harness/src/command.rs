//! Starts programs so that nothing of the test's own surroundings reaches them.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Stdio};
use std::time::Duration;

use crate::{Finished, Running};

/// Long enough for a loaded machine: it is there to end a hang, not to judge speed.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(240);

/// What compilers and other installed tools need to find themselves.
const TOOL_VARIABLES: [&str; 6] =
    ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT"];

/// A program to run with an empty environment, in a session of its own with no terminal, with
/// default signal dispositions, umask 022, an 8 MiB stack, no core dumps and a time limit.
pub struct Command {
    inner: process::Command,
    input: Option<Vec<u8>>,
    timeout: Duration,
}

impl Command {
    /// `program` run in `folder`. A relative path such as `./app` starts from that folder.
    pub fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        let mut inner = process::Command::new(program);
        inner.current_dir(folder).env_clear();
        // SAFETY: `reset_process_state` makes only async-signal-safe system calls.
        unsafe { inner.pre_exec(reset_process_state) };
        Self { inner, input: None, timeout: DEFAULT_TIMEOUT }
    }

    /// An installed tool: like [`Command::new`], but with `PATH`, `HOME` and rustup's variables.
    pub fn tool(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        let inherited =
            TOOL_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        Self::new(program, folder).envs(inherited)
    }

    /// The same command, started by `launcher` with the blank-separated `words` before it.
    pub fn under(self, launcher: impl AsRef<OsStr>, words: &str) -> Self {
        let Self { inner, input, timeout } = self;
        let outer = Self::new(launcher, inner.get_current_dir().expect("`new` sets the folder"))
            .envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .words(words)
            .arg(inner.get_program())
            .args(inner.get_args());
        Self { input, timeout, ..outer }
    }

    /// Adds one argument.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.inner.arg(argument);
        self
    }

    /// Adds several arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.inner.args(arguments);
        self
    }

    /// Adds each blank-separated word as an argument.
    pub fn words(self, words: &str) -> Self {
        self.args(words.split_whitespace())
    }

    /// Sets one environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(name, value);
        self
    }

    /// Sets several environment variables.
    pub fn envs(
        mut self,
        pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        self.inner.envs(pairs);
        self
    }

    /// Leaves PoCL as the only platform of OpenCL. It runs the linker, and keeps the kernels that it
    /// has built.
    pub fn on_pocl(self) -> Self {
        self.env("OCL_ICD_VENDORS", "pocl.icd")
            .env("PATH", "/usr/bin:/bin")
            .env("POCL_CACHE_DIR", crate::repository().join("target/pocl-cache"))
    }

    /// Runs in another folder.
    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.inner.current_dir(folder);
        self
    }

    /// The whole of the standard input.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Replaces the time limit, past which the program's process group is killed and the test fails.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// Starts the program. Its standard input stays open unless [`Command::stdin`] gave it.
    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let description = format!("{:?}", self.inner);
        let started = std::time::Instant::now();
        let child = self.start(Stdio::piped);
        Running::watch(child, description, started, self.input, self.timeout)
    }

    /// Runs the program to its end, whatever its status.
    #[track_caller]
    pub fn run(self) -> Finished {
        self.spawn().finish()
    }

    /// Runs the program, which must exit with 0.
    #[track_caller]
    pub fn succeed(self) -> Finished {
        let finished = self.run();
        assert!(finished.succeeded(), "{finished}");
        finished
    }

    #[track_caller]
    pub(crate) fn start(&mut self, stderr: fn() -> Stdio) -> process::Child {
        self.inner.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr());
        for _ in 0..1000 {
            match self.inner.spawn() {
                Ok(child) => return child,
                // A file just written stays open in another test's child until that child execs.
                Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => {
                    std::thread::sleep(Duration::from_millis(10));
                }
                Err(error) => panic!(
                    "cannot start {:?}: {error} (scripts/install-tools installs tools)",
                    self.inner
                ),
            }
        }
        panic!("cannot start {:?}: the file stays open for writing", self.inner)
    }
}

fn reset_process_state() -> io::Result<()> {
    // SAFETY: plain system calls on this new process's own state, with pointers to locals.
    unsafe {
        libc::setsid();
        libc::umask(0o022);
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        let no_signals: libc::sigset_t = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &no_signals, std::ptr::null_mut());
        for (resource, wanted) in [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_STACK, 8 << 20)] {
            let mut limit: libc::rlimit = std::mem::zeroed();
            libc::getrlimit(resource, &mut limit);
            limit.rlim_cur = limit.rlim_max.min(wanted);
            libc::setrlimit(resource, &limit);
        }
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
    }
    Ok(())
}
