//! Reads the recordings of one run for a question.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rocprof_sys_recording::Recording;
use rocprof_sys_settings::{Definition, Mode, Settings};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::choice;
use super::question::Filter;
use crate::critical::family::{self, Party};
use crate::critical::{self, CriticalPath};
use crate::error::Error;
use crate::job::{Job, Rank};
use crate::overview::{Overview, Reading, Scope, Source};
use crate::run::{Request, Run, Window};
use crate::wording::counted;
use crate::{memo, parallel};

/// An answer needs call paths, whatever outputs the run was to have.
const SETTINGS: [(&str, &str); 3] =
    [("PROFILE", "on"), ("FLAT_PROFILE", "off"), ("TIMELINE_PROFILE", "off")];
/// How many processes each worker reads before they are added up.
const PROCESSES_IN_A_ROUND: usize = 4;

pub struct Findings {
    pub folder: PathBuf,
    pub overview: Overview,
    /// Only if the run recorded its dependencies, and the question is about all of it.
    pub critical_path: Option<CriticalPath>,
    pub has_dependencies: bool,
    pub notes: Vec<String>,
}

impl Findings {
    /// It `wants_figures` for a summary.
    pub fn of(
        recordings: &[PathBuf],
        filter: &Filter,
        wants_figures: bool,
        fail: &dyn Fn(Error),
    ) -> Result<Self, Error> {
        let request = request(filter.window);
        let members = choice::latest(recordings, &request, fail)?;
        let wants_path = wants_figures && filter.is_everything();
        let has_dependencies = wants_path && has_dependencies(&members[0].1, &request);
        let job = Job::open(&members, &request, |_| has_dependencies || filter.window.is_some())?;
        let given = FxHashSet::from_iter(recordings.iter().map(|path| place(path)));
        let mut parties = family::of(&job);
        parties.retain(|party| given.contains(&place(&party.path)));
        let mut notes = job.notes.clone();
        if let others @ 1.. = recordings.len().saturating_sub(parties.len()) {
            let others = counted(others as u64, "other recording");
            notes.push(format!("This is the latest run. Left out: {others}."));
        }
        notes.extend(note_on_mode(&job.settings));
        let scope = Scope { threads: filter.threads.clone(), compares_threads: wants_figures };
        let overview = read(&job, &parties, (filter, &scope), fail)?;
        notes.extend(overview.notes());
        let critical_path = has_dependencies.then(|| critical::find(&job)).and_then(|found| {
            found.map_err(|error| notes.push(format!("No critical path: {error}."))).ok()
        });
        let (folder, has_dependencies) = (job.folder().to_owned(), job.settings.critical_trace);
        Ok(Self { folder, overview, critical_path, has_dependencies, notes })
    }

    /// That which is asked for, if the run has it.
    pub fn source(&self, wanted: Option<Source>) -> Result<Source, Error> {
        match wanted {
            Some(source) if self.overview.view(source).functions.is_empty() => {
                let (folder, name) = (self.folder.display(), source.name());
                let has_others = self.overview.views.iter().any(|it| !it.functions.is_empty());
                let remedy = if has_others { "; choose another --source" } else { "" };
                Err(Error::Question(format!(
                    "the run in {folder} has no times from {name}{remedy}"
                )))
            }
            _ => Ok(wanted.unwrap_or_else(|| self.overview.best_source())),
        }
    }

    /// That of the process that ran longest, with all programs that it executed.
    pub fn run_ns(&self) -> u64 {
        let mut times = FxHashMap::<_, u64>::default();
        for part in &self.overview.parts {
            let ns = times.entry(part.process()).or_default();
            *ns = ns.saturating_add(part.run_ns);
        }
        times.into_values().max().unwrap_or(0)
    }

    /// One thread goes on through an `exec`.
    pub fn threads(&self) -> u64 {
        let parts = self.overview.parts.iter().filter(|part| part.threads > 0);
        let processes = FxHashSet::from_iter(parts.clone().map(|part| part.process())).len();
        (parts.map(|part| part.threads - 1).sum::<usize>() + processes) as u64
    }

    pub fn describe(&self) -> Value {
        let parts = &self.overview.parts;
        json!({
            "folder": self.folder.to_string_lossy(),
            "command": self.overview.command,
            "processes": self.overview.processes(),
            "ranks": parts.iter().filter(|part| part.rank.is_some()).count(),
            "threads": self.threads(),
            "time_ns": self.run_ns(),
        })
    }
}

fn request(window: Option<Window>) -> Request {
    let setting = |(name, value): (&str, &str)| Some((Definition::named(name)?, value.to_owned()));
    let settings = SETTINGS.into_iter().filter_map(setting).collect();
    Request { window, settings, ..Request::default() }
}

/// Says where the results of a run are, if they are no times.
fn note_on_mode(settings: &Settings) -> Option<String> {
    let (what, files) = match settings.mode {
        _ if settings.use_causal => ("made causal experiments", "causal/"),
        Mode::Coverage => ("counted coverage", "coverage*.txt"),
        _ => return None,
    };
    Some(format!(
        "This run {what} and timed no function of the program; see {files} and report.html."
    ))
}

/// The same for `x` and `./x`.
fn place(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}

fn has_dependencies(path: &Path, request: &Request) -> bool {
    Recording::open(path)
        .is_ok_and(|it| request.settings_and_names(it.process(), path).0.critical_trace)
}

fn read(
    job: &Job,
    parties: &[Party],
    (filter, scope): (&Filter, &Scope),
    fail: &dyn Fn(Error),
) -> Result<Overview, Error> {
    let refusal = |what: &str| {
        Err(Error::Question(format!("the run in {} has {what}", job.folder().display())))
    };
    let is_wanted = |party: &&Party| filter.ranks.contains(party.process.rank.unwrap_or(0));
    let wanted = Vec::from_iter(parties.iter().filter(is_wanted));
    if wanted.is_empty() {
        return refusal("none of these ranks; choose others with --rank");
    }
    if wanted.len() > 1 {
        memo::expect_repetition();
    }
    let rank_of = |party: &Party| -> Option<&Rank> {
        let place = job.place_of(party.process.rank.filter(|_| party.is_rank).unwrap_or(0))?;
        Some(&job.ranks[place]).filter(|rank| rank.path == party.path)
    };
    let dictionary = job.dictionary(&Vec::from_iter(wanted.iter().filter_map(|it| rank_of(it))));
    let reading = |run: &Run| Some(Reading::of(run, &run.samples, scope));
    // A process that is alone may have been another program before, and its run began with that.
    let starts = parties.iter().filter(|_| job.size == 1).map(start_ns);
    let start = starts.fold(job.start_ns, u64::min);
    let read_one = |party: &&Party| {
        let window = filter.window.map(|window| own_window(start, party, window));
        match rank_of(party).filter(|_| window.is_none() || start == job.start_ns) {
            _ if window.is_some_and(|window| window.to == Some(Duration::ZERO)) => Ok(None),
            Some(rank) => job.read_with_samples(rank, &dictionary).map(|run| reading(&run)),
            None => Run::read(&party.path, &request(window)).map(|run| reading(&run)),
        }
    };
    let (mut overview, workers) = (Overview::default(), parallel::workers(wanted.len() as u64, 1));
    for round in wanted.chunks(workers * PROCESSES_IN_A_ROUND) {
        for result in parallel::map(round, workers, read_one) {
            match result {
                Ok(Some(reading)) => overview.add(reading),
                Ok(None) | Err(Error::WindowAfterTheEnd { .. }) => {}
                Err(error) => fail(error),
            }
        }
    }
    overview.finish();
    if overview.parts.is_empty() && filter.window.is_some() {
        refusal("nothing in this window; give an earlier time to --from")
    } else if overview.parts.iter().all(|part| part.threads == 0) && !filter.threads.is_all() {
        refusal("none of these threads; choose others with --thread")
    } else {
        Ok(overview)
    }
}

fn start_ns(party: &Party) -> u64 {
    party.timeline.ns(party.process.start)
}

/// A window counts from the start of the run, and a child starts later.
fn own_window(start_of_run_ns: u64, party: &Party, Window { from, to }: Window) -> Window {
    let [first, own] = [start_of_run_ns, start_ns(party)].map(Duration::from_nanos);
    let shifted = |time: Duration| first.saturating_add(time).saturating_sub(own);
    Window { from: shifted(from), to: to.map(shifted) }
}
