//! The descriptions that activities refer to, and the names that the outputs give them.

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::devices::{
    Activity, Device, DeviceCounter, DeviceId, Kernel, KernelId, Lane, LaneId, LaneKind, Work,
};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_settings::{Definition, Settings};
use rocprof_sys_symbols::demangle;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::labels::{Label, LabelId, Labels, named};

/// The category of the labels of the devices themselves.
const OF_DEVICES: &str = "device";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Device(DeviceId),
    Kernel(KernelId),
    /// With its lane, which has its category.
    Work(SiteId, LaneId),
}

/// Whatever an activity that was [admitted](Self::admit) refers to is here, if need be as a stand-in.
#[derive(Default)]
pub struct Catalog {
    pub devices: FxHashMap<DeviceId, Device>,
    pub lanes: FxHashMap<LaneId, Lane>,
    pub kernels: FxHashMap<KernelId, Kernel>,
    pub counters: FxHashMap<u32, DeviceCounter>,
    /// The lanes and counters whose categories are off. No two descriptions have the same id.
    hidden: FxHashSet<u32>,
    /// Whether the settings name the categories that are on, so that a stream's is enough.
    are_categories_chosen: bool,
    is_by_queue: bool,
    labels: Vec<Label>,
    by_subject: FxHashMap<Subject, LabelId>,
    by_name: FxHashMap<(String, String), LabelId>,
}

impl Catalog {
    pub fn of(recording: &Recording, settings: &Settings) -> Self {
        let chosen = Definition::named("ENABLE_CATEGORIES").map(|it| settings.text_of(it));
        let mut this = Self {
            devices: recording.records().map(|it: Device| (it.id, it)).collect(),
            lanes: recording.records().map(|it: Lane| (it.id, it)).collect(),
            kernels: recording.records().map(|it: Kernel| (it.id, it)).collect(),
            counters: recording.records().map(|it: DeviceCounter| (it.id, it)).collect(),
            are_categories_chosen: chosen.is_some_and(|list| !list.is_empty()),
            is_by_queue: settings.rocm_group_by_queue,
            ..Self::default()
        };
        let of_lanes = this.lanes.values().map(|it| (it.id, &it.category));
        let all = of_lanes.chain(this.counters.values().map(|it| (it.id, &it.category)));
        this.hidden = all.filter(|it| !settings.records_named(it.1)).map(|it| it.0).collect();
        this
    }

    /// Whether the activity's category is on. If so, it has its labels from now on.
    pub fn admit(&mut self, activity: &Activity, recording: &Recording) -> bool {
        let is_on = |id| !self.hidden.contains(&id);
        let is_admitted = match activity.work {
            Work::Counter { counter, .. } => is_on(counter),
            _ => {
                is_on(activity.lane)
                    || self.are_categories_chosen && activity.stream.is_some_and(is_on)
            }
        };
        if is_admitted {
            self.stand_in_for_missing(activity);
            let device = Subject::Device(self.lanes[&activity.lane].device);
            for subject in [device, Subject::of(activity)] {
                if !self.by_subject.contains_key(&subject) {
                    self.add_label(subject, activity.lane, recording);
                }
            }
        }
        is_admitted
    }

    /// Only a damaged recording lacks a description.
    fn stand_in_for_missing(&mut self, activity: &Activity) {
        let unknown = |what, id| format!("[unknown {what} {id}]");
        let mut device = |id| {
            let new = || Device { id, label: unknown("device", id), ..Device::default() };
            self.devices.entry(id).or_insert_with(new);
        };
        let stream = activity.stream.map(|id| (id, LaneKind::Stream));
        for (id, kind) in stream.into_iter().chain([(activity.lane, LaneKind::Queue)]) {
            let new = || {
                let (name, category) = (unknown("lane", id), OF_DEVICES.into());
                Lane { id, kind, name, category, device: DeviceId::MAX, ..Lane::default() }
            };
            device(self.lanes.entry(id).or_insert_with(new).device);
        }
        if let Work::Copy(it) | Work::Migration(it) = activity.work {
            [it.from, it.to].into_iter().flatten().for_each(&mut device);
        }
        if let Work::Counter { counter: id, .. } = activity.work {
            let (owner, name) = (self.lanes[&activity.lane].device, || unknown("counter", id));
            let new = || DeviceCounter { id, device: owner, name: name(), ..<_>::default() };
            device(self.counters.entry(id).or_insert_with(new).device);
        }
        if let Subject::Kernel(id) = Subject::of(activity) {
            let new = || Kernel { id, name: unknown("kernel", id), ..Kernel::default() };
            self.kernels.entry(id).or_insert_with(new);
        }
    }

    #[cold]
    fn add_label(&mut self, subject: Subject, lane: LaneId, recording: &Recording) {
        let category = &*self.lanes[&lane].category;
        let (name, category) = match subject {
            Subject::Device(id) => (self.devices[&id].label.clone(), OF_DEVICES),
            Subject::Kernel(id) => (kernel_name(&self.kernels[&id]), category),
            Subject::Work(site, _) => {
                (recording.site(site).map_or("[unknown]", |site| &site.name).to_owned(), category)
            }
        };
        let id = self.by_name.entry((name, category.into())).or_insert_with_key(|key| {
            let (name, category) = key.clone();
            self.labels.push(Label { category, is_of_a_device: true, ..named(name) });
            self.labels.len() as LabelId - 1
        });
        self.by_subject.insert(subject, *id);
    }

    pub fn take_labels(&mut self) -> Labels {
        Labels::of_list(std::mem::take(&mut self.labels))
    }

    /// For a counter's value, that of its kernel.
    pub fn label(&self, activity: &Activity) -> LabelId {
        self.by_subject[&Subject::of(activity)]
    }

    pub(super) fn label_of_device(&self, activity: &Activity) -> LabelId {
        self.by_subject[&Subject::Device(self.lanes[&activity.lane].device)]
    }

    /// The lane that the trace shows an activity on.
    pub fn track(&self, activity: &Activity) -> &Lane {
        let stream = activity.stream.filter(|id| !self.is_by_queue && !self.hidden.contains(id));
        &self.lanes[&stream.unwrap_or(activity.lane)]
    }

    /// The name of a counter's track.
    pub fn counter_name(&self, id: u32) -> String {
        let counter = &self.counters[&id];
        format!("GPU {} [{}]", counter.name, self.devices[&counter.device].index)
    }
}

impl Subject {
    fn of(activity: &Activity) -> Self {
        match activity.work {
            Work::Kernel(dispatch) => Self::Kernel(dispatch.kernel),
            Work::Counter { kernel, .. } => Self::Kernel(kernel),
            Work::Copy(it) | Work::Migration(it) => Self::Work(it.name, activity.lane),
            Work::Command { name, .. } | Work::Memory { name, .. } => {
                Self::Work(name, activity.lane)
            }
        }
    }
}

/// The symbol of a kernel's descriptor is that of its code, with `.kd`.
fn kernel_name(kernel: &Kernel) -> String {
    demangle(kernel.name.strip_suffix(".kd").unwrap_or(&kernel.name)).into()
}
