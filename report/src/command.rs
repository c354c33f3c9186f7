//! The command line of `rocprof-sys-report`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rocprof_sys_recording::OpenError;
use rocprof_sys_settings::{Definition, Group, PREFIX, Support, TABLE, is_recording};

use crate::answers::question::{self, Question, Topic};
use crate::answers::{self, diff, freshness};
use crate::error::Error;
use crate::run::{Request, Window};
use crate::session::Session;
use crate::wording::say;

/// An output folder has a subfolder for the time of launch, and `OUTPUT_PREFIX` can add more.
pub const DEEPEST_SUBFOLDER: u32 = 4;
/// An error gives 1, and a bad flag 2.
const PAST_THE_THRESHOLD: u8 = 3;

const ABOUT: &str = "\
Says where a recorded run spent its time, and writes its files if they are missing, as after a kill.

  rocprof-sys-report rocprofsys-app-output                      a summary of the latest run
  rocprof-sys-report --tree --rank 0 rocprofsys-app-output      the call tree of one rank
  rocprof-sys-report diff --threshold 10 before after           what got slower
  rocprof-sys-report --from 2.5 --to 3 rocprofsys-app-output    a trace of half a second";

const ABOUT_DIFF: &str = "\
Says what changed between two runs

  rocprof-sys-report diff before after
  rocprof-sys-report diff --threshold 10 --match '^solve' before after";

/// The flags that ask for files, and for no answer.
const EXPORT_FLAGS: [&str; 6] = ["export", "output", "budget", "set", "job-only", "at-exit"];

fn window_flags() -> [Arg; 2] {
    let time = |name| Arg::new(name).long(name).value_name("TIME").value_parser(parse_time);
    [
        time("from").help("Only from this time after the start: 2.5, 40ms"),
        time("to").help("Only up to this time after the start"),
    ]
}

fn question_flags() -> impl Iterator<Item = Arg> {
    question::topics().into_iter().chain(question::options())
}

pub fn command() -> Command {
    let path = |name| Arg::new(name).required(true).value_parser(value_parser!(PathBuf));
    let switch = |name| Arg::new(name).long(name).action(ArgAction::SetTrue);
    let output = Arg::new("output").short('o').long("output").value_name("FOLDER");
    let set = Arg::new("set").long("set").value_name("NAME=VALUE").action(ArgAction::Append);
    let budget = Arg::new("budget").long("budget").value_name("MB");
    let diff = Command::new("diff")
        .about(ABOUT_DIFF.lines().next().unwrap_or_default())
        .long_about(ABOUT_DIFF)
        .arg(path("before").value_name("BEFORE").help("The folder or recording of the first run"))
        .arg(path("after").value_name("AFTER").help("That of the second"))
        .args(diff::flags())
        .args(question::options())
        .args(window_flags());
    Command::new("rocprof-sys-report")
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .arg_required_else_help(true)
        .subcommand(diff)
        .args_conflicts_with_subcommands(true)
        .subcommand_negates_reqs(true)
        .disable_help_subcommand(true)
        .arg(
            path("paths")
                .value_name("FOLDER or RECORDING")
                .num_args(1..)
                .help("Folders are searched for recordings"),
        )
        .args(window_flags())
        .next_help_heading("Questions, which write no file")
        .args(question_flags().map(|flag| flag.conflicts_with_all(EXPORT_FLAGS)))
        .next_help_heading("Writing files")
        .args([
            switch("export").help("Write the files of every run again"),
            output
                .value_parser(value_parser!(PathBuf))
                .help("Write there, not beside the recording"),
            budget
                .value_parser(|text: &str| parse_setting(&format!("TRACE_BUDGET_MB={text}")))
                .help("Drop the shortest slices past this size; 0 keeps all, as a window does"),
            set.value_parser(parse_setting).help("Replace a setting of the trace or the profile"),
            switch("job-only").help("Write only the files of a whole job, such as merged.proto"),
            switch("at-exit")
                .conflicts_with_all(["output", "from", "to", "job-only"])
                .help("The recorded process itself runs this command, and waits for it")
                .hide(true),
        ])
}

/// Runs `rocprof-sys-report` with the arguments of this process.
pub fn main() -> ExitCode {
    if let Some(status) = crate::causal::serve(&Vec::from_iter(std::env::args_os().skip(1))) {
        return status;
    }
    let mut command = command();
    let matches = command.get_matches_mut();
    let status = match matches.subcommand() {
        Some((_, matches)) => compare(matches),
        None => report(&mut command, &matches),
    };
    status.unwrap_or_else(|problem| command.error(ErrorKind::ValueValidation, problem).exit())
}

fn report(command: &mut Command, matches: &ArgMatches) -> Result<ExitCode, String> {
    let is_given = |name: &str| matches.value_source(name) == Some(ValueSource::CommandLine);
    let request = request(matches)?;
    let session = Session::new(&request);
    let recordings = gather(command, &request, &session);
    let question = Question::with_topic(matches, request.window);
    if recordings.is_empty() {
        return Ok(ExitCode::FAILURE);
    } else if question_flags().any(|flag| is_given(flag.get_id().as_str())) {
        let fail = |error| session.fail(error);
        answers::ask(&question, &recordings, &fail).unwrap_or_else(fail);
    } else if request.window.is_some() || EXPORT_FLAGS.into_iter().any(is_given) {
        session.export(&recordings);
    } else {
        session.export(&freshness::to_export(&recordings, &request));
        // The export has named what cannot be read.
        let fail = |error| {
            if !session.has_failed() {
                session.fail(error);
            }
        };
        answers::ask(&question, &recordings, &fail).unwrap_or_else(fail);
    }
    Ok(if session.has_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn compare(matches: &ArgMatches) -> Result<ExitCode, String> {
    let question = Question::new(Topic::Summary, matches, window(matches)?);
    let (rule, request) = (diff::Rule::new(matches)?, Request::default());
    let session = Session::new(&request);
    let fail = |error| session.fail(error);
    let [before, after] = ["before", "after"]
        .map(|name| matches.get_one::<PathBuf>(name).map_or(Ok(vec![]), |it| find_recordings(it)));
    let found = before.and_then(|before| diff::compare(&question, &rule, [before, after?], &fail));
    Ok(match found.map_err(fail) {
        _ if session.has_failed() => ExitCode::FAILURE,
        Ok(true) => PAST_THE_THRESHOLD.into(),
        _ => ExitCode::SUCCESS,
    })
}

/// The recordings that the request names, each once.
pub fn gather(command: &mut Command, request: &Request, session: &Session) -> Vec<PathBuf> {
    let mut recordings = Vec::new();
    for path in &request.paths {
        find_recordings(path)
            .map_or_else(|error| session.fail(error), |all| recordings.extend(all));
    }
    keep_each_once(&mut recordings);
    if let Some(clash) = request.folder.as_ref().and_then(|_| name_clash(&recordings)) {
        command.error(ErrorKind::ValueValidation, clash).exit();
    }
    recordings
}

fn window(matches: &ArgMatches) -> Result<Option<Window>, String> {
    let [from, to] = ["from", "to"].map(|name| matches.get_one::<Duration>(name).copied());
    if to.is_some_and(|to| to <= from.unwrap_or_default()) {
        return Err("--to must be later than --from, which is 0 unless given".into());
    }
    Ok(from.or(to).map(|_| Window { from: from.unwrap_or_default(), to }))
}

fn request(matches: &ArgMatches) -> Result<Request, String> {
    let (window, mut settings) = (window(matches)?, Vec::new());
    if window.is_some() {
        settings.extend([parse_setting("TRACE=on")?, parse_setting("TRACE_BUDGET_MB=0")?]);
    }
    for name in ["set", "budget"] {
        settings.extend(matches.get_many(name).into_iter().flatten().cloned());
    }
    let is_job_only = matches.get_flag("job-only");
    for (setting, value) in &settings {
        check_effect(setting, value, window.is_some(), is_job_only)?;
    }
    Ok(Request {
        is_at_exit: matches.get_flag("at-exit"),
        is_job_only,
        paths: matches.get_many("paths").into_iter().flatten().cloned().collect(),
        folder: matches.get_one("output").cloned(),
        window,
        settings,
    })
}

/// Refuses a setting that asks for files which the other flags rule out.
fn check_effect(
    setting: &Definition,
    value: &str,
    has_window: bool,
    is_job_only: bool,
) -> Result<(), String> {
    let name = setting.name;
    let is_on = rocprof_sys_settings::parse_boolean(value) == Ok(true);
    // These shape the samples of a trace, or the counters of a database, too.
    let is_shared = name.starts_with("SAMPLING_") || name == "TIMEMORY_COMPONENTS";
    let is_of_the_whole_run = setting.group == Group::Profile && !is_shared
        || is_on && ["USE_OTF2", "PROFILE"].contains(&name);
    let is_of_a_process =
        name == "PERFETTO_FILE" || is_on && ["USE_ROCPD", "TIMELINE_PROFILE"].contains(&name);
    if has_window && is_of_the_whole_run {
        Err(format!("{name} is for files of the whole run; leave out --from and --to"))
    } else if is_job_only && is_of_a_process {
        Err(format!("{name} is for the files of each process; leave out --job-only"))
    } else {
        Ok(())
    }
}

pub fn parse_time(text: &str) -> Result<Duration, String> {
    const UNITS: [(&str, f64); 4] = [("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0)];
    let text = text.trim().to_ascii_lowercase();
    let with_unit =
        UNITS.iter().find_map(|&(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)));
    let (number, seconds) = with_unit.unwrap_or((&text, 1.0));
    let number = number.trim().parse::<f64>().ok();
    number
        .and_then(|number| Duration::try_from_secs_f64(number * seconds).ok())
        .ok_or_else(|| "expected seconds, such as 2.5, or a number with s, ms, us or ns".into())
}

fn parse_setting(text: &str) -> Result<(&'static Definition, String), String> {
    let applies = |definition: &&Definition| {
        let is_output = matches!(definition.group, Group::Trace | Group::Profile)
            || ["TRACE", "PROFILE", "HTML_OUTPUT", "VERBOSE", "ROCM_GROUP_BY_QUEUE"]
                .contains(&definition.name);
        is_output && definition.support == Support::Works
    };
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let name = name.trim().to_ascii_uppercase();
    let Some(definition) = Definition::named(name.trim_start_matches(PREFIX)).filter(applies)
    else {
        let names: Vec<_> =
            TABLE.iter().filter(applies).map(|definition| definition.name).collect();
        return Err(format!("{name} is not one of {}", names.join(", ")));
    };
    let mut settings = rocprof_sys_settings::Settings::default();
    settings.set(definition, value).map(|()| (definition, value.to_owned()))
}

fn find_recordings(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    search(path, DEEPEST_SUBFOLDER, &is_recording, &mut found)
        .map_err(|error| OpenError::Unreadable(path.to_owned(), error))?;
    found.sort();
    if found.is_empty() { Err(Error::NoRecordings(path.to_owned())) } else { Ok(found) }
}

pub fn search(
    folder: &Path,
    levels: u32,
    is_wanted: &dyn Fn(&Path) -> bool,
    found: &mut Vec<PathBuf>,
) -> std::io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            found.extend(Some(entry.path()).filter(|path| is_wanted(path)));
        } else if levels > 0
            && let Err(error) = search(&entry.path(), levels - 1, is_wanted, found)
        {
            say([format!("skipped {}: {error}", entry.path().display())]);
        }
    }
    Ok(())
}

/// Two exports of one recording at once would write the same files.
fn keep_each_once(recordings: &mut Vec<PathBuf>) {
    let (mut folders, mut seen) = (HashMap::new(), HashSet::new());
    recordings.retain(|path| {
        let real = |folder: &PathBuf| folder.canonicalize().unwrap_or_else(|_| folder.clone());
        let folder = folders.entry(path.with_file_name(".")).or_insert_with_key(real);
        seen.insert(folder.join(path.file_name().unwrap_or_default()))
    });
}

/// Recordings with one name would overwrite each other's outputs in one folder.
fn name_clash(recordings: &[PathBuf]) -> Option<String> {
    let mut by_name: Vec<_> = recordings.iter().collect();
    by_name.sort_by_key(|path| path.file_name());
    let [first, second] = by_name.array_windows().find(|[a, b]| a.file_name() == b.file_name())?;
    Some(format!(
        "the outputs of {} and {} have the same names; give each an --output folder of its own",
        first.display(),
        second.display()
    ))
}
