//! Reads a pprof file with a decoder that we did not write.

use std::path::Path;

use crate::locations::reader;
use crate::{Command, test_tool};

/// A line for each sample, sorted: `thread=0 app!main@app.c:7;... samples/count=1 ...`.
#[track_caller]
pub fn read_pprof(file: &Path) -> Vec<String> {
    let printed = Command::tool("node", file.parent().expect("a file lies in a folder"))
        .arg(reader("pprof_samples.cjs"))
        .arg(test_tool("pprof/node_modules/pprof-format"))
        .arg(file)
        .succeed();
    let mut lines: Vec<String> = printed.stdout.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}
