//! What one process knows of its objects of OpenCL. A forked child starts with nothing.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use rocprof_sys_recording::devices::{DeviceId, KernelId};

use super::commands::Command;
use super::device_clock::{DeviceClock, Rate};
use super::devices::Described;
use super::kernels::Kernel;
use super::memory::Allocation;
use super::queues::{List, Queue};
use super::waits::Event;
use crate::lock::Lock;
use crate::process::Process;
use crate::shelter;
use crate::wrappers::table::Table;

static STATE: AtomicPtr<State> = AtomicPtr::new(null_mut());

pub(super) struct State {
    process: usize,
    /// Taken outside the shelter, since no signal handler may call OpenCL. Its holder may stand still
    /// as the process ends, so it is never waited for in a batch. Nor is the driver called under it.
    pub(super) handles: Lock<Handles>,
    /// Taken only in a batch.
    pub(super) catalogue: Lock<Catalogue>,
    /// The low half counts the commands in flight, and the high half how often those were given up.
    pub(super) in_flight: AtomicU64,
}

/// What each command needs.
pub(super) struct Handles {
    /// A queue stays after its release, as its events may.
    pub(super) queues: Table<Queue>,
    /// The properties that the program gave, of the queues that have others.
    pub(super) lists: Table<List>,
    pub(super) kernels: Table<Kernel>,
    /// Those that the program holds.
    pub(super) events: Table<Event>,
    /// Those in flight, by correlation.
    pub(super) commands: Table<Command>,
    /// By the id of the device.
    pub(super) clocks: Table<DeviceClock>,
    pub(super) rate: Rate,
    /// Whether commands may have been called off.
    pub(super) has_failures: bool,
}

/// What is needed less often.
#[derive(Default)]
pub(super) struct Catalogue {
    pub(super) devices: BTreeMap<usize, Described>,
    pub(super) kernels: BTreeMap<(DeviceId, String), KernelId>,
    /// By handle, or by address if the memory is shared.
    pub(super) allocations: BTreeMap<usize, Allocation>,
    pub(super) queue_count: u64,
}

fn own_process() -> usize {
    Process::of_memory().map_or(0, |process| (&raw const *process).addr())
}

impl State {
    /// None if this process has made no use of it.
    pub(super) fn existing() -> Option<&'static Self> {
        // SAFETY: none is ever freed.
        unsafe { STATE.load(Ordering::Acquire).as_ref() }.filter(|it| it.process == own_process())
    }

    pub(super) fn get() -> Option<&'static Self> {
        let old = STATE.load(Ordering::Acquire);
        Self::existing().or_else(|| {
            let new = shelter::run(|| {
                Process::of_memory_or_new();
                Box::into_raw(Box::new(Self::new()))
            })?;
            // If another thread was first, its state is the one.
            let _ = STATE.compare_exchange(old, new, Ordering::AcqRel, Ordering::Acquire);
            Self::existing()
        })
    }

    fn new() -> Self {
        let handles = Handles {
            queues: Table::new(),
            lists: Table::new(),
            kernels: Table::new(),
            events: Table::new(),
            commands: Table::new(),
            clocks: Table::new(),
            rate: Rate::default(),
            has_failures: false,
        };
        Self {
            process: own_process(),
            handles: Lock::new(handles),
            catalogue: Lock::new(Catalogue::default()),
            in_flight: AtomicU64::new(0),
        }
    }
}

/// Runs `work` on the handles, if there are any.
pub(super) fn with_handles<T>(work: impl FnOnce(&mut Handles) -> Option<T>) -> Option<T> {
    work(&mut State::existing()?.handles.lock())
}
