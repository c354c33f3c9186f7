//! Takes binaries through survey, selection and rewriting, and gathers what is said about them.

use std::mem::{forget, take};
use std::path::{Path, PathBuf};
use std::time::Instant;

use rocprof_sys_recording::probe::CONTROL_GATES;
use rocprof_sys_recording::site_table::Preamble;
use rocprof_sys_rewriter::input::Input;
use rocprof_sys_rewriter::output::{Module, check_destination};
use rocprof_sys_rewriter::{Request, Survey, rehearse, rewrite};
use rocprof_sys_symbols::Sources;

use crate::catalog::Catalog;
use crate::command_line::{Mode, Options};
use crate::console::{Console, Level};
use crate::failure::Result;
use crate::installation::Installation;
use crate::libraries::Library;
use crate::progress::Progress;
use crate::reports::Reports;
use crate::selection::{Verdict, select};
use crate::sites::Sites;
use crate::summary;

/// Where one rewritten binary goes. Without one, the rewrite is only rehearsed.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub path: &'a Path,
    /// The folders in which it is to find rewritten libraries.
    pub library_folders: &'a [PathBuf],
}

/// The libraries come first and the binary that the user named last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Library,
    Last,
}

pub struct Session<'a> {
    options: &'a Options,
    console: &'a Console,
    installation: &'a Installation,
    reports: Reports<'a>,
    explanations: Vec<String>,
    has_instrumented_any: bool,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, console: &'a Console, installation: &'a Installation) -> Self {
        Self {
            options,
            console,
            installation,
            reports: Reports::new(&options.reports),
            explanations: Vec::new(),
            has_instrumented_any: false,
        }
    }

    /// Returns false for one that the rewriter refuses, which is still of use as it is.
    pub fn take_library(&mut self, library: &Library, to: Option<Destination>) -> Result<bool> {
        let Some(input) = self.open(library) else { return Ok(false) };
        self.rewrite(&input, to, Turn::Library).map(|()| true)
    }

    /// As [`Session::take_library`], for a copy that only looks for its libraries elsewhere.
    pub fn relink(&self, library: &Library, to: Destination) -> Result<bool> {
        let Some(input) = self.open(library) else { return Ok(false) };
        let name = library.name.to_string_lossy();
        let module = self.module(&mut Sites::none(&self.preamble(&name)), to);
        let request = Request { targets: Vec::new(), module, progress: None };
        rewrite(&input, &Survey::of(&input)?, request, to.path)?;
        self.console
            .say(Level::Summary, format_args!("{name}: copied, to load rewritten libraries"));
        Ok(true)
    }

    /// Rewrites the binary that the user named, and gives the answers that concern all of them.
    pub fn finish_with(mut self, input: &Input, to: Option<Destination>) -> Result<()> {
        self.rewrite(input, to, Turn::Last)?;
        self.console.answer(&self.explanations)?;
        self.reports.deliver(self.console)
    }

    fn open(&self, library: &Library) -> Option<Input> {
        let note = |error| self.console.note(format_args!("a library is used as it is: {error}"));
        Input::open(&library.path).map_err(note).ok()
    }

    fn rewrite(&mut self, input: &Input, to: Option<Destination>, turn: Turn) -> Result<()> {
        to.map_or(Ok(()), |to| check_destination(input, to.path))?;
        let file_name = input.path().file_name().unwrap_or_default().to_string_lossy();
        let progress = Progress::start(self.console, &file_name, input.bytes().len());
        let mut stopwatch = Stopwatch::start();

        let (survey, sources) = rayon::join(
            || Survey::of(input),
            || Sources::open(input.path(), input.bytes(), input.debug_file()),
        );
        let survey = survey?;
        stopwatch.lap("survey");
        let catalog = Catalog::new(input, &survey, &sources, &file_name, self.options.label);
        stopwatch.lap("source places");

        let mut verdicts = select(&catalog, self.options);
        self.has_instrumented_any |= verdicts.iter().any(Verdict::is_instrumented);
        if turn == Turn::Last {
            progress.pause(|| self.warn_of_idle_flags())?;
        }
        let mut preamble = self.preamble(&file_name);
        if turn == Turn::Last {
            progress.pause(|| self.await_start_call(input, &mut preamble));
        }
        let sites = Sites::number(&catalog, &verdicts, self.options, &preamble)?;
        stopwatch.lap("selection");

        let loops = self.write(&catalog, sites, to, &progress, &mut verdicts)?;
        stopwatch.lap("rewriting");
        drop(progress);

        summary::summarise(self.console, &catalog, &verdicts, self.options.loops.then_some(loops));
        self.console.say(Level::Timing, format_args!("  seconds:{}", stopwatch.laps));
        self.explanations.extend(summary::explain(&catalog, &verdicts, &self.options.explain));
        if turn == Turn::Last {
            summary::warn_of_unmatched(self.console, &self.options.explain, "function")?;
        }
        self.reports.add(&catalog, &verdicts);
        if turn == Turn::Last {
            // The process is about to end, which frees these faster than block by block.
            forget((verdicts, catalog));
            forget(survey);
        }
        Ok(())
    }

    /// Enters the rewriter's outcomes in `verdicts`, and returns the number of loops with regions.
    fn write(
        &self,
        catalog: &Catalog,
        mut sites: Sites,
        to: Option<Destination>,
        progress: &Progress,
        verdicts: &mut [Verdict],
    ) -> Result<usize> {
        let functions: Vec<_> = sites.targets.iter().map(|target| target.function).collect();
        let made = match to {
            None => rehearse(catalog.survey, &sites.targets)?,
            Some(to) => {
                let module = self.module(&mut sites, to);
                let advance = |done, total| progress.advance(done, total);
                let request = Request { targets: sites.targets, module, progress: Some(&advance) };
                rewrite(catalog.input, catalog.survey, request, to.path)?
            }
        };

        let (cloned, translated) = (made.table_jumps, made.translated_jumps);
        let jumps = format!("indirect jumps: {cloned} by cloned tables, {translated} translated");
        progress.pause(|| self.console.say(Level::Obstacles, jumps));

        let mut loops = 0;
        for ((function, outcome), count) in
            functions.iter().zip(made.outcomes).zip(sites.loop_counts)
        {
            let verdict = &mut verdicts[function.index()];
            (verdict.tactic, verdict.obstacle) = (outcome.ok(), outcome.err());
            loops += outcome.map_or(0, |_| count);
        }
        Ok(loops)
    }

    fn module(&self, sites: &mut Sites, to: Destination) -> Module {
        Module {
            site_table: take(&mut sites.table),
            point_table: take(&mut sites.points.table),
            point_count: sites.points.count,
            zeroed_size: CONTROL_GATES + u64::from(sites.count),
            search_first: to.library_folders.to_vec(),
            runtime_folders: vec![self.installation.folder.clone()],
        }
    }

    /// A program that starts and stops the recording itself does not want it on from the start.
    fn await_start_call(&self, input: &Input, preamble: &mut Preamble) {
        const SETTING: &str = "ROCPROFSYS_INIT_ENABLED";
        let imports = |verb: &str| {
            let names =
                ["rocprofsys", "omnitrace"].map(|prefix| format!("{prefix}_user_{verb}_trace"));
            let mut imports = input.undefined_symbols();
            imports.any(|symbol| names.iter().any(|name| name.as_bytes() == symbol.name))
        };
        if imports("start")
            && imports("stop")
            && preamble.defaults.iter().all(|(name, _)| name != SETTING)
        {
            preamble.defaults.push((SETTING.into(), "false".into()));
            self.console.note(format_args!(
                "recording will begin at rocprofsys_user_start_trace; {SETTING}=true begins it at once"
            ));
        }
    }

    fn preamble(&self, file_name: &str) -> Preamble {
        Preamble {
            original_name: file_name.to_owned(),
            muting: self.options.rules.minimums.is_none(),
            defaults: self.options.defaults.clone(),
            report_command: self.installation.report.clone(),
        }
    }

    fn warn_of_idle_flags(&self) -> Result<()> {
        for (set, subject) in self.options.rules.pattern_sets() {
            summary::warn_of_unmatched(self.console, set, subject)?;
        }
        if !self.has_instrumented_any && self.options.mode != Mode::Sampling {
            self.console.note(
                "no function is selected, so a run has only samples, regions and calls of libraries \
                 such as MPI; --explain REGEX gives the reasons",
            );
        }
        Ok(())
    }
}

struct Stopwatch {
    since: Instant,
    laps: String,
}

impl Stopwatch {
    fn start() -> Self {
        Self { since: Instant::now(), laps: String::new() }
    }

    fn lap(&mut self, phase: &str) {
        let seconds = std::mem::replace(&mut self.since, Instant::now()).elapsed().as_secs_f64();
        self.laps += &format!(" {phase} {seconds:.3};");
    }
}
