//! Reads an OTF2 archive with that format's own tools.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, from_value};

use crate::locations::reader;
use crate::{Command, test_tool};

/// What OTF2's Python module makes of an archive.
pub struct Archive {
    anchor: PathBuf,
    /// In the order of their definitions.
    pub locations: Vec<Location>,
    /// By name, each as `PARADIGM ROLE symbol file:line`.
    pub regions: BTreeMap<String, String>,
    /// The description in the anchor file.
    pub notes: String,
}

/// A thread, or a queue of a device.
pub struct Location {
    /// Such as `node0 / MPI Rank 1 / Master thread`.
    pub path: String,
    /// The type of its group and its own, such as `PROCESS CPU_THREAD`.
    pub kind: String,
    /// The name of the process that forked its own.
    pub creator: Option<String>,
    /// In order.
    pub events: Vec<Event>,
}

/// One record.
#[derive(Debug)]
pub struct Event {
    /// In nanoseconds.
    pub time: u64,
    /// Such as `Enter` or `MpiSend`.
    pub kind: String,
    /// In the format's order, with names for definitions.
    pub fields: Vec<String>,
    /// By name.
    pub attributes: BTreeMap<String, String>,
    /// The rank in the job of a message's other end, unless it is in `MPI_COMM_SELF`.
    pub peer: Option<usize>,
}

impl Archive {
    /// Fails on any warning of `otf2-print`, on times out of order, and on calls that do not nest.
    #[track_caller]
    pub fn open(anchor: impl AsRef<Path>) -> Self {
        let anchor = anchor.as_ref();
        run(Command::tool("otf2-print", folder(anchor)).words("--silent -Werror").arg(anchor));
        let python = Command::new(test_tool("python/bin/python"), folder(anchor));
        let printed = run(python.arg(reader("otf2_events.py")).arg(anchor));
        let json = serde_json::from_str(&printed).expect("the script prints JSON");
        Self::parse(anchor, json).expect("the script prints these fields")
    }

    fn parse(anchor: &Path, mut json: Value) -> serde_json::Result<Self> {
        let event = |mut json: Value| {
            Ok(Event {
                time: from_value(json["time"].take())?,
                kind: from_value(json["kind"].take())?,
                fields: from_value(json["fields"].take())?,
                attributes: from_value(json["attributes"].take())?,
                peer: from_value(json["peer"].take())?,
            })
        };
        let list = |json: &mut Value| from_value::<Vec<Value>>(json.take()).map(Vec::into_iter);
        let location = |mut json: Value| {
            Ok(Location {
                path: from_value::<Vec<String>>(json["path"].take())?.join(" / "),
                kind: from_value(json["kind"].take())?,
                creator: from_value(json["creator"].take())?,
                events: list(&mut json["events"])?.map(event).collect::<serde_json::Result<_>>()?,
            })
        };
        Ok(Self {
            anchor: anchor.to_owned(),
            locations: list(&mut json["locations"])?
                .map(location)
                .collect::<serde_json::Result<_>>()?,
            regions: from_value(json["regions"].take())?,
            notes: from_value(json["notes"].take())?,
        })
    }

    /// What `otf2-marker` prints.
    #[track_caller]
    pub fn markers(&self) -> String {
        run(Command::tool("otf2-marker", folder(&self.anchor)).arg(&self.anchor))
    }

    /// The calls of each function in the locations whose path has `part`, with its empty polls.
    pub fn calls_by_name(&self, part: &str) -> BTreeMap<String, u64> {
        let mut calls = BTreeMap::<String, u64>::new();
        for location in self.locations.iter().filter(|location| location.path.contains(part)) {
            let is_cut =
                |event: &&Event| event.attributes.get("end").is_some_and(|it| it == "continued");
            for event in location.of_kind("Leave").filter(|event| !is_cut(event)) {
                *calls.entry(event.fields[0].clone()).or_default() += 1;
            }
            let totals = location.of_kind("Metric").filter_map(|event| {
                let (function, _) = event.fields[0].split_once(" empty polls,")?;
                Some((function, event.fields[1][1..].split_once(',')?.0.parse::<u64>().ok()?))
            });
            for (function, last_total) in BTreeMap::from_iter(totals) {
                *calls.entry(function.to_owned()).or_default() += last_total;
            }
        }
        calls
    }
}

impl Location {
    /// Its events of one kind.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.kind == kind)
    }

    /// A line for each event between the first and the last, which begin and end the program, with
    /// its time since the first.
    pub fn transcript(&self) -> Vec<String> {
        let line = |event: &Event| format!("{} {event}", event.time - self.events[0].time);
        self.events[1..self.events.len() - 1].iter().map(line).collect()
    }
}

/// Its kind, fields and attributes.
impl std::fmt::Display for Event {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.kind)?;
        self.fields.iter().try_for_each(|field| write!(out, " {field}"))?;
        self.attributes.iter().try_for_each(|(name, value)| write!(out, " {name}={value}"))
    }
}

fn folder(anchor: &Path) -> &Path {
    anchor.parent().expect("a file lies in a folder")
}

/// The library reports some faults only on stderr.
#[track_caller]
fn run(command: Command) -> String {
    let finished = command.succeed();
    assert!(finished.stderr.is_empty(), "{finished}");
    finished.stdout
}
