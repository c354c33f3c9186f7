//! When the metrics of the process and its GPUs are read, and when the readings are written.

use rocprof_sys_recording::metrics::Reading;
use rocprof_sys_recording::records;
use rocprof_sys_settings::Settings;

use super::gauges::Gauges;
use super::of_gpus::OfGpus;
use crate::clock;
use crate::process::Process;

/// How long readings stay in memory, where a `SIGKILL` loses them.
const WRITE_EVERY_NS: u64 = 500_000_000;
/// I/O, network traffic and GPUs cost most of a reading. Unless a rate is given, they wait this long.
const TRAFFIC_EVERY_NS: u64 = 100_000_000;

pub(crate) struct OfProcess {
    process: &'static Process,
    /// These five are by `CLOCK_MONOTONIC`.
    from_ns: u64,
    until_ns: u64,
    due_ns: u64,
    written_ns: u64,
    traffic_due_ns: u64,
    period_ns: u64,
    gauges: Gauges,
    gpus: OfGpus,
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
            gauges: Gauges::new(process),
            gpus: OfGpus::new(process, from_ns, period_ns.max(shortest_ns)),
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
        self.gauges.enter_background();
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
        if self.gauges.count() == 0 {
            return u64::MAX;
        }
        let mut readings = Vec::new();
        let due_ns = self.gpus.collect(now_ns, self.gauges.count(), &mut readings);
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
        self.gauges.leave_background();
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

    fn take_reading(&mut self, with_traffic: bool) {
        let reading = self.gauges.reading(with_traffic);
        self.keep(reading);
    }
}

/// Readings a second.
fn frequency(settings: &Settings) -> f64 {
    let asked = settings.process_sampling_freq;
    if asked > 0.0 { asked } else { settings.sampling_freq.min(100.0) }.clamp(1e-6, 1000.0)
}
