//! Writes the recordings of experiments that never ran, so that every gain is known.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use rocprof_sys_harness::{Scratch, SyntheticRank};
use rocprof_sys_recording::causal::{CausalTotals, Experiment, Progress, Target};
use rocprof_sys_recording::records::{self, Record};
use rocprof_sys_recording::samples::MappedFile;

pub const MS: u64 = 1_000_000;
const CALENDAR_NS: u64 = 1_700_000_000_000_000_000;

/// A process of `app`. By default a target has a sample in each millisecond of its experiments.
pub struct Generated {
    pub process: SyntheticRank,
    pub build_id: &'static str,
    pub experiments: Vec<Experiment>,
    targets: Vec<Target>,
}

impl Generated {
    /// It starts so many hours after the others, and has a process id to match.
    pub fn new(hour: u32) -> Self {
        let mut process = SyntheticRank::new(0, 1);
        (process.process.rank, process.process.rank_count) = (None, None);
        process.process.pid += hour;
        process.calendar_error_ns = i64::from(hour) * 3_600_000_000_000;
        process.set("USE_CAUSAL", "on").set("TRACE", "off").set("PROFILE", "off");
        process.set("USE_PID", "off").set("TIME_OUTPUT", "off");
        Self { process, build_id: "01", experiments: Vec::new(), targets: Vec::new() }
    }

    /// An experiment of 1000 ms with its delays, in which `round` is passed 10 times.
    pub fn add(&mut self, function: &str, speedup: u32, duration_ms: u64) -> &mut Experiment {
        let known = self.targets.iter().position(|target| target.function == function);
        let target = known.unwrap_or(self.targets.len()) as u32;
        if known.is_none() {
            self.targets.push(Target {
                id: target,
                function: function.into(),
                ..Target::default()
            });
        }
        let elapsed_ns = duration_ms.max(1000) * MS;
        self.experiments.push(Experiment {
            target,
            speedup,
            elapsed_ns,
            delay_ns: elapsed_ns - duration_ms * MS,
            selected_samples: 1000,
            period_ns: MS,
            points: vec![Progress { name: "round".into(), visits: 10, ..Progress::default() }],
            ..Experiment::default()
        });
        self.experiments.last_mut().unwrap()
    }

    pub fn add_all(&mut self, function: &str, speedup: u32, durations_ms: &[u64]) -> &mut Self {
        durations_ms.iter().for_each(|&duration| _ = self.add(function, speedup, duration));
        self
    }

    /// The targets were active all the time, but for those whose `shares` are given in percent.
    pub fn save(&self, scratch: &Scratch, folder: &str, shares: &[(&str, u64)]) -> PathBuf {
        let path = self.process.save(&scratch.path(folder));
        let elapsed_ns = self.experiments.iter().map(|it| it.elapsed_ns).sum::<u64>();
        let shares = BTreeMap::from_iter(shares.iter().copied());
        let share = |target: &Target| shares.get(&*target.function).unwrap_or(&100);
        let samples = self.targets.iter().map(|it| (it.id, elapsed_ns / MS * share(it) / 100));
        let start_ns = CALENDAR_NS + self.process.calendar_error_ns as u64;
        let mut bytes = Vec::new();
        let (executable, build_id) =
            (self.process.process.executable.clone(), self.build_id.into());
        MappedFile { path: executable, build_id, ..MappedFile::default() }.append_block(&mut bytes);
        records::append_block(&self.targets, &mut bytes);
        records::append_block(&self.experiments, &mut bytes);
        CausalTotals { start_ns, elapsed_ns, samples: samples.collect(), ..Default::default() }
            .append_block(&mut bytes);
        std::fs::File::options().append(true).open(&path).unwrap().write_all(&bytes).unwrap();
        path
    }
}

/// The whole ranking of the results in `folder`, with single blanks.
pub fn ranking(scratch: &Scratch, folder: &str) -> Vec<String> {
    let printed = scratch.ours("causal").args(["--report", folder]).succeed().stdout;
    printed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

/// The records of a file of results.
pub fn records(scratch: &Scratch, file: &str) -> Vec<serde_json::Value> {
    let document: serde_json::Value = serde_json::from_str(&scratch.read(file)).unwrap();
    document["rocprofsys"]["causal"]["records"].as_array().unwrap().clone()
}
