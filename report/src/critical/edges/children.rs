//! Processes that make each other, and wait for each other.

use rustc_hash::FxHashMap;

use crate::critical::family::{Origin, Party};
use crate::critical::graph::{Graph, Kind, Place};
use crate::critical::walk::end_of;

pub fn link(parties: &[Party], graph: &mut Graph) {
    let (mut children, mut successors) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
    for (position, party) in parties.iter().enumerate() {
        match party.origin {
            Origin::ChildOf(parent) => children.entry(parent).or_default().push(position),
            Origin::After(former) => {
                let end = end_of(graph, former);
                graph[position].threads[0].birth =
                    Some(end.place.at(end.time.min(graph[position].start)));
                successors.insert(former, position);
            }
            Origin::Unknown => {}
        }
    }
    let last_program = |first: usize| {
        std::iter::successors(Some(first), |it| successors.get(it).copied()).last().unwrap_or(first)
    };
    for (parent, children) in children {
        link_births(parties, graph, parent, &children);
        // One that became a program which is not recorded has no known end.
        let ends = children.iter().map(|&child| last_program(child));
        let ends = ends.filter(|&child| !parties[child].has_executed_another);
        let mut ends = Vec::from_iter(ends.map(|it| (parties[it].process.pid, end_of(graph, it))));
        ends.sort_by_key(|(_, end)| end.time);
        let mut by_pid = FxHashMap::<_, Vec<_>>::default();
        for (pid, end) in ends {
            [Some(pid), None].into_iter().for_each(|pid| by_pid.entry(pid).or_default().push(end));
        }
        let process = &mut graph[parent];
        for call in &process.child_calls {
            let Some((wait, ends)) = call.wait.zip(by_pid.get(&call.pid)) else { continue };
            let wait = &mut process.threads[call.thread].waits[wait];
            let end = ends[..ends.partition_point(|end| end.time <= wait.end)].last();
            if let Some(&end) = end.filter(|end| call.pid.is_some() || end.time > wait.start) {
                wait.after(end, Kind::Child);
            }
        }
    }
}

/// A child comes from the last call before its start that names it, or else that names none. One that
/// only a wait names is not that of a `system` or `popen`, which wait for their own.
fn link_births(parties: &[Party], graph: &mut Graph, parent: usize, children: &[usize]) {
    let mut calls = FxHashMap::<_, Vec<_>>::default();
    for call in &graph[parent].child_calls {
        calls.entry(call.pid).or_default().extend(call.made.map(|made| (made, call.thread)));
    }
    calls.values_mut().for_each(|calls| calls.sort_unstable());
    for &child in children {
        let start = graph[child].start;
        let own = calls.get(&Some(parties[child].process.pid)).or_else(|| calls.get(&None));
        let call = own.and_then(|calls| {
            calls[..calls.partition_point(|((began, _), _)| *began <= start)].last()
        });
        graph[child].threads[0].birth =
            call.map(|&((_, end), thread)| Place::thread(parent, thread).at(end.min(start)));
    }
}
