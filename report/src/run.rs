//! One recorded process, with everything that the exporters share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use rocprof_sys_recording::live::{self, State};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::Process;
use rocprof_sys_recording::{Recording, Stretch, Timebase};
use rocprof_sys_settings::{Definition, OutputNames, Settings};
use rustc_hash::FxHashSet;

use crate::communicators::Communicators;
use crate::coverage::Counts;
use crate::critical::CriticalPath;
use crate::devices::Devices;
use crate::error::Error;
use crate::facts::Wrapped;
use crate::job::{Rank, Seat, Timeline};
use crate::labels::Labels;
use crate::progress::Progress;
use crate::samples::{Dictionary, Samples};
use crate::stacks::{self, Stack};
use crate::tree::{self, Census, Shape, Tree};
use crate::{notes, parallel};

/// About 80,000 calls: long enough to make the start of a stretch cheap, short enough to share out.
const STRETCH_BYTES: u64 = 1 << 18;
/// The paths that a fold holds at least, so that the profile can choose the heaviest among them.
const FOLDED_PATHS: usize = 1 << 20;

/// What the user asks of a report, beyond what the run's settings say.
#[derive(Default)]
pub struct Request {
    pub is_at_exit: bool,
    /// Whether the files of each process stay as they are.
    pub is_job_only: bool,
    /// The recordings and folders that it names.
    pub paths: Vec<PathBuf>,
    pub folder: Option<PathBuf>,
    pub window: Option<Window>,
    /// Settings that replace those of the run. The values are valid.
    pub settings: Vec<(&'static Definition, String)>,
}

impl Request {
    /// The settings and the names for the outputs of the recording at `path`.
    pub fn settings_and_names(&self, process: &Process, path: &Path) -> (Settings, OutputNames) {
        let mut settings = Settings::from_stored(&process.settings);
        // A quiet run spares the program's stderr. Whoever types the command wants its answer.
        if !self.is_at_exit {
            settings.verbose = settings.verbose.max(0);
        }
        for (definition, value) in &self.settings {
            settings.set(definition, value).ok();
        }
        let mut names = OutputNames::of_recording(path);
        if let Some(folder) = &self.folder {
            names = names.in_folder(folder);
            let trace = settings.perfetto_file.rsplit('/').next().unwrap_or_default();
            settings.perfetto_file = trace.to_owned();
        }
        (settings, names)
    }
}

/// A part of the run, counted from its start.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub from: Duration,
    pub to: Option<Duration>,
}

pub struct Run {
    pub path: PathBuf,
    pub recording: Recording,
    pub state: State,
    /// Whether the recorded process itself asked for the report.
    pub is_at_exit: bool,
    pub settings: Settings,
    pub names: OutputNames,
    pub timebase: Timebase,
    /// Gives the times that a trace shows.
    pub timeline: Timeline,
    /// Only if it is read for its job.
    pub seat: Option<Seat>,
    pub window: Option<Window>,
    /// The events to export, thread after thread, each stretch with the index of its thread.
    pub stretches: Vec<(u32, Stretch)>,
    /// How many threads it pays to replay them on.
    pub workers: usize,
    /// The wall-clock tree, whose keys are sites.
    pub tree: Tree,
    pub census: Census,
    pub labels: Labels,
    pub wrapped: Wrapped,
    pub communicators: Communicators,
    pub samples: Samples,
    pub devices: Devices,
    /// Where each thread was, if the process was killed or still runs.
    pub stacks: Vec<Stack>,
    /// Only of a process that is no rank and no child, if it is asked for.
    pub critical_path: Option<CriticalPath>,
    /// Filled by [`crate::coverage::counts`].
    pub coverage: OnceLock<Counts>,
    /// What a reader of any output must know.
    pub notes: Vec<String>,
}

impl Run {
    pub fn read(path: &Path, request: &Request) -> Result<Self, Error> {
        let mut run = Self::open(path, request)?;
        run.samples = Samples::read(&run.recording, &run.settings, &Dictionary::default());
        run.fold()
    }

    /// The same for a rank on the timeline of its job. Without a dictionary, it has no samples.
    pub fn read_for_job(
        rank: &Rank,
        request: &Request,
        dictionary: Option<&Dictionary>,
    ) -> Result<Self, Error> {
        let mut run = Self::open(&rank.path, request)?;
        (run.timeline, run.seat) = (rank.timeline.clone(), Some(rank.seat));
        let since_start = |ticks: &u64| Duration::from_nanos(run.ns_at(*ticks));
        run.window = request.window.map(|window| Window {
            from: since_start(rank.window.start()),
            to: window.to.map(|_| since_start(rank.window.end())),
        });
        if let Some(dictionary) = dictionary {
            run.samples = Samples::read(&run.recording, &run.settings, dictionary);
        }
        run.fold()
    }

    fn fold(self) -> Result<Self, Error> {
        let mut run = self;
        run.divide();
        let progress = run.progress("folding the call tree");
        (run.tree, run.census) = tree::fold_wall_clock(
            &run.recording,
            &run.stretches,
            run.shape(),
            tree::Context {
                wrapped: &run.wrapped,
                communicators: &run.communicators,
                are_annotations: run.settings.perfetto_annotations,
            },
            run.workers,
            &progress,
        );
        let (devices, slices) = Devices::read(&run);
        run.devices = devices;
        run.census.merge(slices);
        if run.window.is_some() && run.bounds().0 > run.end_time() {
            let seconds = run.seconds_at(run.end_time());
            return Err(Error::WindowAfterTheEnd { recording: run.path, seconds });
        }
        if run.window.is_none() {
            run.stacks = stacks::of(&run.recording, run.state);
        }
        let sites = run.sites();
        run.labels = Labels::new(&mut run.recording, sites);
        run.notes = notes::of(&run);
        Ok(run)
    }

    fn open(path: &Path, request: &Request) -> Result<Self, Error> {
        let (recording, state) = live::open(path)?;
        let (settings, names) = request.settings_and_names(recording.process(), path);
        let timebase = recording.timebase();
        Ok(Self {
            path: path.to_owned(),
            wrapped: Wrapped::of(&recording),
            communicators: Communicators::of(&recording),
            timeline: Timeline::new(timebase),
            timebase,
            seat: None,
            recording,
            state,
            is_at_exit: request.is_at_exit,
            settings,
            names,
            window: request.window,
            stretches: Vec::new(),
            workers: 1,
            tree: Tree::default(),
            census: Census::default(),
            labels: Labels::default(),
            samples: Samples::default(),
            devices: Devices::default(),
            stacks: Vec::new(),
            critical_path: None,
            coverage: OnceLock::new(),
            notes: Vec::new(),
        })
    }

    fn divide(&mut self) {
        let (from, to) = self.bounds();
        let length = if self.is_finely_divided() { STRETCH_BYTES } else { u64::MAX };
        let mut bytes = 0;
        for thread in self.recording.threads().map(|thread| thread.index) {
            let stretches = match self.window {
                Some(_) => vec![self.recording.stretch_between(thread, from, to)],
                None => self.recording.stretches(thread, length),
            };
            self.stretches.extend(stretches.into_iter().map(|stretch| (thread, stretch)));
            bytes += self.recording.event_bytes(thread);
        }
        if self.is_finely_divided() {
            self.workers = parallel::workers(bytes, 2 * STRETCH_BYTES);
        }
    }

    /// Whether a thread can have many stretches. A row for each call needs each call in one piece.
    pub fn is_finely_divided(&self) -> bool {
        self.window.is_none() && !matches!(self.shape(), Shape::Calls(_))
    }

    /// Every site that an output may have to name.
    fn sites(&self) -> BTreeSet<SiteId> {
        let called = self.tree.nodes.iter().filter(|node| node.is_call()).map(|node| node.key);
        let open = self.stacks.iter().flat_map(|stack| &stack.calls).map(|(site, _)| *site);
        let instants = self.census.marks.iter().chain(self.census.stray_ends.keys()).copied();
        // A site has many nodes, and an ordered set would sort them all.
        FxHashSet::from_iter(called).into_iter().chain(open).chain(instants).collect()
    }

    /// The name as it was recorded, such as that of a value's key.
    pub fn site_name(&self, site: SiteId) -> &str {
        self.recording.site(site).map_or("unknown", |site| &site.name)
    }

    /// With trace windows, a region's push or pop may have fallen between them.
    pub fn has_windows(&self) -> bool {
        !self.settings.periods().is_empty()
    }

    /// The shape of tree that the profile needs.
    pub fn shape(&self) -> Shape {
        let settings = &self.settings;
        if !settings.profile || self.window.is_some() {
            Shape::Functions
        } else if settings.timeline_profile {
            Shape::Calls(settings.max_call_paths.get() as usize)
        } else if settings.flat_profile {
            Shape::Functions
        } else {
            Shape::Paths(self.folded_paths())
        }
    }

    /// How many paths a fold may add before it leaves some out.
    pub fn folded_paths(&self) -> usize {
        FOLDED_PATHS.max(4 * self.settings.max_call_paths.get() as usize)
    }

    /// The first and the last tick to export.
    pub fn bounds(&self) -> (u64, u64) {
        let ticks = |since_start: Duration| {
            let ns = u64::try_from(since_start.as_nanos()).unwrap_or(u64::MAX);
            self.start_time().saturating_add(self.timebase.ticks_in(ns))
        };
        self.window
            .map_or((0, u64::MAX), |Window { from, to }| (ticks(from), to.map_or(u64::MAX, ticks)))
    }

    pub fn start_time(&self) -> u64 {
        self.recording.process().start
    }

    /// When the process ended, or else when it was last seen.
    pub fn end_time(&self) -> u64 {
        let end = self.recording.end().map_or(self.devices.last_time, |end| end.time);
        end.max(self.census.last_time).max(self.samples.last_time).max(self.start_time())
    }

    /// The nanoseconds from the start of the run to a moment of it.
    pub fn ns_at(&self, ticks: u64) -> u64 {
        self.timebase.duration_ns(ticks.saturating_sub(self.start_time()))
    }

    pub fn seconds_at(&self, ticks: u64) -> f64 {
        self.ns_at(ticks) as f64 / 1e9
    }

    /// The name of the program, with its rank if it has one.
    pub fn process_name(&self) -> String {
        let process = self.recording.process();
        let name = process
            .executable
            .file_name()
            .map_or("the process".into(), |name| name.to_string_lossy());
        match process.rank {
            Some(rank) => format!("{name} (rank {rank})"),
            None => name.into_owned(),
        }
    }

    /// Follows one pass over [`Self::stretches`].
    pub fn progress(&self, step: &'static str) -> Progress {
        Progress::new(step, self.stretches.len(), self.settings.verbose < 0)
    }
}
