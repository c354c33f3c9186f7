//! The ways out of a program that run no destructors: `_exit`, `quick_exit`, `exec` and `daemon`.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rocprof_sys_recording::records::EndCause;
use rustix::io::Errno;

use super::{before, successor};
use crate::process::Process;
use crate::sampling::carrier;
use crate::{ending, helper, local, names, shelter};

before! { HOOKS:
    c"_exit" => before_exit,
    c"_Exit" => before_exit,
    c"execve" => before_exec_of_path,
    c"execv" => before_exec_of_path,
    c"execl" => before_exec_of_path,
    c"execle" => before_exec_of_path,
    c"execvp" => before_exec_of_name,
    c"execvpe" => before_exec_of_name,
    c"execlp" => before_exec_of_name,
    c"fexecve" => before_exec_of_descriptor,
    c"execveat" => before_exec_at,
    c"daemon" => before_daemon,
}

pub(super) fn start() {
    unsafe extern "C" {
        safe fn __cxa_at_quick_exit(handler: extern "C" fn(), library: *mut c_void) -> c_int;
    }
    // The first handler to be registered runs last.
    __cxa_at_quick_exit(before_exit, std::ptr::null_mut());
}

extern "C" fn before_exit() {
    ending::exit(EndCause::ImmediateExit);
}

/// Seals and exports the recording of a process that will probably be gone in a moment.
pub(super) fn suspend(cause: EndCause, signal: c_int) {
    suspend_holding(cause, signal, false);
}

fn suspend_holding(cause: EndCause, signal: c_int, holds_threads: bool) {
    // Signals that came during the export are handled after it, and the handlers' events resume it.
    for _ in 0..3 {
        let is_recorded = shelter::run(|| {
            let process = Process::existing()?;
            if holds_threads {
                process.ending.standstill.begin_if_first(process.pid);
            }
            process.ending.suspend(process, cause, signal);
            if holds_threads {
                process.ending.standstill.end();
            }
            Some(())
        });
        if is_recorded.flatten().is_none() || local::current().has_suspended.get() {
            break;
        }
    }
}

/// To stop a thread ends its sleep with `EINTR`, which it would see after a failed `exec`. So the
/// others are stopped only for one that looks set to succeed.
fn before_exec(looks_runnable: impl FnOnce() -> bool) {
    let hides_signals = carrier::hides_anything();
    let will_run =
        shelter::run(|| (hides_signals || Process::existing().is_some()) && looks_runnable());
    crate::devices::flush(EndCause::Exec);
    suspend_holding(EndCause::Exec, 0, will_run == Some(true));
    if hides_signals && will_run == Some(true) {
        carrier::reveal_all();
    }
}

extern "C" fn before_daemon() {
    suspend(EndCause::ImmediateExit, 0);
}

/// Shells and Python try every folder of the `PATH`, and the misses need no export.
extern "C" fn before_exec_of_path(path: *const c_char) {
    let found = shelter::run(|| find(libc::AT_FDCWD, path));
    if let Some(found) = found.filter(|&found| found != Err(Errno::NOENT)) {
        before_exec(|| found.is_ok_and(successor::looks_runnable));
    }
}

extern "C" fn before_exec_of_name(name: *const c_char) {
    // SAFETY: the original reads the same string.
    match unsafe { names::c_text(name) }.map(OsStr::from_bytes) {
        Some(text) if text.as_bytes().contains(&b'/') => before_exec_of_path(name),
        text => before_exec(|| {
            let path = text.and_then(|text| successor::on_path(Path::new(text)));
            path.is_some_and(|path| successor::looks_runnable(&path))
        }),
    }
}

extern "C" fn before_exec_of_descriptor(descriptor: c_int) {
    before_exec(|| successor::looks_runnable(&path_of(descriptor)));
}

extern "C" fn before_exec_at(folder: c_int, path: *const c_char) {
    before_exec(|| match find(folder, path) {
        Ok(path) => successor::looks_runnable(&path_of(folder).join(path)),
        // With an empty path, the descriptor is the program.
        Err(_) => successor::looks_runnable(&path_of(folder)),
    });
}

fn path_of(descriptor: c_int) -> PathBuf {
    match descriptor {
        libc::AT_FDCWD => ".".into(),
        _ => format!("/proc/thread-self/fd/{descriptor}").into(),
    }
}

/// The path, if there is such a file. It lasts as long as the program's call.
fn find<'a>(folder: c_int, path: *const c_char) -> Result<&'a Path, Errno> {
    // SAFETY: the kernel checks the pointer, and only a string that it could read is read here.
    unsafe {
        match libc::syscall(libc::SYS_faccessat, folder, path, libc::F_OK) {
            0 => Ok(Path::new(OsStr::from_bytes(CStr::from_ptr(path).to_bytes()))),
            _ => Err(helper::last_error()),
        }
    }
}
