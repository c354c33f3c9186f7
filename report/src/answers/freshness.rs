//! Which runs of a folder still lack their files, so that a look at the others rewrites nothing.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rocprof_sys_recording::coverage;
use rocprof_sys_recording::live::{self, State};
use rocprof_sys_settings::OutputNames;
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::job::Member;
use crate::run::Request;

/// Those of `recordings` that are to be exported: each that the request names itself, and all that
/// share their folder and prefix with one whose files are missing or older than it.
pub fn to_export(recordings: &[PathBuf], request: &Request) -> Vec<PathBuf> {
    let run_of = |path: &Path| OutputNames::of_recording(path).with_id(None).recording();
    let mut stale = FxHashSet::default();
    for path in recordings {
        let run = run_of(path);
        if !stale.contains(&run) && (request.paths.contains(path) || !is_exported(path, request)) {
            stale.insert(run);
        }
    }
    recordings.iter().filter(|path| stale.contains(&run_of(path))).cloned().collect()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

fn is_exported(path: &Path, request: &Request) -> bool {
    // This adds to the recording what a killed process has left.
    let Ok((recording, state)) = live::open(path) else { return false };
    let member = Member::new(recording.process(), path, request);
    let changed = modified(path).max(modified(&path.with_extension(coverage::FILE_EXTENSION)));
    let is_later = |file: &Path| modified(file) > changed;
    let metadata = OutputNames::of_recording(path).file("metadata", "json");
    // Causal results gather several runs.
    state != State::Running
        && !member.settings.use_causal
        && is_later(&metadata)
        && has_listed_files(&metadata).unwrap_or(false)
        && job_files(&member, path).iter().all(|file| is_later(file))
}

/// The folder may have moved since they were listed.
fn has_listed_files(metadata: &Path) -> Option<bool> {
    let document: Value = serde_json::from_slice(&std::fs::read(metadata).ok()?).ok()?;
    let lists = document.pointer("/rocprofiler-systems/metadata/output")?.as_object()?;
    let entries = lists.values().filter_map(Value::as_array).flatten();
    let mut files = entries.filter_map(|entry| entry.pointer("/value/0")?.as_str()).map(Path::new);
    let is_beside =
        |file: &Path| file.file_name().is_some_and(|it| metadata.with_file_name(it).exists());
    Some(files.all(|file| is_beside(file) || file.exists()))
}

/// No metadata lists these.
fn job_files(Member { size, names, settings, .. }: &Member, path: &Path) -> Vec<PathBuf> {
    let own = if size.is_some() { names.clone() } else { OutputNames::of_recording(path) };
    let archive = own.file("otf2", "folder").with_extension("");
    let has_profile = settings.profile && settings.file_output && settings.json_output;
    let has_trace = settings.trace && settings.perfetto_combine_traces;
    let files = [
        (size.is_some() && has_profile, names.file("job-profile", "json")),
        (size.is_some() && has_trace, names.file("merged", "proto")),
        (settings.use_otf2, archive),
    ];
    files.into_iter().filter_map(|(is_wanted, file)| is_wanted.then_some(file)).collect()
}
