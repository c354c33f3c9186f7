//! `critical-trace.json`. `docs/critical-path.md` describes it.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::path::{CriticalPath, Function, Strand, Stretch, WaitPlace, Waits};
use crate::labels::hash_of;

const VERSION: u32 = 1;

/// The first bytes, which differ from run to run.
pub fn head(path: &CriticalPath) -> String {
    let first = &path.processes[0];
    let run = hash_of(&format!("{} {} {}", first.host, first.pid, first.start));
    format!("{{\"version\":{VERSION},\"run\":\"{run:016x}\"")
}

pub fn write(path: &CriticalPath, out: &mut impl Write) -> io::Result<()> {
    out.write_all(head(path).as_bytes())?;
    let plain = [
        ("title", json!(path.title)),
        ("start_ns", json!(path.start_ns)),
        ("length_ns", json!(path.length_ns)),
        ("switches", json!(path.switches)),
        ("dependencies_recorded", json!(path.has_dependencies)),
        ("notes", json!(path.notes)),
    ];
    plain.iter().try_for_each(|(key, value)| write!(out, ",\n\"{key}\":{value}"))?;
    list(out, "functions", path.functions.iter().map(function))?;
    list(out, "waits", path.waits.iter().map(waits))?;
    list(out, "strands", path.strands.iter().map(|it| strand(path, it)))?;
    list(out, "stretches", path.stretches.iter().map(stretch))?;
    writeln!(out, "}}")
}

fn list(out: &mut impl Write, key: &str, items: impl Iterator<Item = Value>) -> io::Result<()> {
    write!(out, ",\n\"{key}\":[")?;
    for (position, item) in items.enumerate() {
        out.write_all(if position == 0 { b"\n" } else { b",\n" })?;
        out.write_all(item.to_string().as_bytes())?;
    }
    write!(out, "]")
}

fn function(it: &Function) -> Value {
    json!({
        "name": it.name,
        "on_path_ns": it.on_path_ns,
        "total_ns": it.total_ns,
        "category": it.category,
        "file": Some(&it.file).filter(|file| !file.is_empty()),
        "line": Some(it.line).filter(|&line| line > 0),
        "muted": it.is_muted,
    })
}

fn waits(it: &Waits) -> Value {
    let place = |it: &WaitPlace| {
        let causes = it.causes.iter().map(|(name, ns)| json!({ "name": name, "on_path_ns": ns }));
        json!({
            "call": it.call,
            "caller": it.caller,
            "count": it.count,
            "waited_ns": it.waited_ns,
            "on_path_ns": it.path_ns,
            "caused_by": causes.collect::<Value>(),
        })
    };
    let ((kind, title), places) = (it.kind.names(), it.places.iter().map(place).collect::<Value>());
    json!({ "kind": kind, "title": title, "count": it.count, "waited_ns": it.waited_ns, "places": places })
}

fn strand(path: &CriticalPath, it: &Strand) -> Value {
    let process = &path.processes[it.process];
    json!({
        "name": it.name,
        "rank": process.rank,
        "pid": process.pid,
        "thread": it.thread,
        "device": it.device,
        "on_path_ns": it.on_path_ns,
    })
}

fn stretch(it: &Stretch) -> Value {
    json!({
        "start_ns": it.start_ns,
        "length_ns": it.length_ns,
        "strand": it.strands[1],
        "switches": it.switches,
        "function": it.function.0,
        "function_ns": it.function.1,
    })
}
