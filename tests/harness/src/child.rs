//! A program that is running, and what it left when it ended.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// With this exit code.
    Exited(i32),
    /// By this signal.
    Killed(i32),
}

/// A started program. Dropping it kills the program's process group.
pub struct Running {
    description: String,
    pid: i32,
    reaped: bool,
    started: Instant,
    stdin: Option<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    stdout_so_far: Vec<u8>,
    stderr: Option<JoinHandle<Vec<u8>>>,
    /// Dropping the sender calls the watchdog off; the thread says whether it had struck.
    watchdog: Option<(Sender<()>, JoinHandle<bool>)>,
}

impl Running {
    pub(crate) fn watch(
        mut child: Child,
        description: String,
        started: Instant,
        input: Option<Vec<u8>>,
        timeout: Duration,
    ) -> Self {
        let pid = child.id() as i32;
        if let Some(input) = input {
            let mut stdin = child.stdin.take().expect("stdin is piped");
            // A program need not read all of its input.
            thread::spawn(move || stdin.write_all(&input).is_ok());
        }
        let mut stderr = child.stderr.take().expect("stderr is piped");
        let stderr = thread::spawn(move || {
            let mut bytes = Vec::new();
            stderr.read_to_end(&mut bytes).expect("reading a pipe");
            bytes
        });
        let (call_off, called_off) = mpsc::channel();
        let watchdog = thread::spawn(move || {
            let expired = called_off.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if expired {
                send_signal(-pid, libc::SIGKILL);
            }
            expired
        });
        Self {
            description,
            pid,
            reaped: false,
            started,
            stdin: child.stdin.take(),
            stdout: BufReader::new(child.stdout.take().expect("stdout is piped")),
            stdout_so_far: Vec::new(),
            stderr: Some(stderr),
            watchdog: Some((call_off, watchdog)),
        }
    }

    /// The process id, which is also that of its process group.
    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Sends a signal to the process.
    pub fn signal(&self, signal: i32) {
        send_signal(self.pid, signal);
    }

    /// Sends a signal to the process and all that it started.
    pub fn signal_group(&self, signal: i32) {
        send_signal(-self.pid, signal);
    }

    /// Writes to the program's standard input.
    #[track_caller]
    pub fn send(&mut self, text: &str) {
        self.stdin
            .as_mut()
            .expect("stdin is still open")
            .write_all(text.as_bytes())
            .expect("writing to the program");
    }

    /// Waits for a line of standard output that contains `text`, and returns it.
    #[track_caller]
    pub fn wait_for_line(&mut self, text: &str) -> String {
        loop {
            let start = self.stdout_so_far.len();
            if self.stdout.read_until(b'\n', &mut self.stdout_so_far).expect("reading a pipe") == 0
            {
                panic!("the output ended before a line with {text:?}\n{}", self.collect());
            }
            let line = String::from_utf8_lossy(&self.stdout_so_far[start..]);
            if line.contains(text) {
                return line.trim_end().to_owned();
            }
        }
    }

    /// Closes the standard input, and waits for the program and for all that share its output.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        self.collect()
    }

    #[track_caller]
    fn collect(&mut self) -> Finished {
        self.stdin = None;
        self.stdout.read_to_end(&mut self.stdout_so_far).expect("reading a pipe");
        let stderr =
            self.stderr.take().expect("collected once").join().expect("the reader does not panic");
        let (status, usage) = self.reap();
        let wall_time = self.started.elapsed();
        let (call_off, watchdog) = self.watchdog.take().expect("collected once");
        drop(call_off);
        let duration =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let finished = Finished {
            description: self.description.clone(),
            pid: self.pid,
            status,
            stdout: String::from_utf8_lossy(&self.stdout_so_far).into_owned(),
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
            wall_time,
            cpu_time: duration(usage.ru_utime) + duration(usage.ru_stime),
            peak_memory: usage.ru_maxrss as u64 * 1024,
        };
        assert!(!watchdog.join().expect("the watchdog does not panic"), "timed out: {finished}");
        finished
    }

    fn reap(&mut self) -> (Status, libc::rusage) {
        let mut status = 0;
        // SAFETY: `rusage` is plain integers, for which zero is valid.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both pointers are to locals, and the process is our own child.
        while unsafe { libc::wait4(self.pid, &mut status, 0, &mut usage) } < 0 {
            let error = std::io::Error::last_os_error();
            assert!(
                error.kind() == std::io::ErrorKind::Interrupted,
                "waiting for {}: {error}",
                self.description
            );
        }
        self.reaped = true;
        if libc::WIFSIGNALED(status) {
            (Status::Killed(libc::WTERMSIG(status)), usage)
        } else {
            (Status::Exited(libc::WEXITSTATUS(status)), usage)
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.reaped {
            self.signal_group(libc::SIGKILL);
            self.reap();
        }
    }
}

fn send_signal(target: i32, signal: i32) {
    // SAFETY: `kill` touches no memory. The target is a child of ours, or its process group.
    unsafe { libc::kill(target, signal) };
}

/// What a program did. Its `Display` shows the command, status and output, for failure messages.
#[derive(Clone, Debug)]
pub struct Finished {
    description: String,
    /// The process id that it had.
    pub pid: i32,
    /// How it ended.
    pub status: Status,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// From start to end. For the benchmark: no test may depend on it.
    pub wall_time: Duration,
    /// User and system time, with that of the children it waited for.
    pub cpu_time: Duration,
    /// The largest resident size, in bytes, of the process or a child that it waited for.
    pub peak_memory: u64,
}

impl Finished {
    /// Whether it exited with 0.
    pub fn succeeded(&self) -> bool {
        self.status == Status::Exited(0)
    }

    /// The standard error without the lines that are ours.
    pub fn own_stderr(&self) -> String {
        self.stderr
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("[rocprof-sys]"))
            .collect()
    }

    /// Asserts that status, standard output and the program's own standard error equal the original's.
    #[track_caller]
    pub fn assert_same_behaviour(&self, original: &Finished) {
        let same = self.status == original.status
            && self.stdout == original.stdout
            && self.own_stderr() == original.own_stderr();
        assert!(same, "the behaviour changed\noriginal: {original}\nrewritten: {self}");
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 6000;
        writeln!(out, "{}: {:?}", self.description, self.status)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let start = text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES));
            if !text.is_empty() {
                writeln!(
                    out,
                    "--- {name}{}\n{}",
                    if start > 0 { " (its end)" } else { "" },
                    text[start..].trim_end()
                )?;
            }
        }
        Ok(())
    }
}
