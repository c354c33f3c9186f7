//! Reads AMD SMI for a runtime, which starts this as a process of its own, and sends it lines:
//!
//! | Line | Meaning |
//! |---|---|
//! | `value AMOUNT CATEGORY NAME` | A metric that is new or has changed |
//! | `at NANOSECONDS` | Ends a reading, with its time by `CLOCK_MONOTONIC` |
//! | `note TEXT` | For the outputs |
//! | `absent CAUSE`, `refused CAUSE` | There is no library or GPU; there is, but it cannot be read |
//! | `done .` | The settings leave nothing to read |

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};

use rocprof_sys_settings::{GpuMetric, Settings};

use super::smi::{Gpu, METRICS, Smi, SmiError, Value};

pub(super) const FLAG: &str = "--internal-gpu-metrics-1";
const PIPE: RawFd = 3;
/// A metric that has been missing from so many readings in a row gets a note.
const PATIENCE: u32 = 10;
const LONGEST_REST_NS: u64 = 1_000_000_000;

/// The arguments are the period in nanoseconds, and settings as `NAME=value`.
pub(super) fn run(arguments: &[String]) -> Option<()> {
    let (period, settings) = arguments.split_first()?;
    let pairs = settings.iter().filter_map(|setting| setting.split_once('='));
    let pairs: Vec<_> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let (period_ns, settings) = (period.parse().ok()?, Settings::from_stored(&pairs));
    // SAFETY: the runtime has blocked every signal, and has opened the descriptor for this use alone.
    let mut pipe = unsafe {
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        (libc::fcntl(PIPE, libc::F_SETFD, libc::FD_CLOEXEC) == 0)
            .then(|| File::from_raw_fd(PIPE))?
    };
    // A write fails only once the program is gone.
    let _ = match Smi::open() {
        Ok(smi) => feed(&smi, &settings, period_ns, &mut pipe),
        Err(SmiError::Absent(cause)) => writeln!(pipe, "absent {cause}"),
        Err(SmiError::Refused(cause)) => writeln!(pipe, "refused {cause}"),
    };
    Some(())
}

fn feed(smi: &Smi, settings: &Settings, period_ns: u64, pipe: &mut File) -> io::Result<()> {
    let count = smi.gpus().len();
    if settings.sampling_gpus.highest().is_some_and(|highest| highest as usize >= count) {
        let last = count - 1;
        writeln!(
            pipe,
            "note ROCPROFSYS_SAMPLING_GPUS names a GPU past the last, which is {last}."
        )?;
    }
    let chosen = smi.gpus().iter().filter(|gpu| settings.samples_gpu(gpu.index));
    let mut watched: Vec<_> = chosen.map(Watched::new).collect();
    if watched.is_empty() {
        return writeln!(pipe, "done .");
    }
    let wanted = METRICS.map(|(metric, _)| metric).into_iter();
    let wanted: Vec<_> = wanted.filter(|&it| settings.samples_gpu_metric(it)).collect();
    let mut due_ns = now_ns();
    loop {
        for gpu in &mut watched {
            pipe.write_all(gpu.read(smi, &wanted).as_bytes())?;
        }
        // A slow library makes the readings fewer, and must not take a whole core.
        let now_ns = now_ns();
        let rest_ns = now_ns.saturating_sub(due_ns).min(LONGEST_REST_NS);
        due_ns = due_ns.saturating_add(period_ns).max(now_ns + rest_ns);
        if is_closed_within(pipe, due_ns - now_ns) {
            return Ok(());
        }
    }
}

struct Watched<'a> {
    gpu: &'a Gpu,
    latest: BTreeMap<String, u64>,
    /// For each group of metrics, how many readings in a row have had nothing of it.
    misses: BTreeMap<&'static str, u32>,
    noted: BTreeSet<&'static str>,
}

impl<'a> Watched<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, latest: BTreeMap::new(), misses: BTreeMap::new(), noted: BTreeSet::new() }
    }

    fn read(&mut self, smi: &Smi, wanted: &[GpuMetric]) -> String {
        let values = smi.read(self.gpu, wanted);
        let (mut lines, index) = (String::new(), self.gpu.index);
        for (metric, group) in METRICS.into_iter().filter(|(it, _)| wanted.contains(it)) {
            let misses = self.misses.entry(group).or_insert(PATIENCE - 1);
            let has_any = values.iter().any(|value| value.metric == metric);
            *misses = if has_any { 0 } else { misses.saturating_add(1) };
            if *misses >= PATIENCE && self.noted.insert(group) {
                lines += &format!(
                    "note AMD SMI gave no '{group}' for GPU {index} in some or all readings.\n"
                );
            }
        }
        let has_values = !values.is_empty();
        for Value { name, category, amount, .. } in values {
            if self.latest.insert(name.clone(), amount) != Some(amount) {
                lines += &format!("value {amount} {category} {name}\n");
            }
        }
        if has_values {
            lines += &format!("at {}\n", now_ns());
        }
        lines
    }
}

fn now_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes the structure.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn is_closed_within(pipe: &File, ns: u64) -> bool {
    let mut watch = libc::pollfd { fd: pipe.as_raw_fd(), events: 0, revents: 0 };
    let (tv_sec, tv_nsec) = ((ns / 1_000_000_000) as i64, (ns % 1_000_000_000) as i64);
    // SAFETY: both structures outlast the call.
    unsafe { libc::ppoll(&mut watch, 1, &libc::timespec { tv_sec, tv_nsec }, std::ptr::null()) > 0 }
}
