//! The call tree: one node for each path of calls, with the statistics of the calls that took it.
//!
//! Below the root is a node for each thread. Paths that a limit leaves out are summed for each
//! function under the thread's [`OTHER`] node, so the count and the self time of every function
//! stay exact, and every path that is in the tree has all of its calls.

mod census;
mod children;
mod component;
mod fold;
mod levels;
mod queries;
mod sampled;
mod stats;
mod thinned;
mod totals;
mod traffic;
mod window;

use self::children::Children;
pub use census::Census;
pub use component::fold_component;
pub use fold::{Context, Shape, fold_wall_clock};
pub use sampled::StackFold;
pub use stats::Stats;
pub use totals::{Counted, Total};
pub use traffic::{ByPeer, Traffic, Volume};
pub use window::fold_between;

/// The index of a node. A parent's is lower than its children's.
pub type NodeId = u32;

pub const ROOT: NodeId = 0;
/// The key of the node that holds the paths that were left out.
pub const OTHER: u32 = u32::MAX;
/// The depth of that node and of its children.
const LEFT_OUT: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub stats: Stats,
    pub parent: NodeId,
    /// The node of its thread.
    pub thread: NodeId,
    /// A site or a label; for the node of a thread, its index.
    pub key: u32,
    /// 0 for a thread, 1 for its outermost calls.
    pub depth: u32,
}

impl Node {
    /// Whether it stands for a function, loop or region.
    pub fn is_call(&self) -> bool {
        self.parent != ROOT && self.key != OTHER
    }

    /// Whether it is an [`OTHER`] node or a child of one.
    pub fn is_left_out(&self) -> bool {
        self.depth == LEFT_OUT
    }
}

#[derive(Debug)]
pub struct Tree {
    pub nodes: Vec<Node>,
    children: Children,
    /// Paths that are longer are left out.
    depth_limit: u32,
}

/// Where [`Tree::absorb`] puts a node.
pub enum Placement {
    /// Under the place of its parent, with this key.
    Path(u32),
    /// The same, but as a new node even if the parent has one with this key.
    Apart(u32),
    /// Right under its thread.
    Flat(u32),
    /// Under its thread's [`OTHER`] node.
    LeftOut(u32),
}

impl Default for Tree {
    fn default() -> Self {
        let nodes = vec![Node::default()];
        Self { nodes, children: Children::default(), depth_limit: LEFT_OUT - 1 }
    }
}

impl Tree {
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    fn stats(&mut self, id: NodeId) -> &mut Stats {
        &mut self.nodes[id as usize].stats
    }

    fn thread(&mut self, index: u32) -> NodeId {
        let next = self.nodes.len() as NodeId;
        self.find_or_add(Node { key: index, thread: next, ..Node::default() })
    }

    /// The node that counts a call of `key` from `parent`.
    fn child(&mut self, parent: NodeId, key: u32) -> NodeId {
        match self.below(parent, key) {
            Some(node) => self.find_or_add(node),
            None => self.left_out(self.node(parent).thread, key),
        }
    }

    /// The same, but a node that no other call shares.
    fn child_apart(&mut self, parent: NodeId, key: u32) -> NodeId {
        let Some(node) = self.below(parent, key) else { return self.child(parent, key) };
        self.nodes.push(node);
        self.children.add_apart()
    }

    fn below(&self, parent: NodeId, key: u32) -> Option<Node> {
        let &Node { thread, depth, .. } = self.node(parent);
        let node = || Node { stats: Stats::default(), parent, thread, key, depth: depth + 1 };
        (depth < self.depth_limit).then(node)
    }

    fn left_out(&mut self, thread: NodeId, key: u32) -> NodeId {
        let node = Node { stats: Stats::default(), parent: thread, thread, key, depth: LEFT_OUT };
        let parent = self.find_or_add(Node { key: OTHER, ..node.clone() });
        self.find_or_add(Node { parent, ..node })
    }

    fn find_or_add(&mut self, node: Node) -> NodeId {
        let id = self.children.find_or_add(node.parent, node.key);
        if id as usize == self.nodes.len() {
            self.nodes.push(node);
        }
        id
    }

    /// Adds the calls of another tree. `thread` gives each of its threads an index, and `place`
    /// each of its calls a place.
    pub fn absorb(
        &mut self,
        other: &Tree,
        thread: impl Fn(u32) -> u32,
        place: impl Fn(NodeId, &Node) -> Placement,
    ) {
        let mut places = vec![ROOT; other.nodes.len()];
        self.nodes.reserve(other.nodes.len());
        for (id, node) in other.nodes.iter().enumerate().skip(1) {
            if node.parent == ROOT {
                places[id] = self.thread(thread(node.key));
            } else if node.is_call() {
                let (parent, thread) = (places[node.parent as usize], places[node.thread as usize]);
                places[id] = match place(id as NodeId, node) {
                    Placement::Flat(key) => self.child(thread, key),
                    Placement::Path(key) if !node.is_left_out() => self.child(parent, key),
                    Placement::Apart(key) if !node.is_left_out() => self.child_apart(parent, key),
                    Placement::Path(key) | Placement::Apart(key) | Placement::LeftOut(key) => {
                        self.left_out(thread, key)
                    }
                };
                self.stats(places[id]).merge(&node.stats);
            }
        }
    }

    /// One tree of several, none of whose paths lacks the calls that another tree left out.
    fn merged(mut trees: Vec<Tree>) -> Tree {
        let depth_limit = trees.iter().map(|tree| tree.depth_limit).min().unwrap_or(LEFT_OUT - 1);
        let is_tidy = |tree: &mut Tree| {
            depth_limit == LEFT_OUT - 1 || tree.paths().all(|node| node.depth <= depth_limit)
        };
        let mut merged = trees.pop_if(is_tidy).unwrap_or_default();
        merged.depth_limit = depth_limit;
        for tree in trees {
            merged.absorb(&tree, |index| index, |_, node| Placement::Path(node.key));
        }
        merged
    }

    /// The same calls with other keys.
    pub fn with_keys(&self, key: impl Fn(u32) -> u32) -> Tree {
        let mut tree = Tree { depth_limit: self.depth_limit, ..Tree::default() };
        tree.absorb(self, |index| index, |_, node| Placement::Path(key(node.key)));
        tree
    }

    /// Adds the calls of a tree with the same keys, and thins this one out past `most_paths`.
    pub fn add(&mut self, other: Tree, most_paths: usize) {
        *self = Tree::merged(vec![other, std::mem::take(self)]);
        if self.nodes.len() > most_paths && self.paths().count() > most_paths {
            self.thin_out();
            *self = Tree::merged(vec![std::mem::take(self)]);
        }
    }

    /// The calls that are not left out.
    pub fn paths(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_call() && !node.is_left_out())
    }

    /// Lowers the limit of depth until about a quarter of the paths remain. Those past it take no
    /// more calls, and go when the tree is next merged.
    fn thin_out(&mut self) {
        let depths = self.paths().map(|node| node.depth);
        let mut depths: Vec<u32> = depths.filter(|&depth| depth <= self.depth_limit).collect();
        if !depths.is_empty() {
            let quarter = depths.len() / 4;
            self.depth_limit = (*depths.select_nth_unstable(quarter).1 - 1).max(1);
        }
    }
}

#[cfg(test)]
mod tests;
