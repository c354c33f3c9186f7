//! The function in which the threads of a process differ most.
//!
//! Threads have different jobs, and a wait that is not recorded looks like work. So whole threads are
//! not compared, but only those that run the same function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::critical::holds_code;
use crate::labels::{LabelId, Labels};
use crate::profile::job::spread::Spread;
use crate::run::Run;
use crate::tree::Tree;

pub struct Uneven {
    pub name: String,
    /// The one with the most self time in it.
    pub thread: u32,
    pub most_ns: u64,
    /// Over the threads that run it.
    pub mean_ns: u64,
    pub threads: usize,
}

impl Uneven {
    /// What an even split would gain at most.
    pub fn excess_ns(&self) -> u64 {
        self.most_ns.saturating_sub(self.mean_ns)
    }
}

/// The self time of each function on each thread.
#[derive(Default)]
pub(super) struct OwnTimes(BTreeMap<(LabelId, u32), u64>);

impl OwnTimes {
    /// Those of the program's code. The keys of `sites` are sites.
    pub(super) fn of_calls(run: &Run, sites: &Tree, is_wanted: impl Fn(u32) -> bool) -> Self {
        let mut this = Self::default();
        for node in sites.nodes.iter().filter(|node| node.is_call()) {
            let thread = sites.node(node.thread).key;
            if is_wanted(thread) && run.recording.site(node.key).is_some_and(holds_code) {
                let ns = run.timebase.duration_ns(node.stats.own().max(0).cast_unsigned());
                this.add(run.labels.id_of(node.key), thread, ns);
            }
        }
        this
    }

    pub(super) fn add(&mut self, label: LabelId, thread: u32, ns: u64) {
        let sum = self.0.entry((label, thread)).or_default();
        *sum = sum.saturating_add(ns);
    }

    /// A muted function does not count, for each thread has recorded another part of it.
    pub(super) fn most_uneven(self, labels: &Labels) -> Option<Uneven> {
        let times = Vec::from_iter(self.0);
        let shared = times.chunk_by(|a, b| a.0.0 == b.0.0).filter(|threads| threads.len() > 1);
        let functions = shared.filter_map(|threads| {
            let label = Some(labels.get(threads[0].0.0)).filter(|it| it.muted.is_empty())?;
            let mut spread = Spread::default();
            threads.iter().enumerate().for_each(|(place, it)| spread.add(place, it.1 as f64));
            Some(Uneven {
                name: label.name.clone(),
                thread: threads[spread.max.1].0.1,
                most_ns: spread.max.0 as u64,
                mean_ns: spread.mean().round() as u64,
                threads: threads.len(),
            })
        });
        functions.min_by_key(|it| Reverse(it.excess_ns()))
    }
}
