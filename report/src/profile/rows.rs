//! Turns a call tree into the rows that the settings ask for.

use rocprof_sys_settings::Settings;

use crate::labels::LabelId;
use crate::tree::{Node, NodeId, OTHER, Placement, ROOT, Stats, Tree};
use crate::wording::counted;

use super::OTHER_PATHS;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub label: LabelId,
    pub thread: u32,
    /// 0 for a thread's outermost calls.
    pub depth: u32,
    pub stats: Stats,
}

impl Row {
    /// Makes each call count as one, which is what `trip_count` measures.
    pub fn count_trips(&mut self) {
        let (sum, sum_of_squares) = (self.stats.count as i64, self.stats.count as f64);
        self.stats = Stats { sum, sum_of_squares, in_callees: 0, min: 1, max: 1, ..self.stats };
    }
}

/// The rows, depth first, and notes on what they leave out.
pub fn of(
    settings: &Settings,
    by_site: &Tree,
    label_of: impl Fn(u32) -> LabelId,
) -> (Vec<Row>, Vec<String>) {
    let mut tree = by_label(settings, by_site, label_of);
    let most = settings.max_call_paths.get() as usize;
    if !settings.timeline_profile && !settings.flat_profile && tree.paths().count() > most {
        tree = heaviest(&tree, most);
    }
    let mut rows = depth_first(&tree);
    if settings.flat_profile && settings.timeline_profile {
        flatten(&mut rows);
    }

    let mut notes = Vec::new();
    let left_out = tree.nodes.iter().filter(|node| node.is_left_out());
    if let calls @ 1.. = left_out.map(|node| node.stats.count).sum() {
        notes.push(format!(
            "The profile lists at most {} (ROCPROFSYS_MAX_CALL_PATHS). Under {OTHER_PATHS} it sums \
             the remaining {} for each function.",
            counted(most as u64, if settings.timeline_profile { "call" } else { "call path" }),
            counted(calls, "call")
        ));
    }
    let all = rows.len();
    rows.retain(|row| row.depth <= settings.max_depth);
    if rows.len() < all {
        notes.push(format!(
            "The profile leaves out {} below depth {} (ROCPROFSYS_MAX_DEPTH).",
            counted((all - rows.len()) as u64, "row"),
            settings.max_depth
        ));
    }
    (rows, notes)
}

/// Merges the sites that share a label, and the threads and paths that the settings merge.
fn by_label(settings: &Settings, by_site: &Tree, label_of: impl Fn(u32) -> LabelId) -> Tree {
    let place = match (settings.timeline_profile, settings.flat_profile) {
        (true, _) => Placement::Apart,
        (false, true) => Placement::Flat,
        (false, false) => Placement::Path,
    };
    let thread = |index| if settings.collapse_threads { 0 } else { index };
    let mut tree = Tree::default();
    tree.absorb(by_site, thread, |_, node| place(label_of(node.key)));
    tree
}

/// Keeps the `most` paths that took the most, and leaves out the others.
fn heaviest(tree: &Tree, most: usize) -> Tree {
    // No path may weigh less than one below it, or it would take that one with it.
    let mut weights: Vec<u64> =
        tree.nodes.iter().map(|node| node.stats.sum.unsigned_abs()).collect();
    for (id, node) in tree.nodes.iter().enumerate().rev() {
        weights[node.parent as usize] = weights[node.parent as usize].max(weights[id]);
    }
    let rank = |id: NodeId, node: &Node| (std::cmp::Reverse(weights[id as usize]), node.depth, id);
    let paths = (0..).zip(&tree.nodes).filter(|(_, node)| node.is_call() && !node.is_left_out());
    let mut ranks: Vec<_> = paths.map(|(id, node)| rank(id, node)).collect();
    let first_to_go = *ranks.select_nth_unstable(most).1;

    let mut kept = Tree::default();
    kept.absorb(
        tree,
        |index| index,
        |id, node| {
            if rank(id, node) < first_to_go {
                Placement::Path(node.key)
            } else {
                Placement::LeftOut(node.key)
            }
        },
    );
    kept
}

/// Threads by index, and the callees of each row in the order of their first calls.
fn depth_first(tree: &Tree) -> Vec<Row> {
    let mut ids: Vec<NodeId> = (1..tree.nodes.len() as NodeId).collect();
    ids.sort_unstable_by_key(|&id| {
        let node = tree.node(id);
        let order = if node.parent == ROOT { u64::from(node.key) } else { node.stats.first };
        (node.parent, order, node.key == OTHER, id)
    });
    let mut starts = vec![0; tree.nodes.len() + 1];
    ids.iter().for_each(|&id| starts[tree.node(id).parent as usize + 1] += 1);
    (1..starts.len()).for_each(|id| starts[id] += starts[id - 1]);
    let children = |id: NodeId| &ids[starts[id as usize]..starts[id as usize + 1]];

    // A row without calls of its own is that of other paths, or the first part of a call that was
    // cut. It stands for its callees, and is left out if it has none.
    let mut sums: Vec<Option<i64>> =
        tree.nodes.iter().map(|node| (node.stats.count > 0).then_some(node.stats.sum)).collect();
    for (id, node) in tree.nodes.iter().enumerate().skip(1).rev() {
        if let Some(sum) = sums[id].filter(|_| tree.node(node.parent).stats.count == 0) {
            let share = if node.is_left_out() { node.stats.own() } else { sum };
            let total = sums[node.parent as usize].get_or_insert(0);
            *total = total.wrapping_add(share);
        }
    }

    let mut rows = Vec::with_capacity(ids.len());
    for &thread in children(ROOT) {
        let mut pending: Vec<_> = children(thread).iter().rev().map(|&id| (id, 0)).collect();
        while let Some((id, depth)) = pending.pop() {
            let (node, Some(sum)) = (tree.node(id), sums[id as usize]) else { continue };
            let stats = match node.stats.count {
                0 => Stats { sum, in_callees: sum, min: 0, max: 0, ..node.stats },
                _ => node.stats.clone(),
            };
            rows.push(Row { label: node.key, thread: tree.node(thread).key, depth, stats });
            pending.extend(children(id).iter().rev().map(|&child| (child, depth + 1)));
        }
    }
    rows
}

/// Moves every call to depth 0. The sums of other paths stay under their row.
fn flatten(rows: &mut [Row]) {
    let mut is_in_other = false;
    for row in rows {
        if row.depth == 0 {
            is_in_other = row.label == OTHER;
        } else if !is_in_other {
            row.depth = 0;
        }
    }
}
