//! A row for each activity of a device, in the table of its kind.

use rocprof_sys_recording::Value;
use rocprof_sys_recording::devices::{
    Activity, Correlation, Dispatch, KernelId, MemoryAction, MemoryLevel, Transfer, Work,
};
use rusqlite::Result;
use rustc_hash::FxHashMap;

use super::database::{Database, Event, UNRECORDED_THREADS};
use super::descriptions::{NO_STREAM, Referred, agent, number_of};
use super::table::{Cell, Table};
use crate::run::Run;

/// The values of counters find their dispatch among at least so many before them.
const DISPATCHES_REMEMBERED: usize = 1 << 14;

/// `launches` are the correlations of calls, each with the `stack_id` of its region.
pub fn write<'a>(
    run: &'a Run,
    database: &mut Database<'a>,
    mut launches: Vec<(Correlation, u64)>,
) -> Result<()> {
    if run.devices.is_empty() {
        return Ok(());
    }
    launches.sort_unstable();
    let common = "tid start end queue_id stream_id event_id";
    let table = |name, own| database.table(name, &format!("{common} {own}"));
    let mut writer = Writer {
        dispatches: table(
            "kernel_dispatch",
            "agent_id kernel_id dispatch_id private_segment_size group_segment_size \
             workgroup_size_x workgroup_size_y workgroup_size_z grid_size_x grid_size_y grid_size_z \
             region_name_id",
        ),
        copies: table(
            "memory_copy",
            "name_id src_agent_id dst_agent_id src_address dst_address size region_name_id",
        ),
        allocations: table("memory_allocate", "agent_id type level address size"),
        threads: run.recording.threads().map(|thread| (thread.tid, thread.index)).collect(),
        no_region: database.string(""),
        run,
        database,
        launches,
        referred: Referred::default(),
        recent: Default::default(),
        counters: FxHashMap::default(),
    };
    writer.threads.insert(run.recording.process().pid, 0);
    for activity in run.devices.in_order() {
        writer.add(&activity);
        if writer.database.has_failed() {
            break;
        }
    }
    let Writer { dispatches, copies, allocations, referred, .. } = writer;
    [dispatches, copies, allocations].into_iter().try_for_each(Table::finish)?;
    referred.describe(run, database)
}

struct Writer<'a, 'b> {
    run: &'a Run,
    database: &'b mut Database<'a>,
    dispatches: Table<'a>,
    copies: Table<'a>,
    allocations: Table<'a>,
    launches: Vec<(Correlation, u64)>,
    /// The index of each by the kernel's id.
    threads: FxHashMap<u32, u32>,
    /// The views leave out a kernel with no name of a marked region around it.
    no_region: u64,
    referred: Referred,
    /// The events of the latest dispatches, and of those before them.
    recent: [FxHashMap<(KernelId, u64), u64>; 2],
    counters: FxHashMap<u32, u64>,
}

impl Writer<'_, '_> {
    fn add(&mut self, activity: &Activity) {
        let devices = &self.run.devices;
        let lane = &devices.catalog.lanes[&activity.lane];
        let name = &devices.labels.get(devices.catalog.label(activity)).text;
        match activity.work {
            Work::Kernel(dispatch) => self.add_dispatch(activity, dispatch, name),
            Work::Copy(transfer) | Work::Migration(transfer) => {
                self.add_transfer(activity, transfer, name);
            }
            Work::Memory { action, level, address, bytes, .. } => {
                let action = match action {
                    MemoryAction::Allocate => "ALLOC",
                    MemoryAction::Release => "FREE",
                    MemoryAction::Reclaim => "RECLAIM",
                };
                let level = match level {
                    MemoryLevel::Real => "REAL",
                    MemoryLevel::Virtual => "VIRTUAL",
                    MemoryLevel::Scratch => "SCRATCH",
                };
                let (common, owner) = (self.common(activity).1, agent(Some(lane.device)));
                let own = [owner, action.into(), level.into(), Cell::bits(address), bytes.into()];
                self.allocations.add_cells(common.into_iter().chain(own));
            }
            Work::Command { .. } => {
                let event = self.sample(activity, name);
                let (start, end) = devices.span(activity);
                let ns = Value::Unsigned(self.run.timebase.duration_ns(end - start));
                let mut give = |name: &'static str, value: Value<'_>| {
                    self.database.argument(event, name.into(), value);
                };
                give("wall_ns", ns);
                give("queue", Value::Text(lane.name.as_bytes()));
                devices.details(activity, &mut give);
                devices.cuts(activity, give);
            }
            Work::Counter { counter, kernel, dispatch, value } => {
                let new = || self.database.device_counter(&devices.catalog.counters[&counter]);
                let id = *self.counters.entry(counter).or_insert_with(new);
                let known = self.recent.iter().find_map(|it| it.get(&(kernel, dispatch))).copied();
                let event = known.unwrap_or_else(|| self.sample(activity, name));
                self.database.value(event, id, value);
            }
        }
    }

    fn add_dispatch(&mut self, activity: &Activity, dispatch: Dispatch, name: &str) {
        let Dispatch { kernel, number, grid, group, private_bytes, group_bytes } = dispatch;
        let (catalog, (event, common)) = (&self.run.devices.catalog, self.common(activity));
        self.referred.kernel_names.entry(kernel).or_insert_with(|| name.into());
        let own = [
            agent(Some(catalog.lanes[&activity.lane].device)),
            self.referred.kernels.of(kernel, Some(catalog.kernels[&kernel].number)).into(),
            number.into(),
            private_bytes.into(),
            group_bytes.into(),
        ];
        let sizes = group.map(Cell::from).into_iter().chain(grid.map(Cell::from));
        let cells = common.into_iter().chain(own).chain(sizes).chain([self.no_region.into()]);
        self.dispatches.add_cells(cells);
        if !self.run.devices.counters.is_empty() {
            if self.recent[0].len() == DISPATCHES_REMEMBERED {
                self.recent.reverse();
                self.recent[0].clear();
            }
            self.recent[0].insert((kernel, number), event);
        }
    }

    fn add_transfer(&mut self, activity: &Activity, transfer: Transfer, name: &str) {
        let (_, common) = self.common(activity);
        let own = [
            self.database.string(name).into(),
            agent(transfer.from),
            agent(transfer.to),
            Cell::bits(transfer.from_address),
            Cell::bits(transfer.to_address),
            transfer.bytes.into(),
            self.no_region.into(),
        ];
        self.copies.add_cells(common.into_iter().chain(own));
    }

    /// The launching thread, and the event. As in ROCm's files, that has its call's `stack_id`.
    fn origin(&mut self, activity: &Activity) -> (u32, Event) {
        let Activity { correlation, tid, lane, .. } = *activity;
        let place = self.launches.binary_search_by_key(&correlation, |launch| launch.0);
        let stack_id = place.map_or(0, |place| self.launches[place].1);
        let category = self.database.string(&self.run.devices.catalog.lanes[&lane].category);
        let thread = self.threads.get(&tid).copied().unwrap_or(UNRECORDED_THREADS | tid);
        (thread, Event { stack_id, parent: stack_id, correlation, ..Event::of(category) })
    }

    /// For what the schema has no table for.
    fn sample(&mut self, activity: &Activity, name: &str) -> u64 {
        let ((thread, event), name) = (self.origin(activity), self.database.string(name));
        self.database.sample(thread, name, self.run.devices.span(activity).0, event)
    }

    /// The id of a new event, and the cells that all tables begin with.
    fn common(&mut self, activity: &Activity) -> (u64, [Cell; 6]) {
        let (devices, (thread, event)) = (&self.run.devices, self.origin(activity));
        let (start, end) = devices.span(activity);
        let event = self.database.event(thread, start, end, event);
        devices.cuts(activity, |name, value| self.database.argument(event, name.into(), value));
        let number = |lane| number_of(&devices.catalog.lanes[&lane]);
        let queue = self.referred.queues.of(activity.lane, number(activity.lane));
        let stream = activity.stream.map(|lane| self.referred.streams.of(lane, number(lane)));
        let [start, end] = [start, end].map(|ticks| self.database.ns(ticks));
        let stream = stream.unwrap_or(NO_STREAM).into();
        (event, [thread.into(), start, end, queue.into(), stream, event.into()])
    }
}
