//! Basic blocks and outermost loops.
//!
//! An outermost loop is a strongly connected component of the control-flow graph. That covers loops
//! with several entries, which optimisers make, as well as natural ones.

use std::ops::Range;

use super::dispatch::{Dispatches, Jump};
use super::graph::Graph;
use super::{Body, FunctionId, Survey};
use crate::address::OldAddress;

/// An outermost loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The first of its instructions that is entered from outside.
    pub header: OldAddress,
    /// Its code, inner loops included.
    pub ranges: Vec<Range<OldAddress>>,
}

/// The structure of a function's control flow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// Where each basic block starts. Calls do not end a block, and padding is in none.
    pub blocks: Vec<OldAddress>,
    /// In the order of their first instructions. There are none if a jump's targets are unknown.
    pub loops: Vec<Loop>,
}

/// Which outermost loop each instruction is in.
#[derive(Default)]
pub(crate) struct Loops {
    /// May be empty if there is no loop.
    membership: Vec<Option<u32>>,
    count: u32,
}

impl Survey<'_> {
    /// The function's blocks and loops; none if it cannot be decoded.
    pub fn shape(&self, id: FunctionId) -> Shape {
        let mut body = Body::new(self);
        if body.decode(id).is_err() {
            return Shape::default();
        }
        let dispatches = Dispatches::of(&mut body);
        let graph = complete_graph(&body, &dispatches);
        Shape {
            blocks: body.block_addresses(),
            loops: Loops::in_graph(&body, &dispatches, &graph).describe(&body, &graph),
        }
    }

    /// Just the [`Shape::blocks`], which are quicker to find.
    pub fn blocks(&self, id: FunctionId) -> Vec<OldAddress> {
        let mut body = Body::new(self);
        if body.decode(id).is_err() {
            return Vec::new();
        }
        Dispatches::of(&mut body);
        body.block_addresses()
    }
}

impl Body<'_> {
    fn block_addresses(&self) -> Vec<OldAddress> {
        self.block_starts().map(|index| self.instructions[index].address).collect()
    }

    /// The first instruction of each basic block.
    pub(crate) fn block_starts(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(move |part| {
            let mut is_due = true;
            part.instructions.clone().filter(move |&index| {
                let instruction = &self.instructions[index];
                let is_filler = instruction.flow.is_padding() && index != 0;
                let starts = instruction.is_target || (is_due && !is_filler);
                is_due &= !starts;
                is_due |= instruction.flow.is_final() || instruction.flow.is_direct_jump();
                starts
            })
        })
    }
}

impl Loops {
    pub fn of(body: &Body, dispatches: &Dispatches) -> Self {
        Self::in_graph(body, dispatches, &complete_graph(body, dispatches))
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn any(&self) -> bool {
        self.count > 0
    }

    /// The position in [`Shape::loops`] of the loop that holds the instruction.
    pub fn around(&self, index: usize) -> Option<u32> {
        *self.membership.get(index)?
    }

    fn in_graph(body: &Body, dispatches: &Dispatches, graph: &Graph) -> Self {
        // Probes on edges need every edge to be known.
        if dispatches.count(Jump::Translated) > 0 {
            return Self::default();
        }
        let components = components(graph, body.instructions.len());
        let mut numbers = vec![None; components.len()];
        let mut count = 0;
        let membership = (components.iter().enumerate()).map(|(index, &component)| {
            graph.predecessors(index).find(|&from| components[from] == component)?;
            Some(*numbers[component as usize].get_or_insert_with(|| {
                count += 1;
                count - 1
            }))
        });
        let membership = membership.collect();
        Self { membership, count }
    }

    fn describe(&self, body: &Body, graph: &Graph) -> Vec<Loop> {
        let mut loops: Vec<(Loop, bool)> = Vec::new();
        for (index, instruction) in body.instructions.iter().enumerate() {
            let Some(number) = self.around(index) else { continue };
            if number as usize == loops.len() {
                loops.push((Loop { header: instruction.address, ranges: Vec::new() }, false));
            }
            let (found, has_header) = &mut loops[number as usize];
            let is_entered = index == 0
                || graph.predecessors(index).any(|from| {
                    self.around(from) != Some(number) && !is_unreached_padding(body, graph, from)
                });
            if is_entered && !*has_header {
                (found.header, *has_header) = (instruction.address, true);
            }
            match found.ranges.last_mut() {
                Some(last) if last.end == instruction.address => last.end = instruction.end(),
                _ => found.ranges.push(instruction.address..instruction.end()),
            }
        }
        loops.into_iter().map(|(found, _)| found).collect()
    }
}

fn is_unreached_padding(body: &Body, graph: &Graph, index: usize) -> bool {
    let run = (0..=index).rev().take_while(|&at| body.instructions[at].flow.is_padding());
    run.last().is_some_and(|first| first != 0 && graph.predecessors(first).next().is_none())
}

fn complete_graph<'a>(body: &'a Body<'a>, dispatches: &Dispatches) -> Graph<'a> {
    let mut graph = Graph::of(body);
    graph.add_jumps(dispatches.edges());
    graph
}

/// Tarjan's algorithm, without recursion. Returns for each node one node of its component.
/// It follows the edges backwards, which gives the same components.
fn components(graph: &Graph, count: usize) -> Vec<u32> {
    const NONE: u32 = u32::MAX;
    let (mut order, mut lowest) = (vec![NONE; count], vec![NONE; count]);
    let mut component = vec![NONE; count];
    let (mut path, mut unassigned) = (Vec::new(), Vec::new());
    let mut visited = 0;
    for root in 0..count {
        let mut entering = (order[root] == NONE).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                (order[node], lowest[node]) = (visited, visited);
                visited += 1;
                unassigned.push(node);
                path.push((node, graph.predecessors(node)));
            }
            let Some((node, edges)) = path.last_mut() else { break };
            let node = *node;
            match edges.next() {
                Some(next) if order[next] == NONE => entering = Some(next),
                Some(next) if component[next] == NONE => {
                    lowest[node] = lowest[node].min(order[next]);
                }
                Some(_) => {}
                None => {
                    path.pop();
                    if let Some((parent, _)) = path.last() {
                        lowest[*parent] = lowest[*parent].min(lowest[node]);
                    }
                    while lowest[node] == order[node] && component[node] == NONE {
                        component[unassigned.pop().unwrap_or(node)] = node as u32;
                    }
                }
            }
        }
    }
    component
}
