//! What the calls of each site mean for the path.

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{Site, SiteKind};
use rocprof_sys_settings::Category;
use rustc_hash::FxHashMap;

use super::graph::Kind;

/// The roles of the sites below this are found without hashing.
const DENSE_SITES: SiteId = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An instrumented function or loop.
    Code,
    Region,
    /// A construct of OpenMP that only holds the program's code.
    Construct,
    /// The start or the end of a thread.
    Life,
    /// Any other call of a library. Its facts say whether it concerns a device.
    Library,
    Sleep,
    /// It waits for something that is not recorded.
    Input,
    /// It waits until its object is released.
    Acquire(Kind),
    Release,
    /// It releases its second object, and waits for both.
    Condition,
    Barrier,
    Create,
    Join,
    Fork,
    Reap,
    /// It makes a child, and waits for it.
    System,
    Mpi,
    MpiProbe,
    /// It waits for other ranks, and nothing records for which of their calls.
    MpiUnmatched,
    /// 0 for `MPI_Init`, and 1 for `MPI_Finalize`.
    MpiBracket(u8),
    Parallel,
    ImplicitTask,
    Task,
    ResumedTask,
    TeamBarrier,
    Taskwait,
    Taskgroup,
    /// It waits for a lock of OpenMP.
    Guard,
    /// The block that follows such a wait.
    Guarded,
    Unguard,
}

impl Role {
    /// Whether the program's own code runs in it.
    pub fn holds_code(self) -> bool {
        use Role::*;
        matches!(
            self,
            Code | Region | Construct | Life | ImplicitTask | Task | ResumedTask | Guarded
        )
    }

    fn of(site: &Site) -> Self {
        let is = |category: Category| site.category == category.name();
        match site.kind {
            SiteKind::Region => Self::Region,
            SiteKind::Wrapped if is(Category::KOKKOS) => Self::Region,
            SiteKind::Wrapped if is(Category::MPI) => Self::of_mpi(&site.name),
            SiteKind::Wrapped if is(Category::OMPT) => Self::of_openmp(&site.name),
            SiteKind::Wrapped if is(Category::PTHREAD) => Self::of_threads(&site.name),
            SiteKind::Wrapped if is(Category::SYSTEM) => Self::of_system(&site.name),
            SiteKind::Wrapped => Self::Library,
            _ => Self::Code,
        }
    }

    fn of_mpi(name: &str) -> Self {
        match name {
            "MPI_Init" | "MPI_Init_thread" => Self::MpiBracket(0),
            "MPI_Finalize" => Self::MpiBracket(1),
            "MPI_Probe" | "MPI_Mprobe" | "MPI_Iprobe" | "MPI_Improbe" => Self::MpiProbe,
            _ if needs_other_ranks(name.trim_start_matches("MPI_")) => Self::MpiUnmatched,
            _ => Self::Mpi,
        }
    }

    fn of_openmp(name: &str) -> Self {
        match name.trim_start_matches("omp ") {
            "parallel" | "teams" => Self::Parallel,
            "implicit task" => Self::ImplicitTask,
            "task" => Self::Task,
            "task resumed" => Self::ResumedTask,
            "barrier" => Self::TeamBarrier,
            "taskwait" => Self::Taskwait,
            "taskgroup wait" => Self::Taskgroup,
            "critical wait" | "ordered wait" | "set lock" => Self::Guard,
            "critical" | "ordered" => Self::Guarded,
            "unset lock" => Self::Unguard,
            name if name.starts_with("target") => Self::Library,
            _ => Self::Construct,
        }
    }

    fn of_threads(name: &str) -> Self {
        let ends = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        match name {
            "thread start" | "thread end" => Self::Life,
            "pthread_barrier_wait" => Self::Barrier,
            "futex wait" => Self::Acquire(Kind::Futex),
            _ if ends(&["unlock", "signal", "broadcast", "post", "wake"]) => Self::Release,
            _ if ends(&["create"]) => Self::Create,
            _ if ends(&["join", "join_np"]) => Self::Join,
            _ if ends(&["sleep"]) => Self::Sleep,
            _ if name.contains("try") => Self::Library,
            _ if ends(&["lock"]) => Self::Acquire(Kind::Lock),
            _ if name.starts_with("sem_") => Self::Acquire(Kind::Semaphore),
            _ if ends(&["wait"]) => Self::Condition,
            _ => Self::Library,
        }
    }

    fn of_system(name: &str) -> Self {
        match name {
            "fork" | "_Fork" | "vfork" | "posix_spawn" | "posix_spawnp" | "popen" => Self::Fork,
            "wait" | "waitpid" | "wait3" | "wait4" | "waitid" | "pclose" => Self::Reap,
            "system" => Self::System,
            _ if name.ends_with("sleep") => Self::Sleep,
            _ => Self::Input,
        }
    }
}

/// Whether a call of `site` lasts until it has a lock.
pub fn waits_for_a_lock(site: &Site) -> bool {
    matches!(Role::of(site), Role::Acquire(Kind::Lock) | Role::Guard)
}

/// Whether a call of `site` sleeps, or waits for input or for a sign from another thread.
pub fn waits_for_work(site: &Site) -> bool {
    use Role::*;
    matches!(Role::of(site), Sleep | Input | Condition | Acquire(Kind::Semaphore | Kind::Futex))
}

/// Whether the program's own code runs in a call of `site`.
pub fn holds_code(site: &Site) -> bool {
    Role::of(site).holds_code()
}

/// Whether a function of MPI makes a communicator or a window, synchronises a window, or is a
/// collective one of files.
fn needs_other_ranks(name: &str) -> bool {
    const BEGINNINGS: &str = "Comm_dup Comm_split Comm_create Comm_accept Comm_connect Comm_spawn \
        Comm_join Comm_disconnect Cart_ Graph_ Dist_graph_ Intercomm_ Win_create Win_allocate Win_free \
        Win_fence Win_start Win_complete Win_wait Win_lock File_open File_close File_sync File_set_view";
    let is_collective = ["_all", "_ordered", "_end"].iter().any(|end| name.ends_with(end));
    BEGINNINGS.split(' ').any(|beginning| name.starts_with(beginning))
        || is_collective && (name.starts_with("File_read") || name.starts_with("File_write"))
}

#[derive(Default)]
pub struct Roles {
    dense: Vec<Role>,
    others: FxHashMap<SiteId, Role>,
}

impl Roles {
    pub fn new(recording: &Recording) -> Self {
        let mut this = Self::default();
        let roles = recording.sites().map(|site| (site.id, Role::of(site)));
        for (site, role) in roles.filter(|(_, role)| *role != Role::Code) {
            if site < DENSE_SITES {
                this.dense.resize(this.dense.len().max(site as usize + 1), Role::Code);
                this.dense[site as usize] = role;
            } else {
                this.others.insert(site, role);
            }
        }
        this
    }

    #[inline(always)]
    pub fn of(&self, site: SiteId) -> Role {
        match self.dense.get(site as usize) {
            Some(&role) => role,
            None if site < DENSE_SITES => Role::Code,
            None => self.others.get(&site).copied().unwrap_or(Role::Code),
        }
    }
}
