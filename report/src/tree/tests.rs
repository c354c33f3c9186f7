//! Random runs, folded in many ways, against a count that is too plain to be wrong.

use std::collections::BTreeMap;

use rocprof_sys_recording::probe::{Kind, Slot};
use rocprof_sys_recording::{OwnStack, Packer, Recording, Unwatched};

use super::fold::Fold;
use super::*;

/// Count, sum, own part, least and most.
type Figures = (u64, i64, i64, i64, i64);
type Paths = BTreeMap<Vec<u32>, Figures>;

const OWN_STACK: OwnStack = OwnStack { low: 8, high: 8_000_000 };

fn recording_of(slots: &[Slot], slots_in_a_block: usize) -> Recording {
    let mut packer = Packer::new(0, OWN_STACK, 0);
    let blocks = slots.chunks(slots_in_a_block).map(|c| packer.pack(c, &mut Unwatched).to_vec());
    let mut recording = Recording::default();
    recording.add_blocks(blocks.collect::<Vec<_>>().concat());
    recording
}

fn random_run(seed: u64) -> (Recording, Paths) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut slots, mut paths, mut time) = (Vec::new(), Paths::new(), 0);
    let mut open: Vec<(u32, u64, i64)> = Vec::new();
    while slots.len() < 6000 || !open.is_empty() {
        // Every thousand slots have a loop that calls one leaf, and then calls of any kind.
        let is_in_loop = slots.len() % 1000 < 300 && !open.is_empty();
        time +=
            if is_in_loop { random.u64(..132) } else { random.u64(..1 << 20) >> random.u32(..21) };
        let enters = match slots.last() {
            Some(&Slot { tag, .. }) if is_in_loop => Kind::of(tag) == Some(Kind::Leave),
            _ => random.usize(..12) >= open.len(),
        };
        let frame = 900_000 - 10 * open.len() as u32;
        if open.is_empty() || slots.len() < 6000 && enters {
            let site = if is_in_loop { 1 } else { random.u32(..12) };
            slots.push(Slot::new(Kind::Enter, site, time, frame));
            open.push((site, time, 0));
            continue;
        }
        let path = open.iter().map(|call| call.0).collect();
        let (site, start, in_callees) = open.pop().unwrap();
        slots.push(Slot::new(Kind::Leave, site, time, frame + 10));
        let ticks = (time - start) as i64;
        let f = paths.entry(path).or_insert((0, 0, 0, i64::MAX, 0));
        *f = (f.0 + 1, f.1 + ticks, f.2 + ticks - in_callees, f.3.min(ticks), f.4.max(ticks));
        open.last_mut().into_iter().for_each(|parent| parent.2 += ticks);
    }
    (recording_of(&slots, random.usize(1..400)), paths)
}

/// Deals the shortest possible stretches out to the workers.
fn fold(recording: &Recording, shape: Shape, workers: usize) -> Tree {
    let mut folds: Vec<_> = (0..workers).map(|_| Fold::new(shape)).collect();
    for (index, stretch) in recording.stretches(0, 1).iter().enumerate() {
        let fold = &mut folds[index % workers];
        fold.begin_stretch(0);
        let time = recording.replay_stretch(stretch, fold);
        fold.end_stretch(time);
    }
    Tree::merged(folds.into_iter().map(|fold| fold.tree).collect())
}

fn paths_of(tree: &Tree) -> Paths {
    let entry = |node: &Node| {
        let up = std::iter::successors(Some(node), |node| Some(tree.node(node.parent)));
        let mut path: Vec<_> = up.take_while(|node| node.is_call()).map(|node| node.key).collect();
        path.reverse();
        let s = &node.stats;
        (path, (s.count, s.sum, s.own(), s.min, s.max))
    };
    tree.paths().filter(|node| node.stats.count > 0).map(entry).collect()
}

fn by_function(calls: impl Iterator<Item = (u32, u64, i64)>) -> BTreeMap<u32, (u64, i64)> {
    let mut totals = BTreeMap::<u32, (u64, i64)>::new();
    for (site, count, own) in calls {
        let total = totals.entry(site).or_default();
        *total = (total.0 + count, total.1 + own);
    }
    totals
}

#[test]
fn any_number_of_workers_gives_the_exact_tree() {
    for seed in 0..12 {
        let (recording, expected) = random_run(seed);
        let workers = 1 + seed as usize % 3;
        assert_eq!(paths_of(&fold(&recording, Shape::Paths(1 << 20), workers)), expected);
    }
}

#[test]
fn past_its_limit_a_tree_keeps_whole_paths_and_exact_functions() {
    for seed in 0..12 {
        let (recording, expected) = random_run(seed);
        let (shape, workers) =
            ([Shape::Paths(150), Shape::Functions][seed as usize % 2], 1 + seed % 3);
        let tree = fold(&recording, shape, workers as usize);
        let kept = paths_of(&tree);
        assert!(kept.len() < expected.len() && kept.is_empty() == (shape == Shape::Functions));
        assert!(kept.iter().all(|(path, figures)| expected[path] == *figures));
        let calls = tree.nodes.iter().filter(|node| node.is_call());
        assert_eq!(
            by_function(calls.map(|node| (node.key, node.stats.count, node.stats.own()))),
            by_function(expected.iter().map(|(path, f)| (path[path.len() - 1], f.0, f.2)))
        );
    }
}

#[test]
fn a_region_that_outlives_its_function_counts_once_with_all_of_its_time() {
    let (main, begin, end, region) = (0, 1, 2, 3);
    let slots = [
        Slot::new(Kind::Enter, main, 0, 900),
        Slot::new(Kind::Enter, begin, 10, 800),
        Slot::new(Kind::RegionBegin, region, 11, 790),
        Slot::new(Kind::Leave, begin, 15, 800),
        Slot::new(Kind::Enter, end, 100, 800),
        Slot::new(Kind::RegionEnd, region, 102, 790),
        Slot::new(Kind::Leave, end, 110, 800),
        Slot::new(Kind::Leave, main, 200, 900),
    ];
    for slots_in_a_block in 1..=slots.len() {
        let tree = fold(&recording_of(&slots, slots_in_a_block), Shape::Paths(1 << 20), 2);
        let totals = paths_of(&tree).into_iter().map(|(path, f)| (path, (f.0, f.1, f.2)));
        let expected = [
            (vec![main], (1, 200, 100)),
            (vec![main, begin], (1, 5, 1)),
            (vec![main, end], (1, 10, 10)),
            (vec![main, region], (1, 91, 89)),
        ];
        assert_eq!(totals.collect::<Vec<_>>(), expected);
    }
}
