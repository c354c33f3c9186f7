//! Asks the kernel for a [`Counter`], and says why it refused.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use rustix::fs::{self, Mode, OFlags};

use crate::counter::{Counter, SOFTWARE};

/// The fields of `perf_event_attr` that we set.
#[derive(Clone, Copy)]
pub struct PerfEvent {
    /// Its `type`.
    pub kind: u32,
    /// Which event of that type.
    pub config: u64,
    /// The period of its overflows, or their frequency if the flags say so; 0 to count only.
    pub pace: u64,
    /// What a `read` gives besides the count.
    pub read_format: u64,
    /// The bit fields.
    pub flags: u64,
}

impl PerfEvent {
    /// Calls `perf_event_open` for a thread; 0 is the calling one. Safe in a signal handler.
    pub fn open(self, tid: u32, open_flags: usize) -> io::Result<OwnedFd> {
        /// The first version of `perf_event_attr`, which every kernel takes.
        #[repr(C)]
        struct Attributes {
            kind: u32,
            size: u32,
            config: u64,
            pace: u64,
            sample_type: u64,
            read_format: u64,
            flags: u64,
            rest: [u64; 2],
        }
        let Self { kind, config, pace, read_format, flags } = self;
        let (size, sample_type, rest) = (size_of::<Attributes>() as u32, 0, [0; 2]);
        let mut attributes =
            Attributes { kind, size, config, pace, sample_type, read_format, flags, rest };
        // SAFETY: the structure has the size that it states, and a descriptor that comes back is ours.
        unsafe {
            let attributes = &raw mut attributes;
            match libc::syscall(libc::SYS_perf_event_open, attributes, tid, -1, -1, open_flags) {
                ..0 => Err(io::Error::last_os_error()),
                descriptor => Ok(OwnedFd::from_raw_fd(descriptor as i32)),
            }
        }
    }
}

const PINNED: u64 = 1 << 2;
const EXCLUDE_USER: u64 = 1 << 4;
const EXCLUDE_KERNEL: u64 = 1 << 5;
const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
const WITH_TIMES_ENABLED_AND_RUNNING: u64 = 0b11;
const CLOSE_ON_EXEC: usize = 1 << 3;

impl Counter {
    /// Starts counting on the calling thread. Safe in a signal handler.
    ///
    /// A `read` gives the count, and the nanoseconds for which it was wanted and had the hardware.
    /// One that may not share the hardware and finds none free reads as an empty file.
    pub fn open(&self, may_share: bool) -> io::Result<OwnedFd> {
        let unless = |condition: bool, flag: u64| if condition { 0 } else { flag };
        let event = PerfEvent {
            kind: self.kind,
            config: self.config,
            pace: 0,
            read_format: WITH_TIMES_ENABLED_AND_RUNNING,
            flags: EXCLUDE_HYPERVISOR
                | unless(may_share, PINNED)
                | unless(self.in_user_mode, EXCLUDE_USER)
                | unless(self.in_kernel, EXCLUDE_KERNEL),
        };
        event.open(0, CLOSE_ON_EXEC)
    }

    /// The cause of an error of [`open`](Self::open), and its remedy.
    pub fn why_refused(&self, error: &io::Error) -> String {
        PerfEvent::why_refused(self.kind, self.in_kernel, error)
    }
}

impl PerfEvent {
    /// The cause of an error of [`open`](Self::open) for an event of this `kind`, and its remedy.
    pub fn why_refused(kind: u32, in_kernel: bool, error: &io::Error) -> String {
        // Unlike `std::fs`, these calls are no cancellation points.
        let (path, mut text) = (c"/proc/sys/kernel/perf_event_paranoid", [0; 16]);
        let file = fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        let length = file.and_then(|file| rustix::io::read(file, &mut text)).unwrap_or(0);
        let paranoia = String::from_utf8_lossy(&text[..length]).trim().parse().ok();
        let has_pmu = ["cpu", "cpu_core"]
            .iter()
            .any(|name| fs::stat(format!("/sys/bus/event_source/devices/{name}")).is_ok());
        Self::cause((kind, in_kernel), error, paranoia, has_pmu)
    }

    fn cause(
        (kind, in_kernel): (u32, bool),
        error: &io::Error,
        paranoia: Option<i32>,
        has_pmu: bool,
    ) -> String {
        let needed = if in_kernel { 1 } else { 2 };
        match (error.raw_os_error().unwrap_or(0), paranoia) {
            (libc::EACCES | libc::EPERM, Some(level)) if level > needed => format!(
                "kernel.perf_event_paranoid is {level}, and must be {needed} or less for a user \
                 without CAP_PERFMON"
            ),
            (libc::EACCES | libc::EPERM, _) => "a security policy forbids perf_event_open; in a \
                                                container, add the capability PERFMON"
                .into(),
            (libc::ENOSYS, _) => "this kernel or sandbox has no perf_event_open".into(),
            (libc::EMFILE | libc::ENFILE, _) => {
                "no file descriptor is free; raise ulimit -n".into()
            }
            (libc::EBUSY, _) => "another program has the hardware counters to itself".into(),
            (libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::EINVAL, _)
                if kind != SOFTWARE =>
            {
                if has_pmu {
                    "this CPU has no such event; rocprof-sys-avail -H -A lists those it has".into()
                } else {
                    "this machine has no hardware counters (PMU), as is usual in a virtual machine; \
                     rocprof-sys-avail -H -A lists the software events"
                        .into()
                }
            }
            _ => format!("perf_event_open failed: {}", error.kind()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_names_its_cause() {
        for (name, code, paranoia, has_pmu, expected) in [
            ("cycles", libc::EACCES, Some(4), true, "paranoid is 4, and must be 2 or less"),
            ("cs", libc::EACCES, Some(2), true, "paranoid is 2, and must be 1 or less"),
            ("cycles", libc::EPERM, Some(2), true, "security policy"),
            ("cycles", libc::ENOENT, Some(2), false, "no hardware counters"),
            ("LLC-loads", libc::ENOENT, Some(2), true, "no such event"),
            ("faults", libc::ENOSYS, None, false, "has no perf_event_open"),
        ] {
            let error = io::Error::from_raw_os_error(code);
            let Counter { kind, in_kernel, .. } = Counter::named(name).unwrap();
            let cause = PerfEvent::cause((kind, in_kernel), &error, paranoia, has_pmu);
            assert!(cause.contains(expected), "{name}: {cause}");
        }
    }
}
