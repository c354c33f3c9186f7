//! How many events were recorded, and what they have probably cost the program.

use std::collections::BTreeMap;

use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::ThreadList;

use crate::run::Run;
use crate::tree::{Stats, Tree};

#[derive(Clone, Copy)]
pub enum Event {
    /// Of the program's own functions, loops and regions.
    Call,
    WrappedCall,
    EmptyPoll,
    Sample,
}

impl Event {
    pub const ALL: [Self; 4] = [Self::Call, Self::WrappedCall, Self::EmptyPoll, Self::Sample];

    /// What each adds to the time of its thread, rounded from `docs/performance.md`.
    pub fn cost_ns(self) -> u64 {
        [40, 60, 40, 50_000][self as usize]
    }
}

#[derive(Clone, Copy, Default)]
pub struct Events([u64; 4]);

impl Events {
    /// The calls of each thread that is wanted. The keys of `sites` are sites.
    pub(super) fn by_thread(run: &Run, sites: &Tree, threads: &ThreadList) -> BTreeMap<u32, Self> {
        let mut all = BTreeMap::<_, Self>::new();
        for node in sites.nodes.iter().filter(|node| node.is_call()) {
            let (thread, Stats { count, polled, .. }) = (sites.node(node.thread).key, &node.stats);
            if threads.contains(thread) {
                let kind = match run.recording.site(node.key).map(|site| site.kind) {
                    Some(SiteKind::Wrapped) => Event::WrappedCall,
                    _ => Event::Call,
                };
                let events = all.entry(thread).or_default();
                events.add(kind, count - polled);
                events.add(Event::EmptyPoll, *polled);
            }
        }
        all
    }

    pub fn sum(all: impl IntoIterator<Item = Self>) -> Self {
        let mut sum = Self::default();
        for events in all {
            Event::ALL.into_iter().for_each(|kind| sum.add(kind, events.count(kind)));
        }
        sum
    }

    pub(super) fn add(&mut self, kind: Event, count: u64) {
        self.0[kind as usize] = self.count(kind).saturating_add(count);
    }

    pub fn count(&self, kind: Event) -> u64 {
        self.0[kind as usize]
    }

    pub fn cost_ns(&self) -> u64 {
        let costs = Event::ALL.map(|kind| self.count(kind).saturating_mul(kind.cost_ns()));
        costs.into_iter().fold(0, u64::saturating_add)
    }
}
