//! What the fold makes of facts: the rows of empty polls, running totals, and sizes in the trace.

use rocprof_sys_recording::Value;
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rustc_hash::FxHashMap;

use super::Fold;
use crate::communicators::Communicators;
use crate::facts::{CallFacts, OpenFacts, Wrapped, bytes_moved};
use crate::tree::{Counted, Node, NodeId, Stats, Tree};

/// What a fact's annotation takes in the trace besides its number.
const FRAMING_BYTES: u32 = 5;
/// What the start of an arrow to a device takes.
const FLOW_BYTES: u32 = 10;

/// What it takes to understand the facts of a recording.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub wrapped: &'a Wrapped,
    pub communicators: &'a Communicators,
    /// Whether the trace shows them.
    pub are_annotations: bool,
}

#[derive(Default)]
pub(super) struct Facts<'a> {
    pub context: Option<Context<'a>>,
    pub open: OpenFacts,
    /// Counts of polls, which wait for a time by which they were over.
    polls: FxHashMap<NodeId, u64>,
}

impl Fold<'_> {
    #[inline]
    pub(super) fn add_fact(&mut self, fact: Fact) {
        if let Fact::Polled { site, count: count @ 1.., ticks } = fact {
            return self.add_polls(site, count, ticks);
        }
        let (call, depth) = (*self.innermost(), self.frames.len());
        let site = self.tree.node(call.node).key;
        let Some(context) = self.facts.context else { return };
        if depth > 1 && context.wrapped.owns(site, &fact) {
            self.facts_of_innermost().add(fact);
            let start = call.start.wrapping_add(call.carried).cast_unsigned();
            self.census.count(Counted::BytesSent, start, bytes_moved(&fact).0);
            if let Fact::Exchanged { sent, received } = fact {
                self.census.count(Counted::DeviceBytesSent, start, sent);
                self.census.count(Counted::DeviceBytesReceived, start, received);
            }
            self.census.traffic.add(&fact, context.communicators);
        }
    }

    #[inline]
    fn facts_of_innermost(&mut self) -> &mut CallFacts {
        let bytes = &mut self.innermost().annotation_bytes;
        *bytes = (*bytes).max(1);
        self.facts.open.of(self.frames.len())
    }

    fn add_polls(&mut self, site: SiteId, count: u32, ticks: u64) {
        let (node, ticks) = (self.node_of_call(site, u64::MAX), ticks.cast_signed());
        self.tree.stats(node).merge(&Stats::of_polls(count, ticks));
        self.charge_innermost(ticks);
        *self.facts.polls.entry(node).or_default() += u64::from(count);
        // So that the end of their caller dates them, if nothing does before.
        self.facts_of_innermost();
    }

    /// The call at `depth` ends at `time`, or its stretch does. Gives what its facts take in the trace.
    #[inline]
    pub(super) fn close_facts(&mut self, depth: usize, time: u64) -> u64 {
        let Some(facts) = self.facts.open.take(depth) else { return 0 };
        let mut bytes = facts.launched().map_or(0, |_| FLOW_BYTES);
        if let Some(context) = self.facts.context.filter(|context| context.are_annotations) {
            facts.values(context.communicators, |_, value| {
                bytes += FRAMING_BYTES + number_bytes(value)
            });
        }
        self.census.count(Counted::BytesReceived, time, facts.bytes_received());
        if !self.facts.polls.is_empty() {
            self.date_polls(time);
        }
        bytes.into()
    }

    fn date_polls(&mut self, time: u64) {
        for (node, count) in self.facts.polls.drain() {
            let stats = self.tree.stats(node);
            stats.first = stats.first.min(time);
            self.census.count(Counted::EmptyPolls(self.tree.node(node).key), time, count);
        }
    }
}

/// A poll that made recorded calls counts them a second time, and the last polls of a killed process
/// lie after its last event. Neither may make their caller's own time negative.
pub(super) fn limit_callees(tree: &mut Tree) {
    for Node { stats, .. } in tree.nodes.iter_mut().filter(|node| node.stats.count > 0) {
        stats.in_callees = stats.in_callees.min(stats.sum);
    }
}

fn number_bytes(value: Value<'_>) -> u32 {
    match value {
        Value::Unsigned(number) | Value::Pointer(number) => (number | 1).ilog2() / 7 + 1,
        _ => 10,
    }
}
