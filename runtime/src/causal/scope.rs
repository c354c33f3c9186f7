//! Which addresses belong to which target. `rocprof-sys-report` reads that from the files.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use rocprof_sys_recording::causal::{SCOPE_FLAG, Scope, TargetId};
use rocprof_sys_recording::wire::Field;

use crate::process::Process;
use crate::sampling::libraries::{self, Library};
use crate::sampling::monotonic_ns;
use crate::{console, exporter, session};

/// One that is replaced stays, for handlers that are still in it.
static CURRENT: AtomicPtr<Map> = AtomicPtr::new(null_mut());
/// How many files the process had seen when the command was last run.
static FILES_ASKED_FOR: AtomicUsize = AtomicUsize::new(0);
/// The process in which a thread is running it, or 0. A forked child finds its parent's id.
static ASKING_PID: AtomicU32 = AtomicU32::new(0);

pub(super) struct Map {
    pub(super) scope: Scope,
    /// When the first map was ready. No sample was counted before.
    pub(super) counts_since_ns: u64,
    /// Where each of the scope's files lies.
    places: Vec<Place>,
    /// For each target, and then for all other code.
    samples: Vec<AtomicU64>,
}

struct Place {
    library: &'static Library,
    range: Range<u64>,
    bias: u64,
}

pub(super) fn current() -> Option<&'static Map> {
    // SAFETY: a map is never freed.
    unsafe { CURRENT.load(Acquire).as_ref() }
}

pub(super) fn was_asked_for() -> bool {
    FILES_ASKED_FOR.load(Relaxed) > 0
}

/// Takes in the files that were loaded since the last call. Only inside the shelter.
pub(super) fn update() {
    let Some(process) = Process::of_memory_or_new() else { return };
    let patterns = process.session.settings.causal_binary_scope.texts();
    let is_only_executable = matches!(patterns, [only] if only.trim_matches('%') == "MAIN");
    let is_outdated = || match FILES_ASKED_FOR.load(SeqCst) {
        0 => libraries::all().next().is_some(),
        count => !is_only_executable && count < libraries::all().count(),
    };
    while is_outdated() && ASKING_PID.swap(process.pid, SeqCst) != process.pid {
        let all: Vec<_> = libraries::all().collect();
        // What is wrong with the scope is said once, and not again for each library.
        let is_first = FILES_ASKED_FOR.swap(all.len(), SeqCst) == 0;
        if let Some(map) = Map::new(process, &all, is_first) {
            if !is_first && current().is_none() {
                console::say(
                    "a library in the scope has been loaded, so there are experiments after all",
                );
            }
            CURRENT.store(Box::leak(Box::new(map)), Release);
        }
        ASKING_PID.store(0, SeqCst);
    }
}

fn ask<'a>(
    process: &Process,
    files: impl Iterator<Item = &'a Path>,
    may_speak: bool,
) -> Option<Scope> {
    let answer = process.recording.with_extension("scope");
    let settings = process.session.settings.stored().into_iter();
    let mut arguments: Vec<OsString> = vec![SCOPE_FLAG.into(), "--out".into(), (&answer).into()];
    arguments.extend(settings.map(|(name, value)| format!("{name}={value}").into()));
    arguments.push("--".into());
    arguments.extend(files.map(OsString::from));
    let outcome = exporter::ask(process.session, &arguments, may_speak);
    let bytes = session::without_cancellation(|| std::fs::read(&answer)).unwrap_or_default();
    let _ = rustix::fs::unlink(&answer);
    let problem = match outcome.map(|has_answered| (has_answered, Scope::take(&mut &bytes[..]))) {
        Ok((false, _)) => return None,
        Ok((true, Some(scope))) => return Some(scope),
        Ok((true, None)) => "gave an answer that cannot be read",
        Err(_) if !may_speak => return None,
        Err(problem) => problem,
    };
    console::warn(format_args!(
        "rocprof-sys-report {problem}, and causal experiments need it to find the program's functions"
    ));
    None
}

impl Map {
    fn new(process: &Process, libraries: &[&'static Library], may_speak: bool) -> Option<Self> {
        let mut files: Vec<_> = libraries.iter().map(|&it| (it, it.current_record())).collect();
        files.retain(|(_, record)| !record.is_runtime && record.contents.is_empty());
        let scope = ask(process, files.iter().map(|(_, record)| record.path.as_path()), may_speak)?;
        let places = scope.files.iter().map(|file| {
            let (library, record) = files.get(file.index as usize)?;
            Some(Place { library, range: library.range(), bias: record.bias })
        });
        let (mut counts, outside) = current().map(Self::samples).unwrap_or_default();
        counts.resize(scope.targets.len(), 0);
        let samples = counts.into_iter().chain([outside]).map(AtomicU64::new).collect();
        let counts_since_ns = current().map_or_else(monotonic_ns, |map| map.counts_since_ns);
        Some(Self { places: places.collect::<Option<_>>()?, scope, counts_since_ns, samples })
    }

    fn target_at(&self, address: u64) -> Option<TargetId> {
        let mut files = self.places.iter().zip(&self.scope.files);
        let (place, file) =
            files.find(|(place, _)| place.range.contains(&address) && place.library.is_loaded())?;
        file.target_at(address.wrapping_sub(place.bias))
    }

    /// Counts a sample for the innermost of its frames that is in scope.
    pub(super) fn count(&self, frames: &[u64]) -> Option<TargetId> {
        let target = frames.iter().rev().find_map(|&address| self.target_at(address));
        let place = target.map_or(self.scope.targets.len(), |target| target as usize);
        self.samples.get(place)?.fetch_add(1, Relaxed);
        target
    }

    /// Those of each target, and those outside the scope.
    pub(super) fn samples(&self) -> (Vec<u64>, u64) {
        let mut counts: Vec<_> = self.samples.iter().map(|count| count.load(Relaxed)).collect();
        let outside = counts.pop().unwrap_or(0);
        (counts, outside)
    }
}
