//! The running totals that each sample carries.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use rocprof_sys_recording::metrics::{Metric, NOT_READ, ThreadMetrics, Unit};
use rocprof_sys_recording::samples::MOST_VALUES;
use rocprof_sys_settings::MOST_COUNTERS;

use super::sources;
use crate::process::Process;
use crate::{components, counters, threads};

/// The performance counters follow these.
const ALWAYS: [(&str, &str, Unit); 4] = [
    ("CPU time", "thread_cpu_time", Unit::Nanoseconds),
    ("Peak Memory Usage", "thread_peak_memory", Unit::Bytes),
    ("Context Switches", "thread_context_switch", Unit::Count),
    ("Page Faults", "thread_page_fault", Unit::Count),
];
const _: () = assert!(ALWAYS.len() + MOST_COUNTERS <= MOST_VALUES);

/// The process whose recording says what the values are.
static DESCRIBED_IN: AtomicU32 = AtomicU32::new(0);
/// The peak memory of the program that ran before the `exec`, below which `getrusage` never goes.
static INHERITED_PEAK: AtomicU64 = AtomicU64::new(0);
/// The true peak, when it was last read from `/proc`.
pub(super) static LATEST_PEAK: AtomicU64 = AtomicU64::new(NOT_READ);

pub(crate) struct OfThread;

impl OfThread {
    pub(crate) fn start(process: &'static Process, _index: u32, tid: u32) -> Self {
        if DESCRIBED_IN.swap(process.pid, Relaxed) != process.pid {
            let always = ALWAYS.map(|(name, category, unit)| Metric::new(name, category, unit));
            let counted = counters::chosen().iter().map(|counter| {
                Metric::new(&counter.description, "thread_hardware_counter", Unit::Count)
            });
            let metrics = always.into_iter().chain(counted).collect();
            process.journal.lock().append_record(&ThreadMetrics { metrics });

            let reported = peak_bytes(&components::usage(libc::RUSAGE_THREAD));
            let is_inherited = sources::peak_bytes().is_some_and(|peak| peak < reported);
            INHERITED_PEAK.store(if is_inherited { reported } else { 0 }, Relaxed);
            LATEST_PEAK.store(NOT_READ, Relaxed);
        }
        if tid == threads::own_tid() {
            // They count from their first reading.
            counters::read();
        }
        Self
    }

    /// Runs in the signal handler. Returns the number of values.
    pub(crate) fn read(&mut self, cpu_ns: u64, values: &mut [u64; MOST_VALUES]) -> usize {
        let usage = components::usage(libc::RUSAGE_THREAD);
        let peak = peak_bytes(&usage);
        let (always, counted) = values.split_at_mut(ALWAYS.len());
        always.copy_from_slice(&[
            cpu_ns,
            if peak > INHERITED_PEAK.load(Relaxed) { peak } else { LATEST_PEAK.load(Relaxed) },
            (usage.ru_nvcsw + usage.ru_nivcsw).cast_unsigned(),
            (usage.ru_minflt + usage.ru_majflt).cast_unsigned(),
        ]);
        counted[..MOST_COUNTERS].copy_from_slice(&counters::read());
        ALWAYS.len() + counters::chosen().len()
    }
}

fn peak_bytes(usage: &libc::rusage) -> u64 {
    usage.ru_maxrss.cast_unsigned() * 1024
}
