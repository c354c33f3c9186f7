//! Folds the samples of a process.

use std::collections::BTreeMap;

use rocprof_sys_recording::samples::Trigger;

use super::events::{Event, Events};
use super::idle::Idle;
use super::reading::Scope;
use super::uneven::OwnTimes;
use crate::labels::LabelId;
use crate::run::Run;
use crate::samples::{Samples, Weight};
use crate::tree::{StackFold, Tree};

#[derive(Default)]
pub(super) struct Sampled {
    pub(super) tree: Tree,
    pub(super) is_of_real_time: bool,
    pub(super) idle: Idle,
    /// Only of CPU time, for real time has the waits in it.
    pub(super) own: OwnTimes,
}

impl Sampled {
    /// Each thread is weighed by one trigger, but the samples of all are added to its `events`.
    pub(super) fn fold(
        run: &Run,
        samples: &Samples,
        scope: &Scope,
        first_label: LabelId,
        events: &mut BTreeMap<u32, Events>,
    ) -> Self {
        let is_of_real_time = samples.of_trigger(Trigger::RealTime).next().is_some();
        let weight = if is_of_real_time { Weight::Wall } else { Weight::Cpu };
        let mut this = Self { is_of_real_time, ..Self::default() };
        // Samples that no output needs have no names.
        if samples.locations.is_empty() {
            return this;
        }
        let ((from, to), mut fold) = (run.bounds(), StackFold::new(run.folded_paths()));
        let best = BTreeMap::from_iter(samples.best_for(weight).map(|it| (it.thread, it.trigger)));
        for series in samples.series.iter().filter(|it| scope.threads.contains(it.thread)) {
            let may_be_idle = is_of_real_time && scope.threads.is_all();
            let is_folded = best[&series.thread] == series.trigger
                && !(may_be_idle && this.idle.take_samples(run, samples, series));
            let events = events.entry(series.thread).or_default();
            if !is_folded && run.window.is_none() {
                events.add(Event::Sample, series.count);
                continue;
            }
            samples.replay(&run.recording, series, |sample, stack| {
                let is_inside = from < sample.time && sample.time <= to;
                events.add(Event::Sample, is_inside.into());
                if !(is_inside && is_folded) {
                    return;
                }
                let ns = samples.weigh(sample, weight);
                let labels = samples.labels_of(stack).map(|label| first_label + label);
                fold.add(0, labels, ns.cast_signed(), sample.time);
                if scope.compares_threads
                    && !is_of_real_time
                    && let Some(innermost) = samples.labels_of(&stack[stack.len() - 1..]).last()
                {
                    this.own.add(innermost, series.thread, ns);
                }
            });
        }
        Self { tree: fold.tree, ..this }
    }
}
