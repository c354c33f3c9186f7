//! What the slices of OpenMP stand for, and their names.

macro_rules! constructs {
    ($($construct:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Construct {
            $($construct,)*
        }

        pub(super) const NAMES: &[&str] = &[$(concat!("omp ", $name),)*];
    };
}

constructs! {
    Parallel = "parallel",
    Teams = "teams",
    ImplicitTask = "implicit task",
    Loop = "loop",
    Sections = "sections",
    Single = "single",
    Workshare = "workshare",
    Distribute = "distribute",
    Taskloop = "taskloop",
    Scope = "scope",
    Masked = "masked",
    Task = "task",
    ResumedTask = "task resumed",
    Barrier = "barrier",
    Taskwait = "taskwait",
    TaskgroupWait = "taskgroup wait",
    CriticalWait = "critical wait",
    Critical = "critical",
    OrderedWait = "ordered wait",
    Ordered = "ordered",
    SetLock = "set lock",
    UnsetLock = "unset lock",
    Target = "target",
    TargetEnterData = "target enter data",
    TargetExitData = "target exit data",
    TargetUpdate = "target update",
    TargetSubmit = "target submit",
    TargetAllocate = "target allocate",
    TargetFree = "target free",
    CopyToDevice = "target copy to device",
    CopyFromDevice = "target copy from device",
}

impl Construct {
    /// Whether it begins and ends within one call of a function. The call that ends it is often that
    /// function's tail call, which comes after the function's own end.
    pub(super) fn is_block(self) -> bool {
        matches!(self, Self::Single | Self::Masked | Self::Critical | Self::Ordered)
    }

    pub(super) fn is_target(self) -> bool {
        matches!(
            self,
            Self::Target | Self::TargetEnterData | Self::TargetExitData | Self::TargetUpdate
        )
    }

    pub(super) fn is_wait(self) -> bool {
        use Construct::{Barrier, CriticalWait, OrderedWait, TaskgroupWait, Taskwait};
        matches!(self, Barrier | Taskwait | TaskgroupWait | CriticalWait | OrderedWait)
    }

    pub(super) fn is_task(self) -> bool {
        matches!(self, Self::Task | Self::ResumedTask)
    }

    /// Whether a team shares it. It then holds no barrier, and no other such construct.
    pub(super) fn is_shared_work(self) -> bool {
        matches!(self, Self::Loop | Self::Sections | Self::Single | Self::Workshare)
    }
}
