//! The two layouts of coverage. A large program has a million points, so each name is escaped once,
//! and numbers bypass `fmt`.

use std::io::{self, Write};

use serde_json::json;

use super::counts::{Counts, Point, Summary, Touched};
use crate::outputs::Sink;

/// A line for each point: its count, its address, and `function [file:line]`.
pub fn text(sink: &mut Sink, counts: &Counts, order: &[&Point]) -> io::Result<()> {
    let on_one_line = |name: &str| name.replace(char::is_control, "\u{fffd}");
    let labels = Labels::of(counts, on_one_line);
    let mut line = Vec::new();
    for point in order {
        line.clear();
        put_aligned::<10>(&mut line, b"", point.count);
        line.extend_from_slice(b"  ");
        put_aligned::<16>(&mut line, b"0x", point.address);
        line.extend_from_slice(b"  ");
        labels.put_source(&mut line, point);
        line.push(b'\n');
        sink.write_all(&line)?;
    }
    Ok(())
}

pub fn json(
    sink: &mut Sink,
    counts: &Counts,
    order: &[&Point],
    summary: &Summary,
) -> io::Result<()> {
    let (count, size) = (summary.covered.points, summary.possible.points);
    write!(sink, r#"{{"rocprofsys":{{"coverage":{{"summary":{{"count":{count},"size":{size}"#)?;
    for (name, set) in [("covered", &summary.covered), ("possible", &summary.possible)] {
        write!(sink, ",\n\"{name}\":")?;
        put_set(sink, set)?;
    }
    let shares = json!({
        "total": summary.share(|set| set.points),
        "addresses": summary.share(|set| set.addresses.len()),
        "modules": summary.share(|set| set.files.len()),
        "functions": summary.share(|set| set.functions.len()),
    });
    write!(sink, ",\n\"coverage\":{shares}}},\n\"details\":[")?;

    let labels = Labels::of(counts, escaped);
    let files: Vec<String> = counts.files.iter().map(|file| escaped(file)).collect();
    let mut line = Vec::new();
    for (index, point) in order.iter().enumerate() {
        line.clear();
        line.extend_from_slice(if index == 0 { b"\n{\"count\":" } else { b",\n{\"count\":" });
        put_digits::<10>(&mut line, point.count);
        line.extend_from_slice(b",\"line\":");
        put_digits::<10>(&mut line, point.line.into());
        line.extend_from_slice(b",\"address\":");
        put_digits::<10>(&mut line, point.address);
        line.extend_from_slice(b",\"module\":\"");
        line.extend_from_slice(files[point.file as usize].as_bytes());
        line.extend_from_slice(b"\",\"function\":\"");
        line.extend_from_slice(labels.functions[point.function as usize].as_bytes());
        line.extend_from_slice(b"\",\"source\":\"");
        labels.put_source(&mut line, point);
        line.extend_from_slice(b"\"}");
        sink.write_all(&line)?;
    }
    sink.write_all(b"\n]}}}\n")
}

fn put_set(sink: &mut Sink, set: &Touched) -> io::Result<()> {
    sink.write_all(b"{\"addresses\":")?;
    serde_json::to_writer(&mut *sink, &set.addresses)?;
    sink.write_all(b",\"modules\":")?;
    serde_json::to_writer(&mut *sink, &set.files)?;
    sink.write_all(b",\"functions\":")?;
    serde_json::to_writer(&mut *sink, &set.functions)?;
    sink.write_all(b"}")
}

/// As it stands between the quotes of a JSON string.
fn escaped(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

struct Labels {
    functions: Vec<String>,
    /// Without their folders.
    files: Vec<String>,
}

impl Labels {
    fn of(counts: &Counts, escape: impl Fn(&str) -> String) -> Self {
        let base_name = |file: &String| escape(file.rsplit('/').next().unwrap_or(file));
        Self {
            functions: counts.functions.iter().map(|name| escape(name)).collect(),
            files: counts.files.iter().map(base_name).collect(),
        }
    }

    fn put_source(&self, out: &mut Vec<u8>, point: &Point) {
        out.extend_from_slice(self.functions[point.function as usize].as_bytes());
        if point.line != 0 {
            out.extend_from_slice(b" [");
            out.extend_from_slice(self.files[point.file as usize].as_bytes());
            out.push(b':');
            put_digits::<10>(out, point.line.into());
            out.push(b']');
        }
    }
}

fn put_aligned<const RADIX: u64>(out: &mut Vec<u8>, prefix: &[u8], number: u64) {
    const WIDTH: usize = 8;
    let digits = number.checked_ilog(RADIX).unwrap_or(0) as usize + 1;
    out.resize(out.len() + WIDTH.saturating_sub(prefix.len() + digits), b' ');
    out.extend_from_slice(prefix);
    put_digits::<RADIX>(out, number);
}

fn put_digits<const RADIX: u64>(out: &mut Vec<u8>, mut number: u64) {
    let (mut digits, mut first) = ([0; 20], 20);
    while first == digits.len() || number != 0 {
        first -= 1;
        digits[first] = b"0123456789abcdef"[(number % RADIX) as usize];
        number /= RADIX;
    }
    out.extend_from_slice(&digits[first..]);
}
