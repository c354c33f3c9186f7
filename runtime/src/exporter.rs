//! Runs `rocprof-sys-report` on the sealed recording, and waits for it.
//!
//! The command is the child of a [`helper`], so the program never sees it. It gets no environment,
//! hence no `LD_PRELOAD` and none of a launcher's variables, and of the descriptors only stderr.

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null;

use rustix::fs::{Access, Mode, OFlags};

use crate::session::Session;
use crate::signal::{self, Action};
use crate::{console, helper};

const COMMAND: &str = "rocprof-sys-report";
const NOT_STARTED: c_int = 127;
const KILLED: c_int = 126;

/// Whether the command gets the program's stdout, and its stderr.
type Streams = [bool; 2];

/// Where to look for the command: where the instrumenter saw it, beside the runtime, on the `PATH`.
pub(crate) fn candidates(recorded: Vec<PathBuf>, runtime: &Path, path: &str) -> Vec<PathBuf> {
    let on_path = path.split(':').map(Path::new).filter(|folder| folder.is_absolute());
    let folders = runtime.parent().into_iter().chain(on_path);
    recorded.into_iter().chain(folders.map(|folder| folder.join(COMMAND))).collect()
}

/// `fatal_signal` is what ends the program, or 0. If the process `goes_on`, it may yet want children.
pub(crate) fn run(session: &Session, recording: &Path, fatal_signal: c_int, goes_on: bool) {
    let arguments = ["--at-exit".into(), recording.into()];
    let kept = [session.settings.cout_output, true];
    let Err(problem) = outcome(session, &arguments, kept, fatal_signal, goes_on) else { return };
    console::warn(format_args!(
        "{COMMAND} {problem}. The recording is whole; for the outputs, here or wherever \
         rocprof-sys is installed, run: {COMMAND} {}",
        recording.display()
    ));
}

/// Runs the command while the program goes on. See [`outcome`].
pub(crate) fn ask(
    session: &Session,
    arguments: &[OsString],
    may_speak: bool,
) -> Result<bool, &'static str> {
    outcome(session, arguments, [false, may_speak], 0, true)
}

/// False if the command has failed, and has said itself what went wrong.
fn outcome(
    session: &Session,
    arguments: &[OsString],
    kept: Streams,
    fatal_signal: c_int,
    goes_on: bool,
) -> Result<bool, &'static str> {
    let mut commands = session.report_commands.iter();
    let command = commands.find(|path| rustix::fs::access(*path, Access::EXEC_OK).is_ok());
    let command = command.filter(|_| !(goes_on && helper::may_become_init()));
    match command.and_then(|command| spawn(command, arguments, kept, fatal_signal)) {
        None | Some(NOT_STARTED) => Err("cannot be started from here"),
        Some(KILLED) => Err("was stopped"),
        Some(code) => Ok(code == 0),
    }
}

fn spawn(command: &Path, words: &[OsString], kept: Streams, fatal: c_int) -> Option<c_int> {
    let text = |word: &OsStr| CString::new(word.as_bytes()).ok();
    let command = text(command.as_os_str())?;
    let words: Vec<_> = words.iter().map(|word| text(word)).collect::<Option<_>>()?;
    let arguments = [&command].into_iter().chain(&words).map(|word| word.as_ptr());
    let arguments: Vec<_> = arguments.chain([null()]).collect();
    let exit_code =
        |status| if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { KILLED };
    let status = helper::run(&|| {
        isolate(kept);
        helper::run(&|| execute(&command, &arguments, fatal)).map_or(NOT_STARTED, exit_code)
    });
    status.ok().map(exit_code)
}

/// Undoes, in the helper, what the program has set up and the command must not inherit.
fn isolate([keeps_stdout, keeps_stderr]: Streams) {
    // With `SIGCHLD` ignored, the helper would get no exit status.
    Action::default().install(libc::SIGCHLD);
    helper::close_from(3);
    let kept =
        [false, keeps_stdout && console::is_unchanged(1), keeps_stderr && console::is_unchanged(2)];
    for (descriptor, _) in (0..).zip(kept).filter(|&(_, is_kept)| !is_kept) {
        // SAFETY: the descriptor is the helper's copy. It is the lowest free one after this.
        unsafe { libc::syscall(libc::SYS_close, descriptor as c_int) };
        let _ =
            rustix::fs::open(c"/dev/null", OFlags::RDWR, Mode::empty()).map(IntoRawFd::into_raw_fd);
    }
    // SAFETY: these calls take no pointer.
    unsafe {
        libc::syscall(libc::SYS_prctl, libc::PR_SET_TSC, libc::PR_TSC_ENABLE as usize);
        // The kernel keeps these flags across `execve`, and a close-on-exec stderr would be lost.
        libc::syscall(libc::SYS_fcntl, 1, libc::F_SETFD, 0);
        libc::syscall(libc::SYS_fcntl, 2, libc::F_SETFD, 0);
    }
}

fn execute(command: &CStr, arguments: &[*const c_char], fatal_signal: c_int) -> c_int {
    // The user can stop the export. But launchers send their signal to the process and then to its
    // group, and that second one is not meant for the export.
    for stop in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP] {
        if (stop != fatal_signal || stop == libc::SIGINT)
            && Action::of(stop).handler != libc::SIG_IGN
        {
            Action::default().install(stop);
            signal::unblock(signal::bit(stop));
        }
    }
    let environment = [null::<c_char>()];
    // SAFETY: both arrays end with a null pointer.
    unsafe {
        libc::syscall(libc::SYS_execve, command.as_ptr(), arguments.as_ptr(), environment.as_ptr())
    };
    NOT_STARTED
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_never_looked_for_in_the_working_directory() {
        let found =
            candidates(vec!["/built/report".into()], Path::new("/lib/runtime.so"), ":.:/bin");
        let expected = ["/built/report", "/lib/rocprof-sys-report", "/bin/rocprof-sys-report"];
        assert_eq!(found, expected.map(PathBuf::from));
    }
}
