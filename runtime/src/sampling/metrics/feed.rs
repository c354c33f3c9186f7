//! The process that reads the GPUs' metrics: `rocprof-sys-avail`, with a pipe to the background thread.
//!
//! AMD SMI is C++ that prints, holds descriptors and takes locks that processes share, and its symbols
//! clash with those of ROCm SMI. So it stays out of the program. Its process is an orphan, which `wait`
//! does not see, and ends when the pipe closes: at an exit, an `exec` or a kill.

use std::ffi::{CString, c_char, c_int};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::ptr::null;

use rustix::fs::{Access, Mode, OFlags};
use rustix::io::Errno;

use crate::helper;
use crate::process::Process;

const COMMAND: &str = "rocprof-sys-avail";
/// With the version of the lines, which `launcher/src/gpu/feed.rs` describes.
const FLAG: &str = "--internal-gpu-metrics-1";
const PIPE: c_int = 3;
/// They say where the library is. The command gets no others, hence no `LD_PRELOAD`.
const VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "ROCM_PATH"];

/// Only for the thread that made it, which has a table of descriptors of its own.
pub(super) struct Feed {
    pipe: OwnedFd,
    unfinished_line: Vec<u8>,
}

impl Feed {
    pub(super) fn start(process: &Process, arguments: &[String]) -> Result<Self, String> {
        let adopts = rustix::process::child_subreaper().is_ok_and(|it| it.is_some());
        if adopts || process.pid == 1 || helper::may_become_init() {
            return Err(
                "the program adopts orphans, and would see the process that reads them".into()
            );
        }
        let session = process.session;
        let mut commands = session.report_commands.iter().map(|it| it.with_file_name(COMMAND));
        let command = commands.find(|path| rustix::fs::access(path, Access::EXEC_OK).is_ok());
        let command = command.ok_or(format!("{COMMAND} does not lie beside rocprof-sys-report"))?;
        let words = [command.into_os_string().into_vec(), FLAG.into()].into_iter();
        let words = c_strings(words.chain(arguments.iter().map(|word| word.clone().into_bytes())));
        let variables = session.record.environment.iter();
        let variables = variables.filter(|(name, _)| VARIABLES.contains(&name.as_str()));
        let variables = c_strings(variables.map(|(name, value)| format!("{name}={value}").into()));
        let (words, variables) = (pointers(&words), pointers(&variables));

        let start = || {
            let [pipe, far_end] = pipe()?;
            rustix::fs::fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
            let execute = || execute(far_end.as_raw_fd(), &words, &variables);
            helper::run(&|| helper::start(&execute).map_or(1, |_| 0))?;
            Ok(Self { pipe, unfinished_line: Vec::new() })
        };
        start().map_err(|error| {
            format!("{COMMAND} cannot be started: {}", crate::console::describe(error))
        })
    }

    /// The lines that have come, and whether more can.
    pub(super) fn lines(&mut self) -> (String, bool) {
        let mut piece = [0; 4096];
        let is_open = loop {
            match rustix::io::read(&self.pipe, &mut piece) {
                Ok(length @ 1..) => self.unfinished_line.extend_from_slice(&piece[..length]),
                result => break result == Err(Errno::AGAIN),
            }
        };
        let end = self.unfinished_line.iter().rposition(|&byte| byte == b'\n');
        let lines: Vec<_> = self.unfinished_line.drain(..end.map_or(0, |end| end + 1)).collect();
        (String::from_utf8_lossy(&lines).into_owned(), is_open)
    }
}

fn c_strings(texts: impl Iterator<Item = Vec<u8>>) -> Vec<CString> {
    texts.filter_map(|text| CString::new(text).ok()).collect()
}

fn pointers(texts: &[CString]) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).chain([null()]).collect()
}

fn pipe() -> Result<[OwnedFd; 2], Errno> {
    let mut ends: [c_int; 2] = [0; 2];
    // SAFETY: the call writes two new descriptors, which nothing else owns.
    unsafe {
        if libc::syscall(libc::SYS_pipe2, &raw mut ends, 0) != 0 {
            return Err(helper::last_error());
        }
        Ok(ends.map(|end| OwnedFd::from_raw_fd(end)))
    }
}

/// Runs in the child, whose descriptors are copies.
fn execute(pipe: c_int, words: &[*const c_char], variables: &[*const c_char]) -> c_int {
    // SAFETY: both arrays end with a null pointer, and the other calls take none.
    unsafe {
        libc::syscall(libc::SYS_dup2, pipe, PIPE);
        helper::close_from(PIPE as u32 + 1);
        for standard in 0..PIPE {
            libc::syscall(libc::SYS_close, standard);
            let nothing = rustix::fs::open(c"/dev/null", OFlags::RDWR, Mode::empty());
            let _ = nothing.map(IntoRawFd::into_raw_fd);
        }
        // What the program sends to its process group is not meant for this one.
        libc::syscall(libc::SYS_setsid);
        libc::syscall(libc::SYS_prctl, libc::PR_SET_TSC, libc::PR_TSC_ENABLE as usize);
        libc::syscall(libc::SYS_execve, words[0], words.as_ptr(), variables.as_ptr());
    }
    1
}
