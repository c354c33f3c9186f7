//! What can be read off a call tree that is whole.

use std::cmp::Reverse;

use super::{Node, NodeId, ROOT, Stats, Tree};

impl Tree {
    /// The calls that are wanted, by their thread and node, as those of thread 0 and with other keys.
    pub fn of_threads(
        &self,
        is_wanted: impl Fn(u32, &Node) -> bool,
        key: impl Fn(u32) -> u32,
    ) -> Tree {
        let mut tree = Tree { depth_limit: self.depth_limit, ..Tree::default() };
        let thread = tree.thread(0);
        let mut places = vec![thread; self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate().skip(1) {
            if node.is_call() && is_wanted(self.node(node.thread).key, node) {
                places[id] = match node.is_left_out() {
                    true => tree.left_out(thread, key(node.key)),
                    false => tree.child(places[node.parent as usize], key(node.key)),
                };
                tree.stats(places[id]).merge(&node.stats);
            }
        }
        tree
    }

    /// The calls whose keys are wanted, but for those inside another such call.
    pub fn outermost(&self, is_wanted: impl Fn(u32) -> bool) -> Stats {
        let (mut is_inside, mut all) = (vec![false; self.nodes.len()], Stats::default());
        for (id, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_call()) {
            is_inside[id] = is_inside[node.parent as usize];
            if !is_inside[id] && is_wanted(node.key) {
                is_inside[id] = true;
                all.merge(&node.stats);
            }
        }
        all
    }

    /// All nodes below the root, each followed by its children. Of those, the longest comes first.
    pub fn depth_first(&self) -> Vec<NodeId> {
        let mut by_parent = Vec::from_iter(1..self.nodes.len() as NodeId);
        by_parent.sort_by_key(|&id| (self.node(id).parent, self.node(id).stats.sum, Reverse(id)));
        let children = |parent: NodeId| {
            let first = by_parent.partition_point(|&id| self.node(id).parent < parent);
            by_parent[first..].iter().copied().take_while(move |&id| self.node(id).parent == parent)
        };
        let (mut order, mut pending) = (Vec::new(), Vec::from_iter(children(ROOT)));
        while let Some(id) = pending.pop() {
            order.push(id);
            pending.extend(children(id));
        }
        order
    }

    /// For each node, whether it lies inside a call of its own kind. All kinds are below `kinds`.
    pub fn recursions(&self, kinds: usize, kind_of: impl Fn(&Node) -> usize) -> Vec<bool> {
        let mut found = vec![false; self.nodes.len()];
        let (mut open, mut path) = (vec![0u32; kinds], Vec::new());
        // Children may come in any order here, and sorting them would delay a program's exit.
        let (mut first, mut next) = (vec![ROOT; self.nodes.len()], vec![ROOT; self.nodes.len()]);
        for (id, node) in (0..).zip(&self.nodes).skip(1) {
            next[id as usize] = std::mem::replace(&mut first[node.parent as usize], id);
        }
        let mut pending = vec![ROOT];
        while let Some(id) = pending.pop() {
            let after = [next[id as usize], first[id as usize]];
            pending.extend(after.into_iter().filter(|&it| it != ROOT));
            let node = self.node(id);
            if node.is_call() && !node.is_left_out() {
                path.drain(node.depth as usize - 1..).for_each(|kind: usize| open[kind] -= 1);
                let kind = kind_of(node);
                found[id as usize] = open[kind] > 0;
                open[kind] += 1;
                path.push(kind);
            }
        }
        found
    }
}
