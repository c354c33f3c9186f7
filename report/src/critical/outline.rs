//! The path in as many stretches as a viewer can show.

use rustc_hash::FxHashMap;

use super::graph::{Actor, Graph};
use super::walk::Segment;

pub const MOST_STRETCHES: usize = 4000;

/// A thread or a lane of a device, by the position of its process and its own position there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Line {
    Thread(u32, u32),
    Lane(u32, u32),
}

pub struct Part {
    pub start: u64,
    pub end: u64,
    /// Where it begins, where most of it lies, and where it ends.
    pub lines: [Line; 3],
    /// How often the path changes its line inside it.
    pub switches: u64,
}

pub struct Outline {
    pub parts: Vec<Part>,
    /// The time of the path on each line.
    pub lines: FxHashMap<Line, u64>,
    pub switches: u64,
}

pub fn of(graph: &Graph, segments: &[Segment]) -> Outline {
    let line = |Segment { place, .. }: &Segment| match place.actor {
        Actor::Thread(thread) => Line::Thread(place.process, thread),
        Actor::Activity(it) => {
            Line::Lane(place.process, graph[place.process as usize].activities[it as usize].lane)
        }
    };
    let visits = || {
        let visits = segments.chunk_by(|a, b| line(a) == line(b));
        visits.map(|visit| (visit[0].start, visit[visit.len() - 1].end, line(&visit[0])))
    };
    let count = visits().count();
    let length = segments.first().zip(segments.last()).map_or(0, |(a, b)| b.end - a.start);
    // Each stretch that is shorter is followed by one that is not.
    let least = if count > MOST_STRETCHES { length / (MOST_STRETCHES as u64 / 2) + 1 } else { 0 };
    let (mut parts, mut lines) = (Vec::<Part>::new(), FxHashMap::default());
    let mut within = FxHashMap::default();
    for (start, end, line) in visits() {
        *lines.entry(line).or_default() += end - start;
        match parts.last_mut() {
            Some(part) if part.end - part.start < least && end - start < least => {
                let time =
                    *within.entry(line).and_modify(|it| *it += end - start).or_insert(end - start);
                let most = if time > within[&part.lines[1]] { line } else { part.lines[1] };
                (part.end, part.lines) = (end, [part.lines[0], most, line]);
                part.switches += 1;
            }
            _ => {
                within.clear();
                within.insert(line, end - start);
                parts.push(Part { start, end, lines: [line; 3], switches: 0 });
            }
        }
    }
    Outline { parts, lines, switches: count.saturating_sub(1) as u64 }
}
