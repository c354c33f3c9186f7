//! The global definitions. Each kind is numbered from 0 in the order of the file.

use std::collections::BTreeSet;
use std::io::Write;

use rocprof_sys_recording::metrics::Unit;
use rustc_hash::FxHashMap;

use super::chunks::Chunks;
use super::records::{Each, Field, Records, put_record};
use super::schema::{
    NONE, definition, domain, group, io, io_flag, metric, paradigm, paradigm_class, value_type,
};
use crate::labels::Label;

/// The texts of annotations are the only definitions that grow with the events. Past this many
/// bytes of them, with what it takes to keep each, new ones are left out.
pub const ANNOTATION_BYTES: usize = 100_000_000;
const BYTES_TO_KEEP_A_TEXT: usize = 64;

const PARADIGMS: [(u8, &str, u8); 6] = [
    (paradigm::MPI, "MPI", paradigm_class::PROCESS),
    (paradigm::OPENMP, "OpenMP", paradigm_class::FORK_JOIN),
    (paradigm::PTHREAD, "Pthread", paradigm_class::CREATE_WAIT),
    (paradigm::KOKKOS, "Kokkos", paradigm_class::ACCELERATOR),
    (paradigm::HIP, "HIP", paradigm_class::ACCELERATOR),
    (paradigm::OPENCL, "OpenCL", paradigm_class::ACCELERATOR),
];

/// In the order of the file, where each refers only to those before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Table {
    Strings,
    Paradigms,
    Attributes,
    Nodes,
    LocationGroups,
    Locations,
    Regions,
    Groups,
    Communicators,
    Windows,
    MetricMembers,
    Metrics,
    Files,
    IoHandles,
    /// What only adds to other definitions.
    Supplements,
}

/// One value of a metric.
#[derive(Clone, Copy)]
pub struct Measure<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub unit: Unit,
    /// Whether it is a level, and no running total.
    pub is_level: bool,
}

#[derive(Default)]
pub struct Definitions {
    tables: [Records; Table::Supplements as usize + 1],
    /// The number of each by its code and fields, so that equal ones are one.
    known: FxHashMap<Vec<u8>, u32>,
    paradigms: BTreeSet<u8>,
    annotation_bytes: usize,
    pub texts_left_out: u64,
    /// The locations that are in teams of threads, each with its place in their list.
    team_members: FxHashMap<u64, u64>,
    teams: FxHashMap<Vec<u64>, u32>,
    team_groups: Vec<Vec<u64>>,
}

impl Definitions {
    /// Adds a definition whose first field is not its place in the table.
    pub fn push(&mut self, table: Table, code: u8, fields: impl Field) {
        self.tables[table as usize].push(code, fields);
    }

    /// Adds a definition, and gives its number.
    pub fn add(&mut self, table: Table, code: u8, fields: impl Field) -> u32 {
        let number = self.count(table);
        self.push(table, code, (number, fields));
        number
    }

    /// The same, unless there is an equal one.
    pub fn intern(&mut self, table: Table, code: u8, fields: impl Field) -> u32 {
        let mut key = vec![code];
        fields.put(&mut key);
        self.known.get(&key).copied().unwrap_or_else(|| {
            let number = self.add(table, code, fields);
            self.known.insert(key, number);
            number
        })
    }

    pub fn count(&self, table: Table) -> u32 {
        self.tables[table as usize].len() as u32
    }

    pub fn string(&mut self, text: &str) -> u32 {
        self.intern(Table::Strings, definition::STRING, text)
    }

    pub fn text_of_annotation(&mut self, text: &str) -> u32 {
        let mut key = vec![definition::STRING];
        text.put(&mut key);
        self.known.get(&key).copied().unwrap_or_else(|| {
            self.annotation_bytes += 2 * key.len() + BYTES_TO_KEEP_A_TEXT;
            let is_left_out = self.annotation_bytes > ANNOTATION_BYTES;
            self.texts_left_out += u64::from(is_left_out);
            self.string(if is_left_out { "[left out]" } else { text })
        })
    }

    pub fn attribute(&mut self, name: &str, value_type: u8) -> u32 {
        let fields = (self.string(name), value_type, self.string(""));
        self.intern(Table::Attributes, definition::ATTRIBUTE, fields)
    }

    /// The node of the system tree for a host.
    pub fn host(&mut self, name: &str) -> u32 {
        let machine = self.node("machine", "machine", NONE, domain::MACHINE);
        self.node(name, "node", machine, domain::SHARED_MEMORY)
    }

    fn node(&mut self, name: &str, class: &str, parent: u32, domain: u8) -> u32 {
        let (next, fields) = (self.count(Table::Nodes), (self.string(name), self.string(class)));
        let node = self.intern(Table::Nodes, definition::NODE, (fields, parent));
        if node == next {
            self.push(Table::Supplements, definition::NODE_DOMAIN, (node, domain));
        }
        node
    }

    /// `symbol` is the name in the program's file.
    pub fn region(&mut self, label: &Label, symbol: &str, (paradigm, role): (u8, u8)) -> u32 {
        const TYPE_OF_OTF2_1_0: u8 = 0;
        self.uses(paradigm);
        let description = match label.muted.is_empty() {
            true => "",
            false => "Muted for being hot and tiny: only some of its calls are in the trace",
        };
        let names = (self.string(&label.text), self.string(description), TYPE_OF_OTF2_1_0);
        // Tools group the regions of a library by this field.
        let file = match paradigm {
            paradigm::MPI => self.string("MPI"),
            _ if label.file.is_empty() => NONE,
            _ => self.string(&label.file),
        };
        let (last_line, flags) = (0u32, 0u32);
        let place = (file, label.line, last_line);
        let fields = (names, place, self.string(symbol), role, paradigm, flags);
        self.intern(Table::Regions, definition::REGION, fields)
    }

    fn uses(&mut self, used: u8) {
        if self.paradigms.insert(used)
            && let Some(&(_, name, class)) = PARADIGMS.iter().find(|(it, ..)| *it == used)
        {
            let name = self.string(name);
            self.push(Table::Paradigms, definition::PARADIGM, (used, name, class));
        }
    }

    pub fn group(&mut self, paradigm: u8, kind: u8, members: &[u64]) -> u32 {
        const TYPE_OF_OTF2_1_1: u8 = 0;
        self.uses(paradigm);
        let (members, flags) = ((members.len() as u32, Each(members.iter().copied())), 0u32);
        let fields = (self.string(""), TYPE_OF_OTF2_1_1, members, kind, paradigm, flags);
        self.intern(Table::Groups, definition::GROUP, fields)
    }

    /// The communicator of a team of OpenMP, whose locations are in the order of their threads'
    /// numbers. Those of MPI must have been defined.
    pub fn team(&mut self, locations: Vec<u64>) -> u32 {
        let next = self.count(Table::Communicators) + self.teams.len() as u32;
        *self.teams.entry(locations).or_insert_with_key(|locations| {
            let place = |&location: &u64| {
                let next = self.team_members.len() as u64;
                *self.team_members.entry(location).or_insert(next)
            };
            self.team_groups.push(locations.iter().map(place).collect());
            next
        })
    }

    /// Their groups count in the list of all their members, which is known only at the end.
    fn define_teams(&mut self) {
        let mut locations = vec![0; self.team_members.len()];
        self.team_members.iter().for_each(|(&location, &at)| locations[at as usize] = location);
        if !locations.is_empty() {
            self.group(paradigm::OPENMP, group::COMM_LOCATIONS, &locations);
        }
        for members in std::mem::take(&mut self.team_groups) {
            let group = self.group(paradigm::OPENMP, group::COMM_GROUP, &members);
            let fields = (self.string("Thread team"), group, NONE, 0u32);
            self.add(Table::Communicators, definition::COMM, fields);
        }
    }

    /// The one window that stands for all of a communicator.
    pub fn window(&mut self, communicator: u32) -> u32 {
        let fields = (self.string("MPI windows"), communicator, 0u32);
        self.intern(Table::Windows, definition::WINDOW, fields)
    }

    /// The one handle that stands for all files of MPI.
    pub fn file_handle(&mut self, communicator: u32) -> u32 {
        let (io_paradigm, machine, no_flags) = (0u8, 0u32, 0u32);
        if self.count(Table::IoHandles) == 0 {
            let (library, name) = (self.string("MPI-IO"), self.string("MPI files"));
            let fields = (io_paradigm, library, library, io::PARALLEL_CLASS, no_flags, 0u8);
            self.push(Table::Paradigms, definition::IO_PARADIGM, fields);
            let file = self.add(Table::Files, definition::FILE, (name, machine));
            let fields = (name, file, io_paradigm, io_flag::PRE_CREATED, communicator, NONE);
            let handle = self.add(Table::IoHandles, definition::IO_HANDLE, fields);
            let state = (handle, io::READ_AND_WRITE, no_flags);
            self.push(Table::Supplements, definition::IO_HANDLE_STATE, state);
        }
        0
    }

    /// A metric of the thread at `location`, which must ask only once.
    pub fn thread_metric(&mut self, measures: &[Measure], occurrence: u8, location: u64) -> u32 {
        let class = self.metric_class(measures, occurrence, metric::OF_A_CPU);
        self.push(Table::Supplements, definition::METRIC_RECORDER, (class, location));
        class
    }

    /// A metric of a process, whose values stand among the events of `location`.
    pub fn process_metric(&mut self, measure: Measure, group: u32, location: u64) -> u32 {
        let class = self.metric_class(&[measure], metric::ASYNCHRONOUS, metric::ABSTRACT);
        let fields = (class, location, metric::GROUP_SCOPE, u64::from(group));
        self.add(Table::Metrics, definition::METRIC_INSTANCE, fields)
    }

    /// A counter of the device that `location` belongs to, which must ask only once.
    pub fn device_metric(&mut self, name: &str, description: &str, location: u64) -> u32 {
        let measure = Measure { name, description, unit: Unit::Count, is_level: true };
        let member = self.metric_member(&measure, value_type::DOUBLE);
        let fields = (1u8, member, metric::ASYNCHRONOUS, metric::OF_A_GPU);
        let class = self.intern(Table::Metrics, definition::METRIC_CLASS, fields);
        self.push(Table::Supplements, definition::METRIC_RECORDER, (class, location));
        class
    }

    fn metric_class(&mut self, measures: &[Measure], occurrence: u8, recorder: u8) -> u32 {
        let members: Vec<_> = measures
            .iter()
            .map(|measure| self.metric_member(measure, value_type::UNSIGNED))
            .collect();
        let fields = (members.len() as u8, Each(members.iter().copied()), occurrence, recorder);
        self.intern(Table::Metrics, definition::METRIC_CLASS, fields)
    }

    fn metric_member(&mut self, measure: &Measure, value_type: u8) -> u32 {
        let (unit, exponent) = match measure.unit {
            Unit::Count => ("#", 0i64),
            Unit::Nanoseconds => ("s", -9),
            Unit::Bytes => ("bytes", 0),
            Unit::Kilohertz => ("Hz", 3),
            Unit::Percent => ("%", 0),
            Unit::Celsius => ("deg C", 0),
            Unit::Watts => ("W", 0),
        };
        let mode = if measure.is_level { metric::AT_THIS_POINT } else { metric::SINCE_THE_START };
        let names = (self.string(measure.name), self.string(measure.description));
        let scale = (metric::DECIMAL, exponent, self.string(unit));
        let fields = (names, metric::OTHER_TYPE, mode, value_type, scale);
        self.intern(Table::MetricMembers, definition::METRIC_MEMBER, fields)
    }

    /// Writes them after the fields of the `clock`, and gives their number.
    pub fn write(mut self, clock: impl Field, file: &mut Chunks<impl Write>) -> u64 {
        self.define_teams();
        let mut first = Vec::new();
        put_record(definition::CLOCK, clock, &mut first);
        file.add(&first);
        let count: usize = self.tables.iter().map(Records::len).sum();
        self.tables.iter_mut().for_each(|table| table.drain(0, |record| file.add(record)));
        1 + count as u64
    }
}
