//! Who waited for whom. All times are the job's nanoseconds.

use rocprof_sys_recording::probe::SiteId;
use rustc_hash::FxHashMap;

use super::names::NameId;

/// Stands for no site, where no call is open.
pub const NO_SITE: SiteId = SiteId::MAX;

/// Why a thread or a device stood still.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    LateSender,
    LateReceiver,
    Collective,
    Barrier,
    Lock,
    Condition,
    Semaphore,
    Futex,
    Join,
    Child,
    Task,
    SerialCode,
    DeviceBusy,
    DeviceIdle,
    Sleep,
    Timeout,
    Lost,
    Unknown,
}

impl Kind {
    /// Whether something else ended such a wait.
    pub fn has_a_cause(self) -> bool {
        !matches!(self, Self::Sleep | Self::Timeout | Self::Lost | Self::Unknown)
    }

    /// Its name in the JSON, which never changes, and in the text.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::LateSender => ("late_sender", "late sender"),
            Self::LateReceiver => ("late_receiver", "late receiver"),
            Self::Collective => ("collective", "imbalance at a collective"),
            Self::Barrier => ("barrier", "imbalance at a barrier"),
            Self::Lock => ("lock", "lock contention"),
            Self::Condition => ("condition", "condition variable"),
            Self::Semaphore => ("semaphore", "semaphore"),
            Self::Futex => ("futex", "future or other futex"),
            Self::Join => ("join", "join of a thread"),
            Self::Child => ("child", "child process"),
            Self::Task => ("task", "OpenMP task"),
            Self::SerialCode => ("serial_code", "OpenMP threads idle in serial code"),
            Self::DeviceBusy => ("device_busy", "host waits for a device"),
            Self::DeviceIdle => ("device_idle", "device idle"),
            Self::Sleep => ("sleep", "sleep"),
            Self::Timeout => ("timeout", "timed out"),
            Self::Lost => ("lost", "events missing"),
            Self::Unknown => ("unknown", "unknown cause"),
        }
    }
}

/// A thread or an activity, by its position in a [`Process`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Actor {
    Thread(u32),
    Activity(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// Its position among the parties.
    pub process: u32,
    pub actor: Actor,
}

impl Place {
    pub fn thread(process: usize, thread: usize) -> Self {
        Self { process: process as u32, actor: Actor::Thread(thread as u32) }
    }

    pub fn at(self, time: u64) -> Moment {
        Moment { place: self, time }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub place: Place,
    pub time: u64,
}

/// A call that can wait, or a part of one.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub start: u64,
    /// The time of its cause; without one, its start.
    pub ready: u64,
    pub end: u64,
    pub cause: Option<Place>,
    /// None if nothing held it up. With a kind and no cause, the path stays on its thread.
    pub kind: Option<Kind>,
    pub call: SiteId,
    /// The innermost function or region around it.
    pub caller: SiteId,
    /// Whether it began with polls, before its call.
    pub has_polled: bool,
}

impl Wait {
    /// It could not end before `cause`. The latest such is what it waited for.
    pub fn after(&mut self, cause: Moment, kind: Kind) {
        self.explain();
        let time = cause.time.min(self.end);
        if time > self.ready {
            (self.ready, self.cause, self.kind) = (time, Some(cause.place), Some(kind));
        }
    }

    /// What it needed is known.
    pub fn explain(&mut self) {
        self.kind.take_if(|kind| *kind == Kind::Unknown);
    }
}

#[derive(Default)]
pub struct Thread {
    pub index: u32,
    /// In order. They do not overlap.
    pub waits: Vec<Wait>,
    /// What made it.
    pub birth: Option<Moment>,
    /// The times of its first and its last event.
    pub life: Option<(u64, u64)>,
    /// Whether it ends with its last event.
    pub shows_its_end: bool,
    /// Of the main thread: whether it has left the process to the others, by `pthread_exit`.
    pub has_exited: bool,
    /// Whether it was waiting when its process ended.
    pub is_left_waiting: bool,
    /// The position of the wait that was looked up last.
    pub last_found: usize,
}

impl Thread {
    pub fn wait_ending_at(&mut self, time: u64) -> Option<&mut Wait> {
        // The next message of a channel is mostly a few calls further on.
        const NEARBY: usize = 16;
        let nearby =
            self.waits[self.last_found..].iter().take(NEARBY).position(|it| it.end == time);
        let search = || self.waits.partition_point(|wait| wait.end < time);
        self.last_found = nearby.map_or_else(search, |step| self.last_found + step);
        self.waits.get_mut(self.last_found).filter(|wait| wait.end == time)
    }
}

/// A kernel, a copy or another command of a device.
pub struct Activity {
    pub start: u64,
    pub name: NameId,
    /// Its position in [`Process::lanes`].
    pub lane: u32,
    /// The last of what it could not begin without.
    pub cause: Option<Moment>,
    /// If that is its launch: the call, and since when the device has had nothing to do.
    pub late_launch: Option<(Launch, u64)>,
}

#[derive(Clone, Copy)]
pub struct Launch {
    pub call: SiteId,
    pub caller: SiteId,
}

pub struct Lane {
    pub device: String,
    pub name: String,
}

/// A call that made a child process, or waited for one.
pub struct ChildCall {
    pub pid: Option<u32>,
    pub thread: usize,
    /// When a child was made at the latest.
    pub made: Option<(u64, u64)>,
    /// Its position among the waits of its thread.
    pub wait: Option<usize>,
}

#[derive(Default)]
pub struct Process {
    pub start: u64,
    pub end: u64,
    /// By index. The first is the main thread.
    pub threads: Vec<Thread>,
    /// In the order of their starts.
    pub activities: Vec<Activity>,
    pub lanes: Vec<Lane>,
    pub child_calls: Vec<ChildCall>,
    pub names: FxHashMap<SiteId, NameId>,
    pub calls_mpi: bool,
    /// Its calls of `MPI_Init` and `MPI_Finalize`: the thread, and the position among its waits.
    pub mpi_brackets: [Option<(usize, usize)>; 2],
    pub event_bytes: u64,
    pub has_samples: bool,
    pub has_functions: bool,
    pub lacks_activities: bool,
}

impl Process {
    pub fn position_of(&self, index: u32) -> Option<usize> {
        self.threads.binary_search_by_key(&index, |thread| thread.index).ok()
    }

    pub fn name(&self, site: SiteId) -> Option<NameId> {
        self.names.get(&site).copied()
    }
}

/// One process for each party.
pub type Graph = Vec<Process>;
