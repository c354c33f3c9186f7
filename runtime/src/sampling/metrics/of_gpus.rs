//! Turns what the [`Feed`] says of AMD's GPUs into metrics of the process.

use std::collections::BTreeMap;

use rocprof_sys_recording::Timebase;
use rocprof_sys_recording::metrics::{Metric, ProcessMetric, Reading, Unit};
use rocprof_sys_recording::records::{self, Note};
use rocprof_sys_settings::Definition;
use rustix::fs::Access;

use super::feed::Feed;
use crate::clock;
use crate::process::Process;

const DRIVER: &std::ffi::CStr = c"/sys/module/amdgpu";
/// A process that ends sooner would get no reading, and is spared the start of the feed.
const START_AFTER_NS: u64 = 10_000_000;
/// The longest that readings wait in the pipe, where the end of the program loses them.
const COLLECT_EVERY_NS: u64 = 100_000_000;
const PASSED_ON: [&str; 2] = ["AMD_SMI_METRICS", "SAMPLING_GPUS"];

pub(super) struct OfGpus {
    process: &'static Process,
    /// By `CLOCK_MONOTONIC`. None once there is nothing more to read.
    start_ns: Option<u64>,
    period_ns: u64,
    feed: Option<Feed>,
    /// By name: the place among the GPUs' metrics. It outlasts a feed.
    places: BTreeMap<String, u32>,
    /// What the next reading holds, so far.
    changes: Vec<(u32, u64)>,
}

impl OfGpus {
    pub(super) fn new(process: &'static Process, from_ns: u64, period_ns: u64) -> Self {
        let (places, changes) = Default::default();
        let mut gpus = Self { process, start_ns: None, period_ns, feed: None, places, changes };
        let settings = &process.session.settings;
        // A GPU is the same for a forked child, and one track of it is enough.
        let is_first = process.pid == process.session.record.pid;
        if is_first && super::is_wanted(settings) && settings.samples_gpus() {
            match rustix::fs::access(DRIVER, Access::EXISTS) {
                Ok(()) => gpus.start_ns = Some(from_ns.saturating_add(START_AFTER_NS)),
                Err(_) => gpus.do_without("the amdgpu driver is not loaded"),
            }
        }
        gpus
    }

    /// Runs on the background thread. The process has `others` metrics before those of the GPUs.
    /// Returns when to call it again.
    pub(super) fn collect(&mut self, now_ns: u64, others: u32, readings: &mut Vec<Reading>) -> u64 {
        let Some(start_ns) = self.start_ns else { return u64::MAX };
        if now_ns < start_ns {
            return start_ns;
        }
        let Some(feed) = &mut self.feed else {
            self.start_feed();
            return now_ns + COLLECT_EVERY_NS;
        };
        let (lines, is_open) = feed.lines();
        for line in lines.lines() {
            self.take_line(line, others, readings);
        }
        if !is_open && self.start_ns.is_some() {
            self.stop(
                "The GPUs' metrics end early: the process that read AMD SMI has died.".into(),
            );
        }
        now_ns + COLLECT_EVERY_NS
    }

    /// Runs on the background thread. A later one starts another feed.
    pub(super) fn close(&mut self) {
        self.feed = None;
    }

    fn start_feed(&mut self) {
        let settings = &self.process.session.settings;
        let texts = PASSED_ON.into_iter().filter_map(Definition::named);
        let texts = texts.map(|it| format!("{}={}", it.variable(), settings.text_of(it)));
        let arguments: Vec<_> = [self.period_ns.to_string()].into_iter().chain(texts).collect();
        match Feed::start(self.process, &arguments) {
            Ok(feed) => self.feed = Some(feed),
            Err(cause) => self.stop(not_sampled(&cause)),
        }
    }

    fn take_line(&mut self, line: &str, others: u32, readings: &mut Vec<Reading>) -> Option<()> {
        let (word, rest) = line.split_once(' ')?;
        match word {
            "value" => {
                let (amount, metric) = rest.split_once(' ')?;
                let place = self.place_of(metric.split_once(' ')?);
                self.changes.push((others + place, amount.parse().ok()?));
            }
            "at" => {
                let time = self.ticks_at(rest.parse().ok()?);
                readings.push(Reading { time, changes: std::mem::take(&mut self.changes) });
            }
            "note" => self.note(rest.into()),
            "absent" => self.do_without(rest),
            "refused" => self.stop(not_sampled(rest)),
            "done" => self.start_ns = None,
            _ => {}
        }
        Some(())
    }

    fn ticks_at(&self, monotonic_ns: u64) -> u64 {
        let now = clock::read();
        let timebase = Timebase::new(&[self.process.session.first_clock.clone(), now.clone()]);
        now.ticks.saturating_sub(timebase.ticks_in(now.monotonic_ns.saturating_sub(monotonic_ns)))
    }

    fn place_of(&mut self, (category, name): (&str, &str)) -> u32 {
        let next = self.places.len() as u32;
        *self.places.entry(name.into()).or_insert_with(|| {
            let unit = match category {
                "device_temp" => Unit::Celsius,
                "device_power" => Unit::Watts,
                "device_memory_usage" => Unit::Bytes,
                _ => Unit::Percent,
            };
            let (metric, mut block) = (Metric::new(name, category, unit), Vec::new());
            records::append_block(&[ProcessMetric { metric }], &mut block);
            self.process.append(&block);
            next
        })
    }

    /// Most machines have no AMD GPU, so only a user who has asked for its metrics is told.
    fn do_without(&mut self, cause: &str) {
        self.start_ns = None;
        if self.process.session.settings.asks_for_gpu_metrics() {
            self.note(not_sampled(cause));
        }
    }

    fn stop(&mut self, text: String) {
        self.start_ns = None;
        self.note(text);
    }

    fn note(&self, text: String) {
        self.process.journal.lock().append_record(&Note { text });
    }
}

fn not_sampled(cause: &str) -> String {
    format!("The GPUs' metrics are not sampled: {cause}.")
}
