//! The tables that are being filled, and how their rows refer to one another.

use std::collections::BTreeMap;

use rocprof_sys_recording::Value;
use rocprof_sys_recording::devices::{Correlation, DeviceCounter};
use rocprof_sys_recording::metrics::Unit;
use rocprof_sys_recording::records::Thread;
use rusqlite::{Connection, Result};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::descriptions::agent;
use super::schema;
use super::table::{Cell, Table};
use crate::devices::shown_correlation;
use crate::labels::hash_of;
use crate::run::Run;

/// The JSON of a column that has nothing to say.
pub const NOTHING: Cell = Cell::Fixed("{}");
/// The id of the agent that stands for the host's CPUs.
pub const CPU: u64 = 1;
/// With the kernel's id, in place of the index of a thread that launched work and recorded nothing.
pub const UNRECORDED_THREADS: u32 = 1 << 31;

/// What regions, samples and counter values have in common.
pub struct Event {
    pub category: u64,
    /// Its number among the process's regions, or 0.
    pub stack_id: u64,
    /// That of the region around it, or 0.
    pub parent: u64,
    pub correlation: Correlation,
    pub call_stack: Cell,
    pub line_info: Cell,
}

impl Event {
    pub fn of(category: u64) -> Self {
        Self {
            category,
            stack_id: 0,
            parent: 0,
            correlation: 0,
            call_stack: NOTHING,
            line_info: NOTHING,
        }
    }
}

/// How a counter's values are meant.
#[derive(Clone, Copy)]
pub enum Meaning {
    Reading,
    ChangeInRegion,
}

pub struct Database<'a> {
    run: &'a Run,
    connection: &'a Connection,
    guid: String,
    /// The ids of the node and the process, which most tables repeat.
    pub owner: [(&'static str, u64); 2],
    strings: Table<'a>,
    string_ids: FxHashMap<String, u64>,
    tracks: Table<'a>,
    track_ids: FxHashMap<(u32, u64), u64>,
    counters: Table<'a>,
    counter_ids: FxHashMap<String, u64>,
    events: Table<'a>,
    arguments: Table<'a>,
    /// The event of the last argument, and its position.
    last_argument: (u64, u64),
    regions: Table<'a>,
    samples: Table<'a>,
    values: Table<'a>,
    /// The first and the last tick of each thread's rows.
    lives: BTreeMap<u32, (u64, u64)>,
}

impl<'a> Database<'a> {
    pub fn create(run: &'a Run, connection: &'a Connection) -> Result<Self> {
        let process = run.recording.process();
        // The same in each export of one recording. Every row repeats it, so it is short.
        let identity = (&process.host, process.pid, run.timebase.realtime_ns(process.start));
        let guid = format!("{:016x}", hash_of(&format!("{identity:?} {:?}", run.bounds())));
        connection.execute_batch(&schema::statements(&guid))?;
        // ROCm's tools hold a node's id in an `int`.
        let owner = [("nid", hash_of(&process.host) >> 33), ("pid", process.pid.into())];
        let table = |name, columns, constants: &[_]| {
            Table::new(connection, &format!("rocpd_{name}_{guid}"), columns, constants)
        };
        Ok(Self {
            strings: table("string", "string", &[]),
            tracks: table("track", "tid name_id", &owner),
            counters: table(
                "info_pmc",
                "target_arch name symbol description units value_type agent_id block expression is_derived",
                &[&owner[..], &[("is_constant", 0)]].concat(),
            ),
            events: table(
                "event",
                "category_id stack_id parent_stack_id correlation_id call_stack line_info",
                &[],
            ),
            arguments: table("arg", "event_id position type name value", &[]),
            regions: table("region", "tid start end name_id event_id", &owner),
            samples: table("sample", "track_id timestamp event_id", &[]),
            values: table("pmc_event", "event_id pmc_id value", &[]),
            run,
            connection,
            guid,
            owner,
            string_ids: FxHashMap::default(),
            track_ids: FxHashMap::default(),
            counter_ids: FxHashMap::default(),
            last_argument: (0, 0),
            lives: BTreeMap::new(),
        })
    }

    pub fn string(&mut self, text: &str) -> u64 {
        self.string_ids.get(text).copied().unwrap_or_else(|| {
            let id = self.strings.add([text.to_owned().into()]);
            *self.string_ids.entry(text.into()).or_insert(id)
        })
    }

    pub fn counter(&mut self, name: &str, unit: Unit, meaning: Meaning) -> u64 {
        self.counter_ids.get(name).copied().unwrap_or_else(|| {
            let units = match unit {
                Unit::Count => "count",
                Unit::Nanoseconds => "ns",
                Unit::Bytes => "B",
                Unit::Kilohertz => "kHz",
                Unit::Percent => "%",
                Unit::Celsius => "deg C",
                Unit::Watts => "W",
            };
            let value_type = match meaning {
                Meaning::Reading => "ABS",
                Meaning::ChangeInRegion => "RELATIVE",
            };
            let [own, symbol, description] = [(); 3].map(|()| name.to_owned().into());
            let row = ["CPU".into(), own, symbol, description, units.into(), value_type.into()];
            let of_the_host = [agent(None), Cell::Null, Cell::Null, 0u32.into()];
            let id = self.counters.add_cells(row.into_iter().chain(of_the_host));
            *self.counter_ids.entry(name.into()).or_insert(id)
        })
    }

    /// Each call adds one.
    pub fn device_counter(&mut self, it: &DeviceCounter) -> u64 {
        let [name, symbol, description, block, expression] =
            [&it.name, &it.name, &it.description, &it.block, &it.expression]
                .map(|text| text.clone().into());
        let row = ["GPU".into(), name, symbol, description, "".into(), "ABS".into()];
        let is_derived = u32::from(!it.expression.is_empty()).into();
        let of_the_device = [agent(Some(it.device)), block, expression, is_derived];
        self.counters.add_cells(row.into_iter().chain(of_the_device))
    }

    /// A table whose rows name the node and the process. The caller finishes it.
    pub fn table(&self, name: &str, columns: &str) -> Table<'a> {
        Table::new(self.connection, &format!("rocpd_{name}_{}", self.guid), columns, &self.owner)
    }

    /// Times are ticks. Gives the id of the event, as [`Self::sample`] does.
    #[inline]
    pub fn region(&mut self, thread: u32, name: u64, start: u64, end: u64, event: Event) -> u64 {
        let event = self.event(thread, start, end, event);
        self.regions.add([thread.into(), self.ns(start), self.ns(end), name.into(), event.into()]);
        event
    }

    /// An instant on the thread's track of this name.
    pub fn sample(&mut self, thread: u32, name: u64, time: u64, event: Event) -> u64 {
        let new = || self.tracks.add([thread.into(), name.into()]);
        let track = *self.track_ids.entry((thread, name)).or_insert_with(new);
        let event = self.event(thread, time, time, event);
        self.samples.add([track.into(), self.ns(time), event.into()]);
        event
    }

    /// The arguments of one event come one after another.
    pub fn argument(&mut self, event: u64, name: Cell, value: Value<'_>) {
        let (c_type, text) = match value {
            Value::Unsigned(number) => ("uint64_t", number.to_string()),
            Value::Signed(number) => ("int64_t", number.to_string()),
            Value::Float(number) => ("double", format!("{number:?}")),
            Value::Pointer(address) => ("void*", format!("{address:#x}")),
            Value::Text(bytes) => ("const char*", String::from_utf8_lossy(bytes).into()),
        };
        let position = if self.last_argument.0 == event { self.last_argument.1 + 1 } else { 0 };
        self.last_argument = (event, position);
        self.arguments.add([event.into(), position.into(), c_type.into(), name, text.into()]);
    }

    pub fn value(&mut self, event: u64, counter: u64, value: f64) {
        self.values.add([event.into(), counter.into(), Cell::Real(value)]);
    }

    /// Whether more rows would be in vain.
    pub fn has_failed(&self) -> bool {
        [&self.events, &self.arguments, &self.regions].into_iter().any(Table::has_failed)
    }

    pub fn finish(self) -> Result<()> {
        let described = self.describe_process();
        let tables = [self.events, self.regions, self.arguments, self.samples, self.values];
        let tables = tables.into_iter().chain([self.strings, self.tracks, self.counters]);
        // An error makes later statements fail too, with less to say.
        let mut results: Vec<_> =
            tables.map(|table| (!table.has_failed(), table.finish())).collect();
        results.sort_by_key(|(was_sound, _)| *was_sound);
        results.into_iter().try_for_each(|(_, result)| result).and(described)
    }

    #[inline]
    pub fn event(&mut self, thread: u32, start: u64, end: u64, event: Event) -> u64 {
        let life = self.lives.entry(thread).or_insert((start, end));
        *life = (life.0.min(start), life.1.max(end));
        let Event { category, stack_id, parent, correlation, call_stack, line_info } = event;
        let [category, stack_id, parent, correlation] =
            [category, stack_id, parent, shown_correlation(correlation)].map(Cell::from);
        self.events.add([category, stack_id, parent, correlation, call_stack, line_info])
    }

    #[inline]
    pub fn ns(&self, ticks: u64) -> Cell {
        self.run.timebase.monotonic_ns(ticks).into()
    }

    pub fn insert<const WIDTH: usize>(
        &self,
        name: &str,
        columns: &str,
        constants: &[(&str, u64)],
        rows: impl IntoIterator<Item = [Cell; WIDTH]>,
    ) -> Result<()> {
        let name = format!("rocpd_{name}_{}", self.guid);
        let mut table = Table::new(self.connection, &name, columns, constants);
        rows.into_iter().for_each(|row| _ = table.add(row));
        table.finish()
    }

    fn describe_process(&self) -> Result<()> {
        let (run, process, [node, pid]) = (self.run, self.run.recording.process(), self.owner);
        let tags = [
            ("schema_version", schema::VERSION.to_owned()),
            ("uuid", format!("_{}", self.guid)),
            ("guid", self.guid.clone()),
        ];
        let tags = tags.into_iter().chain(run.notes.iter().map(|note| ("note", note.clone())));
        self.insert(
            "metadata",
            "tag value",
            &[],
            tags.map(|(tag, text)| [tag.into(), text.into()]),
        )?;

        let host = || process.host.clone().into();
        self.insert(
            "info_node",
            "machine_id hostname system_name hardware_name",
            &[("id", node.1), ("hash", hash_of(&process.host) >> 1)],
            [[host(), host(), "Linux".into(), "x86_64".into()]],
        )?;

        let environment: BTreeMap<_, _> = process.environment.iter().cloned().collect();
        let job = process.rank.map(|rank| json!({"rank": rank, "ranks": process.rank_count}));
        let (start, end) = (self.ns(run.start_time()), self.ns(run.end_time()));
        let parent = ("ppid", process.parent_pid.into());
        self.insert(
            "info_process",
            "init fini start end command environment extdata",
            &[("id", pid.1), node, pid, parent],
            [[
                start.clone(),
                end.clone(),
                start,
                end,
                process.command_line.join(" ").into(),
                json!(environment).to_string().into(),
                job.map_or(NOTHING, |job| job.to_string().into()),
            ]],
        )?;

        let indices = ["absolute_index", "logical_index", "type_index"].map(|name| (name, 0));
        let constants = [&indices[..], &[("id", CPU), node, pid]].concat();
        self.insert("info_agent", "type name user_name", &constants, [["CPU"; 3].map(Cell::from)])?;

        let threads = self.lives.iter().map(|(&index, &(start, end))| {
            // The counters of the process are the main thread's, which may have no event.
            let tid =
                if index == 0 { process.pid } else { index.saturating_sub(UNRECORDED_THREADS) };
            let unknown = Thread { tid, ..Thread::default() };
            let Thread { tid, name, .. } = run.recording.thread(index).cloned().unwrap_or(unknown);
            [index.into(), tid.into(), name.into(), self.ns(start), self.ns(end)]
        });
        self.insert("info_thread", "id tid name start end", &[node, pid, parent], threads)
    }
}
