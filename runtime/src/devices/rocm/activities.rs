//! The records of what the GPUs have done, which the SDK hands over on a thread of its own.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rocprof_sys_recording::devices::{
    Activity, ClockId, Dispatch, LaneId, MemoryAction, MemoryLevel, Transfer, Work,
};
use rocprof_sys_rocm::abi::{self, Handle, Header};
use rocprof_sys_rocm::{Activity as Reported, Buffer, Context, Place, Reader, Span};
use rocprof_sys_settings::{Domain, Settings};

use super::catalogue::{CATALOGUE, Catalogue, Known, Track};
use super::launches::{self, Ticket};
use super::owns_gpus;
use crate::devices::{self, Batch};
use crate::lock::Lock;

/// Taken inside a batch.
static INTAKE: Lock<Option<Intake>> = Lock::new(None);

struct Intake {
    reader: Reader,
    /// The SDK tells the number of all drops so far.
    dropped: u64,
    /// Whose each allocation is, by its address: a release does not say.
    owners: BTreeMap<u64, Handle>,
    /// The bytes of scratch memory that each queue has.
    scratch: BTreeMap<Handle, u64>,
    /// The operations of allocations that are recorded, with their names.
    allocations: Vec<(i32, &'static str)>,
}

/// Why a record gave no activity.
enum Refusal {
    NotWanted,
    Unreadable,
}

pub(super) fn start(reader: Reader, settings: &Settings) {
    let mut allocations = vec![
        (abi::MEMORY_ALLOCATION_ALLOCATE, "MEMORY_ALLOCATION_ALLOCATE"),
        (abi::MEMORY_ALLOCATION_VMEM_ALLOCATE, "MEMORY_ALLOCATION_VMEM_ALLOCATE"),
        (abi::MEMORY_ALLOCATION_FREE, "MEMORY_ALLOCATION_FREE"),
        (abi::MEMORY_ALLOCATION_VMEM_FREE, "MEMORY_ALLOCATION_VMEM_FREE"),
    ];
    let chosen = settings.operations(Domain::MemoryAllocation);
    allocations.retain(|(_, name)| chosen.keeps(name));
    let (dropped, owners, scratch) = Default::default();
    *INTAKE.lock() = Some(Intake { reader, dropped, owners, scratch, allocations });
}

/// Runs `work` with the catalogue, and the clock of the SDK's times.
pub(super) fn record(work: impl FnOnce(&mut Batch, &mut Catalogue, ClockId)) {
    static CLOCK: OnceLock<ClockId> = OnceLock::new();
    if owns_gpus() {
        devices::record(|batch| {
            let clock = *CLOCK.get_or_init(|| batch.kernel_clock(libc::CLOCK_BOOTTIME));
            work(batch, &mut CATALOGUE.lock(), clock);
        });
    }
}

/// # Safety
/// The SDK passes that many records.
pub(super) unsafe extern "C" fn take(
    _: Context,
    _: Buffer,
    headers: *const &Header,
    count: usize,
    _own: usize,
    dropped: u64,
) {
    record(|batch, catalogue, clock| {
        let mut intake = INTAKE.lock();
        let Some(intake) = intake.as_mut() else { return };
        let (mut unreadable, mut expected) = (0, 0);
        for place in 0..count {
            // SAFETY: as the caller promises.
            let reported = unsafe { intake.reader.read(headers.add(place).read()) };
            let was_expected =
                matches!(reported, Reported::Dispatch(_) | Reported::Copy(..) | Reported::TooShort);
            match intake.convert(batch, catalogue, reported) {
                Ok((span, lane, stream, work)) => {
                    batch.push(&activity(span, clock, lane, stream, work))
                }
                Err(Refusal::NotWanted) => continue,
                Err(Refusal::Unreadable) => unreadable += 1,
            }
            expected += u64::from(was_expected);
        }
        let newly_dropped = dropped.saturating_sub(std::mem::replace(&mut intake.dropped, dropped));
        batch.dropped(newly_dropped, "the buffer of rocprofiler-sdk was full");
        batch.dropped(unreadable, "their records from rocprofiler-sdk could not be read");
        launches::account_for(expected + newly_dropped);
    });
}

#[inline(always)]
pub(super) fn activity(
    span: Span,
    clock: ClockId,
    lane: LaneId,
    stream: Option<LaneId>,
    work: Work,
) -> Activity {
    let Span { start, end, thread: tid, correlation } = span;
    Activity { lane, stream, clock, start, end, tid, correlation, work }
}

impl Intake {
    #[inline(always)]
    fn convert(
        &mut self,
        batch: &mut Batch,
        catalogue: &mut Catalogue,
        reported: Reported,
    ) -> Result<(Span, LaneId, Option<LaneId>, Work), Refusal> {
        let mut find = |place| catalogue.device(batch, place).ok_or(Refusal::Unreadable);
        let (span, device, track, stream, work) = match reported {
            Reported::Dispatch(record) => {
                let (ticket, info) = (
                    Ticket::read(record.external).ok_or(Refusal::NotWanted)?,
                    &record.dispatch_info,
                );
                let device = find(Place::Agent(info.agent_id))?;
                let dispatch = Dispatch {
                    kernel: catalogue.kernel(batch, info.kernel_id),
                    number: info.dispatch_id,
                    grid: info.grid_size.map(u64::from),
                    group: info.workgroup_size,
                    private_bytes: info.private_segment_size,
                    group_bytes: info.group_segment_size,
                };
                (
                    record.span(),
                    device,
                    Track::Queue(info.queue_id),
                    ticket.stream,
                    Work::Kernel(dispatch),
                )
            }
            Reported::Copy(record, addresses) => {
                let ticket = Ticket::read(record.external).ok_or(Refusal::NotWanted)?;
                let (from, to) = (
                    find(Place::Agent(record.src_agent_id))?,
                    find(Place::Agent(record.dst_agent_id))?,
                );
                let name = launches::name_of_copy(record.operation);
                let (device, transfer) = transfer(name, [from, to], addresses, record.bytes);
                let track = Track::Copies { to_node: to.agent.logical_node, thread: ticket.thread };
                (record.span(), device, track, ticket.stream, Work::Copy(transfer))
            }
            Reported::Migration { span, from, to, address, bytes } => {
                let (device, transfer) =
                    transfer("PAGE_MIGRATE", [find(from)?, find(to)?], [address; 2], bytes);
                (span, device, Track::Migrations, 0, Work::Migration(transfer))
            }
            Reported::Allocation { span, operation, agent, address, bytes } => {
                let (agent, work) =
                    self.allocation(operation, agent, address, bytes).ok_or(Refusal::NotWanted)?;
                // What belongs to no agent is the host's.
                let device = find(Place::Agent(agent)).or_else(|_| find(Place::Node(0)))?;
                (span, device, Track::Allocations, 0, work)
            }
            Reported::Scratch { span, operation, agent, queue, bytes } => (
                span,
                find(Place::Agent(agent))?,
                Track::Scratch(queue),
                0,
                self.scratch(operation, queue, bytes),
            ),
            Reported::Nothing => return Err(Refusal::NotWanted),
            Reported::TooShort => return Err(Refusal::Unreadable),
        };
        Ok((
            span,
            catalogue.lane(batch, device, track),
            catalogue.stream(batch, device, stream),
            work,
        ))
    }

    fn allocation(
        &mut self,
        operation: i32,
        agent: Handle,
        address: u64,
        bytes: u64,
    ) -> Option<(Handle, Work)> {
        let (action, level) = match operation {
            abi::MEMORY_ALLOCATION_ALLOCATE => (MemoryAction::Allocate, MemoryLevel::Real),
            abi::MEMORY_ALLOCATION_VMEM_ALLOCATE => (MemoryAction::Allocate, MemoryLevel::Virtual),
            abi::MEMORY_ALLOCATION_VMEM_FREE => (MemoryAction::Release, MemoryLevel::Virtual),
            _ => (MemoryAction::Release, MemoryLevel::Real),
        };
        let owner = match action {
            MemoryAction::Allocate => *self.owners.entry(address).insert_entry(agent).get(),
            _ => self.owners.remove(&address).unwrap_or(agent),
        };
        let (_, name) = self.allocations.iter().find(|(kept, _)| *kept == operation)?;
        Some((
            owner,
            Work::Memory { name: devices::name(name.as_bytes()), action, level, address, bytes },
        ))
    }

    fn scratch(&mut self, operation: i32, queue: Handle, bytes: u64) -> Work {
        let (name, action) = match operation {
            abi::SCRATCH_MEMORY_ALLOC => ("SCRATCH_MEMORY_ALLOC", MemoryAction::Allocate),
            abi::SCRATCH_MEMORY_ASYNC_RECLAIM => {
                ("SCRATCH_MEMORY_ASYNC_RECLAIM", MemoryAction::Reclaim)
            }
            _ => ("SCRATCH_MEMORY_FREE", MemoryAction::Release),
        };
        let bytes = match action {
            MemoryAction::Allocate => *self.scratch.entry(queue).insert_entry(bytes).get(),
            _ => self.scratch.remove(&queue).unwrap_or(0),
        };
        Work::Memory {
            name: devices::name(name.as_bytes()),
            action,
            level: MemoryLevel::Scratch,
            address: 0,
            bytes,
        }
    }
}

/// With the device that it is shown on: a GPU, and of two the one that it goes to.
fn transfer(
    name: &str,
    [from, to]: [Known; 2],
    [from_address, to_address]: [u64; 2],
    bytes: u64,
) -> (Known, Transfer) {
    let name = devices::name(name.as_bytes());
    let transfer =
        Transfer { name, from: Some(from.id), to: Some(to.id), from_address, to_address, bytes };
    (if from.agent.is_gpu && !to.agent.is_gpu { from } else { to }, transfer)
}
