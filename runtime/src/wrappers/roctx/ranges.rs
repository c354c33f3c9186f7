//! The ranges of `roctxRangeStart`. They need not nest, and any thread may stop them, so they are not
//! slices of a thread: they lie on a lane of their own.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use rocprof_sys_recording::devices::{
    Activity, Device, DeviceKind, Lane, LaneId, LaneKind, TICKS, Work,
};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::Note;

use crate::devices::{self, Batch};
use crate::process::Process;
use crate::{clock, threads};

/// A program with more forgets to stop them.
const MOST_OPEN: usize = 1 << 16;

/// In a forked child, at first the parent's, which may be half changed.
static RANGES: AtomicPtr<Ranges> = AtomicPtr::new(null_mut());

struct Ranges {
    process: &'static Process,
    lane: LaneId,
    /// By the library's ids.
    open: BTreeMap<u64, Activity>,
    left_out: u64,
}

/// Runs `work` on this process's ranges, if it has had any.
fn with(batch: &mut Batch, work: impl FnOnce(&mut Ranges, &mut Batch)) -> Option<()> {
    // SAFETY: they are never freed, and only the holder of the batch uses them.
    let ranges = unsafe { RANGES.load(Relaxed).as_mut() }?;
    std::ptr::eq(ranges.process, Process::of_memory()?).then(|| work(ranges, batch))
}

fn begin(batch: &mut Batch) -> Option<()> {
    let (process, name) = (Process::of_memory()?, || "ROCTx".to_owned());
    let host = Device { kind: DeviceKind::Other, label: name(), name: name(), ..Device::default() };
    let (device, kind) = (batch.device(host), LaneKind::Queue);
    let (name, category) = ("ROCTx Ranges".into(), super::MARKER.name().into());
    let lane = batch.lane(Lane { device, kind, name, category, ..Lane::default() });
    let ranges = Ranges { process, lane, open: BTreeMap::new(), left_out: 0 };
    RANGES.store(Box::leak(Box::new(ranges)), Relaxed);
    Some(())
}

pub(super) fn start(name: SiteId, id: u64) {
    let open = |ranges: &mut Ranges, _: &mut Batch| {
        if ranges.open.len() == MOST_OPEN {
            ranges.left_out += 1;
            return;
        }
        let (lane, start, tid) = (ranges.lane, clock::now(), threads::own_tid());
        let work = Work::Command { name, bytes: 0 };
        let range = Activity {
            lane,
            stream: None,
            clock: TICKS,
            start,
            end: start,
            tid,
            correlation: 0,
            work,
        };
        ranges.open.insert(id, range);
    };
    devices::record(|batch| {
        with(batch, open).or_else(|| begin(batch).and_then(|()| with(batch, open)))
    });
}

pub(super) fn stop(id: u64) {
    let end = clock::now();
    let close = |ranges: &mut Ranges, batch: &mut Batch| {
        ranges.open.remove(&id).inspect(|&range| batch.push(&Activity { end, ..range }));
    };
    if !RANGES.load(Relaxed).is_null() {
        devices::record(|batch| with(batch, close));
    }
}

pub(super) fn seal(batch: &mut Batch) {
    with(batch, |ranges, batch| {
        let (open, end) = (std::mem::take(&mut ranges.open), clock::now());
        open.values().for_each(|&range| batch.push(&Activity { end, ..range }));
        if !open.is_empty() {
            let text = format!(
                "ROCTx ranges that were never stopped, and end with the process: {}.",
                open.len()
            );
            ranges.process.journal.lock().append_record(&Note { text });
        }
        let cause = format!("more than {MOST_OPEN} ROCTx ranges were open at once");
        batch.dropped(std::mem::take(&mut ranges.left_out), &cause);
    });
}
