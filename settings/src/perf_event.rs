//! Asks the kernel for a [`Counter`], and says why it refused.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use crate::counter::{Counter, SOFTWARE};

/// The first version of `perf_event_attr`, which every kernel takes.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sampling: [u64; 2],
    read_format: u64,
    flags: u64,
    rest: [u64; 2],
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
        let mut attributes = Attributes {
            kind: self.kind,
            size: size_of::<Attributes>() as u32,
            config: self.config,
            read_format: WITH_TIMES_ENABLED_AND_RUNNING,
            flags: EXCLUDE_HYPERVISOR
                | unless(may_share, PINNED)
                | unless(self.in_user_mode, EXCLUDE_USER)
                | unless(self.in_kernel, EXCLUDE_KERNEL),
            ..Attributes::default()
        };
        // SAFETY: the structure has the size that it states, and a descriptor that comes back is ours.
        unsafe {
            let attributes = &raw mut attributes;
            match libc::syscall(libc::SYS_perf_event_open, attributes, 0, -1, -1, CLOSE_ON_EXEC) {
                ..0 => Err(io::Error::last_os_error()),
                descriptor => Ok(OwnedFd::from_raw_fd(descriptor as i32)),
            }
        }
    }

    /// The cause of an error of [`open`](Self::open), and its remedy.
    pub fn why_refused(&self, error: &io::Error) -> String {
        let paranoia = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
        let has_pmu = ["cpu", "cpu_core"]
            .iter()
            .any(|name| std::path::Path::new("/sys/bus/event_source/devices").join(name).exists());
        self.cause(error, paranoia.ok().and_then(|text| text.trim().parse().ok()), has_pmu)
    }

    fn cause(&self, error: &io::Error, paranoia: Option<i32>, has_pmu: bool) -> String {
        let needed = if self.in_kernel { 1 } else { 2 };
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
                if self.kind != SOFTWARE =>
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
            let cause = Counter::named(name).unwrap().cause(&error, paranoia, has_pmu);
            assert!(cause.contains(expected), "{name}: {cause}");
        }
    }
}
