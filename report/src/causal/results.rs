//! Reads `experiments.json`, whether we or upstream wrote it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rocprof_sys_recording::causal::{PointKind, Progress};
use serde_json::Value;

pub const VERSION: u64 = 1;
const LARGEST_FILE: u64 = 1 << 30;

/// One file.
#[derive(Default)]
pub struct Results {
    /// What the files of one series have in common; empty in upstream's.
    pub name: String,
    /// Runs that ended before this time have been reset.
    pub reset_ns: u64,
    /// As they stand in the file.
    pub records: Vec<Value>,
    /// One for each record.
    pub runs: Vec<ProcessResult>,
}

/// What one process has found.
pub struct ProcessResult {
    /// No other has it. This and the next four are empty in upstream's records.
    pub id: String,
    pub program: String,
    pub build: String,
    pub command: String,
    pub scope: String,
    pub start_ns: u64,
    /// With the delays.
    pub elapsed_ns: u64,
    /// Also of the time before each experiment, in which the program settles.
    pub delay_ns: u64,
    pub trials: Vec<Trial>,
    pub samples: BTreeMap<String, u64>,
}

/// One experiment.
pub struct Trial {
    /// A function, or `file:line`.
    pub target: String,
    /// The function of a line; empty for a function.
    pub function: String,
    pub speedup: u32,
    pub elapsed_ns: u64,
    /// Without the delays.
    pub duration_ns: u64,
    pub selected_samples: u64,
    pub is_end_to_end: bool,
    pub points: Vec<Progress>,
}

pub enum Unreadable {
    /// The file may well be sound.
    Access(io::Error),
    Damaged(String),
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Access(error) => error.fmt(f),
            Self::Damaged(why) => write!(f, "it holds no causal results ({why})"),
        }
    }
}

impl Results {
    pub fn read(path: &Path) -> Result<Self, Unreadable> {
        let refuse = |why: &str| Err(Unreadable::Access(io::Error::other(why)));
        let mut bytes = Vec::new();
        let read = |file: File| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes);
        File::open(path).and_then(read).map_err(Unreadable::Access)?;
        if bytes.len() as u64 > LARGEST_FILE {
            return refuse("it is larger than 1 GiB; give the results another name");
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut document: Value =
            serde_json::from_slice(text).map_err(|error| Unreadable::Damaged(error.to_string()))?;
        let causal = document.pointer_mut("/rocprofsys/causal").map(Value::take);
        let mut causal = causal.unwrap_or_default();
        if causal["version"].as_u64() > Some(VERSION) {
            return refuse("a later release of rocprof-sys wrote it");
        }
        let Some(Value::Array(records)) = causal.get_mut("records").map(Value::take) else {
            return Err(Unreadable::Damaged("there is no rocprofsys.causal.records".into()));
        };
        let parse = |(record, number): (&Value, u32)| {
            let why = || Unreadable::Damaged(format!("record {number} is incomplete"));
            ProcessResult::parse(record).ok_or_else(why)
        };
        let runs = records.iter().zip(1..).map(parse).collect::<Result<_, _>>()?;
        let reset_ns = causal["reset_time"].as_u64().unwrap_or(0);
        Ok(Self { name: text_of(&causal["name"]), reset_ns, records, runs })
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl ProcessResult {
    pub fn parse(record: &Value) -> Option<Self> {
        let mut samples = BTreeMap::<_, u64>::new();
        for sample in record["samples"].as_array()? {
            let sum = samples.entry(text_of(&sample["location"])).or_default();
            *sum = sum.saturating_add(sample["count"].as_u64()?);
        }
        let words = record["command"].as_array().into_iter().flatten().skip(1).map(text_of);
        Some(Self {
            id: text_of(&record["id"]),
            program: text_of(&record["program"]),
            build: text_of(&record["build"]),
            command: Vec::from_iter(words).join(" "),
            scope: text_of(&record["scope"]),
            start_ns: record["startup_time"].as_u64()?,
            elapsed_ns: record["runtime"].as_u64()?,
            delay_ns: record["total_delay"].as_u64().unwrap_or(0),
            trials: record["experiments"].as_array()?.iter().map(trial).collect::<Option<_>>()?,
            samples,
        })
    }

    pub fn end_ns(&self) -> u64 {
        self.start_ns.saturating_add(self.elapsed_ns)
    }
}

fn trial(experiment: &Value) -> Option<Trial> {
    let (selection, info) = (&experiment["selection"], &experiment["selection"]["info"]);
    let function = info["dfunc"].as_str()?.to_owned();
    let (target, function) = match selection["symbol_address"].as_u64()? {
        0 => (format!("{}:{}", info["file"].as_str()?, info["line"].as_u64()?), function),
        _ => (function, String::new()),
    };
    let points = experiment["progress_points"].as_array()?;
    Some(Trial {
        target,
        function,
        speedup: experiment["virtual_speedup"].as_u64().filter(|&it| it <= 100)? as u32,
        elapsed_ns: experiment["experiment_time"].as_u64()?,
        duration_ns: experiment["duration"].as_u64()?,
        selected_samples: experiment["selected"].as_u64()?,
        is_end_to_end: experiment["end_to_end"] == true,
        points: points.iter().map(point).collect::<Option<_>>()?,
    })
}

fn point(point: &Value) -> Option<Progress> {
    let number = |key| point[key].as_u64().unwrap_or(0);
    let (name, arrivals) = (point["name"].as_str()?.to_owned(), number("arrival"));
    if point.get("in_flight").is_none() && (arrivals == 0 || number("delta") > 0) {
        return Some(Progress { name, visits: number("delta"), ..Progress::default() });
    }
    Some(Progress {
        name,
        kind: PointKind::Latency,
        visits: number("departure"),
        arrivals,
        // Upstream does not keep it, and its readers take it for 1.
        in_flight: point["in_flight"].as_u64().unwrap_or(1),
        in_flight_ns: number("in_flight_time"),
    })
}
