//! The rows that the activities of devices refer to: agents, queues, streams, kernels and counters.

use std::collections::{BTreeMap, BTreeSet};

use rocprof_sys_recording::devices::{DeviceId, DeviceKind, KernelId, Lane, LaneId, LaneKind};
use rusqlite::Result;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::database::{CPU, Database};
use super::table::Cell;
use crate::run::Run;

/// The stream of the work that was given to none.
pub const NO_STREAM: u64 = 0;
/// The ids that stand for no number count from here.
const FIRST_SPARE: u64 = 1_000_000_000;

/// An end of a transfer that is no device is the host.
pub fn agent(device: Option<DeviceId>) -> Cell {
    device.map_or(CPU, |id| CPU + 1 + u64::from(id)).into()
}

/// That of a queue or stream. The other lanes have none.
pub fn number_of(lane: &Lane) -> Option<u64> {
    matches!(lane.kind, LaneKind::Queue | LaneKind::Stream).then_some(lane.number)
}

/// The ids of one table. Each is the number that the trace shows, unless another has that.
#[derive(Default)]
pub struct Ids {
    given: FxHashMap<u32, u64>,
    taken: BTreeSet<u64>,
}

impl Ids {
    pub fn of(&mut self, own: u32, number: Option<u64>) -> u64 {
        *self.given.entry(own).or_insert_with(|| {
            let own = number.filter(|number| *number < FIRST_SPARE && !self.taken.contains(number));
            let spare = || self.taken.last().map_or(0, |last| last + 1).max(FIRST_SPARE);
            let id = own.unwrap_or_else(spare);
            self.taken.insert(id);
            id
        })
    }

    fn all(&self) -> BTreeMap<u64, u32> {
        self.given.iter().map(|(&own, &id)| (id, own)).collect()
    }
}

/// What the rows so far have referred to.
#[derive(Default)]
pub struct Referred {
    pub queues: Ids,
    pub streams: Ids,
    pub kernels: Ids,
    /// The name that the outputs give each.
    pub kernel_names: FxHashMap<KernelId, String>,
}

impl Referred {
    pub fn describe(&self, run: &Run, database: &Database<'_>) -> Result<()> {
        describe_agents(run, database)?;
        let lane = |(id, own): (u64, LaneId)| {
            let lane = &run.devices.catalog.lanes[&own];
            let more = json!({"number": number_of(lane)});
            [id.into(), lane.name.clone().into(), more.to_string().into()]
        };
        let (columns, owner) = ("id name extdata", &database.owner);
        database.insert("info_queue", columns, owner, self.queues.all().into_iter().map(lane))?;
        let default = [NO_STREAM.into(), "Default Stream".into(), "{}".into()];
        let default = Some(default).filter(|_| !self.streams.taken.contains(&NO_STREAM));
        let streams = default.into_iter().chain(self.streams.all().into_iter().map(lane));
        database.insert("info_stream", columns, owner, streams)?;
        self.describe_kernels(run, database)
    }

    fn describe_kernels(&self, run: &Run, database: &Database<'_>) -> Result<()> {
        let (catalog, mut objects) = (&run.devices.catalog, BTreeMap::new());
        let symbols = self.kernels.all().into_iter().map(|(id, own)| {
            let (kernel, name) = (&catalog.kernels[&own], &self.kernel_names[&own]);
            let device = kernel.device.filter(|device| catalog.devices.contains_key(device));
            let next = (objects.len() as u64 + 1, &kernel.code);
            let (object, _) = *objects.entry((device, kernel.code.number)).or_insert(next);
            let more = json!({
                "kernel_id": kernel.number,
                "formatted_kernel_name": name,
                "demangled_kernel_name": name,
                "truncated_kernel_name": name.split('<').next(),
            });
            [
                id.into(),
                object.into(),
                kernel.name.clone().into(),
                name.clone().into(),
                Cell::bits(kernel.address),
                kernel.argument_bytes.into(),
                kernel.argument_alignment.into(),
                kernel.group_bytes.into(),
                kernel.private_bytes.into(),
                kernel.scalar_registers.into(),
                kernel.vector_registers.into(),
                kernel.accumulation_registers.into(),
                more.to_string().into(),
            ]
        });
        let columns = "id code_object_id kernel_name display_name kernel_object \
            kernarg_segment_size kernarg_segment_alignment group_segment_size private_segment_size \
            sgpr_count arch_vgpr_count accum_vgpr_count extdata";
        database.insert("info_kernel_symbol", columns, &database.owner, symbols)?;

        let objects = objects.into_iter().map(|((device, _), (id, code))| {
            let storage = if code.uri.starts_with("file:") { "FILE" } else { "MEMORY" };
            let [base, size, delta] =
                [code.load_base, code.load_size, code.load_delta].map(Cell::bits);
            [id.into(), agent(device), code.uri.clone().into(), base, size, delta, storage.into()]
        });
        let columns = "id agent_id uri load_base load_size load_delta storage_type";
        database.insert("info_code_object", columns, &database.owner, objects)
    }
}

fn describe_agents(run: &Run, database: &Database<'_>) -> Result<()> {
    let agents = BTreeMap::from_iter(&run.devices.catalog.devices).into_values().map(|it| {
        let kind = match it.kind {
            DeviceKind::Gpu => "GPU".into(),
            DeviceKind::Cpu => "CPU".into(),
            DeviceKind::Other => Cell::Null,
        };
        let [name, model, vendor, product, label] =
            [&it.name, &it.model, &it.vendor, &it.product, &it.label].map(|it| it.clone().into());
        let details = json!(BTreeMap::from_iter(it.details.iter().cloned())).to_string().into();
        let [absolute, logical, index] = [it.node, it.node, it.index].map(Cell::from);
        let (id, uuid) = (agent(Some(it.id)), Cell::bits(it.uuid));
        [id, kind, absolute, logical, index, uuid, name, model, vendor, product, label, details]
    });
    let columns = "id type absolute_index logical_index type_index uuid name model_name \
        vendor_name product_name user_name extdata";
    database.insert("info_agent", columns, &database.owner, agents)
}
