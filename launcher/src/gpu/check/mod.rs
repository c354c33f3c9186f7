//! `rocprof-sys-avail --check-gpu`: runs known [`work`] on an AMD GPU under the runtime, and holds the
//! recording against [`expectations`].

mod evidence;
mod expectations;
mod trial;
pub(super) mod work;

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use self::evidence::Evidence;
use self::expectations::{COUNTER, Verdict};
use self::trial::Trial;
use super::Inventory;
use super::library::rocm_folder;
use super::smi::{self, Smi, SmiError};
use crate::failure::Failure;

const FAILED: u8 = 1;
const NO_GPU: u8 = 3;

/// Prints each line at once, so that it is there if a library then crashes.
#[derive(Default)]
struct Report {
    /// Passed, failed and not tried.
    counts: [usize; 3],
}

impl Report {
    fn line(text: impl Display) {
        writeln!(std::io::stdout(), "{text}").ok();
    }

    fn found(what: &str, text: impl Display) {
        Self::line(format_args!("  {what:<16} {text}"));
    }

    fn judge(&mut self, what: &str, verdict: Verdict) {
        let (place, word, text) = match verdict {
            Verdict::Passed(text) => (0, "passed", text),
            Verdict::Failed(text) => (1, "FAILED", text),
            Verdict::NotTried(text) => (2, "not tried", text),
        };
        self.counts[place] += 1;
        Self::line(format_args!("  {word:<9}  {what}: {text}"));
    }

    /// Judges it unless there is an `obstacle`.
    fn judge_unless(
        &mut self,
        obstacle: Option<&str>,
        what: &str,
        verdict: impl FnOnce() -> Verdict,
    ) {
        self.judge(what, obstacle.map_or_else(verdict, |cause| Verdict::NotTried(cause.into())));
    }
}

/// Prints the report, and gives the exit status.
pub(crate) fn check() -> Result<u8, Failure> {
    let folder = tempfile::Builder::new().prefix("rocprof-sys-check-").tempdir();
    let folder = folder
        .map_err(|cause| Failure::other(format!("cannot make a folder: {cause}; set TMPDIR")))?;
    Report::line(format_args!(
        "rocprof-sys {}: check of AMD GPUs\n\nFound",
        env!("CARGO_PKG_VERSION")
    ));
    describe_system();
    let has_counter = describe_sdk();
    let offered = describe_smi();
    let alone = Trial::run(folder.path().join("alone"), None, &[])?;
    Report::found("HIP", alone.says("hip").unwrap_or("none"));

    Report::line("\nExpectations");
    let mut report = Report::default();
    let absence = alone.says("absent");
    report.judge_unless(absence, "the work without rocprof-sys", || outcome(&alone, None));
    let obstacle = alone.problem().map(|_| "the work does not run here");
    let record = |name, flags, metrics: &[String]| -> Result<_, Failure> {
        let trial = Trial::run(folder.path().join(name), Some(flags), metrics)?;
        Ok((outcome(&trial, Some(&alone)), Evidence::read(&trial.folder)))
    };
    let untried =
        || Ok((Verdict::NotTried(obstacle.unwrap_or_default().into()), Evidence::default()));
    let metrics = offered.as_deref().unwrap_or_default();
    let flags = "--use-amd-smi --amd-smi-metrics all";
    let (verdict, traced) =
        if obstacle.is_none() { record("traced", flags, metrics) } else { untried() }?;
    report.judge("the work under rocprof-sys", verdict);

    let no_kernel = obstacle.or(alone.says("no-kernel"));
    let launches = if no_kernel.is_none() { work::LAUNCHES } else { 0 };
    report.judge_unless(obstacle, "calls", || expectations::calls(&traced, launches));
    report.judge_unless(no_kernel, "kernels", || expectations::kernels(&traced));
    report.judge_unless(no_kernel, "arrows", || expectations::arrows(&traced));
    report.judge_unless(no_kernel, "times of kernels", || expectations::kernel_times(&traced));
    report.judge_unless(obstacle, "copies", || expectations::copies(&traced));
    report.judge_unless(obstacle, "times of copies", || expectations::copy_times(&traced));
    report.judge_unless(obstacle, "losses", || expectations::losses(&traced));
    report.judge_unless(obstacle, "metrics", || match &offered {
        Ok(offered) => expectations::metrics(&traced, offered),
        Err(SmiError::Absent(cause)) => Verdict::NotTried(cause.clone()),
        Err(SmiError::Refused(cause)) => Verdict::Failed(cause.clone()),
    });

    // Counting makes kernels wait for each other, so it has a run of its own.
    let (lack, mut notes) =
        (format!("the SDK does not list {COUNTER} for every GPU"), traced.notes);
    let verdict = match no_kernel.or((!has_counter).then_some(&lack)) {
        Some(cause) => Verdict::NotTried(cause.into()),
        None => {
            let (verdict, counted) = record("counted", &format!("--gpu-events {COUNTER}"), &[])?;
            notes.extend(
                counted.notes.iter().filter(|&it| !notes.contains(it)).cloned().collect::<Vec<_>>(),
            );
            if let Verdict::Passed(_) = verdict {
                expectations::counters(&counted)
            } else {
                verdict
            }
        }
    };
    report.judge("counters", verdict);

    if !notes.is_empty() {
        Report::line(format_args!("\nNotes of the runs\n  {}", notes.join("\n  ")));
    }
    let [passed, failed, untried] = report.counts;
    Report::line(format_args!("\n{passed} passed, {failed} failed, {untried} not tried."));
    if failed > 0 {
        Report::line(format_args!("The runs' files are kept in {}.", folder.keep().display()));
        return Ok(FAILED);
    }
    Ok(if absence.is_some() { NO_GPU } else { 0 })
}

/// A recorded run must do what the one `alone` did, and leave a trace.
fn outcome(trial: &Trial, alone: Option<&Trial>) -> Verdict {
    let lost_kernel =
        alone.filter(|it| it.says("no-kernel").is_none()).and(trial.says("no-kernel"));
    let no_trace = (alone.is_some() && !trial.has_trace()).then_some("no trace was written");
    match trial.problem().or(lost_kernel.or(no_trace).map(str::to_owned)) {
        Some(problem) => Verdict::Failed(problem),
        None => Verdict::Passed("its results are right".into()),
    }
}

fn describe_system() {
    let text = |path: &Path| std::fs::read_to_string(path).ok().map(|it| it.trim().to_owned());
    Report::found("Linux", text("/proc/sys/kernel/osrelease".as_ref()).unwrap_or_default());
    let (driver, rocm) = (Path::new(smi::DRIVER), rocm_folder());
    let version = text(&driver.join("version")).unwrap_or("that of the kernel".into());
    Report::found("amdgpu driver", if driver.exists() { &version } else { "none" });
    let version = text(&rocm.join(".info/version")).unwrap_or("none".into());
    Report::found("ROCm", format_args!("{version} in {}", rocm.display()));
}

/// Whether the counter can be tried.
fn describe_sdk() -> bool {
    let inventory = Inventory::take().inspect_err(|error| Report::found("rocprofiler-sdk", error));
    let Ok(Inventory { version, gpus }) = inventory else { return false };
    Report::found("rocprofiler-sdk", version);
    for super::Gpu { agent, counters } in &gpus {
        let counters = counters
            .as_ref()
            .map_or_else(ToString::to_string, |all| format!("{} counters", all.len()));
        let text = format!(
            "{}, {}, {} compute units, {counters}",
            agent.product, agent.name, agent.compute_units
        );
        Report::found(&format!("  GPU {}", agent.index), text);
    }
    !gpus.is_empty() && gpus.iter().all(|gpu| gpu.has_counter(COUNTER))
}

/// The names of the metrics that it has.
fn describe_smi() -> Result<Vec<String>, SmiError> {
    let smi = Smi::open().inspect_err(|(SmiError::Absent(cause) | SmiError::Refused(cause))| {
        Report::found("AMD SMI", cause);
    })?;
    Report::found("AMD SMI", &smi.version);
    let mut names = Vec::new();
    for gpu in smi.gpus() {
        let values = smi.read(gpu, &smi::METRICS.map(|(metric, _)| metric));
        let suffix = format!(" [{}]", gpu.index);
        let shown = values.iter().filter_map(|value| {
            Some(format!(
                "{} {}",
                value.name.strip_suffix(&suffix)?.strip_prefix("GPU ")?,
                value.amount
            ))
        });
        let shown: Vec<_> = shown.collect();
        let engines = format!("{} video and JPEG engines", values.len() - shown.len());
        Report::found(&format!("  GPU {}", gpu.index), [shown, vec![engines]].concat().join(", "));
        names.extend(values.into_iter().map(|value| value.name));
    }
    Ok(names)
}
