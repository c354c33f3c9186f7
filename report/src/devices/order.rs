//! Puts activities in the order of their starts, in about as much memory as the recording gives them.
//!
//! They are sorted in runs, each of which is packed again. Reading merges the runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use rocprof_sys_recording::devices::{Activity, Codec, MemoryAction, MemoryLevel, Work};
use rustc_hash::FxHashMap;

const RUN_LENGTH: usize = 1 << 14;

/// Activities in a row, at about a tenth of their size.
#[derive(Default)]
pub struct Packed {
    codec: Codec,
    bytes: Vec<u8>,
}

impl Packed {
    pub fn push(&mut self, activity: &Activity) {
        let mut room = [0; Codec::ROOM];
        let length = self.codec.put(activity, &mut room).expect("it has the room it asks for");
        self.bytes.extend_from_slice(&room[..length]);
    }

    pub fn activities(&self) -> impl Iterator<Item = Activity> {
        let (mut codec, mut input) = (Codec::default(), &self.bytes[..]);
        std::iter::from_fn(move || codec.take(&mut input)?)
    }
}

fn key(activity: &Activity) -> (u64, bool, u64) {
    (activity.start, matches!(activity.work, Work::Counter { .. }), activity.end)
}

#[derive(Default)]
pub(super) struct Sorter {
    waiting: Vec<Activity>,
    order: Order,
}

impl Sorter {
    pub fn add(&mut self, activity: &Activity) {
        self.waiting.push(*activity);
        if self.waiting.len() == RUN_LENGTH {
            self.close_run();
        }
    }

    fn close_run(&mut self) {
        let mut run = Packed::default();
        self.waiting.sort_by_cached_key(key);
        self.waiting.drain(..).for_each(|activity| run.push(&activity));
        run.bytes.shrink_to_fit();
        self.order.runs.extend(Some(run).filter(|run| !run.bytes.is_empty()));
    }

    pub fn finish(mut self) -> Order {
        self.close_run();
        self.order
    }
}

#[derive(Default)]
pub(super) struct Order {
    runs: Vec<Packed>,
}

impl Order {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn activities(&self) -> impl Iterator<Item = Activity> {
        let mut runs: Vec<_> = self.runs.iter().map(|run| run.activities().peekable()).collect();
        let firsts = runs.iter_mut().enumerate();
        let mut heads: BinaryHeap<_> =
            firsts.filter_map(|(place, run)| Some(Reverse((key(run.peek()?), place)))).collect();
        let mut sizes = Sizes::default();
        std::iter::from_fn(move || {
            let mut head = heads.peek_mut()?;
            let run = &mut runs[head.0.1];
            let activity = run.next()?;
            match run.peek() {
                Some(next) => head.0.0 = key(next),
                None => _ = PeekMut::pop(head),
            }
            Some(sizes.complete(activity))
        })
    }
}

/// Those of the memory that is allocated, by address. Scratch memory is known by its lane too.
#[derive(Default)]
struct Sizes(FxHashMap<(u64, MemoryLevel, Option<u32>), u64>);

impl Sizes {
    fn complete(&mut self, mut activity: Activity) -> Activity {
        if let Work::Memory { action, level, address, ref mut bytes, .. } = activity.work {
            let key = (address, level, (level == MemoryLevel::Scratch).then_some(activity.lane));
            if action == MemoryAction::Allocate {
                self.0.insert(key, *bytes);
            } else if let Some(allocated) = self.0.remove(&key).filter(|_| *bytes == 0) {
                *bytes = allocated;
            }
        }
        activity
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_comes_out_sorted_and_whole() {
        let mut random = fastrand::Rng::with_seed(4);
        let activity = |correlation| {
            let (start, work) = (random.u64(..50_000), Work::Command { name: 1, bytes: 2 });
            let end = start + random.u64(..9);
            Activity { lane: 0, stream: None, clock: 0, start, end, tid: 0, correlation, work }
        };
        let mut all: Vec<_> = (0..3 * RUN_LENGTH as u64 + 5).map(activity).collect();
        let mut sorter = Sorter::default();
        all.iter().for_each(|activity| sorter.add(activity));
        all.sort_by_key(key);
        assert!(sorter.finish().activities().eq(all));
    }
}
