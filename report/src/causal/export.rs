//! Adds the experiments of a process to the results of its series.

use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use rocprof_sys_recording::causal::Experiment;
use rocprof_sys_recording::records::Clock;

use super::{ranking, record, store};
use crate::error::Error;
use crate::html;
use crate::outputs::Outputs;
use crate::run::Run;
use crate::wording::counted;

pub const FOLDER: &str = "causal";
/// Names the file in which `rocprof-sys-causal` collects the paths of results, each ended by a 0.
/// A process without results gives an empty one.
const LIST_VARIABLE: &str = "ROCPROF_SYS_CAUSAL_LIST";

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    if !run.settings.use_causal {
        return Ok(());
    }
    let Some(record) = record::of(&run.recording, &run.settings) else {
        // It may be only a script's helper, which the launcher can tell.
        if !run.is_at_exit || tell_launcher(run, Path::new("")).is_none() {
            outputs.notes.push(format!("No experiment was made. {}", ranking::NEEDS_PROGRESS));
        }
        return Ok(());
    };
    if run.recording.records::<Experiment>().any(|it| record::is_cut_short(&it, &run.recording)) {
        outputs.notes.push("The run was cut short, so its time is left out of the results.".into());
    }
    let count = record["experiments"].as_array().map_or(0, Vec::len);
    let of_series = series_folder(run);
    let folder = of_series.join(FOLDER);
    let program = record["program"].as_str().unwrap_or_default().to_owned();
    let lock = store::lock(&folder)?;
    let (name, names) = (run.settings.causal_file.as_str(), run.names.clone().in_folder(&folder));
    // Without a lock, only a file of its own is safe.
    let id = match lock {
        Some(_) => names.id().filter(|_| run.settings.use_pid).map(str::to_owned),
        None => record["id"].as_str().map(|id| id.replace([':', '/'], "-")),
    };
    let series = names.clone().with_id(None).file(name, "json");
    let series = series.file_name().unwrap_or_default().to_string_lossy();
    let names = names.with_id(id);
    let path = names.file(name, "json");
    let reset_ns = run.settings.causal_file_reset.then(|| launch_ns(run)).flatten();
    let results = store::add((&path, &series), record, reset_ns, outputs)?;
    let page =
        html::export_causal(run, &names.in_folder(&of_series), &results.runs, &program, outputs);
    drop(lock);

    outputs.pointers.push(format!(
        "{} added to {} and to {}",
        counted(count as u64, "experiment"),
        path.display(),
        path.with_extension("coz").file_name().unwrap_or_default().display()
    ));
    if !run.is_at_exit {
        outputs.pointers.push(format!("ranking: rocprof-sys-causal --report {}", path.display()));
    } else if tell_launcher(run, &std::path::absolute(&path).unwrap_or_default()).is_none() {
        outputs.pointers.extend(ranking::lines(&results.runs, Some(&path.to_string_lossy())));
    }
    page
}

/// When the first process of its kin began, so that its reset spares them all. A forked child has
/// its parent's first reading of the clock, and the first rank has made the job's file.
fn launch_ns(run: &Run) -> Option<u64> {
    let own = run.recording.records::<Clock>().next().map(|first| first.realtime_ns);
    let of_job = run.recording.process().rank.and_then(|_| {
        let made = run.names.job_file().metadata().ok()?.modified().ok()?;
        u64::try_from(made.duration_since(UNIX_EPOCH).ok()?.as_nanos()).ok()
    });
    own.into_iter().chain(of_job).min()
}

/// A job whose folder is taken gets `run_2` in it, and so on, but adds to the first one's results.
fn series_folder(run: &Run) -> PathBuf {
    let folder = run.names.folder();
    let in_prefix = run.settings.output_prefix.trim_start_matches('/').matches('/').count();
    let without_repeat = || {
        let repeat = folder.ancestors().nth(in_prefix)?;
        repeat.file_name()?.to_str()?.strip_prefix("run_")?.parse::<u32>().ok()?;
        let first = repeat.parent()?.join(folder.strip_prefix(repeat).ok()?);
        run.names.clone().in_folder(&first).job_file().exists().then_some(first)
    };
    let can_repeat = run.recording.process().rank.is_some() && !run.settings.time_output;
    can_repeat.then(without_repeat).flatten().unwrap_or_else(|| folder.to_owned())
}

/// `None` if no `rocprof-sys-causal` on this host waits to print the ranking.
fn tell_launcher(run: &Run, results: &Path) -> Option<()> {
    let mut variables = run.recording.process().environment.iter();
    let (_, list) = variables.find(|(name, _)| name == LIST_VARIABLE)?;
    let entry = [results.as_os_str().as_bytes(), b"\0"].concat();
    File::options().append(true).open(list).ok()?.write_all(&entry).ok()
}
