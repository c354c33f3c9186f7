//! From the arguments to [`Options`]. Whatever is wrong with them is found here, before any work.

mod defaults;
mod flags;
mod given;
mod reporting;
mod retired;
mod rules;
mod syntax;
mod target;

use std::ffi::OsString;
use std::path::PathBuf;

use rocprof_sys_patterns::{PatternSet, Rules};
use rocprof_sys_settings::Process;

use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::label::LabelParts;
use crate::libraries::LibraryOptions;
use crate::reports::ReportOptions;
pub use flags::command;
use given::Given;

pub enum Action {
    Write(PathBuf),
    Simulate { with_reports: bool },
    Run { cache: Option<PathBuf> },
}

/// `-M`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Trace,
    Sampling,
    Coverage,
}

/// What `--coverage` counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Function,
    BasicBlock,
}

pub struct Options {
    /// The program as the user named it, and its arguments.
    pub command: Vec<OsString>,
    pub binary: PathBuf,
    pub action: Action,
    pub mode: Mode,
    pub coverage: Option<Coverage>,
    pub rules: Rules,
    pub loops: bool,
    pub label: LabelParts,
    /// The variables to embed.
    pub defaults: Vec<(String, String)>,
    pub libraries: LibraryOptions,
    pub explain: PatternSet,
    pub reports: ReportOptions,
}

impl Options {
    /// `None` if the user asked for help or the version, which has then been printed.
    pub fn parse(arguments: Vec<OsString>, console: &Console) -> Result<Option<Self>> {
        let Some((matches, command)) = syntax::split(arguments, console)? else { return Ok(None) };
        // The folder of the reports is named after the file that will be run.
        let mut words: Vec<_> =
            command.iter().map(|it| it.to_string_lossy().into_owned()).collect();
        if let Some((first, output)) = words.first_mut().zip(matches.get_one::<PathBuf>("output")) {
            *first = output.to_string_lossy().into_owned();
        }
        let process = Process::current(words);
        let given = Given { matches: &matches, environment: &process.environment };
        console.configure(reporting::manner(&given, &process)?);
        retired::answer(&given, console)?;

        let options = Self::read(&given, &process, command, console)?;
        options.note_idle_flags(&given, console);
        Ok(Some(options))
    }

    /// Differs between any two sets of options that give different binaries.
    pub fn fingerprint(&self) -> String {
        let Self { mode, coverage, rules, loops, label, defaults, .. } = self;
        let Rules { linkages, visibilities, takes_indirect_callers, minimums, .. } = rules;
        let patterns = (rules.pattern_sets())
            .map(|(set, _)| set.patterns().iter().map(|it| &it.text).collect::<Vec<_>>());
        let selection = (patterns, linkages, visibilities, takes_indirect_callers, minimums);
        format!("{:?}", (mode, coverage, loops, label, defaults, selection))
    }

    fn read(
        given: &Given,
        process: &Process,
        command: Vec<OsString>,
        console: &Console,
    ) -> Result<Self> {
        let program = command.first().ok_or(Failure::Usage(syntax::NAME_A_TARGET.into()))?;
        let rules = rules::rules(given, console)?;
        let libraries = rules::libraries(given, console)?;
        let explain = rules::pattern_set(given, "explain", console)?;
        let (mode, coverage) = mode_and_coverage(given)?;
        let defaults = defaults::to_embed(given, process, mode, console)?;
        let binary = target::find_binary(given, program)?;
        let action = target::choose_action(given, &binary, console)?;
        if matches!(action, Action::Run { .. }) {
            defaults::check_for_run(process, &defaults)?;
        }
        Ok(Self {
            reports: reporting::reports(given, process, &action, coverage.is_some()),
            loops: given.is_on("instrument-loops"),
            label: label_parts(given),
            command,
            binary,
            action,
            mode,
            coverage,
            rules,
            defaults,
            libraries,
            explain,
        })
    }

    fn note_idle_flags(&self, given: &Given, console: &Console) {
        let is_run = matches!(self.action, Action::Run { .. });
        let has_libraries = is_run || self.libraries.wanted.is_some();
        let library_lists =
            ["internal-library-append", "internal-library-remove", "internal-library-deps"];
        for (flags, is_idle, reason) in [
            (&["cache-dir", "force"][..], !is_run, "the program is not run"),
            (&library_lists, !has_libraries, "no library is rewritten without --with-libraries"),
            (&["instrument-loops"], self.mode != Mode::Trace, "this mode makes no regions"),
            (&["print-coverage"], self.coverage.is_none(), "--coverage is not given"),
        ] {
            for flag in flags.iter().filter(|flag| is_idle && given.has(flag)) {
                console.note(format_args!("--{flag} has no effect: {reason}"));
            }
        }
        if !is_run && self.command.len() > 1 {
            console.note("the words after the target have no effect: the program is not run");
        }
    }
}

fn label_parts(given: &Given) -> LabelParts {
    let parts: Vec<String> = given.values("label");
    let [file, line, return_type, arguments] =
        ["file", "line", "return", "args"].map(|part| parts.iter().any(|given| given == part));
    LabelParts { file, line, return_type, arguments }
}

fn mode_and_coverage(given: &Given) -> Result<(Mode, Option<Coverage>)> {
    let mode = match given.value::<String>("mode").as_deref() {
        Some("sampling") => Mode::Sampling,
        Some("coverage") => Mode::Coverage,
        _ => Mode::Trace,
    };
    match (given.value::<String>("coverage").as_deref(), mode) {
        (Some("basic_block"), _) => Ok((mode, Some(Coverage::BasicBlock))),
        (Some("function"), _) | (None, Mode::Coverage) => Ok((mode, Some(Coverage::Function))),
        (_, Mode::Coverage) => Err(Failure::Usage(
            "-M coverage with --coverage none would record nothing; leave one out".into(),
        )),
        _ => Ok((mode, None)),
    }
}
