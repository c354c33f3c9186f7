//! The kernel's generic performance counters, and whether this machine offers each.

use std::os::fd::{FromRawFd, OwnedFd};

/// An event of `perf_event_open`.
pub(super) struct Counter {
    /// After `PERF_COUNT_`.
    pub name: &'static str,
    pub summary: &'static str,
    kind: u32,
    number: u64,
}

const fn hardware(number: u64, name: &'static str, summary: &'static str) -> Counter {
    Counter { name, summary, kind: 0, number }
}

const fn software(number: u64, name: &'static str, summary: &'static str) -> Counter {
    Counter { name, summary, kind: 1, number }
}

pub(super) const COUNTERS: &[Counter] = &[
    hardware(0, "HW_CPU_CYCLES", "Cycles"),
    hardware(1, "HW_INSTRUCTIONS", "Instructions retired"),
    hardware(2, "HW_CACHE_REFERENCES", "Accesses to the last cache"),
    hardware(3, "HW_CACHE_MISSES", "Misses in the last cache"),
    hardware(4, "HW_BRANCH_INSTRUCTIONS", "Branches retired"),
    hardware(5, "HW_BRANCH_MISSES", "Branches mispredicted"),
    hardware(6, "HW_BUS_CYCLES", "Bus cycles"),
    hardware(7, "HW_STALLED_CYCLES_FRONTEND", "Cycles stalled in the front end"),
    hardware(8, "HW_STALLED_CYCLES_BACKEND", "Cycles stalled in the back end"),
    hardware(9, "HW_REF_CPU_CYCLES", "Cycles at the nominal frequency"),
    software(0, "SW_CPU_CLOCK", "The CPU's timer"),
    software(1, "SW_TASK_CLOCK", "CPU time of the thread"),
    software(2, "SW_PAGE_FAULTS", "Page faults"),
    software(3, "SW_CONTEXT_SWITCHES", "Context switches"),
    software(4, "SW_CPU_MIGRATIONS", "Moves to another CPU"),
    software(5, "SW_PAGE_FAULTS_MIN", "Page faults that needed no I/O"),
    software(6, "SW_PAGE_FAULTS_MAJ", "Page faults that needed I/O"),
];

/// The first version of `perf_event_attr`, which every kernel takes.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    number: u64,
    sampling: [u64; 3],
    flags: u64,
    rest: [u64; 2],
}

/// Whether this user may count it in user mode.
pub(super) fn can_be_opened(counter: &Counter) -> bool {
    const DISABLED: u64 = 1;
    const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 0b11 << 5;
    let mut attributes = Attributes {
        kind: counter.kind,
        size: size_of::<Attributes>() as u32,
        number: counter.number,
        flags: DISABLED | EXCLUDE_KERNEL_AND_HYPERVISOR,
        ..Attributes::default()
    };
    // SAFETY: the structure has the size that it states, and a descriptor that comes back is ours.
    unsafe {
        let descriptor =
            libc::syscall(libc::SYS_perf_event_open, &raw mut attributes, 0, -1, -1, 0usize);
        (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32)).is_some()
    }
}
