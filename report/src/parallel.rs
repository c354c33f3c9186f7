//! Spreads work over a few threads, which are started only when there is enough of it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Each worker has a call tree of its own, so more of them cost memory and merging.
const MOST_WORKERS: usize = 8;

/// How many workers to use for `amount` of work, of which `worth_a_thread` pays for starting one.
pub fn workers(amount: u64, worth_a_thread: u64) -> usize {
    match (amount / worth_a_thread).min(MOST_WORKERS as u64) {
        0 | 1 => 1,
        wanted => thread::available_parallelism().map_or(1, usize::from).min(wanted as usize),
    }
}

/// Gives each item and its index to one of the workers, in order, and returns their states.
pub fn fold<T: Sync, S: Send>(
    items: &[T],
    workers: usize,
    start: impl Fn() -> S + Sync,
    step: impl Fn(&mut S, usize, &T) + Sync,
) -> Vec<S> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut state = start();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return state };
            step(&mut state, index, item);
        }
    };
    thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..workers.min(items.len())).filter_map(spawn).collect();
        let mut states = vec![work()];
        for other in others {
            states.push(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        states
    })
}

/// The results for all items, in their order.
pub fn map<T: Sync, R: Send>(items: &[T], workers: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let parts = fold(items, workers, Vec::new, |done, index, item| done.push((index, work(item))));
    let mut results: Vec<_> = parts.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
