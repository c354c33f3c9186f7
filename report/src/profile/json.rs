//! The profile as JSON: once as a list of rows, and once as the tree that Hatchet reads.

use std::borrow::Cow;
use std::io::{self, Write};
use std::iter::successors;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde_json::{Value, json, to_writer};

use super::Profile;
use super::rows::Row;
use super::unit::{Figures, mean};
use crate::labels::{Label, LabelId, hash_of};
use crate::outputs::Sink;
use crate::tree::Stats;

/// Python's readers recurse, twice for each level, and give up at 1000.
const DEEPEST_NESTING: u32 = 400;
/// Indenting a very deep tree would make the file grow as the square of its depth.
const DEEPEST_INDENT: u32 = 512;

/// Writes its arguments in turn: a literal or `{bytes}` as they stand, a `(value)` as JSON, and for
/// a `[range]` what stands there already, which is quicker than to format a number again.
macro_rules! put {
    (@one $out:expr, $text:literal) => { $out.write_all($text.as_bytes())? };
    (@one $out:expr, ($value:expr)) => { to_writer(&mut *$out, &$value)? };
    (@one $out:expr, {$bytes:expr}) => { $out.write_all($bytes.as_ref())? };
    (@one $out:expr, [$range:expr]) => { $out.extend_from_within($range.clone()) };
    ($out:expr, $($part:tt)+) => {{ $(put!(@one $out, $part);)+ }};
}

/// The same as `put!`, and gives the range that the text takes.
macro_rules! placed {
    ($out:expr, $($part:tt)+) => {{
        let start = $out.len();
        put!($out, $($part)+);
        start..$out.len()
    }};
}

pub fn write(profile: &Profile, out: &mut Sink) -> io::Result<()> {
    let settings = profile.owner.settings;
    put!(out, "{\"timemory\": {" (profile.subject.name) ": {");
    for (index, (key, value)) in description(profile).iter().enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        put!(out, (key) ": " (value));
    }
    write_muted(profile, out)?;
    let mut names = Names::default();
    if settings.json_output {
        write_list(profile, &mut names, out)?;
    }
    if settings.tree_output {
        write_tree(profile, &mut names, out)?;
    }
    out.write_all(b"\n}}}\n")
}

fn description(profile: &Profile) -> [(&'static str, Value); 14] {
    let (owner, subject) = (profile.owner, profile.subject);
    let (name, threads) = (subject.name, owner.threads);
    let mut notes: Vec<_> = profile.all_notes().cloned().collect();
    if owner.settings.tree_output && profile.rows.iter().any(|row| row.depth > DEEPEST_NESTING) {
        notes.push(format!(
            "The tree sums the calls at depth {DEEPEST_NESTING} and below for each function. The \
             list of rows has every path."
        ));
    }
    [
        ("version", 1.into()),
        ("properties", json!({"enum": name.to_uppercase(), "id": name, "ids": subject.names})),
        ("type", name.into()),
        ("description", subject.description.into()),
        ("unit_value", profile.unit.size.into()),
        ("unit_repr", profile.unit.name.into()),
        ("thread_scope_only", false.into()),
        ("thread_count", threads.into()),
        ("mpi_size", owner.job_size.into()),
        ("upcxx_size", 1.into()),
        ("process_count", owner.processes.into()),
        ("num_ranks", 1.into()),
        ("concurrency", threads.into()),
        ("notes", notes.into()),
    ]
}

fn write_muted(profile: &Profile, out: &mut Sink) -> io::Result<()> {
    put!(out, ",\n\"muted\": [");
    for (index, label) in profile.labels.muted().enumerate() {
        let (comma, first) = (if index == 0 { "" } else { "," }, label.muted[0].0);
        put!(out, {comma} "{\"name\":" (label.name));
        let seconds = profile.owner.run.map_or(first as f64 / 1e9, |run| run.seconds_at(first));
        put!(out, ",\"first_sec\":" (seconds) "}");
    }
    out.write_all(b"]")
}

/// What the file says of a label, made once however many rows have it.
struct Name {
    hash: u64,
    /// Its text as a JSON string without the opening quote, and then the other fields of a row that
    /// depend on nothing but the label.
    row_fields: String,
    /// Its name in the tree, as a JSON string.
    tree_prefix: String,
}

#[derive(Default)]
struct Names(FxHashMap<LabelId, Name>);

impl Names {
    fn of(&mut self, profile: &Profile, row: &Row) -> &Name {
        self.0.entry(row.label).or_insert_with(|| {
            let label = profile.label(row);
            let quoted = |text: &str| Value::from(text).to_string();
            let mut row_fields =
                quoted(&label.text).split_off(1) + ",\"name\":" + &quoted(&label.name);
            if label.line > 0 {
                row_fields += &format!(",\"file\":{},\"line\":{}", quoted(&label.file), label.line);
            }
            if !label.muted.is_empty() {
                row_fields += ",\"muted\":true";
            }
            Name {
                hash: hash_of(&label.text),
                row_fields,
                tree_prefix: quoted(&for_hatchet(label)),
            }
        })
    }
}

/// Hatchet takes a name with `:12`, or with two of `/` and `@`, for a place in a file, and keeps a
/// part of it. It keeps the whole of what stands before a place in timemory's own form.
fn for_hatchet(label: &Label) -> Cow<'_, str> {
    let text = &label.text;
    let has_line = text.as_bytes().array_windows().any(|[a, b]| *a == b':' && b.is_ascii_digit());
    if !has_line && text.matches(['/', '@']).count() < 2 {
        return text.into();
    }
    let file = label.file.replace(char::is_whitespace, "_");
    format!("{text} [-/{}:{}]", if file.is_empty() { "<unknown>" } else { &file }, label.line)
        .into()
}

fn write_list(profile: &Profile, names: &mut Names, out: &mut Sink) -> io::Result<()> {
    let rank = profile.owner.ranks.map_or(0, |(first, _)| first);
    put!(out, ",\n\"ranks\": [{\"rank\":" (rank) ",\"graph_size\":" (profile.rows.len()) ",\"graph\":[");
    let (line, mut rolling_hashes) = (&mut Vec::new(), vec![0u64]);
    for (index, row) in profile.rows.iter().enumerate() {
        let name = names.of(profile, row);
        rolling_hashes.truncate(row.depth as usize + 1);
        let rolling_hash = name.hash.wrapping_add(rolling_hashes[row.depth as usize]);
        rolling_hashes.push(rolling_hash);

        line.clear();
        line.extend((index > 0).then_some(b','));
        put!(line, "\n{\"hash\":" (name.hash) ",\"prefix\":\"");
        profile.decoration(row, DEEPEST_INDENT, line);
        put!(line, {name.row_fields} ",\"tid\":" (row.thread) ",\"depth\":" (row.depth) ",");
        write_marks(&row.stats, line)?;
        write_inclusive(row.stats.count, &profile.unit.figures(&row.stats), line)?;
        put!(line, ",\"rolling_hash\":" (rolling_hash) "}");
        out.write_all(line)?;
    }
    out.write_all(b"]}]")
}

fn write_tree(profile: &Profile, names: &mut Names, out: &mut Sink) -> io::Result<()> {
    let root =
        Name { hash: 0, row_fields: String::new(), tree_prefix: "\"unknown-hash=0\"".into() };
    let line = &mut Vec::new();
    put!(line, ",\n\"graph\": [[");
    open_node(profile, &root, 0, &Stats { min: 0, max: 0, ..Stats::default() }, line)?;
    let mut open = 0;
    for row in one_for_each_path(profile).iter() {
        if open > row.depth {
            (row.depth..open).for_each(|_| line.extend_from_slice(b"]}"));
            line.push(b',');
        }
        open = row.depth + 1;
        open_node(profile, names.of(profile, row), open, &row.stats, line)?;
        out.write_all(line)?;
        line.clear();
    }
    (0..=open).for_each(|_| line.extend_from_slice(b"]}"));
    put!(out, {line} "]]");
    Ok(())
}

/// The rows with each path once, whichever threads took it, and those too deep summed by label.
///
/// Hatchet keeps only one of two nodes with the same path, and fails on more than one thread.
fn one_for_each_path<'a>(profile: &'a Profile) -> Cow<'a, [Row]> {
    let rows = &profile.rows[..];
    let has_each_path_once = !profile.owner.settings.timeline_profile
        && rows.iter().all(|row| row.thread == rows[0].thread);
    if has_each_path_once && rows.iter().all(|row| row.depth <= DEEPEST_NESTING) {
        return rows.into();
    }
    // Each row with its last child and the sibling before it. The first stands for the root.
    let mut merged: Vec<(Row, usize, usize)> = vec![Default::default()];
    let (mut places, mut parents) = (FxHashMap::default(), vec![0]);
    merged.reserve(rows.len());
    for row in rows {
        let depth = row.depth.min(DEEPEST_NESTING);
        parents.truncate(depth as usize + 1);
        let parent = parents[depth as usize];
        let mut add = || {
            let place = merged.len();
            let sibling = std::mem::replace(&mut merged[parent].1, place);
            merged.push((Row { label: row.label, depth, ..Row::default() }, 0, sibling));
            place
        };
        let place = if has_each_path_once && depth < DEEPEST_NESTING {
            add()
        } else {
            *places.entry((parent, row.label)).or_insert_with(add)
        };
        merged[place].0.stats.merge(&row.stats);
        parents.push(place);
    }
    let (mut ordered, mut pending) = (Vec::with_capacity(merged.len()), vec![0]);
    while let Some(place) = pending.pop() {
        ordered.extend((place > 0).then(|| merged[place].0.clone()));
        let children = successors(Some(merged[place].1), |&child| Some(merged[child].2));
        pending.extend(children.take_while(|&child| child > 0));
    }
    ordered.into()
}

fn open_node(
    profile: &Profile,
    name: &Name,
    depth: u32,
    stats: &Stats,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let (figures, count) = (profile.unit.figures(stats), stats.count);
    put!(out, "\n{\"node\":{\"hash\":" (name.hash) ",\"prefix\":" {name.tree_prefix});
    put!(out, ",\"tid\":[0],\"pid\":[" (profile.owner.pid) "],");
    put!(out, "\"depth\":" (depth) ",\"is_dummy\":false,");
    write_marks(stats, out)?;
    put!(out, "\"inclusive\":{");
    let (entry, inclusive_mean) = write_inclusive(count, &figures, out)?;
    put!(out, "},\"exclusive\":{");
    if stats.in_callees == 0 {
        put!(out, [entry][inclusive_mean]);
    } else {
        write_entry(count, figures.raw_own, figures.own, out)?;
        put!(out, ",\"mean\":"(mean(figures.own, count)));
    }
    put!(out, "}}},\"children\":[");
    Ok(())
}

fn write_marks(stats: &Stats, out: &mut Vec<u8>) -> io::Result<()> {
    for (count, mark) in stats.marks() {
        if count > 0 {
            put!(out, (mark) ":" (count) ",");
        }
    }
    Ok(())
}

/// Gives the places of the entry and of the mean.
fn write_inclusive(
    count: u64,
    figures: &Figures,
    out: &mut Vec<u8>,
) -> io::Result<(Range<usize>, Range<usize>)> {
    let entry = write_entry(count, figures.raw_sum, figures.sum, out)?;
    put!(out, ",\"min\":" (figures.min) ",\"max\":" (figures.max) ",\"sqr\":" (figures.sum_of_squares));
    let mean = placed!(out, ",\"mean\":"(figures.mean));
    put!(out, ",\"stddev\":" (figures.variance.sqrt()) "}");
    Ok((entry, mean))
}

/// Writes `entry`, begins `stats`, and gives the place of all that.
fn write_entry(count: u64, raw: i64, sum: f64, out: &mut Vec<u8>) -> io::Result<Range<usize>> {
    let start = out.len();
    put!(out, "\"entry\":{\"laps\":" (count) ",\"value\":" (raw) ",\"accum\":" (raw) ",\"repr_data\":");
    let sum = placed!(out, (sum));
    put!(out, ",\"repr_display\":" [sum] "},\"stats\":{\"sum\":" [sum] ",\"count\":" (count));
    Ok(start..out.len())
}
