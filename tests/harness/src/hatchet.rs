//! Reads a profile with Hatchet, the library that users analyse it with.

use std::path::Path;

use serde_json::Value;

use crate::locations::reader;
use crate::{Command, test_tool};

/// One row of Hatchet's data frame.
#[derive(Clone, Debug)]
pub struct HatchetRow {
    /// The names from the root down to this node.
    pub path: Vec<String>,
    /// The row by column name: `count`, `sum.wall_clock`, `sum.wall_clock (inc)`, `file` and so on.
    pub columns: Value,
}

/// Loads a profile with `GraphFrame.from_timemory`. Takes seconds, for importing Hatchet.
#[track_caller]
pub fn read_with_hatchet(file: &Path) -> Vec<HatchetRow> {
    let folder = file.parent().expect("a file lies in a folder");
    let printed = Command::new(test_tool("python/bin/python"), folder)
        .env("MPLCONFIGDIR", test_tool("python").join("matplotlib"))
        .arg(reader("hatchet_rows.py"))
        .arg(file)
        .succeed();
    let row = |line| {
        let mut json: Value = serde_json::from_str(line).expect("the script prints JSON");
        let path = serde_json::from_value(json["path"].take()).expect("a list of names");
        HatchetRow { path, columns: json["columns"].take() }
    };
    printed.stdout.lines().map(row).collect()
}
