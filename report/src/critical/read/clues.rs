//! What a thread's calls say about the causes of waits. It is kept only until its process is linked.

use rocprof_sys_recording::devices::Correlation;
use rocprof_sys_recording::facts::Fact;

use crate::critical::graph::{ChildCall, Kind, Launch};

/// A wait's position among those of its thread.
pub type WaitId = usize;
/// A [`TaskRun`]'s position among those of its thread.
pub type RunId = usize;
/// The region of OpenMP, and the number of a barrier in it.
pub type Meeting = (u64, u32);

/// Stands for the end of a region, in place of a barrier's number.
pub const END_OF_REGION: u32 = u32::MAX;

pub struct Release {
    pub object: u64,
    /// A moment before any thread that it wakes goes on. OpenMP tells of a release only afterwards.
    pub since: u64,
    pub time: u64,
}

/// What a wait is for.
pub enum Need {
    Object(u64, Kind),
    Condition {
        condition: u64,
        mutex: u64,
    },
    Barrier(u64),
    Thread(u64),
    Team(Meeting),
    /// The start of a region.
    Region(u64),
    /// That a task may run.
    Task(RunId),
    /// The end of the tasks that this one has created.
    Children(Option<RunId>),
    Descendants,
    /// One of the facts that await a device.
    Device(Fact),
}

/// A call that has made a thread.
pub struct Creation {
    pub handle: u64,
    pub start: u64,
    pub end: u64,
}

/// A task of OpenMP, or a part of one.
pub struct TaskRun {
    /// None for an implicit task, and for one that was not deferred.
    pub task: Option<u64>,
    pub is_resumed: bool,
    pub start: u64,
    pub end: u64,
}

pub struct TaskCreation {
    pub task: u64,
    pub time: u64,
    pub parent: Option<RunId>,
    /// Where its part of [`Clues::depends`] begins.
    pub first_depend: usize,
}

pub struct Launched {
    pub correlation: Correlation,
    pub launch: Launch,
    pub start: u64,
    /// For a call that also waits, its start.
    pub end: u64,
}

#[derive(Default)]
pub struct Clues {
    pub needs: Vec<(WaitId, Need)>,
    pub releases: Vec<Release>,
    pub creations: Vec<Creation>,
    pub child_calls: Vec<ChildCall>,
    /// The regions that it began, each with the time.
    pub regions: Vec<(u64, u64)>,
    /// When it had nothing more to do before each meeting.
    pub arrivals: Vec<(Meeting, u64)>,
    pub runs: Vec<TaskRun>,
    pub tasks: Vec<TaskCreation>,
    /// An address, and whether the task writes it.
    pub depends: Vec<(u64, bool)>,
    pub launches: Vec<Launched>,
    /// The later and the earlier.
    pub follows: Vec<(Correlation, Correlation)>,
    pub calls_mpi: bool,
    pub mpi_brackets: [Option<WaitId>; 2],
}
