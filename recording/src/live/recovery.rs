//! Completes the recording of a process that was killed, or that still runs, from its live file.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use super::snapshot::{self, Snapshot};
use super::{FileHeader, MAGIC, NAME_PARTS};
use crate::muting_history::MutingHistory;
use crate::probe::{Kind, SiteId, Slot};
use crate::reader::{OpenError, Recording};
use crate::records::{self, Clock, Muting, Record, Recovered};

/// How long, from its last growth, the live file of a killed process waits to be recovered.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// What became of the process of a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It ended, and sealed its recording.
    Ended,
    /// It runs. The recording reaches up to now, and the calls that are open end now, unfinished.
    Running,
    /// It was killed. Every event that it wrote has been recovered.
    Recovered,
    /// It was killed or runs elsewhere, and its live file is not here. Its last events are missing.
    TailMissing,
}

/// Opens a recording together with whatever its live file still holds.
///
/// If the process is dead, that is also appended to the recording, and the live file is removed.
pub fn open(path: &Path) -> Result<(Recording, State), OpenError> {
    let recording = Recording::open(path)?;
    if let Some(state) = settled_state(&recording) {
        remove_forgotten_files(&recording.process().live_file);
        return Ok((recording, state));
    }
    let live = open_live_file(&recording);
    let is_running =
        live.as_ref().is_some_and(|live| matches!(live.try_lock(), Err(TryLockError::WouldBlock)));
    let snapshots = live.as_ref().map(snapshot::read_all);

    // What has left the live file since the first look is in the recording now.
    let mut recording = Recording::open(path)?;
    if let Some(state) = settled_state(&recording) {
        return Ok((recording, state));
    }
    let Some(snapshots) = snapshots else { return Ok((recording, State::TailMissing)) };
    let torn_end = recording.damage().into_iter().find(|damage| damage.is_unfinished_write);
    let blocks = complete(&mut recording, snapshots, is_running);
    if is_running {
        return Ok((recording, State::Running));
    }
    if append(path, torn_end.map(|damage| damage.offset), &blocks).is_ok() {
        // Another user may read the recording and still not be allowed to do this.
        fs::remove_file(&recording.process().live_file).ok();
        recording = Recording::open(path)?;
    }
    Ok((recording, State::Recovered))
}

fn settled_state(recording: &Recording) -> Option<State> {
    let recovered = || recording.records::<Recovered>().next().map(|_| State::Recovered);
    recording.end().map(|_| State::Ended).or_else(recovered)
}

/// The file that the recording names, if it is that process's.
fn open_live_file(recording: &Recording) -> Option<File> {
    let process = recording.process();
    let expected = FileHeader { magic: MAGIC, pid: process.pid.into(), start: process.start };
    open_if_it_starts_with(&process.live_file, &expected.to_bytes())
}

fn open_if_it_starts_with(path: &Path, expected: &[u8]) -> Option<File> {
    // Opening a pipe would wait for a writer.
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let file = File::open(path).ok()?;
    let mut found = vec![0; expected.len()];
    file.read_exact_at(&mut found, 0).ok()?;
    (found == expected).then_some(file)
}

/// Adds the buffers to `recording`, and returns the blocks that this took.
fn complete(recording: &mut Recording, snapshots: Vec<Snapshot>, is_running: bool) -> Vec<u8> {
    let (waiting, tails): (Vec<_>, Vec<_>) =
        snapshots.into_iter().map(|snapshot| (snapshot.blocks, snapshot.tail)).unzip();
    let mut blocks = waiting.concat();
    recording.add_blocks(blocks.clone());

    let mut muting: MutingHistory = recording.records::<Muting>().collect();
    let mut sites = BTreeSet::<SiteId>::new();
    let mut packers = Vec::new();
    let mut packed = Vec::new();
    for tail in tails.into_iter().flatten() {
        let mut packer = recording.resume_packer(tail.thread, tail.own_stack);
        if packer.sequence() == tail.sequence {
            sites.extend(tail.slots.iter().filter(|slot| !slot.is_fact()).map(Slot::site));
            packed.extend_from_slice(packer.pack(&tail.slots, &mut muting));
        }
        packers.push(packer);
    }

    // Calls that are open last until now, or else until the last sign of life.
    let clock = read_same_clock(recording);
    let now = clock.as_ref().filter(|_| is_running).map(|clock| clock.ticks);
    let signs = packers.iter().map(|packer| packer.now()).chain(recording.last_sample_time());
    // A thread that only polls has no event with a time, but reads the clock now and then.
    let readings = recording.records::<Clock>().map(|clock| clock.ticks);
    let end = signs.chain(readings).chain(now).max().unwrap_or(0);
    for packer in packers.iter_mut().filter(|packer| packer.open_sites().next().is_some()) {
        packed.extend_from_slice(packer.pack(&[Slot::new(Kind::End, 0, end, 0)], &mut muting));
    }
    records::append_block(clock.as_slice(), &mut packed);

    sites.retain(|&site| recording.site(site).is_none());
    recording.name_from_modules(sites.iter().copied());
    let named: Vec<_> = sites.iter().filter_map(|&site| recording.site(site).cloned()).collect();
    records::append_block(&named, &mut packed);

    if !is_running {
        Recovered { time: end }.append_block(&mut packed);
    }
    blocks.extend_from_slice(&packed);
    recording.add_blocks(packed);
    blocks
}

/// A reading of the process's clock, if that has run on undisturbed. It lies far from the first
/// one, which a process that was killed early has no other of.
fn read_same_clock(recording: &Recording) -> Option<Clock> {
    let read = |id| {
        let time = rustix::time::clock_gettime(id);
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    };
    let first = recording.records::<Clock>().next()?;
    let realtime_ns = read(rustix::time::ClockId::Realtime);
    let monotonic_ns = read(rustix::time::ClockId::Monotonic);
    let ticks = if first.ticks == first.monotonic_ns { monotonic_ns } else { time_stamp_counter() };

    let elapsed = monotonic_ns.checked_sub(first.monotonic_ns)?;
    let by_ticks = recording.timebase().duration_ns(ticks.checked_sub(first.ticks)?);
    let by_calendar = realtime_ns.checked_sub(first.realtime_ns)?;
    let agrees = |other: u64| other.abs_diff(elapsed) <= elapsed / 20;
    (agrees(by_ticks) && agrees(by_calendar)).then_some(Clock { ticks, monotonic_ns, realtime_ns })
}

fn time_stamp_counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// Appends `blocks`, in place of a write that the kill cut short: the live file still had that.
fn append(path: &Path, torn_end: Option<u64>, blocks: &[u8]) -> io::Result<()> {
    let mut file = File::options().append(true).open(path)?;
    if let Some(offset) = torn_end {
        file.set_len(offset)?;
    }
    file.write_all(blocks)
}

/// Live files take memory, so those of killed processes that nobody came for do not stay for ever.
fn remove_forgotten_files(sibling: &Path) {
    let Some(Ok(entries)) = sibling.parent().map(fs::read_dir) else { return };
    let [start, end] = NAME_PARTS;
    for entry in entries.flatten() {
        let name = entry.file_name();
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if name.to_str().is_some_and(|name| name.starts_with(start) && name.ends_with(end))
            && age().is_some_and(|age| age > KEPT_FOR)
            && let Some(file) = open_if_it_starts_with(&entry.path(), &MAGIC)
            && file.try_lock().is_ok()
        {
            fs::remove_file(entry.path()).ok();
        }
    }
}
