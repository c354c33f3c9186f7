//! Folds events into a call tree. Every call of the run passes through here, so it is tuned.

mod facts;

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_recording::{Entry, Exit, Leaves, Observer, Recording, Stretch, Value};

pub use self::facts::Context;
use self::facts::Facts;
use super::census::SLICE_BYTES;
use super::{Census, Counted, NodeId, ROOT, Stats, Tree};
use crate::parallel;
use crate::progress::Progress;

/// A compiler has tens of thousands of paths in use at a time. Only the used pages cost anything.
const CACHE_BITS: u32 = 16;
/// Fewer calls in a row are quicker to fold one by one.
const FEWEST_IN_A_BATCH: usize = 8;
/// What an annotation takes in the trace, besides a text: its name, a number and the framing.
const ANNOTATION_BYTES: u64 = 40;

/// Which calls share a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Those with the same path. The tree is thinned out whenever it has grown by so many nodes.
    Paths(usize),
    /// Those of the same function, which takes the least time and memory.
    Functions,
    /// None of the first so many. All later ones are left out.
    Calls(usize),
}

/// Folds the stretches, each of which comes with the index of its thread.
pub fn fold_wall_clock(
    recording: &Recording,
    stretches: &[(u32, Stretch)],
    shape: Shape,
    context: Context<'_>,
    workers: usize,
    progress: &Progress,
) -> (Tree, Census) {
    let [components, levels] = [SiteKind::Component, SiteKind::Level].map(|kind| {
        Vec::from_iter(recording.sites().filter(|site| site.kind == kind).map(|site| site.id))
    });
    let start = || {
        let mut fold =
            Fold { components: components.clone(), levels: levels.clone(), ..Fold::new(shape) };
        fold.facts.context = Some(context);
        fold
    };
    let folds = parallel::fold(stretches, workers, start, |fold, _, (thread, stretch)| {
        fold.begin_stretch(*thread);
        let time = recording.replay_stretch(stretch, fold);
        fold.census.last_time = fold.census.last_time.max(time);
        fold.end_stretch(time);
        progress.advance();
    });
    let mut census = Census::default();
    let trees = folds.into_iter().map(|fold| {
        census.merge(fold.census);
        fold.tree
    });
    let mut tree = Tree::merged(trees.collect());
    if census.totals.keys().any(|counted| matches!(counted, Counted::EmptyPolls(_))) {
        facts::limit_callees(&mut tree);
    }
    (tree, census)
}

/// An open call.
#[derive(Clone, Copy, Default)]
struct Frame {
    node: NodeId,
    /// Never 0 if it has facts, so that the end of a plain call takes one test.
    annotation_bytes: u32,
    /// A hash of the sites that lead to it, which places its callees in the cache. Unlike its node,
    /// it is known without a read from memory, so the reads for nested calls overlap.
    trail: u64,
    start: i64,
    in_callees: i64,
    /// What it took before it was cut. `start` has been moved back by that.
    carried: i64,
}

pub(super) struct Fold<'a> {
    pub tree: Tree,
    census: Census,
    shape: Shape,
    /// The thread, and then the open calls.
    frames: Vec<Frame>,
    /// Calls that were cut and are about to be continued: amount, and amount in callees.
    cut: Vec<(i64, i64)>,
    /// Recent paths, as parent and site, each with its node.
    cache: Box<[(u64, NodeId); 1 << CACHE_BITS]>,
    nodes_when_thinned: usize,
    is_untidy: bool,
    /// The keys of values that are readings, which the trace does not show.
    components: Vec<SiteId>,
    /// The keys whose values make a counter track.
    levels: Vec<SiteId>,
    facts: Facts<'a>,
    thread: u32,
}

impl Fold<'_> {
    pub fn new(shape: Shape) -> Self {
        let mut tree = Tree::default();
        if shape == Shape::Functions {
            tree.depth_limit = 0;
        }
        Self {
            tree,
            census: Census::default(),
            shape,
            frames: Vec::new(),
            cut: Vec::new(),
            cache: vec![(0, ROOT); 1 << CACHE_BITS].try_into().expect("the lengths agree"),
            nodes_when_thinned: 0,
            is_untidy: false,
            components: Vec::new(),
            levels: Vec::new(),
            facts: Facts::default(),
            thread: 0,
        }
    }

    pub fn begin_stretch(&mut self, thread: u32) {
        self.thread = thread;
        let node = self.tree.thread(thread);
        self.frames.push(Frame { node, trail: node.into(), ..Frame::default() });
    }

    /// Books what the calls that stay open have taken. The stretch that leaves them counts them.
    pub fn end_stretch(&mut self, time: u64) {
        loop {
            self.close_facts(self.frames.len(), time);
            let (Some(call), Some(parent)) = (self.frames.pop(), self.frames.last_mut()) else {
                break;
            };
            self.tree.stats(call.node).add_part(call.carried, call.in_callees);
            parent.in_callees = parent.in_callees.wrapping_add(call.carried);
        }
        self.cut.clear();
        if std::mem::take(&mut self.is_untidy) {
            self.tree = Tree::merged(vec![std::mem::take(&mut self.tree)]);
            self.nodes_when_thinned = self.tree.nodes.len();
            self.cache.fill((0, ROOT));
        }
    }

    /// Opens a call at `time`, when what is measured stands at `reading`.
    #[inline(always)]
    pub fn open(&mut self, site: SiteId, time: u64, reading: i64, how: Entry) {
        let node = self.node_of_call(site, time);
        // Past the limit of depth, all calls of a site share a node, and so must share a trail.
        let is_left_out = self.frames.len() > self.tree.depth_limit as usize;
        let trail = if is_left_out { site.into() } else { self.trail_to(site) };
        self.frames.push(Frame { node, trail, start: reading, ..Frame::default() });
        if how == Entry::Continued {
            self.take_over_from_cut();
        }
    }

    #[inline(always)]
    fn innermost(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a stretch has begun")
    }

    #[inline(always)]
    fn trail_to(&mut self, site: SiteId) -> u64 {
        let step = self.innermost().trail.rotate_left(32) ^ u64::from(site);
        step.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// The node for a call of `site` from the innermost open call.
    #[inline(always)]
    fn node_of_call(&mut self, site: SiteId, time: u64) -> NodeId {
        let path = u64::from(self.innermost().node) << 32 | u64::from(site);
        let place = (self.trail_to(site) >> (64 - CACHE_BITS)) as usize;
        match self.cache[place] {
            (cached, node) if cached == path => node,
            _ => self.look_up(site, time, path, place),
        }
    }

    #[inline(always)]
    fn charge_innermost(&mut self, amount: i64) {
        let caller = self.innermost();
        caller.in_callees = caller.in_callees.wrapping_add(amount);
    }

    #[inline(never)]
    fn look_up(&mut self, site: SiteId, time: u64, path: u64, place: usize) -> NodeId {
        let (parent, tree) = (self.innermost().node, &mut self.tree);
        let node = match self.shape {
            Shape::Calls(0) => tree.left_out(tree.node(parent).thread, site),
            Shape::Calls(remaining) => {
                self.shape = Shape::Calls(remaining - 1);
                tree.child_apart(parent, site)
            }
            Shape::Paths(_) | Shape::Functions => {
                let node = tree.child(parent, site);
                self.cache[place] = (path, node);
                node
            }
        };
        let stats = tree.stats(node);
        stats.first = stats.first.min(time);
        if let Shape::Paths(most_nodes) = self.shape
            && tree.nodes.len() > self.nodes_when_thinned + most_nodes
        {
            tree.thin_out();
            (self.nodes_when_thinned, self.is_untidy) = (tree.nodes.len(), true);
        }
        node
    }

    /// A call that was cut counts once, with all of its parts, under its last parent.
    #[cold]
    fn take_over_from_cut(&mut self) {
        if let (Some((amount, in_callees)), [.., parent, call]) =
            (self.cut.pop(), &mut self.frames[..])
        {
            let start = call.start.wrapping_sub(amount);
            *call = Frame { start, in_callees, carried: amount, ..*call };
            parent.in_callees = parent.in_callees.wrapping_sub(amount);
        }
    }

    /// Closes the innermost call when what is measured stands at `reading`.
    #[inline(always)]
    pub fn close(&mut self, reading: i64, how: Exit) {
        let Some(call) = self.frames.pop() else { return };
        let amount = reading.wrapping_sub(call.start);
        self.charge_innermost(amount);
        if call.annotation_bytes == 0 {
            self.census.add_slice(amount, SLICE_BYTES);
        } else {
            self.add_annotated_slice(amount, call.annotation_bytes, reading.cast_unsigned());
        }
        let stats = self.tree.stats(call.node);
        match how {
            Exit::Returned => return stats.add_call(amount, call.in_callees),
            Exit::Cut => self.cut.push((amount, call.in_callees)),
            Exit::Unwound | Exit::Unfinished | Exit::Muted => {
                stats.add_call(amount, call.in_callees);
                stats.unwound += u64::from(how == Exit::Unwound);
                stats.unfinished += u64::from(how == Exit::Unfinished);
            }
        }
        self.census.add_slice(amount, ANNOTATION_BYTES);
    }

    #[cold]
    #[inline(never)]
    fn add_annotated_slice(&mut self, ticks: i64, annotation_bytes: u32, end: u64) {
        let fact_bytes = self.close_facts(self.frames.len() + 1, end);
        self.census.add_slice(ticks, SLICE_BYTES + u64::from(annotation_bytes) + fact_bytes);
    }
}

impl Observer for Fold<'_> {
    #[inline(always)]
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        self.open(site, time, time as i64, how);
    }

    #[inline(always)]
    fn leave(&mut self, time: u64, how: Exit) {
        self.close(time as i64, how);
    }

    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        let (node, ticks) = (self.node_of_call(site, start), (end - start) as i64);
        self.charge_innermost(ticks);
        self.census.add_slice(ticks, SLICE_BYTES);
        self.tree.stats(node).add_call(ticks, 0);
    }

    #[inline(never)]
    fn leaves(&mut self, site: SiteId, leaves: Leaves<'_>) {
        if leaves.ticks().len() < FEWEST_IN_A_BATCH || matches!(self.shape, Shape::Calls(_)) {
            return leaves.times().for_each(|(start, end)| self.leaf(site, start, end));
        }
        let first = leaves.times().next().map_or(0, |(start, _)| start);
        let (node, stats) = (self.node_of_call(site, first), Stats::of_leaves(leaves.ticks()));
        self.charge_innermost(stats.sum);
        // All count as being as long as the longest, which errs on the side of a smaller trace.
        self.census.add_slice(stats.max, stats.count * SLICE_BYTES);
        self.tree.stats(node).merge(&stats);
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        if self.components.contains(&key) {
            return;
        }
        if let Value::Unsigned(amount) = value
            && self.levels.contains(&key)
        {
            let call = self.innermost();
            let start = call.start.wrapping_add(call.carried).cast_unsigned();
            self.census.levels.entry(key).or_default().add(start, amount);
        }
        let text_bytes = if let Value::Text(text) = value { text.len() as u32 } else { 0 };
        let bytes = &mut self.innermost().annotation_bytes;
        *bytes = bytes.saturating_add(text_bytes).saturating_add(ANNOTATION_BYTES as u32);
    }

    #[inline]
    fn fact(&mut self, fact: Fact) {
        self.add_fact(fact);
    }

    fn mark(&mut self, site: SiteId, _time: u64) {
        self.census.marks.insert(site);
        self.census.add_slice(0, SLICE_BYTES);
    }

    fn stray_end(&mut self, site: SiteId, _time: u64) {
        *self.census.stray_ends.entry(site).or_default() += 1;
        self.census.add_slice(0, SLICE_BYTES + ANNOTATION_BYTES);
    }

    fn gap(&mut self, from: u64, to: u64) {
        self.census.gaps.push((self.thread, from, to));
    }
}
