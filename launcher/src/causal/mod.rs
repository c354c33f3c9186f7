//! `rocprof-sys-causal`: runs a program once for each combination of its flags, and has the results
//! ranked. Each run goes through `rocprof-sys-run`.

mod child;
pub(crate) mod flags;
mod plan;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use rocprof_sys_recording::causal::SCOPE_FLAG;
use rocprof_sys_settings::{Definition, PREFIX, Process};
use tempfile::NamedTempFile;

use self::flags::{Request, Series};
use self::plan::Plan;
use crate::failure::{Failure, say};
use crate::installation::{self, REPORT, RUN};
use crate::run::program::{self, Program};
use crate::run::{cannot_start, place_of_program};

/// `report/src/causal/` describes these two.
const RANKING_FLAG: &str = "--internal-causal-ranking-1";
const LIST_VARIABLE: &str = "ROCPROF_SYS_CAUSAL_LIST";

/// Runs the command, and gives the status of the first run that fails, or else 0.
pub fn causal(arguments: Vec<OsString>) -> u8 {
    let outcome = flags::parse(arguments).and_then(|request| match request {
        Request::Ranking(paths) => rank(paths.iter().map(|path| path.as_os_str())),
        Request::Runs(series) => run(&series),
    });
    outcome.unwrap_or_else(Failure::report)
}

fn run(series: &Series) -> Result<u8, Failure> {
    let place = series.launcher.as_ref().map(|pattern| place_of_program(pattern, &series.command));
    let (launcher, program) = series.command.split_at(place.transpose()?.unwrap_or(0));
    let process = Process::current(program.iter().map(|it| it.to_string_lossy().into()).collect());
    let plan = Plan::new(series, &process)?;
    if let Some(status) = check_scopes(&plan, &program[0], &process)? {
        return Ok(status);
    }
    let runs = plan.runs(series)?;
    let wrapper = [installation::file(RUN)?.into(), "--".into()];
    let words = [launcher, &wrapper, program].concat();
    // Without the list, each run prints the ranking itself.
    let mut list = NamedTempFile::with_prefix("rocprof-sys-causal-").ok();
    let mut input = Input::new();

    child::outlive_signals();
    let (mut status, mut results, mut is_fruitless) = (0, BTreeSet::new(), false);
    for (run, number) in runs.iter().zip(1..) {
        if plan.speaks {
            say(format_args!("run {number} of {}{}", runs.len(), run.description));
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(list.iter().map(|list| (LIST_VARIABLE, list.path())));
        for (name, value) in &run.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        input.rewind();
        status = child::run(&mut command).map_err(|cause| cannot_start(&words[0], &cause))?;
        let listed = list.as_mut().map(newly_listed).unwrap_or_default();
        is_fruitless = status == 0 && !listed.is_empty() && listed.iter().all(|it| it.is_empty());
        results.extend(listed.into_iter().filter(|path| !path.is_empty()));
        if status != 0 || is_fruitless {
            if number < runs.len() {
                let what = match is_fruitless {
                    true => "made no experiment".to_owned(),
                    false => format!("ended with status {status}"),
                };
                say(format_args!("run {number} {what}, so no more are made"));
            }
            break;
        }
    }
    // With no results, the ranking says what experiments need.
    if is_fruitless || plan.speaks && !results.is_empty() {
        let ranked = rank(["--short".as_ref()].into_iter().chain(results.iter().map(|it| &**it)))?;
        status = [status, ranked, is_fruitless.into()].into_iter().find(|&it| it != 0).unwrap_or(0);
    }
    Ok(status)
}

/// Fails before the first run if a scope is empty. Which libraries a program loads shows only later.
fn check_scopes(plan: &Plan, name: &OsStr, process: &Process) -> Result<Option<u8>, Failure> {
    let search_path = process.environment.get("PATH");
    let is_binary = matches!(Program::find(name, search_path), Program::Dynamic { .. });
    let Some(path) = program::locate(name, search_path).filter(|_| is_binary) else {
        return Ok(None);
    };
    let binary_scope = Definition::named("CAUSAL_BINARY_SCOPE").expect("it is in the table");
    let is_of_main = |text| ["%MAIN%", "MAIN"].contains(&text);
    let settings = plan.combinations.iter().map(|combination| &combination.settings);
    let scopes = settings.filter(|it| is_of_main(it.text_of(binary_scope))).map(|settings| {
        let speedups = format!("{PREFIX}CAUSAL_FIXED_SPEEDUP");
        let stored = settings.stored().into_iter().filter(|(name, _)| *name != speedups);
        Vec::from_iter(stored.map(|(name, value)| format!("{name}={value}")))
    });
    for scope in BTreeSet::from_iter(scopes) {
        let mut command = Command::new(installation::file(REPORT)?);
        command.arg(SCOPE_FLAG).args(scope).arg("--").arg(&path).stdout(Stdio::null());
        match child::run(&mut command).map_err(|cause| cannot_start(REPORT.as_ref(), &cause))? {
            0 => {}
            status => return Ok(Some(status)),
        }
    }
    Ok(None)
}

/// The path of the results of each process on this host that has ended since the last look; empty
/// for one that has none.
fn newly_listed(list: &mut NamedTempFile) -> Vec<OsString> {
    let mut bytes = Vec::new();
    list.read_to_end(&mut bytes).ok();
    let entries = bytes.split_inclusive(|&byte| byte == 0);
    entries.map(|entry| OsStr::from_bytes(&entry[..entry.len() - 1]).to_owned()).collect()
}

fn rank<'a>(arguments: impl Iterator<Item = &'a OsStr>) -> Result<u8, Failure> {
    let mut command = Command::new(installation::file(REPORT)?);
    let status = command.arg(RANKING_FLAG).args(arguments).status();
    status.map(crate::run::shell_status).map_err(|cause| cannot_start(REPORT.as_ref(), &cause))
}

/// The standard input, if it is a file: every run reads it from the same place.
struct Input(Option<(std::fs::File, u64)>);

impl Input {
    fn new() -> Self {
        let file = std::io::stdin().as_fd().try_clone_to_owned().map(std::fs::File::from);
        Self(file.and_then(|mut file| file.stream_position().map(|start| (file, start))).ok())
    }

    fn rewind(&mut self) {
        if let Some((file, start)) = &mut self.0 {
            file.seek(SeekFrom::Start(*start)).ok();
        }
    }
}
