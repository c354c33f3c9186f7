//! CSV and JSON, as Python reads them.

use rocprof_sys_harness::{Scratch, SyntheticRank, test_tool};
use serde_json::{Value, json};

use super::{MS, saved, text};

const CSV: &str = "list(csv.DictReader(open('answer', newline='', encoding='utf-8'), strict=True))";
const JSON: &str = "json.load(open('answer', encoding='utf-8'))";

/// Each name, and what CSV makes of it.
const NAMES: [(&str, &str); 7] = [
    ("=1+1", "'=1+1"),
    ("@SUM(A1)", "'@SUM(A1)"),
    (" -2", "' -2"),
    ("say \"a, b\"", "say \"a, b\""),
    ("two\r\nlines", "two\\r\\nlines"),
    ("\x1b[2J\u{9b}31m", "\\u{1b}[2J\\u{9b}31m"),
    ("größe<T>", "größe<T>"),
];

fn read(scratch: &Scratch, words: &str, reader: &str) -> Value {
    let answer = text(scratch, words);
    assert!(!answer.contains(|c: char| c.is_control() && c != '\n'), "{answer:?}");
    scratch.write("answer", answer);
    let script = format!("import csv, json; print(json.dumps({reader}))");
    let python = scratch.command(test_tool("python/bin/python")).args(["-c", &script]);
    serde_json::from_str(&python.succeed().stdout).unwrap()
}

fn column(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn names_stay_text() {
    let mut app = SyntheticRank::new(0, 1);
    for ((name, _), ms) in NAMES.iter().zip((1..=7).rev()) {
        app.call(name, ms * MS);
    }
    let scratch = saved(&app);
    for (flags, key) in [("--summary", "functions"), ("--tree", "tree"), ("--callers .", "callers")]
    {
        let rows = read(&scratch, &format!("out {flags} --format csv"), CSV);
        assert_eq!(column(&rows, "name"), NAMES.map(|it| it.1), "{flags}");
        let document = read(&scratch, &format!("out {flags} --format json"), JSON);
        assert_eq!(column(&document[key], "name"), NAMES.map(|it| it.0), "{flags}");
        assert_eq!((&document["version"], &rows[0]["version"]), (&json!(1), &json!("1")));
        let screen = text(&scratch, &format!("out {flags}"));
        assert!(screen.contains("two\\r\\nlines\n") && !screen.contains(['\x1b', '\u{9b}']));
    }
    let first = json!({
        "version": "1", "self_ns": "7000000", "self_percent": "25.0", "total_ns": "7000000",
        "count": "1", "processes": "1", "max_self_ns": "7000000", "max_rank": "", "max_pid": "4000",
        "name": "'=1+1", "category": "host", "file": "app.c", "line": "14", "muted": "false",
    });
    assert_eq!(read(&scratch, "out --format csv --top 1", CSV), json!([first]));

    app.call("=1+1", MS).save(&scratch.path("longer"));
    let changes = read(&scratch, "diff longer out --format csv", CSV);
    assert_eq!(["name", "change"].map(|key| column(&changes, key)), [["'=1+1"], ["-1000000"]]);
}
