//! Reads the memory, CPU time, I/O and network traffic of the process, and the CPUs' frequencies.

use std::sync::atomic::Ordering::Relaxed;

use rocprof_sys_recording::metrics::{Metric, ProcessMetric, Reading, Unit};
use rocprof_sys_recording::records::{self, Note};

use super::of_thread::LATEST_PEAK;
use super::sources::{self, Traffic, number};
use crate::process::Process;
use crate::{clock, components, mapping, own_io, threads};

/// In the order of the values. Those of the network and the CPUs follow.
const ALWAYS: [(&str, &str, Unit); 11] = [
    ("CPU Memory Usage", "process_page_fault", Unit::Bytes),
    ("CPU Virtual Memory Usage", "process_virtual_memory", Unit::Bytes),
    ("CPU Peak Memory", "process_memory_hwm", Unit::Bytes),
    ("CPU Context Switches", "process_context_switch", Unit::Count),
    ("CPU Page Faults", "process_page_fault", Unit::Count),
    ("CPU User Time", "process_user_cpu_time", Unit::Nanoseconds),
    ("CPU Kernel Time", "process_kernel_cpu_time", Unit::Nanoseconds),
    ("I/O Read", "process_sampling", Unit::Bytes),
    ("I/O Written", "process_sampling", Unit::Bytes),
    ("Storage Read", "process_sampling", Unit::Bytes),
    ("Storage Written", "process_sampling", Unit::Bytes),
];
/// The place of the peak memory among those.
const PEAK: usize = 2;
const OF_AN_INTERFACE: [(&str, Unit); 4] = [
    ("Received", Unit::Bytes),
    ("Packets Received", Unit::Count),
    ("Sent", Unit::Bytes),
    ("Packets Sent", Unit::Count),
];

pub(super) struct Gauges {
    process: &'static Process,
    background_tid: Option<u32>,
    /// What that thread has read; all of it is the runtime's.
    read_in_background: u64,
    /// The same for the threads that went before it.
    read_by_predecessors: u64,
    /// The names of the interfaces; an empty one is the sum of all but the loopback.
    interfaces: Vec<String>,
    traffic: Traffic,
    cpus: Vec<u32>,
    /// The first values of the I/O, which counts from the first reading.
    origins: [Option<u64>; 4],
    /// Whether the peak of `getrusage` is this program's, and not that of one before the `exec`.
    has_own_peak: bool,
    latest: Vec<Option<u64>>,
}

impl Gauges {
    pub(super) fn new(process: &'static Process) -> Self {
        Self {
            process,
            background_tid: None,
            read_in_background: 0,
            read_by_predecessors: 0,
            interfaces: Vec::new(),
            traffic: Traffic::default(),
            cpus: Vec::new(),
            origins: [None; 4],
            has_own_peak: false,
            latest: Vec::new(),
        }
    }

    /// How many metrics there are; 0 before the first reading.
    pub(super) fn count(&self) -> u32 {
        self.latest.len() as u32
    }

    pub(super) fn enter_background(&mut self) {
        self.background_tid.get_or_insert_with(threads::own_tid);
    }

    pub(super) fn leave_background(&mut self) {
        let io = sources::read("/proc/thread-self/io");
        self.read_by_predecessors += number(&io, "rchar").map_or(0, |read| read + io.len() as u64);
        (self.background_tid, self.read_in_background) = (None, 0);
    }

    fn is_in_background(&self) -> bool {
        self.background_tid == Some(threads::own_tid())
    }

    fn read(&self, path: &str) -> String {
        let text = sources::read(path);
        if !self.is_in_background() {
            own_io::note_read(text.len());
        }
        text
    }

    /// Settles which interfaces and CPUs there are, and writes the names of the metrics.
    fn describe(&mut self) {
        let settings = &self.process.session.settings;
        let mut notes = Vec::new();
        let network = self.read("/proc/thread-self/net/dev");
        for name in &settings.network_interface {
            if sources::interfaces(&network).all(|(other, _)| other != name) {
                notes.push(format!(
                    "There is no network interface '{name}' (ROCPROFSYS_NETWORK_INTERFACE); \
                     /proc/net/dev lists those there are."
                ));
            } else if !self.interfaces.contains(name) {
                self.interfaces.push(name.clone());
            }
        }
        self.interfaces.extend(settings.network_interface.is_empty().then(String::new));
        if settings.samples_frequencies() {
            let cpuinfo = self.read("/proc/cpuinfo");
            let cpus = sources::frequencies(&cpuinfo).map(|(cpu, _)| cpu);
            self.cpus = cpus.filter(|&cpu| settings.samples_frequency_of(cpu)).collect();
            if self.cpus.is_empty() {
                notes.push(
                    "/proc/cpuinfo has the frequency of no CPU in ROCPROFSYS_SAMPLING_CPUS.".into(),
                );
            }
        }

        let mut metrics = Vec::from(ALWAYS.map(|(name, of, unit)| Metric::new(name, of, unit)));
        for name in &self.interfaces {
            let which = if name.is_empty() { String::new() } else { format!(" [{name}]") };
            metrics.extend(OF_AN_INTERFACE.map(|(what, unit)| {
                Metric::new(format!("Network {what}{which}"), "process_sampling", unit)
            }));
        }
        metrics.extend(self.cpus.iter().map(|cpu| {
            Metric::new(format!("CPU Frequency [{cpu}]"), "cpu_frequency", Unit::Kilohertz)
        }));
        self.latest = vec![None; metrics.len()];
        let metrics: Vec<_> = metrics.into_iter().map(|metric| ProcessMetric { metric }).collect();
        let notes: Vec<_> = notes.into_iter().map(|text| Note { text }).collect();
        let mut blocks = Vec::new();
        records::append_block(&metrics, &mut blocks);
        records::append_block(&notes, &mut blocks);
        self.process.append(&blocks);
    }

    /// The values that have changed since the last one.
    pub(super) fn reading(&mut self, with_traffic: bool) -> Reading {
        if self.latest.is_empty() {
            self.describe();
        }
        let time = clock::now();
        let mut values = Vec::from(self.memory_and_time());
        if with_traffic {
            values.extend(self.io().into_iter().zip(&mut self.origins).map(|(value, origin)| {
                let change = value?.wrapping_sub(*origin.get_or_insert(value?));
                Some(change.cast_signed().max(0).cast_unsigned())
            }));
            values.extend(self.network());
        }
        values.resize(self.latest.len() - self.cpus.len(), None);
        values.extend(self.frequencies());
        let changes =
            (0..).zip(values).zip(&mut self.latest).filter_map(|((index, value), latest)| {
                value
                    .filter(|&value| latest.replace(value) != Some(value))
                    .map(|value| (index, value))
            });
        Reading { time, changes: changes.collect() }
    }

    fn memory_and_time(&mut self) -> [Option<u64>; 7] {
        let pages = self.read("/proc/thread-self/statm");
        let [size, resident] = [0, 1].map(|column| {
            Some(pages.split(' ').nth(column)?.parse::<u64>().ok()? * mapping::PAGE as u64)
        });
        let usage = components::usage(libc::RUSAGE_SELF);
        let reported = Some(usage.ru_maxrss.cast_unsigned() * 1024);
        let peak = if self.has_own_peak {
            reported
        } else {
            number(&self.read(sources::STATUS), "VmHWM").map(|kilobytes| kilobytes * 1024)
        };
        self.has_own_peak = peak >= reported;
        // The kernel counts pages in batches, and so its peak can lag behind.
        let peak = peak.max(resident).max(self.latest[PEAK]);
        peak.inspect(|&peak| LATEST_PEAK.store(peak, Relaxed));
        let ns = |time: libc::timeval| time.tv_sec * 1_000_000_000 + time.tv_usec * 1000;
        let [switches, faults, user, kernel] = [
            usage.ru_nvcsw + usage.ru_nivcsw,
            usage.ru_minflt + usage.ru_majflt,
            ns(usage.ru_utime),
            ns(usage.ru_stime),
        ]
        .map(|value| Some(value.cast_unsigned()));
        [resident, size, peak, switches, faults, user, kernel]
    }

    /// The first two are less the runtime's own, and may wrap: only their changes mean something.
    fn io(&mut self) -> [Option<u64>; 4] {
        let [own_read, own_written] = own_io::totals();
        let io = self.read("/proc/self/io");
        if let Some(tid) = self.background_tid
            && let Some(read) = number(&self.read(&format!("/proc/self/task/{tid}/io")), "rchar")
        {
            // The first file did not count the reading of itself.
            let since = if self.is_in_background() { io.len() as u64 } else { 0 };
            self.read_in_background = read.saturating_sub(since);
        }
        let own =
            [own_read + self.read_in_background + self.read_by_predecessors, own_written, 0, 0];
        let lines = ["rchar", "wchar", "read_bytes", "write_bytes"];
        std::array::from_fn(|index| Some(number(&io, lines[index])?.wrapping_sub(own[index])))
    }

    fn network(&mut self) -> Vec<Option<u64>> {
        let text = self.read("/proc/thread-self/net/dev");
        let totals = self.traffic.update(&text, &self.interfaces).iter();
        totals.flat_map(|total| total.map_or([None; 4], |total| total.map(Some))).collect()
    }

    fn frequencies(&self) -> Vec<Option<u64>> {
        // A virtual machine has no `cpufreq`.
        let cpuinfo = std::cell::LazyCell::new(|| {
            sources::frequencies(&self.read("/proc/cpuinfo")).collect::<Vec<_>>()
        });
        let of = |&cpu: &u32| {
            let path = format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq");
            let listed = || Some(cpuinfo.iter().find(|(other, _)| *other == cpu)?.1);
            self.read(&path).trim().parse().ok().or_else(listed)
        };
        self.cpus.iter().map(of).collect()
    }
}
