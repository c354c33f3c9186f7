//! Reads the records of any version, and refuses one that is shorter than it should be.

use std::collections::BTreeMap;

use crate::abi::{self, Handle, Header};
use crate::agents::{check_device, has_driver};
use crate::library::{Error, Sdk, Version};
use crate::services::{Buffer, Context};

/// Migrations whose start is kept until their end comes. The driver can lose an end.
const MOST_OPEN_MIGRATIONS: usize = 4096;

/// When something ran, in nanoseconds of `CLOCK_BOOTTIME`, and who asked for it; 0 if no one did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Span {
    pub start: u64,
    pub end: u64,
    pub thread: u32,
    pub correlation: u64,
}

/// How a record names an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Place {
    Agent(Handle),
    Node(u32),
}

/// What a record says.
#[allow(missing_docs)]
pub enum Activity<'a> {
    Dispatch(&'a abi::Dispatch),
    /// With the addresses that it is from and to, which are 0 before version 1.
    Copy(&'a abi::MemoryCopy, [u64; 2]),
    /// Or a release, which has no bytes and may have no agent.
    Allocation {
        span: Span,
        operation: i32,
        agent: Handle,
        address: u64,
        bytes: u64,
    },
    /// Most versions give no bytes.
    Scratch {
        span: Span,
        operation: i32,
        agent: Handle,
        queue: Handle,
        bytes: u64,
    },
    Migration {
        span: Span,
        from: Place,
        to: Place,
        address: u64,
        bytes: u64,
    },
    /// It is of a kind that was not asked for, or only the start of something.
    Nothing,
    TooShort,
}

/// Asks for kinds of records, and then knows them.
pub struct Reader {
    version: Version,
    /// The SDK's numbers, or 0.
    dispatch: u32,
    copy: u32,
    allocation: u32,
    scratch: u32,
    migration: u32,
    /// By address.
    migration_starts: BTreeMap<u64, u64>,
}

macro_rules! span {
    ($record:expr) => {
        Span {
            start: $record.start_timestamp,
            end: $record.end_timestamp,
            thread: $record.thread_id as u32,
            correlation: $record.correlation,
        }
    };
}

impl abi::Dispatch {
    /// When it ran, and who launched it.
    #[inline(always)]
    pub fn span(&self) -> Span {
        span!(self)
    }
}

impl abi::MemoryCopy {
    /// When it ran, and who asked for it.
    pub fn span(&self) -> Span {
        span!(self)
    }
}

impl Reader {
    /// One that has asked for nothing.
    pub fn new(version: Version) -> Self {
        let (dispatch, copy, allocation, scratch, migration, migration_starts) = Default::default();
        Self { version, dispatch, copy, allocation, scratch, migration, migration_starts }
    }

    /// Asks for `KERNEL_DISPATCH`, `MEMORY_COPY`, `MEMORY_ALLOCATION`, `SCRATCH_MEMORY` or, with any
    /// other name, the migration of pages.
    pub fn ask(
        &mut self,
        sdk: &Sdk,
        context: Context,
        buffer: Buffer,
        name: &str,
    ) -> Result<(), Error> {
        let (known, name) = match name {
            "KERNEL_DISPATCH" => (&mut self.dispatch, name),
            "MEMORY_COPY" => (&mut self.copy, name),
            "MEMORY_ALLOCATION" if self.version.0 >= abi::V0_6 => (&mut self.allocation, name),
            "MEMORY_ALLOCATION" => {
                return Err(Error::Lacks(self.version, format!("tracing of {name}")));
            }
            // It knows the queues only if it follows dispatches, and aborts at one that it does not know.
            "SCRATCH_MEMORY" if self.version.0 < abi::V0_5 && self.dispatch == 0 => {
                return Err(Error::Lacks(
                    self.version,
                    format!("tracing of {name} without KERNEL_DISPATCH"),
                ));
            }
            "SCRATCH_MEMORY" => (&mut self.scratch, name),
            _ if !has_driver() => return Err(Error::NoDriver),
            _ => {
                // The SDK aborts if it cannot open that.
                check_device()?;
                (
                    &mut self.migration,
                    if self.version.0 >= abi::V1 { "KFD_PAGE_MIGRATE" } else { "PAGE_MIGRATION" },
                )
            }
        };
        *known = sdk.record_kind(name)?;
        sdk.trace_records(context, *known, buffer)
    }

    /// # Safety
    /// The SDK has passed the header to the callback that is running.
    #[inline(always)]
    pub unsafe fn read<'a>(&mut self, header: &'a Header) -> Activity<'a> {
        if header.category != abi::BUFFER_CATEGORY_TRACING || header.kind == 0 {
            return Activity::Nothing;
        }
        let record = Record(header);
        let activity = match header.kind {
            kind if kind == self.dispatch => record.get().map(Activity::Dispatch),
            kind if kind == self.copy => {
                let addressed =
                    record.get::<abi::AddressedCopy>().filter(|_| self.version.0 >= abi::V1);
                let addresses = addressed.map_or([0; 2], |it| [it.src_address, it.dst_address]);
                record.get().map(|copy| Activity::Copy(copy, addresses))
            }
            kind if kind == self.allocation => self.allocation(record),
            kind if kind == self.scratch => self.scratch(record),
            kind if kind == self.migration => self.migration(record),
            _ => Some(Activity::Nothing),
        };
        activity.unwrap_or(Activity::TooShort)
    }

    fn allocation(&self, record: Record) -> Option<Activity<'static>> {
        macro_rules! read {
            ($type:ty) => {{
                let it: &$type = record.get()?;
                let (operation, agent, address) = (it.operation, it.agent_id, it.address);
                Activity::Allocation {
                    span: span!(it),
                    operation,
                    agent,
                    address,
                    bytes: it.allocation_size,
                }
            }};
        }
        Some(if self.version.0 >= abi::V1 {
            read!(abi::Allocation)
        } else {
            read!(abi::OldAllocation)
        })
    }

    fn scratch(&self, record: Record) -> Option<Activity<'static>> {
        macro_rules! read {
            ($type:ty, $bytes:expr) => {{
                let it: &$type = record.get()?;
                let (operation, agent, queue) = (it.operation, it.agent_id, it.queue_id);
                Activity::Scratch { span: span!(it), operation, agent, queue, bytes: $bytes }
            }};
        }
        const WORD: usize = abi::SCRATCH_BYTES / 8;
        Some(match self.version.0 {
            abi::V1.. => {
                read!(abi::Scratch, record.get::<[u64; WORD + 1]>().map_or(0, |it| it[WORD]))
            }
            abi::V0_6.. => read!(abi::OldScratch, 0),
            _ => read!(abi::OldestScratch, 0),
        })
    }

    fn migration(&mut self, record: Record) -> Option<Activity<'static>> {
        let migration = |start, end, (from, to), address: u64, past: u64| Activity::Migration {
            span: Span { start, end, thread: 0, correlation: 0 },
            from,
            to,
            address,
            bytes: past.saturating_sub(address),
        };
        Some(match self.version.0 {
            abi::V1.. => {
                let it: &abi::Migration = record.get()?;
                let places = (Place::Agent(it.src_agent), Place::Agent(it.dst_agent));
                migration(
                    it.start_timestamp,
                    it.end_timestamp,
                    places,
                    it.start_address,
                    it.end_address,
                )
            }
            abi::V0_6.. => {
                let it: &abi::MigrationEdge = record.get()?;
                if it.operation == abi::PAGE_MIGRATION_PAGE_MIGRATE_START {
                    if self.migration_starts.len() >= MOST_OPEN_MIGRATIONS {
                        self.migration_starts.clear();
                    }
                    self.migration_starts.insert(it.first_address, it.timestamp);
                }
                if it.operation != abi::PAGE_MIGRATION_PAGE_MIGRATE_END {
                    return Some(Activity::Nothing);
                }
                let start = self.migration_starts.remove(&it.first_address).unwrap_or(it.timestamp);
                let places = (Place::Agent(it.from_agent), Place::Agent(it.to_agent));
                migration(
                    start,
                    it.timestamp,
                    places,
                    it.first_address,
                    it.last_address.wrapping_add(1),
                )
            }
            _ => {
                let it: &abi::OldestMigration = record.get()?;
                if it.operation != abi::PAGE_MIGRATION_PAGE_MIGRATE {
                    return Some(Activity::Nothing);
                }
                let (places, past) = (
                    (Place::Node(it.from_node), Place::Node(it.to_node)),
                    it.last_address.wrapping_add(1),
                );
                migration(it.start_timestamp, it.end_timestamp, places, it.first_address, past)
            }
        })
    }
}

/// Only [`Reader::read`] makes one.
#[derive(Clone, Copy)]
struct Record<'a>(&'a Header);

impl<'a> Record<'a> {
    /// `T` holds only numbers.
    #[inline(always)]
    fn get<T>(self) -> Option<&'a T> {
        // SAFETY: a record begins with its size, and that many bytes of it are there.
        unsafe {
            (self.0.payload.read_unaligned() >= size_of::<T>() as u64)
                .then(|| &*self.0.payload.cast())
        }
    }
}
