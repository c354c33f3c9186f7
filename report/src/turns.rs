//! Lets several threads write the parts of one file, which come out in order.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use crate::parallel;

struct Turns<'a, W> {
    /// The part whose turn it is.
    next: usize,
    /// Absent while that part writes to it.
    sink: Option<&'a mut W>,
    early: BTreeMap<usize, Vec<u8>>,
    has_failed: bool,
}

/// Has `fill` write a part for each item. One that begins before its turn waits in memory.
pub fn write<T: Sync, R: Send, W: Write + Send>(
    items: &[T],
    workers: usize,
    sink: &mut W,
    fill: impl Fn(&T, &mut dyn Write) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let turns = Turns { next: 0, sink: Some(sink), early: BTreeMap::new(), has_failed: false };
    let turns = Mutex::new(turns);
    let lock = || turns.lock().unwrap_or_else(PoisonError::into_inner);
    let write_part = |place: usize| {
        let mut turns = lock();
        let (is_its_turn, mut bytes) = (turns.next == place, Vec::new());
        let mut sink = turns.sink.take_if(|_| is_its_turn);
        drop(turns);
        let result = match &mut sink {
            Some(sink) => fill(&items[place], sink),
            None => fill(&items[place], &mut bytes),
        };
        let turns = &mut *lock();
        turns.early.insert(place, bytes);
        turns.sink = turns.sink.take().or(sink);
        while let Some(sink) = &mut turns.sink
            && let Some(bytes) = turns.early.remove(&turns.next)
        {
            turns.next += 1;
            sink.write_all(&bytes)?;
        }
        result
    };
    let results = parallel::map(&Vec::from_iter(0..items.len()), workers, |&place| {
        let goes_on = !lock().has_failed;
        goes_on.then(|| write_part(place).inspect_err(|_| lock().has_failed = true))
    });
    results.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_come_out_in_order_and_a_failure_is_reported() {
        let (items, mut bytes) = (Vec::from_iter(0..=255), Vec::new());
        let fill = |&item: &u8, out: &mut dyn Write| {
            std::thread::yield_now();
            out.write_all(&[item; 3]).map(|()| item)
        };
        assert_eq!(write(&items, 4, &mut bytes, fill).unwrap(), items);
        assert_eq!(bytes, Vec::from_iter(items.iter().flat_map(|&item| [item; 3])));
        assert!(write(&items, 4, &mut &mut [0; 100][..], fill).is_err());
    }
}
