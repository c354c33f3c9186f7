//! Where the sources, our own binaries and the installed tools are.

use std::path::{Path, PathBuf};

/// The root of the source tree.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("the harness is in tests/harness")
}

/// A path under `testdata/`.
pub fn testdata(relative: impl AsRef<Path>) -> PathBuf {
    repository().join("testdata").join(relative)
}

/// One of our binaries, such as `rocprof-sys-report`, from the same build as the caller.
pub fn binary(name: &str) -> PathBuf {
    let caller = std::env::current_exe().expect("the running program has a path");
    let folder = caller.parent().expect("a program lies in a folder");
    let path =
        if folder.ends_with("deps") { folder.with_file_name(name) } else { folder.join(name) };
    assert!(path.is_file(), "{} has not been built", path.display());
    path
}

/// Something that `scripts/install-tools` puts under `target/test-tools/`.
pub fn test_tool(relative: &str) -> PathBuf {
    let path = repository().join("target/test-tools").join(relative);
    assert!(path.exists(), "{} is missing: run scripts/install-tools", path.display());
    path
}

/// One of the scripts that drive other people's readers.
pub(crate) fn reader(name: &str) -> PathBuf {
    repository().join("tests/harness/readers").join(name)
}
