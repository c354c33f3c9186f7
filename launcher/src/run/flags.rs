//! The flags of `rocprof-sys-run` and `rocprof-sys-sample`, and the variables that each sets.
//!
//! Every setting has a flag of its own name, which comes from the table of settings. The others are
//! upstream's [`short_cuts`], which yield to those.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, Command};
use rocprof_sys_settings::{Definition, Kind, Support, TABLE};

use super::short_cuts;
use super::variables::Variables;
use crate::arguments::{bad_value, flag, split_off_command, values_of};
use crate::failure::Failure;

const EXAMPLES: &str = "\
Runs a program with settings given as flags.

Examples:
  rocprof-sys-run -o results -- ./app.inst
  rocprof-sys-run --trace-wait 10 --trace-duration 2 -- ./app.inst
  mpirun -n 4 rocprof-sys-run -c my.cfg -- ./app.inst
  rocprof-sys-run -- ./app        # not rewritten: samples it
  rocprof-sys-run -S -- ./app.inst    # adds samples to its trace";

const SAMPLE_EXAMPLES: &str = "\
Samples the call stacks of a program, which need not be rewritten, and of those that it starts.

Examples:
  rocprof-sys-sample -- ./app
  rocprof-sys-sample -f 1000 --inlines -- ./app
  rocprof-sys-sample --realtime -- ./app        # also where it waits
  mpirun -n 4 rocprof-sys-sample -o results -- ./app";

/// The two commands take the same flags.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tool {
    Run,
    Sample,
}

impl Tool {
    fn name(self) -> &'static str {
        if self == Self::Run { "rocprof-sys-run" } else { "rocprof-sys-sample" }
    }
}

/// What the command line asks for.
#[derive(Debug)]
pub(super) struct Request {
    pub variables: Vec<(String, String)>,
    /// Never empty.
    pub command: Vec<OsString>,
    pub launcher: Option<String>,
    pub fork: bool,
}

/// Upstream's other names for the flag of a setting.
const OTHER_NAMES: &[(&str, Option<char>, Option<&str>)] = &[
    ("TRACE", Some('T'), None),
    ("PROFILE", Some('P'), None),
    ("VERBOSE", Some('v'), None),
    ("PERFETTO_FILE", None, Some("trace-file")),
    ("PERFETTO_BUFFER_SIZE_KB", None, Some("trace-buffer-size")),
    ("PERFETTO_FILL_POLICY", None, Some("trace-fill-policy")),
    ("TRACE_DELAY", None, Some("trace-wait")),
    ("TRACE_PERIOD_CLOCK_ID", None, Some("trace-clock-id")),
    ("PROCESS_SAMPLING_FREQ", None, Some("process-freq")),
    ("PROCESS_SAMPLING_DELAY", None, Some("process-wait")),
    ("PROCESS_SAMPLING_DURATION", None, Some("process-duration")),
    ("SAMPLING_CPUS", None, Some("cpus")),
    ("SAMPLING_GPUS", None, Some("gpus")),
    ("SAMPLING_FREQ", Some('f'), Some("freq")),
    ("SAMPLING_DELAY", None, Some("sampling-wait")),
    ("SAMPLING_TIDS", Some('t'), Some("tids")),
    ("SAMPLING_INCLUDE_INLINES", Some('i'), Some("inlines")),
    ("PAPI_EVENTS", Some('C'), Some("cpu-events")),
    ("ROCM_EVENTS", Some('G'), Some("gpu-events")),
];

/// The settings that `-h` shows.
const COMMON: &[&str] = &[
    "TRACE",
    "PROFILE",
    "CRITICAL_TRACE",
    "VERBOSE",
    "TIMEMORY_COMPONENTS",
    "SAMPLING_FREQ",
    "SAMPLING_INCLUDE_INLINES",
];

fn long_name(setting: &Definition) -> String {
    setting.name.to_lowercase().replace('_', "-")
}

/// The settings whose names no short cut has taken.
fn settings_with_flags() -> impl Iterator<Item = &'static Definition> {
    TABLE.iter().filter(|setting| setting.name != "FLAT_PROFILE")
}

fn flag_of(setting: &Definition) -> Arg {
    let long = long_name(setting);
    let flag = match setting.kind {
        Kind::Boolean => flag(long, 0..=1, "BOOL").default_missing_value("true"),
        Kind::Integer | Kind::Number => flag(long, 1, "N"),
        Kind::List => flag(long, 1.., "WORD").action(ArgAction::Append),
        Kind::Text => flag(long, 1, "TEXT"),
    };
    let names = OTHER_NAMES.iter().find(|(name, ..)| *name == setting.name);
    let (short, alias) = names.map_or((None, None), |&(_, short, alias)| (short, alias));
    let flag = flag.short(short).visible_aliases(alias).help(setting.description);
    match setting.support {
        Support::Works if COMMON.contains(&setting.name) => flag,
        Support::Works => flag.help_heading("Settings").hide_short_help(true),
        Support::NotNeeded | Support::NotYet => flag.hide(true),
    }
}

pub(crate) fn definition(tool: Tool) -> Command {
    Command::new(tool.name())
        .version(env!("CARGO_PKG_VERSION"))
        .about(if tool == Tool::Run { EXAMPLES } else { SAMPLE_EXAMPLES })
        .override_usage(format!("{} [FLAGS] -- PROGRAM [ARGUMENTS]", tool.name()))
        .after_help("Every setting is also a flag, in lower case and with dashes: see --help.")
        .args_override_self(true)
        .args(short_cuts::flags())
        .args(settings_with_flags().map(flag_of))
        .arg(
            flag("launcher".into(), 1, "REGEX").short('l').help(
                "The command is a launcher such as mpirun; profile its first word that matches",
            ),
        )
        .arg(
            Arg::new("fork")
                .long("fork")
                .action(ArgAction::SetTrue)
                .help("Run the program as a child"),
        )
        .arg(
            flag("hsa-interrupt".into(), 1, "0|1")
                .value_parser(["0", "1"])
                .hide_short_help(true)
                .help("Sets HSA_ENABLE_INTERRUPT"),
        )
}

/// Relative config files are taken from `directory`, so that they are found from any other.
pub(super) fn parse(
    tool: Tool,
    mut arguments: Vec<OsString>,
    directory: &Path,
) -> Result<Request, Failure> {
    let command = split_off_command(&mut arguments);
    let no_program = || {
        Failure::usage(format!(
            "no program; name it after --, as in: {} -o results -- ./app",
            tool.name()
        ))
    };
    let definition = definition(tool);
    let arguments: Vec<_> =
        arguments.into_iter().flat_map(|word| separate_switches(word, &definition)).collect();
    let matches =
        definition.try_get_matches_from(arguments).map_err(|error| match error.kind() {
            clap::error::ErrorKind::UnknownArgument if command.is_empty() => no_program(),
            _ => Failure::Arguments(error),
        })?;
    if command.is_empty() {
        return Err(no_program());
    }

    let mut variables = Variables::default();
    if tool == Tool::Sample {
        variables.switch("USE_SAMPLING", true).map_err(Failure::usage)?;
    }
    short_cuts::apply(&matches, directory, &mut variables)?;
    for setting in settings_with_flags() {
        let long = long_name(setting);
        if let Some(values) = values_of(&matches, &long) {
            variables
                .set(setting.name, &values.join(","))
                .map_err(|why| bad_value(&long, &values, &why))?;
        }
    }
    let Variables(mut variables) = variables;
    let text = |name| matches.get_one::<String>(name).cloned();
    variables.extend(text("hsa-interrupt").map(|value| ("HSA_ENABLE_INTERRUPT".to_owned(), value)));
    Ok(Request { variables, command, launcher: text("launcher"), fork: matches.get_flag("fork") })
}

/// Makes three words of `-PTH`. A switch may have a value, so clap would take `TH` for that of `-P`.
fn separate_switches(word: OsString, definition: &Command) -> Vec<OsString> {
    let is_switch = |letter| {
        let flag = definition.get_arguments().find(|flag| flag.get_short() == Some(letter));
        flag.and_then(Arg::get_num_args).is_some_and(|values| values.min_values() == 0)
    };
    match word.to_str().and_then(|word| word.strip_prefix('-')) {
        Some(letters) if letters.len() > 1 && letters.chars().all(is_switch) => {
            letters.chars().map(|letter| format!("-{letter}").into()).collect()
        }
        _ => vec![word],
    }
}

#[cfg(test)]
mod tests;
