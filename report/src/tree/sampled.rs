//! Folds sampled stacks into a tree. A sample counts as one call of each of its frames.

use super::{NodeId, ROOT, Tree};

pub struct StackFold {
    pub tree: Tree,
    /// The tree is thinned out whenever it has grown by this many nodes.
    most_nodes: usize,
    nodes_when_thinned: usize,
    /// The last stack's thread and nodes, which saves looking most of them up.
    thread: Option<(u32, NodeId)>,
    path: Vec<NodeId>,
}

impl StackFold {
    pub fn new(most_nodes: usize) -> Self {
        let (tree, path) = (Tree::default(), Vec::new());
        Self { tree, most_nodes, nodes_when_thinned: 0, thread: None, path }
    }

    pub fn add(&mut self, thread: u32, keys: impl Iterator<Item = u32>, amount: i64, time: u64) {
        let (tree, path) = (&mut self.tree, &mut self.path);
        if tree.nodes.len() - self.nodes_when_thinned > self.most_nodes {
            tree.thin_out();
            *tree = Tree::merged(vec![std::mem::take(tree)]);
            (self.nodes_when_thinned, self.thread) = (tree.nodes.len(), None);
        }
        if self.thread.is_none_or(|(last, _)| last != thread) {
            self.thread = Some((thread, tree.thread(thread)));
            path.clear();
        }
        let (mut parent, mut depth) = (self.thread.map_or(ROOT, |(_, node)| node), 0);
        for key in keys {
            if path.get(depth).is_none_or(|&known| tree.node(known).key != key) {
                path.truncate(depth);
                path.push(tree.child(parent, key));
            }
            (parent, depth) = (path[depth], depth + 1);
        }
        for (level, &node) in (1..).zip(&path[..depth]) {
            let stats = tree.stats(node);
            stats.add_call(amount, if level == depth { 0 } else { amount });
            stats.first = stats.first.min(time);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_that_is_thinned_out_keeps_the_count_and_own_time_of_each_function() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut fold, mut expected) = (StackFold::new(500), [(0, 0); 5]);
        for time in 0..3000 {
            let keys: Vec<u32> = (0..random.usize(1..40)).map(|_| random.u32(..5)).collect();
            keys.iter().for_each(|&key| expected[key as usize].0 += 1);
            expected[keys[keys.len() - 1] as usize].1 += 7;
            fold.add(time as u32 / 1000, keys.into_iter(), 7, time);
            assert!(fold.tree.nodes.len() < 1000);
        }
        let mut found = [(0, 0); 5];
        for node in fold.tree.nodes.iter().filter(|node| node.is_call()) {
            found[node.key as usize].0 += node.stats.count;
            found[node.key as usize].1 += node.stats.own();
        }
        assert_eq!(found, expected);
        let outermost = fold.tree.paths().filter(|node| node.depth == 1);
        assert_eq!(outermost.map(|node| node.stats.count).sum::<u64>(), 3000);
    }
}
