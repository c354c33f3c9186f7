//! Sampled call stacks, with their addresses turned into names.
//!
//! The samples stay in the recording. One pass finds the addresses that occur, and each exporter then
//! replays the series that it needs.

mod dictionary;
pub mod folded;
mod locations;
pub mod naming;
pub mod pprof;

use std::collections::BTreeMap;

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::samples::{MappedFiles, Sample, Sampler, Trigger};
use rocprof_sys_settings::{Definition, Settings, TABLE};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

pub use self::dictionary::{Dictionary, Wanted};
use self::locations::Locator;
pub use self::locations::{Address, Frame, Location, LocationId};
use crate::labels::{LabelId, Labels};
use crate::tree::{StackFold, Tree};
use crate::wording::counted;

/// The samples that one trigger took of one thread. Each series covers the thread's time by itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Series {
    pub thread: u32,
    pub trigger: Trigger,
    pub count: u64,
    /// How many reach the thread's first frame.
    pub whole: u64,
    /// The addresses in all of them.
    pub frames: u64,
    pub wall_ns: u64,
    pub cpu_ns: u64,
}

/// What a sample weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Wall,
    Cpu,
    /// What its trigger counts: nanoseconds of either clock, or events.
    Own,
}

#[derive(Default)]
pub struct Samples {
    /// By thread and trigger.
    pub series: Vec<Series>,
    pub samplers: Vec<Sampler>,
    pub files: MappedFiles,
    pub locations: Vec<Location>,
    pub labels: Labels,
    pub last_time: u64,
    pub notes: Vec<String>,
    ids: FxHashMap<Address, LocationId>,
    shows_inlines: bool,
    shows_runtime: bool,
}

/// How a trigger is written in settings and in the names of files.
pub fn name_of(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::CpuTime => "cputime",
        Trigger::RealTime => "realtime",
        Trigger::Overflow => "overflow",
    }
}

/// The note for a run that was to be sampled and has no sample.
fn why_none(settings: &Settings) -> String {
    let narrows = |setting: &&Definition| {
        setting.name.starts_with("SAMPLING_")
            && ["_TIDS", "_DELAY", "_DURATION"].iter().any(|end| setting.name.ends_with(end))
            && settings.given_text(setting).is_some()
    };
    let given: Vec<_> = TABLE.iter().filter(narrows).map(Definition::variable).collect();
    let hint = match given.join(" and ") {
        names if names.is_empty() => names,
        names => format!(" {names} may have left everything out."),
    };
    format!(
        "No sample was taken.{hint} A short or idle run needs a higher ROCPROFSYS_SAMPLING_FREQ, or \
         ROCPROFSYS_SAMPLING_REALTIME."
    )
}

impl Samples {
    /// What is not in `dictionary` is looked up in the files.
    pub fn read(recording: &Recording, settings: &Settings, dictionary: &Dictionary) -> Self {
        let (mut this, addresses) = Self::unnamed(recording, settings);
        if this.series.is_empty() && !this.samplers.is_empty() {
            this.notes.push(why_none(settings));
        } else if settings.trace || settings.profile || settings.use_rocpd {
            (this.locations, this.labels) =
                naming::name(&addresses, &this.files, dictionary, &mut this.notes);
        }
        this
    }

    /// Also gives the address of each location.
    fn unnamed(recording: &Recording, settings: &Settings) -> (Self, Vec<Address>) {
        let mut this = Self {
            samplers: recording.records().collect(),
            files: recording.mapped_files(),
            shows_inlines: settings.sampling_include_inlines,
            shows_runtime: settings.sampling_keep_internal,
            ..Self::default()
        };
        let (mut addresses, mut series) = (Vec::new(), BTreeMap::new());
        for thread in recording.sampled_threads() {
            let mut locator = Locator::new(&this.files, this.shows_runtime);
            recording.replay_samples(thread, |sample| {
                let stack = locator.locate(sample, |address| {
                    Some(*this.ids.entry(address).or_insert_with(|| {
                        addresses.push(address);
                        addresses.len() as LocationId - 1
                    }))
                });
                let trigger = sample.trigger;
                let first = Series { thread, trigger, ..Series::default() };
                let series = series.entry((thread, trigger as u8)).or_insert(first);
                series.count += 1;
                series.whole += u64::from(sample.is_whole);
                series.frames += stack.len() as u64;
                series.wall_ns = series.wall_ns.saturating_add(sample.wall_ns);
                series.cpu_ns = series.cpu_ns.saturating_add(sample.cpu_ns);
                this.last_time = this.last_time.max(sample.time);
            });
        }
        this.series = series.into_values().collect();
        (this, addresses)
    }

    /// Shows `visit` each sample of a series with its stack, which is outermost first and not empty.
    pub fn replay(
        &self,
        recording: &Recording,
        series: &Series,
        mut visit: impl FnMut(&Sample<'_>, &[LocationId]),
    ) {
        let mut locator = Locator::new(&self.files, self.shows_runtime);
        recording.replay_samples(series.thread, |sample| {
            if sample.trigger == series.trigger {
                visit(sample, locator.locate(sample, |address| self.ids.get(&address).copied()));
            }
        });
    }

    /// The frames that stand for a location in the trace and the profiles, outermost first.
    pub fn shown(&self, location: LocationId) -> &[Frame] {
        let frames = &self.locations[location as usize].frames;
        if self.shows_inlines { frames } else { &frames[..1] }
    }

    pub fn of_trigger(&self, trigger: Trigger) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(move |series| series.trigger == trigger)
    }

    pub fn sampler(&self, trigger: Trigger) -> Option<&Sampler> {
        self.samplers.iter().find(|sampler| sampler.trigger == trigger)
    }

    /// For each thread, the series that measures `weight` best.
    pub fn best_for(&self, weight: Weight) -> impl Iterator<Item = &Series> {
        let rank = move |series: &&Series| match series.trigger {
            Trigger::CpuTime => u8::from(weight != Weight::Cpu),
            Trigger::RealTime => u8::from(weight == Weight::Cpu),
            Trigger::Overflow => 2,
        };
        let threads = self.series.chunk_by(|a, b| a.thread == b.thread);
        threads.filter_map(move |series| series.iter().min_by_key(rank))
    }

    pub fn weigh(&self, sample: &Sample<'_>, weight: Weight) -> u64 {
        match (weight, sample.trigger) {
            (Weight::Wall, _) | (Weight::Own, Trigger::RealTime) => sample.wall_ns,
            (Weight::Cpu, _) | (Weight::Own, Trigger::CpuTime) => sample.cpu_ns,
            // Where the kernel chose the periods, each sample counts as one.
            (Weight::Own, trigger) => {
                self.sampler(trigger).map_or(1, |sampler| sampler.period.max(1))
            }
        }
    }

    /// The labels of the frames that are shown of a stack.
    pub fn labels_of(&self, stack: &[LocationId]) -> impl Iterator<Item = LabelId> {
        stack.iter().flat_map(|&at| self.shown(at)).map(|frame| frame.label)
    }

    /// The call tree by `weight`, of about `most_paths` at most. Its keys are labels.
    pub fn fold(&self, recording: &Recording, weight: Weight, most_paths: usize) -> Tree {
        let mut fold = StackFold::new(most_paths);
        for series in self.best_for(weight) {
            self.replay(recording, series, |sample, stack| {
                let amount = self.weigh(sample, weight).cast_signed();
                fold.add(series.thread, self.labels_of(stack), amount, sample.time);
            });
        }
        fold.tree
    }

    /// The addresses in all samples.
    pub fn frames(&self) -> u64 {
        self.series.iter().map(|series| series.frames).sum()
    }

    /// The number of samples, and of those with whole stacks.
    pub fn totals(&self) -> Option<(u64, u64)> {
        let counts = self.series.iter().map(|series| (series.count, series.whole));
        counts.reduce(|a, b| (a.0 + b.0, a.1 + b.1))
    }

    /// For the last lines on stderr; empty if nothing was sampled.
    pub fn headline(&self) -> String {
        let Some((count, whole)) = self.totals() else { return String::new() };
        // Rounded down, so that 100% means all.
        let percent = (whole * 1000 / count) as f64 / 10.0;
        format!(", {} ({percent}% with whole stacks)", counted(count, "sample"))
    }

    /// For `metadata.json`.
    pub fn describe(&self) -> Value {
        let Some((count, whole)) = self.totals() else { return Value::Null };
        let series = self.series.iter().map(|series| {
            json!({
                "thread": series.thread,
                "trigger": name_of(series.trigger),
                "period": self.sampler(series.trigger).map(|sampler| sampler.period),
                "samples": series.count,
                "whole_stacks": series.whole,
                "wall_sec": series.wall_ns as f64 / 1e9,
                "cpu_sec": series.cpu_ns as f64 / 1e9,
            })
        });
        let files =
            self.files.all().iter().map(|file| (file.path.to_string_lossy(), &file.build_id));
        json!({
            "samples": count,
            "whole_stacks": whole,
            "whole_stack_share": whole as f64 / count as f64,
            "series": series.collect::<Value>(),
            "build_ids": files.collect::<BTreeMap<_, _>>(),
        })
    }
}
