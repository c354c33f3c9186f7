//! The time in which threads had nothing to do. A library's helpers and a pool's workers wait for as
//! long as the run lasts, and would bury its functions, so their time goes into a note.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Source;
use crate::critical::waits_for_work;
use crate::run::Run;
use crate::samples::{Address, Samples, Series};
use crate::tree::{Node, Tree};
use crate::wording::{counted, duration, some_of};

/// A sampled thread is idle if it ran for less than one part in so many of its time.
const LEAST_BUSY_PART: u64 = 100;

#[derive(Default)]
pub(super) struct Idle {
    ns_by_function: BTreeMap<String, u64>,
    threads: u64,
}

impl Idle {
    pub(super) fn of_calls(run: &Run, sites: &Tree) -> Self {
        let (mut this, mut threads) = (Self::default(), BTreeSet::new());
        for node in sites.nodes.iter().filter(|node| is_idle_wait(run, sites, node)) {
            let ns = run.timebase.duration_ns(node.stats.sum.max(0).cast_unsigned());
            this.count(&run.labels.of(node.key).name, ns);
            threads.insert(node.thread);
        }
        Self { threads: threads.len() as u64, ..this }
    }

    /// Takes the real-time samples of a thread, if it hardly ran and never was in the program's file.
    pub(super) fn take_samples(&mut self, run: &Run, samples: &Samples, series: &Series) -> bool {
        if series.thread == 0 || series.cpu_ns >= series.wall_ns / LEAST_BUSY_PART {
            return false;
        }
        let program = &run.recording.process().executable;
        let is_program = Vec::from_iter(samples.files.all().iter().map(|it| it.path == *program));
        let ((from, to), mut is_own, mut ns_by_label) = (run.bounds(), false, BTreeMap::new());
        samples.replay(&run.recording, series, |sample, stack| {
            let mut addresses = stack.iter().map(|&at| samples.locations[at as usize].address);
            is_own |=
                addresses.any(|it| matches!(it, Address::InFile(file, _) if is_program[file]));
            let innermost = samples.labels_of(stack).last();
            if let Some(label) = innermost.filter(|_| from < sample.time && sample.time <= to) {
                let ns: &mut u64 = ns_by_label.entry(label).or_default();
                *ns = ns.saturating_add(sample.wall_ns);
            }
        });
        if !is_own {
            self.threads += u64::from(!ns_by_label.is_empty());
            ns_by_label
                .into_iter()
                .for_each(|(it, ns)| self.count(&samples.labels.get(it).name, ns));
        }
        !is_own
    }

    fn count(&mut self, function: &str, ns: u64) {
        let sum = self.ns_by_function.entry(function.into()).or_default();
        *sum = sum.saturating_add(ns);
    }

    pub(super) fn add(&mut self, other: &Self) {
        other.ns_by_function.iter().for_each(|(function, &ns)| self.count(function, ns));
        self.threads += other.threads;
    }

    pub(super) fn note(&self, source: Source) -> Option<String> {
        let mut functions = Vec::from_iter(&self.ns_by_function);
        functions.sort_by_key(|(_, ns)| Reverse(**ns));
        let ns = self.ns_by_function.values().copied().fold(0, u64::saturating_add);
        (self.threads > 0).then(|| {
            format!(
                "Left out of the {}: {} in which {} sat idle, in {}. \
                 rocprof-sys-report --thread all includes it.",
                source.name(),
                duration(ns),
                counted(self.threads, "thread"),
                some_of(functions.into_iter().map(|(name, _)| name.clone()))
            )
        })
    }
}

/// Whether a thread other than the main one waits for work or input, outside all recorded calls. The
/// rule has no threshold, so two runs that `diff` compares leave out the same.
pub(super) fn is_idle_wait(run: &Run, sites: &Tree, node: &Node) -> bool {
    node.depth == 1
        && node.stats.in_callees == 0
        && sites.node(node.thread).key != 0
        && run.recording.site(node.key).is_some_and(waits_for_work)
}
