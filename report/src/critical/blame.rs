//! The waits that matter: those which the path ended, and those which lie on it.
//!
//! What caused a wait is what ran on the path meanwhile. So this also says, for each moment, which
//! groups of waits were going on.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Kind, Moment, Place, Wait};
use super::names::NameId;
use super::walk::Segment;

/// One bit for each of the first [`Blame::groups`].
pub type Mask = u64;

/// Waits of one kind, in one call from one function.
pub struct Group {
    pub kind: Kind,
    pub call: Option<NameId>,
    pub caller: Option<NameId>,
    pub count: u64,
    pub waited_ns: u64,
}

pub struct Blame {
    /// The longest first.
    pub groups: Vec<Group>,
    /// In order: each time at which the groups change, and those from then on.
    pub changes: Vec<(u64, Mask)>,
}

type Key = (Kind, Option<NameId>, Option<NameId>);

/// The segments that hold a time, or begin or end at it.
fn around(segments: &[Segment], from: u64, to: u64) -> impl Iterator<Item = &Segment> {
    let first = segments.partition_point(|segment| segment.end < from);
    segments[first..].iter().take_while(move |segment| segment.start <= to)
}

/// The part of a wait that counts.
fn span(segments: &[Segment], place: Place, wait: &Wait) -> Option<(u64, u64)> {
    let Some(cause) = wait.cause else {
        // The path can leave a thread only at a wait, so it holds the start of this one or nothing.
        let own = around(segments, wait.start, wait.start).filter(|it| it.place == place);
        return own.map(|it| (wait.start, it.end.min(wait.end))).max();
    };
    let is_on_path =
        |it: &Segment| it.place == cause || it.place == place && it.start == wait.ready;
    around(segments, wait.ready, wait.ready).any(is_on_path).then_some((wait.start, wait.ready))
}

pub fn of(graph: &Graph, segments: &[Segment]) -> Blame {
    let mut spans = FxHashMap::<Key, Vec<(u64, u64)>>::default();
    for (position, process) in graph.iter().enumerate() {
        let mut add = |kind, call, caller, (start, end): (u64, u64)| {
            if start < end {
                let key = (kind, process.name(call), process.name(caller));
                spans.entry(key).or_default().push((start, end));
            }
        };
        for (thread, waits) in process.threads.iter().map(|it| &it.waits).enumerate() {
            for wait in waits {
                if let Some(kind) = wait.kind
                    && let Some(span) = span(segments, Place::thread(position, thread), wait)
                {
                    add(kind, wait.call, wait.caller, span);
                }
            }
        }
        for activity in &process.activities {
            if let Some((Moment { place, time }, (launch, since))) =
                activity.cause.zip(activity.late_launch)
                && around(segments, time, time).any(|segment| segment.place == place)
            {
                add(Kind::DeviceIdle, launch.call, launch.caller, (since, time));
            }
        }
    }
    let group = |((kind, call, caller), spans): (Key, Vec<(u64, u64)>)| {
        let waited_ns = spans.iter().map(|(start, end)| end - start).sum();
        (Group { kind, call, caller, count: spans.len() as u64, waited_ns }, spans)
    };
    let mut all = Vec::from_iter(spans.into_iter().map(group));
    all.sort_by_key(|(group, spans)| (!group.waited_ns, group.kind, spans[0]));
    let (groups, spans): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    Blame { groups, changes: changes(spans) }
}

fn changes(groups: Vec<Vec<(u64, u64)>>) -> Vec<(u64, Mask)> {
    let mut flips = Vec::new();
    for (bit, mut spans) in (0..Mask::BITS).zip(groups) {
        spans.sort();
        spans.dedup_by(|next, joined| {
            let overlaps = next.0 <= joined.1;
            joined.1 = if overlaps { joined.1.max(next.1) } else { joined.1 };
            overlaps
        });
        flips.extend(
            spans.into_iter().flat_map(|(start, end)| [(start, 1 << bit), (end, 1 << bit)]),
        );
    }
    flips.sort_by_key(|(time, _)| *time);
    let mut mask = 0;
    for (_, flip) in &mut flips {
        mask ^= *flip;
        *flip = mask;
    }
    flips
}
