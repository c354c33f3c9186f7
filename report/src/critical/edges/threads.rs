//! Threads that make, join, wake and let in each other.

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::records::ThreadHandle;
use rustc_hash::FxHashMap;

use crate::critical::graph::{Kind, Moment, Place, Process, Wait};
use crate::critical::read::clues::{Clues, Need, Release, WaitId};

/// A thread that releases an object this often while it waits for it is not looked past.
const MOST_OWN_RELEASES: usize = 4;

/// The calls that made a thread with each handle, in order: the start, and the thread if it is recorded.
type Creations = FxHashMap<u64, Vec<(u64, Option<usize>)>>;

struct Releases<'a> {
    process: usize,
    /// For each object, in order, each with its thread.
    all: FxHashMap<u64, Vec<(&'a Release, usize)>>,
}

impl<'a> Releases<'a> {
    fn of(process: usize, clues: &'a [Clues]) -> Self {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for (thread, clues) in clues.iter().enumerate() {
            clues
                .releases
                .iter()
                .for_each(|it| all.entry(it.object).or_default().push((it, thread)));
        }
        all.values_mut().for_each(|releases| releases.sort_by_key(|(it, _)| it.since));
        Self { process, all }
    }

    /// The last by another thread, if it came during the wait.
    fn ending(&self, wait: &Wait, object: u64, waiter: usize) -> Option<Moment> {
        let all = self.all.get(&object)?;
        let before = &all[..all.partition_point(|(it, _)| it.since <= wait.end)];
        let (release, thread) =
            before.iter().rev().take(MOST_OWN_RELEASES).find(|(_, thread)| *thread != waiter)?;
        (release.time > wait.start).then(|| Place::thread(self.process, *thread).at(release.time))
    }
}

pub fn link(position: usize, recording: &Recording, process: &mut Process, clues: &[Clues]) {
    let creations = link_births(position, recording, process, clues);
    let releases = Releases::of(position, clues);
    let ends = Vec::from_iter(process.threads.iter().map(|it| (it.life, it.shows_its_end)));
    let mut arrivals = Vec::new();
    for (waiter, (thread, clues)) in process.threads.iter_mut().zip(clues).enumerate() {
        for &(id, ref need) in &clues.needs {
            let wait = &mut thread.waits[id];
            match *need {
                Need::Object(object, kind) => {
                    releases.ending(wait, object, waiter).inspect(|&it| wait.after(it, kind));
                }
                Need::Condition { condition, mutex } => {
                    let Some(signal) = releases.ending(wait, condition, waiter) else { continue };
                    wait.after(signal, Kind::Condition);
                    let unlock = releases.ending(wait, mutex, waiter);
                    unlock.inspect(|&unlock| wait.after(unlock, Kind::Condition));
                }
                Need::Barrier(object) => arrivals.push((object, wait.start, wait.end, waiter, id)),
                Need::Thread(handle) => {
                    let made = creations.get(&handle).map_or(&[][..], Vec::as_slice);
                    let made = made[..made.partition_point(|it| it.0 <= wait.end)].last();
                    let Some(&(_, Some(joined))) = made else { continue };
                    let (life, shows_its_end) = ends[joined];
                    let last = life.map_or(0, |(_, last)| last);
                    // If nothing marks its end, a join that has waited does.
                    let has_waited = last > wait.start || wait.kind.is_some();
                    let end = if has_waited && !shows_its_end { wait.end } else { last };
                    wait.after(Place::thread(position, joined).at(end), Kind::Join);
                }
                _ => {}
            }
        }
    }
    link_barriers(position, process, arrivals);
}

fn link_births(
    position: usize,
    recording: &Recording,
    process: &mut Process,
    clues: &[Clues],
) -> Creations {
    let mut calls = FxHashMap::<_, Vec<_>>::default();
    for (creator, clues) in clues.iter().enumerate() {
        for call in &clues.creations {
            calls.entry(call.handle).or_default().push((call.start, call.end, creator, None));
        }
    }
    calls.values_mut().for_each(|calls| calls.sort_unstable());
    for ThreadHandle { thread, handle } in recording.records() {
        let Some((made, calls)) = process.position_of(thread).zip(calls.get_mut(&handle)) else {
            continue;
        };
        let thread = &mut process.threads[made];
        let Some((first, _)) = thread.life.filter(|_| made > 0) else { continue };
        let earlier = calls.partition_point(|call| call.0 <= first);
        if let Some((_, end, creator, known)) = calls[..earlier].last_mut() {
            thread.birth = Some(Place::thread(position, *creator).at(first.min(*end)));
            *known = Some(made);
        }
    }
    let short = |calls: Vec<(u64, u64, usize, _)>| calls.iter().map(|it| (it.0, it.3)).collect();
    calls.into_iter().map(|(handle, calls)| (handle, short(calls))).collect()
}

/// Those that arrive before the first of them leaves are one round.
fn link_barriers(
    position: usize,
    process: &mut Process,
    mut all: Vec<(u64, u64, u64, usize, WaitId)>,
) {
    all.sort_unstable();
    let mut rest = &all[..];
    while let Some(&(object, _, mut first_end, ..)) = rest.first() {
        let is_in_round = |&&(other, start, end, ..): &&(u64, u64, u64, usize, WaitId)| {
            let is_in_time = other == object && start < first_end;
            first_end = first_end.min(end);
            is_in_time
        };
        let count = 1 + rest[1..].iter().take_while(is_in_round).count();
        let round = rest.split_off(..count).unwrap_or_default();
        // A thread that is alone has waited for another process, or for one whose events are missing.
        let [_, .., (_, time, _, last, _)] = *round else { continue };
        for &(.., waiter, id) in round {
            let cause = Place::thread(position, last).at(time);
            process.threads[waiter].waits[id].after(cause, Kind::Barrier);
        }
    }
}
