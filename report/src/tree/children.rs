//! Finds a node by its parent and its key.
//!
//! Most nodes have few children, which were added at about the same time. A short list of them
//! lies close together in memory, where a hash table of all nodes would miss the cache every time.

use rustc_hash::FxHashMap;

use super::{NodeId, ROOT};

const LONGEST_LIST: usize = 8;

/// The root is nobody's child, so it ends a list.
#[derive(Clone, Copy, Debug, Default)]
struct Link {
    key: u32,
    first_child: NodeId,
    next_sibling: NodeId,
}

#[derive(Debug)]
pub struct Children {
    /// One for each node.
    links: Vec<Link>,
    /// The children that came after their parent's list was full.
    others: FxHashMap<(NodeId, u32), NodeId>,
}

impl Default for Children {
    fn default() -> Self {
        Self { links: vec![Link::default()], others: FxHashMap::default() }
    }
}

impl Children {
    /// The id of a child. A new one gets the next id.
    pub fn find_or_add(&mut self, parent: NodeId, key: u32) -> NodeId {
        let first = self.links[parent as usize].first_child;
        let (mut child, mut length) = (first, 0);
        while child != ROOT {
            let link = self.links[child as usize];
            if link.key == key {
                return child;
            }
            (child, length) = (link.next_sibling, length + 1);
        }
        let new = self.links.len() as NodeId;
        if length < LONGEST_LIST {
            self.links[parent as usize].first_child = new;
        } else {
            let child = *self.others.entry((parent, key)).or_insert(new);
            if child != new {
                return child;
            }
        }
        self.links.push(Link { key, first_child: ROOT, next_sibling: first });
        new
    }

    /// The next id, for a node that is never looked up.
    pub fn add_apart(&mut self) -> NodeId {
        self.links.push(Link::default());
        self.links.len() as NodeId - 1
    }
}
