//! The ways out of a program that run no destructors: `_exit`, `quick_exit`, `exec` and `daemon`.

use std::ffi::{c_char, c_int, c_void};

use rocprof_sys_recording::records::EndCause;

use super::before;
use crate::process::Process;
use crate::{ending, local, names, shelter};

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
    c"fexecve" => before_exec,
    c"execveat" => before_exec,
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
    // Signals that came during the export are handled after it, and the handlers' events resume it.
    for _ in 0..3 {
        let is_recorded = shelter::run(|| {
            let process = Process::existing()?;
            process.ending.suspend(process, cause, signal);
            Some(())
        });
        if is_recorded.flatten().is_none() || local::current().has_suspended.get() {
            break;
        }
    }
}

extern "C" fn before_exec() {
    suspend(EndCause::Exec, 0);
}

extern "C" fn before_daemon() {
    suspend(EndCause::ImmediateExit, 0);
}

/// Shells and Python try every folder of the `PATH`, and the misses need no export.
extern "C" fn before_exec_of_path(path: *const c_char) {
    // SAFETY: the kernel checks the pointer.
    let exists = shelter::run(|| unsafe { libc::syscall(libc::SYS_access, path, libc::F_OK) } == 0
        || std::io::Error::last_os_error().raw_os_error() != Some(libc::ENOENT));
    if exists == Some(true) {
        before_exec();
    }
}

extern "C" fn before_exec_of_name(name: *const c_char) {
    // SAFETY: the original reads the same string.
    if unsafe { names::c_text(name) }.is_some_and(|name| name.contains(&b'/')) {
        before_exec_of_path(name);
    } else {
        before_exec();
    }
}
