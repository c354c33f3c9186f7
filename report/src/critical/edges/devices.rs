//! What the activities of devices wait for, and the calls that wait for them.

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::devices::{Correlation, DeviceId, LaneId, Work};
use rocprof_sys_recording::facts::Fact;
use rustc_hash::FxHashMap;

use crate::critical::graph::{Activity, Actor, Kind, Lane, Moment, Place, Process, Wait};
use crate::critical::names::Names;
use crate::critical::read::Allowance;
use crate::critical::read::clues::{Clues, Launched, Need};
use crate::devices::Catalog;
use crate::job::{Job, Timeline};

/// A wait for a lane or a device is for one of the last so many activities that began before its end.
const MOST_AT_ONCE: usize = 64;

struct Recorded {
    start: u64,
    end: u64,
    /// Its label, and then its name.
    name: u32,
    lane: LaneId,
    stream: Option<LaneId>,
    track: LaneId,
    correlation: Correlation,
}

#[derive(Default)]
pub struct DeviceWork {
    catalog: Catalog,
    all: Vec<Recorded>,
}

pub fn read(recording: &Recording, job: &Job, timeline: &Timeline, room: &Allowance) -> DeviceWork {
    if !recording.has_activities() {
        return DeviceWork::default();
    }
    let (mut catalog, mut all) = (Catalog::of(recording, &job.settings), Vec::new());
    recording.replay_activities(|it| {
        let takes_time = !matches!(it.work, Work::Memory { .. } | Work::Counter { .. });
        if takes_time && catalog.admit(it, recording) && room.take(1) {
            all.push(Recorded {
                start: timeline.ns(it.start),
                end: timeline.ns(it.end.max(it.start)),
                name: catalog.label(it),
                lane: it.lane,
                stream: it.stream,
                track: catalog.track(it).id,
                correlation: it.correlation,
            });
        }
    });
    all.sort_by_key(|it| (it.start, it.end, it.correlation));
    DeviceWork { catalog, all }
}

impl DeviceWork {
    pub fn named(mut self, names: &mut Names) -> Self {
        let (labels, mut ids) = (self.catalog.take_labels(), FxHashMap::default());
        for it in &mut self.all {
            it.name = *ids.entry(it.name).or_insert_with(|| names.add(labels.get(it.name)).0);
            names.all[it.name as usize].total_ns[0] += it.end - it.start;
        }
        self
    }
}

/// A group of activities.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Lane(LaneId),
    Device(Option<DeviceId>),
}

struct Linker<'a> {
    process: usize,
    all: &'a [Recorded],
    launches: FxHashMap<Correlation, (&'a Launched, usize)>,
    /// The one that ends last, of those so far.
    by_correlation: FxHashMap<Correlation, u32>,
    groups: FxHashMap<Group, Vec<u32>>,
}

impl Linker<'_> {
    fn end_of(&self, activity: u32) -> Moment {
        let place = Place { process: self.process as u32, actor: Actor::Activity(activity) };
        place.at(self.all[activity as usize].end)
    }

    fn last_of(&self, lane: LaneId) -> Option<Moment> {
        Some(self.end_of(*self.groups.get(&Group::Lane(lane))?.last()?))
    }

    fn awaited(&self, fact: Fact, wait: &Wait) -> Option<Moment> {
        let group = match fact {
            Fact::Awaited { correlation } => {
                return Some(self.end_of(*self.by_correlation.get(&correlation)?));
            }
            Fact::AwaitedLane { lane } => Group::Lane(lane),
            Fact::AwaitedDevice { device } => Group::Device(device),
            _ => return None,
        };
        let group = self.groups.get(&group)?;
        let begun = &group[..group.partition_point(|&it| self.all[it as usize].start <= wait.end)];
        let is_earlier = |&&activity: &&u32| {
            let launch = self.launches.get(&self.all[activity as usize].correlation);
            launch.is_none_or(|(launch, _)| launch.start <= wait.start)
        };
        let candidates = begun.iter().rev().take(MOST_AT_ONCE).filter(is_earlier);
        candidates.map(|&activity| self.end_of(activity)).max_by_key(|end| end.time)
    }
}

pub fn link(position: usize, process: &mut Process, clues: &[Clues], work: DeviceWork) {
    let DeviceWork { catalog, all } = work;
    let (launches, by_correlation, groups) = Default::default();
    let mut linker = Linker { process: position, all: &all, launches, by_correlation, groups };
    let mut follows = FxHashMap::<_, Vec<_>>::default();
    for (thread, clues) in clues.iter().enumerate() {
        linker.launches.extend(clues.launches.iter().map(|it| (it.correlation, (it, thread))));
        clues.follows.iter().for_each(|&(later, it)| follows.entry(later).or_default().push(it));
    }
    let (mut lanes, mut busy_until) = (FxHashMap::default(), FxHashMap::default());
    for (id, it) in (0..).zip(&all) {
        let device = catalog.lanes[&it.lane].device;
        let is_ordered = |lane: &LaneId| !catalog.lanes[lane].is_unordered;
        let in_stream = it.stream.filter(is_ordered).and_then(|stream| linker.last_of(stream));
        // The activities of several streams can share a queue, and then overlap.
        let in_queue = Some(it.lane).filter(is_ordered).and_then(|lane| linker.last_of(lane));
        let in_queue = in_queue.filter(|end| it.stream.is_none() || end.time <= it.start);
        let listed = follows.get(&it.correlation).into_iter().flatten();
        let listed = listed.filter_map(|it| Some(linker.end_of(*linker.by_correlation.get(it)?)));
        let earlier = listed.chain(in_stream).chain(in_queue).max_by_key(|end| end.time);
        let launch = linker.launches.get(&it.correlation);
        let launch = launch.filter(|(call, _)| earlier.is_none_or(|it| it.time < call.end));
        let launched = launch.map(|&(call, thread)| Place::thread(position, thread).at(call.end));

        let idle_since = busy_until.entry(device).or_insert(process.start);
        let lane = *lanes.entry(it.track).or_insert_with(|| {
            let (device, name) = (&catalog.devices[&device].label, &catalog.lanes[&it.track].name);
            process.lanes.push(Lane { device: device.clone(), name: name.clone() });
            process.lanes.len() as u32 - 1
        });
        process.activities.push(Activity {
            start: it.start,
            name: it.name,
            lane,
            cause: launched.or(earlier).map(|cause| cause.place.at(cause.time.min(it.start))),
            late_launch: launch.map(|(call, _)| (call.launch, *idle_since)),
        });
        *idle_since = it.end.max(*idle_since);
        let lanes = [it.lane].into_iter().chain(it.stream).map(Group::Lane);
        for group in lanes.chain([Some(device), None].map(Group::Device)) {
            linker.groups.entry(group).or_default().push(id);
        }
        let last = linker.by_correlation.entry(it.correlation).or_insert(id);
        *last = if it.end >= all[*last as usize].end { id } else { *last };
    }
    linker.by_correlation.remove(&0);
    for (thread, clues) in process.threads.iter_mut().zip(clues) {
        for (id, need) in &clues.needs {
            let wait = &mut thread.waits[*id];
            if let Need::Device(fact) = *need
                && let Some(end) = linker.awaited(fact, wait)
            {
                wait.after(end, Kind::DeviceBusy);
            }
        }
    }
}
