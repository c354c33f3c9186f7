//! The samples, which name the functions that have no calls in the recording.

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::samples::{Sample, Trigger};

use crate::job::{Job, Timeline};
use crate::labels::LabelId;
use crate::samples::{Dictionary, Samples, Series, Weight};

/// A sample, and its innermost function.
#[derive(Clone, Copy)]
pub struct Glimpse {
    pub time: u64,
    pub label: LabelId,
    pub weight_ns: u64,
}

pub fn read(recording: &Recording, job: &Job) -> Samples {
    if recording.sampled_threads().next().is_none() {
        return Samples::default();
    }
    // Samples are named only for an output that shows them.
    let mut settings = job.settings.clone();
    settings.profile = true;
    Samples::read(recording, &settings, &Dictionary::default())
}

fn replay(
    recording: &Recording,
    samples: &Samples,
    series: &Series,
    mut visit: impl FnMut(Glimpse),
) {
    samples.replay(recording, series, |sample: &Sample<'_>, stack| {
        let weight_ns =
            if sample.trigger == Trigger::CpuTime { sample.cpu_ns } else { sample.wall_ns };
        let label = samples.labels_of(&stack[stack.len().saturating_sub(1)..]).last();
        label.inspect(|&label| {
            visit(Glimpse { time: sample.time, label, weight_ns: weight_ns.max(1) })
        });
    });
}

/// In order, and with the times of the job.
pub fn of_thread(
    recording: &Recording,
    samples: &Samples,
    thread: u32,
    timeline: &Timeline,
) -> Vec<Glimpse> {
    let mut all = Vec::new();
    if let Some(series) = samples.best_for(Weight::Wall).find(|series| series.thread == thread) {
        replay(recording, samples, series, |it| {
            all.push(Glimpse { time: timeline.ns(it.time), ..it })
        });
    }
    all
}

/// The self time of each label.
pub fn totals(recording: &Recording, samples: &Samples) -> Vec<u64> {
    let mut totals = vec![0u64; samples.labels.all().len()];
    for series in samples.best_for(Weight::Wall) {
        replay(recording, samples, series, |it| {
            totals[it.label as usize] = totals[it.label as usize].saturating_add(it.weight_ns);
        });
    }
    totals
}
