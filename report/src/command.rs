//! The command line of `rocprof-sys-report`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rocprof_sys_recording::OpenError;
use rocprof_sys_settings::{Definition, Group, PREFIX, Support, TABLE, is_recording};

use crate::error::Error;
use crate::run::{Request, Window};
use crate::session::Session;
use crate::wording::say;

/// An output folder has a subfolder for the time of launch, and `OUTPUT_PREFIX` can add more.
pub const DEEPEST_SUBFOLDER: u32 = 4;

const ABOUT: &str = "\
Writes the trace and the profile of a recorded run, also of one that was killed or still runs.

  rocprof-sys-report rocprofsys-app-output                      every run in the folder
  rocprof-sys-report --from 2.5 --to 3 rocprofsys-app-output    half a second, with every slice
  rocprof-sys-report --set FLAT_PROFILE=on -o flat recording-4711.rocprofsys";

pub fn command() -> Command {
    let time = |name| Arg::new(name).long(name).value_name("TIME").value_parser(parse_time);
    let paths = Arg::new("paths").value_name("FOLDER or RECORDING").required(true).num_args(1..);
    let output = Arg::new("output").short('o').long("output").value_name("FOLDER");
    let set = Arg::new("set").long("set").value_name("NAME=VALUE").action(ArgAction::Append);
    let budget = Arg::new("budget").long("budget").value_name("MB");
    Command::new("rocprof-sys-report")
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .arg_required_else_help(true)
        .args([
            paths.value_parser(value_parser!(PathBuf)).help("Folders are searched for recordings"),
            output
                .value_parser(value_parser!(PathBuf))
                .help("Write there, not beside the recording"),
            time("from").help("Export only the trace, from this time after the start: 2.5, 40ms"),
            time("to").help("Export only the trace, up to this time after the start"),
            budget
                .value_parser(|text: &str| parse_setting(&format!("TRACE_BUDGET_MB={text}")))
                .help("Drop the shortest slices past this size; 0 keeps all, as a window does"),
            set.value_parser(parse_setting).help("Replace a setting of the trace or the profile"),
            Arg::new("job-only")
                .long("job-only")
                .action(ArgAction::SetTrue)
                .help("Write only the files of a whole job, such as merged.proto"),
            Arg::new("at-exit")
                .long("at-exit")
                .action(ArgAction::SetTrue)
                .conflicts_with_all(["output", "from", "to", "job-only"])
                .help("The recorded process itself runs this command, and waits for it"),
        ])
}

/// Runs `rocprof-sys-report` with the arguments of this process.
pub fn main() -> ExitCode {
    if let Some(status) = crate::causal::serve(&Vec::from_iter(std::env::args_os().skip(1))) {
        return status;
    }
    let mut command = command();
    let matches = command.get_matches_mut();
    let request = request(&matches)
        .unwrap_or_else(|problem| command.error(ErrorKind::ValueValidation, problem).exit());
    let session = Session::new(&request);
    let recordings = gather(&mut command, &request, &session);
    session.export(&recordings);
    if session.has_failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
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

fn request(matches: &ArgMatches) -> Result<Request, String> {
    let [from, to] = ["from", "to"].map(|name| matches.get_one::<Duration>(name).copied());
    let window = from.or(to).map(|_| Window { from: from.unwrap_or_default(), to });
    if to.is_some_and(|to| to <= from.unwrap_or_default()) {
        return Err("--to must be later than --from, which is 0 unless given".into());
    }
    let mut settings = Vec::new();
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

fn parse_time(text: &str) -> Result<Duration, String> {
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
            || ["TRACE", "PROFILE", "VERBOSE", "ROCM_GROUP_BY_QUEUE"].contains(&definition.name);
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
