//! Reads the memory, CPU time, I/O and network traffic of the process, and the CPUs' frequencies.

use std::sync::atomic::Ordering::Relaxed;

use rocprof_sys_recording::metrics::{Metric, ProcessMetric, Reading, Unit};
use rocprof_sys_recording::records::{self, Note};
use rocprof_sys_settings::Settings;

use super::of_gpus::OfGpus;
use super::of_thread::LATEST_PEAK;
use super::sources::{self, Traffic, number};
use crate::process::Process;
use crate::{clock, components, mapping, own_io, threads};

/// How long readings stay in memory, where a `SIGKILL` loses them.
const WRITE_EVERY_NS: u64 = 500_000_000;
/// I/O, network traffic and GPUs cost most of a reading. Unless a rate is given, they wait this long.
const TRAFFIC_EVERY_NS: u64 = 100_000_000;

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

pub(crate) struct OfProcess {
    process: &'static Process,
    /// These five are by `CLOCK_MONOTONIC`.
    from_ns: u64,
    until_ns: u64,
    due_ns: u64,
    written_ns: u64,
    traffic_due_ns: u64,
    period_ns: u64,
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
    gpus: OfGpus,
    latest: Vec<Option<u64>>,
    /// In ticks. No later reading has an earlier time.
    latest_time: u64,
    unwritten: Vec<Reading>,
}

impl OfProcess {
    pub(crate) fn new(process: &'static Process) -> Self {
        let settings = &process.session.settings;
        let now_ns = clock::kernel_ns(libc::CLOCK_MONOTONIC);
        let from_ns = now_ns + settings.process_sampling_delay.as_nanos() as u64;
        let seconds = match settings.process_sampling_duration {
            ..0.0 => settings.sampling_duration.as_secs_f64(),
            seconds => seconds,
        };
        let length_ns = if seconds > 0.0 { (seconds * 1e9) as u64 } else { u64::MAX };
        let period_ns = (1e9 / frequency(settings)) as u64;
        let shortest_ns = if settings.process_sampling_freq > 0.0 { 0 } else { TRAFFIC_EVERY_NS };
        let mut metrics = Self {
            process,
            from_ns,
            until_ns: if super::is_wanted(settings) {
                from_ns.saturating_add(length_ns)
            } else {
                0
            },
            due_ns: from_ns,
            written_ns: now_ns,
            traffic_due_ns: 0,
            period_ns,
            background_tid: None,
            read_in_background: 0,
            read_by_predecessors: 0,
            interfaces: Vec::new(),
            traffic: Traffic::default(),
            cpus: Vec::new(),
            origins: [None; 4],
            has_own_peak: false,
            gpus: OfGpus::new(process, from_ns, period_ns.max(shortest_ns)),
            latest: Vec::new(),
            latest_time: 0,
            unwritten: Vec::new(),
        };
        // The background thread may get a CPU only after the program's first I/O.
        if (metrics.from_ns..metrics.until_ns).contains(&now_ns) {
            metrics.take_reading(true);
            metrics.due_ns = now_ns.saturating_add(metrics.period_ns);
        }
        metrics
    }

    /// Runs on the background thread. Returns when to call it again.
    pub(crate) fn tick(&mut self, now_ns: u64) -> Option<u64> {
        self.background_tid.get_or_insert_with(threads::own_tid);
        if now_ns >= self.until_ns || !self.process.takes_events() {
            self.gpus.close();
            self.write();
            return None;
        }
        let gpus_due_ns = self.collect_from_gpus(now_ns);
        if now_ns >= self.due_ns {
            let is_rate_given = self.process.session.settings.process_sampling_freq > 0.0;
            let with_traffic = is_rate_given || self.due_ns >= self.traffic_due_ns;
            if with_traffic {
                self.traffic_due_ns = self.due_ns.saturating_add(TRAFFIC_EVERY_NS);
            }
            self.take_reading(with_traffic);
            let periods = (now_ns - self.due_ns) / self.period_ns + 1;
            self.due_ns = self.due_ns.saturating_add(periods.saturating_mul(self.period_ns));
            if now_ns.saturating_sub(self.written_ns) >= WRITE_EVERY_NS {
                self.written_ns = now_ns;
                self.write();
            }
        }
        Some(self.due_ns.min(self.until_ns).min(gpus_due_ns))
    }

    /// Returns when to call it again.
    fn collect_from_gpus(&mut self, now_ns: u64) -> u64 {
        // Their metrics are numbered after the others, which the first reading describes.
        if self.latest.is_empty() {
            return u64::MAX;
        }
        let mut readings = Vec::new();
        let due_ns = self.gpus.collect(now_ns, self.latest.len() as u32, &mut readings);
        readings.into_iter().for_each(|reading| self.keep(reading));
        due_ns
    }

    fn keep(&mut self, reading: Reading) {
        self.latest_time = self.latest_time.max(reading.time);
        self.unwritten.push(Reading { time: self.latest_time, ..reading });
    }

    /// Runs on a background thread that is about to end.
    pub(crate) fn leave_background(&mut self) {
        self.gpus.close();
        let io = sources::read("/proc/thread-self/io");
        self.read_by_predecessors += number(&io, "rchar").map_or(0, |read| read + io.len() as u64);
        (self.background_tid, self.read_in_background) = (None, 0);
    }

    /// Takes a last reading, on any thread.
    pub(crate) fn flush(&mut self) {
        if (self.from_ns..self.until_ns).contains(&clock::kernel_ns(libc::CLOCK_MONOTONIC)) {
            self.take_reading(true);
        }
        self.write();
    }

    fn write(&mut self) {
        if !self.unwritten.is_empty() {
            let mut block = Vec::new();
            records::append_block(&std::mem::take(&mut self.unwritten), &mut block);
            self.process.append(&block);
        }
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

    fn take_reading(&mut self, with_traffic: bool) {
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
        let changes = changes.collect();
        self.keep(Reading { time, changes });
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

/// Readings a second.
fn frequency(settings: &Settings) -> f64 {
    let asked = settings.process_sampling_freq;
    if asked > 0.0 { asked } else { settings.sampling_freq.min(100.0) }.clamp(1e-6, 1000.0)
}
