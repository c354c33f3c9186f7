//! The rocpd database, as the `sqlite3` command reads it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Scratch;

/// A database that answers SQL.
pub struct Database<'a> {
    scratch: &'a Scratch,
    /// Where it was found.
    pub file: PathBuf,
}

impl<'a> Database<'a> {
    /// Finds the one file whose name matches, and asserts that it is sound: its pages, its references
    /// and each of its views.
    #[track_caller]
    pub fn open(scratch: &'a Scratch, name: &str) -> Self {
        let this = Self { scratch, file: scratch.find_one(name) };
        assert_eq!(this.rows("pragma integrity_check"), json!([["ok"]]));
        assert_eq!(this.rows("pragma foreign_key_check"), json!([]));
        let counts = this.rows(
            "select group_concat('(select count(*) from ' || name || ')', '+') from sqlite_master
             where type = 'view'",
        );
        assert!(this.rows(&format!("select {}", counts[0][0].as_str().unwrap()))[0][0].is_u64());
        this
    }

    /// An array for each row, in an array. Columns must differ in their names.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Value {
        let command = self.scratch.tool("sqlite3").words("-readonly -json");
        let printed = command.arg(&self.file).arg(sql).succeed().stdout;
        let rows: Vec<serde_json::Map<_, _>> = if printed.trim().is_empty() {
            vec![]
        } else {
            serde_json::from_str(&printed).unwrap()
        };
        rows.into_iter().map(|row| Value::from_iter(row.into_values())).collect()
    }

    /// The rows of a query that gives a name and a count.
    #[track_caller]
    pub fn counts(&self, sql: &str) -> BTreeMap<String, u64> {
        serde_json::from_value::<Vec<_>>(self.rows(sql)).unwrap().into_iter().collect()
    }
}
