//! What a recording of the known work holds. Times are in nanoseconds.

use std::collections::BTreeMap;
use std::path::Path;

use rocprof_sys_recording::devices::{Activity, Correlation, Dropped, Kernel, Work};
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::metrics::{ProcessMetric, Reading};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::Note;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};
use rocprof_sys_settings::is_recording;

pub(super) struct Call {
    pub name: String,
    pub start: u64,
    pub end: u64,
    /// What it launched; 0 if nothing.
    pub correlation: Correlation,
}

#[derive(Default)]
pub(super) struct Evidence {
    /// In the order of their starts.
    pub calls: Vec<Call>,
    /// The same.
    pub activities: Vec<Activity>,
    /// The ids of the check's own kernel.
    pub own_kernels: Vec<u32>,
    /// The last value of each metric of a GPU.
    pub metrics: BTreeMap<String, u64>,
    pub notes: Vec<String>,
    pub dropped: u64,
}

struct Calls<'a> {
    recording: &'a Recording,
    all: Vec<Call>,
    open: Vec<usize>,
}

impl Observer for Calls<'_> {
    fn enter(&mut self, site: SiteId, start: u64, _: Entry) {
        let name = self.recording.site(site).map(|site| site.name.clone()).unwrap_or_default();
        self.open.push(self.all.len());
        self.all.push(Call { name, start, end: start, correlation: 0 });
    }

    fn leave(&mut self, end: u64, _: Exit) {
        self.open.pop().into_iter().for_each(|place| self.all[place].end = end);
    }

    fn fact(&mut self, fact: Fact) {
        if let (Fact::Launched { correlation }, Some(&place)) = (fact, self.open.last()) {
            self.all[place].correlation = correlation;
        }
    }
}

impl Evidence {
    /// From the recordings in `folder`, which may still grow.
    pub fn read(folder: &Path) -> Self {
        let mut evidence = Self::default();
        let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        for file in files.filter(|file| is_recording(file)) {
            Recording::open(&file).iter().for_each(|recording| evidence.add(recording));
        }
        evidence.calls.sort_by_key(|call| call.start);
        evidence.activities.sort_by_key(|activity| activity.start);
        evidence
    }

    fn add(&mut self, recording: &Recording) {
        let ns_per_tick = recording.timebase().ns_per_tick();
        let ns = |ticks: u64| (ticks as f64 * ns_per_tick) as u64;
        let mut calls = Calls { recording, all: Vec::new(), open: Vec::new() };
        for thread in recording.threads() {
            recording.replay(thread.index, &mut calls);
        }
        let in_ns = |call: Call| Call { start: ns(call.start), end: ns(call.end), ..call };
        self.calls.extend(calls.all.into_iter().map(in_ns));
        recording.replay_activities(|it| {
            self.activities.push(Activity { start: ns(it.start), end: ns(it.end), ..*it });
        });
        let is_own = |kernel: &Kernel| kernel.name.trim_end_matches(".kd") == super::work::KERNEL;
        self.own_kernels.extend(recording.records().filter(is_own).map(|kernel| kernel.id));

        let names: Vec<_> =
            recording.records().map(|ProcessMetric { metric }| metric.name).collect();
        for (place, value) in recording.records().flat_map(|Reading { changes, .. }| changes) {
            let name = names.get(place as usize).filter(|name| name.starts_with("GPU "));
            self.metrics.extend(name.map(|name| (name.clone(), value)));
        }
        self.notes.extend(recording.records().map(|Note { text }| text));
        for Dropped { count, cause } in recording.records() {
            self.dropped += count;
            self.notes.push(format!("{count} activities are missing, because {cause}."));
        }
    }

    pub fn calls_of(&self, name: &str) -> Vec<&Call> {
        self.calls.iter().filter(|call| call.name == name).collect()
    }

    /// The runs of the check's own kernel.
    pub fn dispatches(&self) -> Vec<&Activity> {
        let is_own = |it: &&Activity| matches!(it.work, Work::Kernel(run) if self.own_kernels.contains(&run.kernel));
        self.activities.iter().filter(is_own).collect()
    }

    pub fn launched_by(&self, call: &Call) -> Vec<&Activity> {
        let is_its = |it: &&Activity| call.correlation != 0 && it.correlation == call.correlation;
        self.activities.iter().filter(is_its).collect()
    }
}
