//! Reads a `.coz` file with Coz's own viewer.

use std::path::Path;

use crate::Command;
use crate::locations::reader;

/// A line for each point of the viewer's curves: `target|progress point|0.5|0.250`.
#[track_caller]
pub fn read_with_coz(file: &Path) -> Vec<String> {
    let printed = Command::tool("node", file.parent().expect("a file lies in a folder"))
        .arg(reader("coz_curves.cjs"))
        .arg("/usr/share/coz-profiler/viewer/js/profile.js")
        .arg(file)
        .succeed();
    printed.stdout.lines().map(str::to_owned).collect()
}
