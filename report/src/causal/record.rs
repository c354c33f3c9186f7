//! The experiments of one process, as a record of `experiments.json` in upstream's layout.

use std::collections::BTreeMap;

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::causal::{CausalTotals, Experiment, PointKind, Progress, Target};
use rocprof_sys_recording::records::EndCause;
use rocprof_sys_recording::samples::MappedFile;
use rocprof_sys_settings::Settings;
use rocprof_sys_symbols::demangle;
use serde_json::{Value, json};

use super::scope;

/// `None` if the process never began to experiment.
pub fn of(recording: &Recording, settings: &Settings) -> Option<Value> {
    let process = recording.process();
    let totals = recording.records::<CausalTotals>().last()?;
    let targets = BTreeMap::from_iter(recording.records::<Target>().map(|it| (it.id, it)));
    let program = process.executable.file_name().unwrap_or_default().to_string_lossy();
    let experiments = (recording.records::<Experiment>())
        .filter(|it| !is_cut_short(it, recording))
        .filter_map(|it| Some((targets.get(&it.target)?, it)))
        .zip(1..)
        .map(|((target, it), index)| experiment(index, &it, target, &program));
    let samples = totals.samples.iter().filter_map(|(id, count)| Some((targets.get(id)?, *count)));
    Some(json!({
        "startup_time": totals.start_ns,
        "experiments": Vec::from_iter(experiments),
        "runtime": totals.elapsed_ns,
        "samples": Vec::from_iter(samples.map(sample)),
        "total_delay": totals.delay_ns,
        "samples_outside_scope": totals.samples_outside,
        "id": format!("{}:{}:{}", process.host, process.pid, totals.start_ns),
        "program": program,
        "build": build(recording),
        "command": process.command_line,
        "scope": scope::described(settings, &["BINARY", "SOURCE", "FUNCTION"]),
        "rank": process.rank,
    }))
}

/// Whether it stands for a whole run, but a signal or an `exec` came before the program's own end.
pub fn is_cut_short(experiment: &Experiment, recording: &Recording) -> bool {
    let cause = recording.end().map(|end| end.cause);
    experiment.is_end_to_end && matches!(cause, None | Some(EndCause::Signal | EndCause::Exec))
}

/// What changes when the executable is built again.
fn build(recording: &Recording) -> String {
    let executable = &recording.process().executable;
    match recording.records::<MappedFile>().find(|file| file.path == *executable) {
        Some(file) if file.build_id.is_empty() => format!("{}:{}", file.size, file.modified_ns),
        Some(file) => file.build_id,
        None => String::new(),
    }
}

fn experiment(index: u32, it: &Experiment, target: &Target, program: &str) -> Value {
    let whole_run = [Progress { name: program.to_owned(), visits: 1, ..Progress::default() }];
    let points = if it.is_end_to_end { &whole_run[..] } else { &it.points };
    json!({
        "index": index,
        "virtual_speedup": it.speedup,
        "sampling_period": it.period_ns,
        "start_time": it.start_ns,
        "end_time": it.start_ns.saturating_add(it.elapsed_ns),
        "experiment_time": it.elapsed_ns,
        "batch_size": 1,
        "duration": it.elapsed_ns.saturating_sub(it.delay_ns),
        "scaling_factor": 1.0,
        "selected": it.selected_samples,
        "sample_delay": it.period_ns.saturating_mul(it.speedup.into()) / 100,
        "delay_scaling": f64::from(it.speedup) / 100.0,
        "total_delay": it.delay_ns,
        "global_delay": it.delay_ns,
        "selection": {
            "address": target.address,
            // Readers tell a function from a line by this.
            "symbol_address": if target.is_line { 0 } else { target.address.max(1) },
            "info": {
                "address": { "low": target.address, "high": target.address },
                "load_address": 0,
                "line": target.line,
                "func": target.symbol,
                "file": target.file,
                "inlines": [],
                "dwarf_info": [],
                "dfunc": target.function,
            },
        },
        "progress_points": Vec::from_iter(points.iter().map(point)),
        "end_to_end": it.is_end_to_end,
    })
}

fn point(it: &Progress) -> Value {
    let is_symbol = it.name.starts_with("_Z") || it.name.starts_with("_R");
    let name = if is_symbol { demangle(&it.name) } else { it.name.as_str().into() };
    let hash = it.name.bytes().fold(0u32, |sum, byte| sum.wrapping_mul(31) ^ u32::from(byte));
    match it.kind {
        PointKind::Throughput => {
            json!({ "hash": hash, "name": name, "delta": it.visits, "arrival": 0, "departure": 0 })
        }
        PointKind::Latency => json!({
            "hash": hash,
            "name": name,
            "delta": 0,
            "arrival": it.arrivals,
            "departure": it.visits,
            "in_flight": it.in_flight,
            "in_flight_time": it.in_flight_ns,
        }),
    }
}

fn sample((target, count): (&Target, u64)) -> Value {
    let Target { file, line, function, .. } = target;
    json!({
        "count": count,
        "location": if target.is_line { format!("{file}:{line}") } else { function.clone() },
        "info": {
            "address": target.address,
            "line": line,
            "file": file,
            "func": target.symbol,
            "dfunc": function,
            "dwarf_info": [],
            "inlines": [],
        },
        "dlinfo": { "location": { "name": target.binary.to_string_lossy() } },
    })
}
