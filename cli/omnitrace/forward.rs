//! The whole of each `omnitrace-*` command: it becomes the `rocprof-sys-*` command beside it.
//!
//! These are programs because neither `cargo install` nor a wheel can install a link.

use std::ffi::{CString, c_char, c_int};
use std::io::{Error, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

unsafe extern "C" {
    fn execv(path: *const c_char, arguments: *const *const c_char) -> c_int;
}

// Rust's own start-up and `exec` would change `SIGPIPE`, for the user's program to inherit.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(_count: c_int, arguments: *const *const c_char) -> c_int {
    let name = env!("CARGO_BIN_NAME").replace("omnitrace", "rocprof-sys");
    let problem = match std::env::current_exe() {
        Err(cause) => format!("cannot tell where this command lies: {cause}"),
        Ok(this) => {
            let command = this.with_file_name(name);
            // SAFETY: these are the arguments of `main`.
            let cause = unsafe { become_command(&command, arguments) };
            let command = command.display();
            format!("cannot start {command}: {cause}; install all of rocprof-sys in one folder")
        }
    };
    writeln!(std::io::stderr(), "[rocprof-sys] error: {problem}").ok();
    1
}

/// `arguments` are C strings, up to a null pointer.
unsafe fn become_command(command: &Path, arguments: *const *const c_char) -> Error {
    let path = CString::new(command.as_os_str().as_bytes()).expect("a path has no null byte");
    // SAFETY: the caller vouches for the arguments.
    unsafe { execv(path.as_ptr(), arguments) };
    Error::last_os_error()
}
