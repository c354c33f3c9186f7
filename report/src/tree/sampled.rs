//! Adds sampled stacks to a tree. A sample counts as one call of each of its frames.

use super::{NodeId, Tree};

impl Tree {
    /// `path` holds the nodes of the thread's last stack, which saves looking most of them up.
    pub fn add_stack(
        &mut self,
        thread: u32,
        keys: impl Iterator<Item = u32>,
        amount: i64,
        time: u64,
        path: &mut Vec<NodeId>,
    ) {
        let (mut parent, mut depth) = (self.thread(thread), 0);
        for key in keys {
            if path.get(depth).is_none_or(|&known| self.node(known).key != key) {
                path.truncate(depth);
                path.push(self.child(parent, key));
            }
            (parent, depth) = (path[depth], depth + 1);
        }
        for &node in &path[..depth] {
            let stats = self.stats(node);
            stats.add_call(amount, if node == parent { 0 } else { amount });
            stats.first = stats.first.min(time);
        }
    }
}
