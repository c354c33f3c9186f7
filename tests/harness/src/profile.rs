//! Reads `wall_clock.json`, or another component's file, into call paths and counts.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// One call path of one thread.
#[derive(Clone, Debug)]
pub struct Row {
    /// The labels from the root down to this region.
    pub path: Vec<String>,
    /// The thread's index; `None` when threads are collapsed.
    pub thread: Option<u32>,
    /// How often the region was entered by this path.
    pub count: u64,
    /// Its total, in the file's unit.
    pub sum: f64,
    /// The row as it stands in the file.
    pub json: Value,
}

impl Row {
    /// The region's own label.
    pub fn name(&self) -> &str {
        self.path.last().expect("a path is never empty")
    }

    /// The label of the enclosing region.
    pub fn parent(&self) -> Option<&str> {
        self.path.iter().rev().nth(1).map(String::as_str)
    }
}

/// The flat table of a profile. Its `Display` shows the tree, for failure messages.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Where it was read from.
    pub file: PathBuf,
    /// In the file's order, depth first.
    pub rows: Vec<Row>,
}

impl Profile {
    /// Reads a profile in timemory's JSON format.
    #[track_caller]
    pub fn read(file: impl AsRef<Path>) -> Self {
        let file = file.as_ref().to_owned();
        let text = std::fs::read_to_string(&file)
            .unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let rows = parse(&text)
            .unwrap_or_else(|| panic!("{} is not a profile with a flat table", file.display()));
        Self { file, rows }
    }

    /// The calls whose path ends as given, over all threads: `leaf`, or `main > outer > leaf`.
    pub fn calls(&self, path_end: &str) -> u64 {
        self.matching(path_end).map(|row| row.count).sum()
    }

    /// The rows whose path ends as given.
    pub fn matching(&self, path_end: &str) -> impl Iterator<Item = &Row> {
        let end: Vec<String> = path_end.split(" > ").map(str::to_owned).collect();
        self.rows.iter().filter(move |row| row.path.ends_with(&end))
    }

    /// The regions directly around `name`, sorted, each once.
    pub fn parents(&self, name: &str) -> Vec<&str> {
        let mut parents: Vec<&str> = self.matching(name).filter_map(Row::parent).collect();
        parents.sort_unstable();
        parents.dedup();
        parents
    }

    /// The calls of every label, over all paths and threads.
    pub fn calls_by_name(&self) -> BTreeMap<String, u64> {
        let mut calls = BTreeMap::new();
        for row in self.rows.iter().filter(|row| row.count > 0) {
            *calls.entry(row.name().to_owned()).or_default() += row.count;
        }
        calls
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_ROWS: usize = 80;
        for row in self.rows.iter().take(SHOWN_ROWS) {
            let thread = row.thread.map(|index| format!("  [thread {index}]")).unwrap_or_default();
            writeln!(
                out,
                "{:>10} {}{}{thread}",
                row.count,
                "  ".repeat(row.path.len() - 1),
                row.name()
            )?;
        }
        writeln!(out, "({} rows)", self.rows.len())
    }
}

fn parse(text: &str) -> Option<Vec<Row>> {
    // Only the flat table is parsed: the tree beside it may nest deeper than serde_json allows.
    let after_key = text.split_once("\"ranks\"")?.1.trim_start().strip_prefix(':')?;
    let ranks: Value = serde_json::Deserializer::from_str(after_key).into_iter().next()?.ok()?;
    let mut rows = Vec::new();
    for rank in ranks.as_array()? {
        let mut path = Vec::new();
        for json in rank["graph"].as_array()? {
            let depth = json["depth"].as_u64()? as usize;
            let (owner, label) = json["prefix"].as_str()?.split_once(">>> ")?;
            let label = if depth == 0 { label } else { label.trim_start().strip_prefix("|_")? };
            if depth > path.len() {
                return None;
            }
            path.truncate(depth);
            path.push(label.to_owned());
            rows.push(Row {
                path: path.clone(),
                thread: owner.rsplit('|').next()?.parse().ok(),
                count: json["entry"]["laps"].as_u64()?,
                sum: json["stats"]["sum"].as_f64()?,
                json: json.clone(),
            });
        }
    }
    Some(rows)
}
