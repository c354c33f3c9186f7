//! Foresees whether an `exec` will succeed. Only inside the shelter.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, Access, FileType, Mode, OFlags};

/// Whether the file is a program, or a script of one. The kernel may yet refuse it or its arguments.
pub(super) fn looks_runnable(path: &Path) -> bool {
    let is_program = |head: &[u8]| head.starts_with(b"\x7fELF");
    head_of(path).is_some_and(|head| {
        is_program(&head) || interpreter(&head).and_then(head_of).is_some_and(|it| is_program(&it))
    })
}

/// The file that `execvp` takes for a name without a slash.
pub(super) fn on_path(name: &Path) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    fs::stat(path).is_ok_and(|status| FileType::from_raw_mode(status.st_mode).is_file())
        && fs::access(path, Access::EXEC_OK).is_ok()
}

/// As much of an executable file as the kernel looks at.
fn head_of(path: &Path) -> Option<Vec<u8>> {
    let open = || fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok();
    let mut head = [0; 256];
    let length = rustix::io::read(is_executable(path).then(open)??, &mut head).ok()?;
    Some(head[..length].to_vec())
}

fn interpreter(head: &[u8]) -> Option<&Path> {
    let line = head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let word = line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty())?;
    Some(Path::new(OsStr::from_bytes(word)))
}
