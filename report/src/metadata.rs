//! `metadata.json`: the run, its settings and environment, and the list of the other outputs.

use std::arch::x86_64::__cpuid;
use std::io::{self, Write};

use rocprof_sys_recording::live::State;
use rocprof_sys_recording::records::{EndCause, Thread};
use rocprof_sys_settings::{Definition, Kind, LaunchTime, PREFIX, Support, TABLE, parse_boolean};
use serde_json::{Map, Value, json, to_writer, to_writer_pretty};

use crate::error::Error;
use crate::outputs::{Format, Outputs, Sink};
use crate::run::Run;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let process = run.recording.process();
    let environment = process.environment.iter();
    // The macro would copy what it is given, and an empty program's exit waits for this file.
    let fields: [(_, Value); _] = [
        ("version", 1.into()),
        ("info", info(run)),
        ("notes", run.notes.iter().chain(&outputs.notes).map(String::as_str).collect()),
        ("threads", threads(run)),
        ("sampling", run.samples.describe()),
        ("settings", settings(run)),
        (
            "environment",
            environment.map(|(key, value)| json!({"key": key, "value": value})).collect(),
        ),
        ("output", files(outputs)),
    ];
    outputs.write(Format::Json, "metadata", &run.names.file("metadata", "json"), |sink| {
        writeln!(sink, r#"{{"rocprofiler-systems": {{"metadata": {{"#)?;
        for (key, value) in &fields {
            write!(sink, "\"{key}\": ")?;
            to_writer_pretty(&mut *sink, value)?;
            writeln!(sink, ",")?;
        }
        write_muted(run, sink)?;
        writeln!(sink, "}}}}}}")
    })
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect()
}

fn info(run: &Run) -> Value {
    let process = run.recording.process();
    let variable =
        |name: &str| process.environment.iter().find(|(key, _)| key == name).map(|(_, v)| v);
    let unix_seconds = (run.timebase.realtime_ns(run.start_time()) / 1_000_000_000) as i64;
    let launch = LaunchTime { unix_seconds, utc_offset: 0 };
    let modules = run.recording.modules().iter().map(|module| module.path.to_string_lossy());
    let mut info = json!({
        "ROCPROFSYS_VERSION": env!("CARGO_PKG_VERSION"),
        "HOSTNAME": process.host,
        "USER": variable("USER"),
        "HOME": variable("HOME"),
        "SHELL": variable("SHELL"),
        "PWD": process.working_directory.to_string_lossy(),
        "EXECUTABLE": process.executable.to_string_lossy(),
        "INSTRUMENTED_FILES": modules.collect::<Vec<_>>(),
        "RECORDING": run.path.to_string_lossy(),
        "PID": process.pid,
        "PARENT_PID": process.parent_pid,
        "RANK": process.rank,
        "RANK_COUNT": process.rank_count,
        "LAUNCH_DATE": launch.format("%F"),
        "LAUNCH_TIME": launch.format("%T"),
        "TIME_ZONE": "UTC",
        "RUN_TIME_SEC": run.seconds_at(run.end_time()),
        "END": if run.state == State::Running { "running" } else { "killed" },
    });
    if let Some(end) = run.recording.end() {
        info["END"] = match end.cause {
            EndCause::Exit => "exit".into(),
            EndCause::ImmediateExit => "_exit".into(),
            EndCause::Signal => format!("signal {}", end.signal).into(),
            EndCause::Exec => "exec".into(),
            EndCause::Finalize => "finalize".into(),
        };
        info["USER_TIME_SEC"] = (end.user_ns as f64 / 1e9).into();
        info["SYSTEM_TIME_SEC"] = (end.system_ns as f64 / 1e9).into();
        info["PEAK_MEMORY_BYTES"] = end.peak_memory_bytes.into();
    }
    // A recording can be exported on another machine, whose processor says nothing of the run.
    if rustix::system::uname().nodename().to_bytes() == process.host.as_bytes() {
        info["CPU_MODEL"] = cpu_model().into();
        info["HW_CONCURRENCY"] = online_cpus().into();
    }
    info
}

fn cpu_model() -> String {
    const BRAND_LEAVES: [u32; 3] = [0x8000_0002, 0x8000_0003, 0x8000_0004];
    let words = BRAND_LEAVES.map(__cpuid).map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let bytes = words.as_flattened().iter().flat_map(|word| word.to_le_bytes());
    bytes.take_while(|&byte| byte != 0).map(char::from).collect::<String>().trim().to_owned()
}

fn online_cpus() -> Option<u32> {
    let ranges = std::fs::read_to_string("/sys/devices/system/cpu/online").ok()?;
    let count = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)? + 1)
    };
    ranges.trim().split(',').map(count).sum()
}

fn threads(run: &Run) -> Value {
    let describe = |thread: &Thread| {
        let mut described = json!({"index": thread.index, "tid": thread.tid, "name": thread.name});
        if let Ok(place) = run.stacks.binary_search_by_key(&thread.index, |stack| stack.thread) {
            let calls = run.stacks[place].calls.iter().rev().map(|&(site, start)| {
                json!({"name": run.labels.of(site).name, "since_sec": run.seconds_at(start)})
            });
            described["open_calls"] = calls.collect();
        }
        described
    };
    run.recording.threads().map(describe).collect()
}

/// There can be thousands, so each is written straight away, on one line.
fn write_muted(run: &Run, sink: &mut Sink) -> io::Result<()> {
    let comma = |index| if index == 0 { "" } else { "," };
    write!(sink, "\"muted\": [")?;
    for (index, label) in run.labels.muted().enumerate() {
        write!(sink, "{}\n  {{\"name\": ", comma(index))?;
        to_writer(&mut *sink, &label.name)?;
        write!(sink, ", \"periods\": [")?;
        for (index, &(from, to)) in label.muted.iter().enumerate() {
            write!(sink, "{}{{\"from_sec\": ", comma(index))?;
            to_writer(&mut *sink, &run.seconds_at(from))?;
            write!(sink, ", \"to_sec\": ")?;
            to_writer(&mut *sink, &to.map(|to| run.seconds_at(to)))?;
            write!(sink, "}}")?;
        }
        write!(sink, "]}}")?;
    }
    writeln!(sink, "]")
}

/// The settings that work, and any other that was given a value.
fn settings(run: &Run) -> Value {
    let mut settings = Map::new();
    settings.insert("command_line".into(), run.recording.process().command_line[..].into());
    for definition in TABLE {
        let is_given = run.settings.given_text(definition).is_some();
        let works = definition.support == Support::Works;
        if works || is_given {
            let (name, lower) =
                (format!("{PREFIX}{}", definition.name), definition.name.to_lowercase());
            let described = object([
                ("name", lower.into()),
                ("environ", name.as_str().into()),
                ("description", definition.description.into()),
                ("categories", [definition.group.name()].into()),
                ("data_type", definition.kind.name().into()),
                ("initial", typed(definition, definition.default)),
                ("value", typed(definition, run.settings.text_of(definition))),
                ("updated", is_given.into()),
                ("enabled", works.into()),
            ]);
            settings.insert(name, described);
        }
    }
    settings.into()
}

fn typed(definition: &Definition, text: &str) -> Value {
    let value = match definition.kind {
        Kind::Boolean => parse_boolean(text).ok().map(Value::from),
        Kind::Integer => text.parse::<i64>().ok().map(Value::from),
        Kind::Number => text.parse::<f64>().ok().map(Value::from),
        Kind::List | Kind::Text => None,
    };
    value.unwrap_or_else(|| text.into())
}

fn files(outputs: &Outputs) -> Value {
    let formats = [
        ("text", Format::Text),
        ("json", Format::Json),
        ("protobuf", Format::Protobuf),
        ("sqlite", Format::Sqlite),
    ];
    object(formats.map(|(name, format)| {
        let files = outputs.files.iter().filter(|file| file.format == format);
        (
            name,
            files
                .map(|file| json!({"key": file.key, "value": [file.path.to_string_lossy()]}))
                .collect(),
        )
    }))
}
