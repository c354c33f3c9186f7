//! What can be measured for each region.

use crate::message::{closest, did_you_mean};
use crate::value::{Kind, Value, words};

/// What a component's raw values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// Nanoseconds, shown in `TIMING_UNITS`.
    Time,
    /// Bytes, shown in `MEMORY_UNITS`.
    Memory,
    /// A plain number.
    Count,
}

macro_rules! components {
    ($($variant:ident, $quantity:ident, $name:literal $(| $alias:literal)*, $description:literal;)+) => {
        /// A measurement that gets a profile of its own: its change from a region's entry to its exit.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Component {
            $(#[doc = $description] $variant,)+
        }

        impl Component {
            /// Every component.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The names that select it; the first names its files.
            pub fn names(self) -> &'static [&'static str] {
                match self {
                    $(Self::$variant => &[$name $(, $alias)*],)+
                }
            }

            /// What it measures.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => $description,)+
                }
            }

            /// What its raw values are.
            pub fn quantity(self) -> Quantity {
                match self {
                    $(Self::$variant => Quantity::$quantity,)+
                }
            }
        }
    };
}

components! {
    WallClock, Time, "wall_clock" | "real_clock" | "virtual_clock", "Real-clock timer (i.e. wall-clock timer)";
    TripCount, Count, "trip_count", "Number of calls";
    CpuClock, Time, "cpu_clock", "CPU time of the process, in user and kernel mode";
    ProcessCpuClock, Time, "process_cpu_clock", "CPU time of the process (the same as cpu_clock)";
    ThreadCpuClock, Time, "thread_cpu_clock", "CPU time of the thread, in user and kernel mode";
    UserClock, Time, "user_clock", "CPU time of the process in user mode";
    SystemClock, Time, "system_clock" | "sys_clock", "CPU time of the process in kernel mode";
    PeakRss, Memory, "peak_rss", "Growth of the peak resident memory of the process";
    PageRss, Memory, "page_rss", "Change of the resident memory of the process";
    VirtualMemory, Memory, "virtual_memory", "Change of the virtual memory of the process";
    MinorPageFaults, Count, "num_minor_page_faults" | "minor_page_faults", "Page faults of the thread that needed no I/O";
    MajorPageFaults, Count, "num_major_page_faults" | "major_page_faults", "Page faults of the thread that needed I/O";
    VoluntaryContextSwitches, Count, "voluntary_context_switch", "Times that the thread gave up the CPU to wait";
    PriorityContextSwitches, Count, "priority_context_switch", "Times that the thread was preempted";
    BlocksIn, Count, "num_io_in" | "io_in", "Blocks of 512 bytes that the thread read from storage";
    BlocksOut, Count, "num_io_out" | "io_out", "Blocks of 512 bytes that the thread wrote to storage";
    ReadChars, Memory, "read_char" | "rchar", "Bytes that the thread read through system calls";
    WrittenChars, Memory, "written_char" | "write_char" | "wchar", "Bytes that the thread wrote through system calls";
    ReadBytes, Memory, "read_bytes", "Bytes that the thread caused to be read from storage";
    WrittenBytes, Memory, "written_bytes" | "write_bytes", "Bytes that the thread caused to be written to storage";
    Counters, Count, "papi_array" | "papi_vector", "Each performance counter of PAPI_EVENTS, on the thread";
}

impl Component {
    /// The name of its files.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Whether the runtime has to read it at each entry and exit. The others follow from the events.
    pub fn is_read_at_run_time(self) -> bool {
        !matches!(self, Self::WallClock | Self::TripCount)
    }
}

/// The value of `TIMEMORY_COMPONENTS`: at least one component, each once, in the order given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Components(Vec<Component>);

impl std::ops::Deref for Components {
    type Target = [Component];

    fn deref(&self) -> &[Component] {
        &self.0
    }
}

impl Value for Components {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, remarks: &mut Vec<String>) -> Result<Self, String> {
        let mut chosen = Vec::new();
        for word in words(&text.to_ascii_lowercase()) {
            match Component::ALL.iter().find(|component| component.names().contains(&word)) {
                Some(component) if chosen.contains(component) => {}
                Some(&component) => chosen.push(component),
                None => {
                    let names = Component::ALL.iter().map(|component| component.name());
                    remarks.push(format!(
                        "the component '{word}' is unknown or not supported yet \
                         (rocprof-sys-avail -C lists those that are){}",
                        did_you_mean(closest(word, names))
                    ));
                }
            }
        }
        if chosen.is_empty() {
            chosen.push(Component::WallClock);
        }
        Ok(Self(chosen))
    }
}
