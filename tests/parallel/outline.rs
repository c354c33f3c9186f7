//! The slices of one category as lines of text, each with its parent and its count.

use std::collections::BTreeMap;

use regex::{Captures, Regex};
use rocprof_sys_harness::{Trace, testdata};

/// A line such as `parent > name = 3` for each pair, sorted. Only slices of the `category` and the
/// `functions` count. A place in `source` is shown as the comment on its line.
pub fn outline(trace: &Trace, category: &str, functions: &[&str], source: &str) -> Vec<String> {
    let rows =
        trace.query("select id, ifnull(parent_id, -1), name, ifnull(category, '') from slice");
    let slices: BTreeMap<_, _> = rows.iter().map(|row| (row[0].integer(), row)).collect();
    let is_shown =
        |id: &i64| slices[id][3].text() == category || functions.contains(&slices[id][2].text());
    let parent = |id: &i64| Some(slices[id][1].integer()).filter(|&parent| parent >= 0);
    let name = |id: i64| slices[&id][2].text();
    let mut counts = BTreeMap::<_, u64>::new();
    for id in slices.keys().copied().filter(is_shown) {
        let shown_parent = std::iter::successors(parent(&id), parent).find(is_shown);
        *counts.entry(format!("{} > {}", shown_parent.map_or("", name), name(id))).or_default() +=
            1;
    }
    let mut commented = BTreeMap::<_, u64>::new();
    let with_comments = commenter(source);
    for (pair, count) in counts {
        *commented.entry(with_comments(pair.trim_start())).or_default() += count;
    }
    let mut lines: Vec<_> =
        commented.iter().map(|(pair, count)| format!("{pair} = {count}")).collect();
    lines.sort();
    lines
}

/// Replaces each `[file:line]` of `source` by the comment at the end of that line, if it has one.
pub fn commenter(source: &str) -> impl Fn(&str) -> String {
    let text = std::fs::read_to_string(testdata(source)).unwrap();
    let file = regex::escape(source.rsplit('/').next().unwrap());
    let place = Regex::new(&format!(r"\[{file}:(\d+)\]")).unwrap();
    move |name| {
        let comment = |found: &Captures| {
            let line = text.lines().nth(found[1].parse::<usize>().unwrap() - 1).unwrap();
            let comment = line.rsplit_once(" // ").or(line.rsplit_once(" ! "));
            comment.map_or(found[0].to_owned(), |(_, comment)| format!("[{comment}]"))
        };
        place.replace_all(name, comment).into_owned()
    }
}

/// The lines of `expected` may come in any order.
#[track_caller]
pub fn assert_outline(found: &[String], expected: &str) {
    let mut expected: Vec<_> =
        expected.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
    expected.sort_unstable();
    assert!(
        found == expected,
        "found:\n{}\n\nexpected:\n{}",
        found.join("\n"),
        expected.join("\n")
    );
}
