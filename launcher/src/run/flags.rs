//! The flags of `rocprof-sys-run` and `rocprof-sys-sample`, and the variables that each sets.
//!
//! Every setting has a flag of its own name, which comes from the table of settings. The others are
//! upstream's short cuts, which yield to those.

use std::ffi::OsString;
use std::path::Path;

use clap::builder::ValueRange;
use clap::{Arg, ArgAction, ArgMatches, Command};
use rocprof_sys_settings::{Definition, Kind, PREFIX, Support, TABLE, parse_boolean};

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

/// What a short cut does with its values.
#[derive(Clone, Copy)]
enum Effect {
    /// An optional boolean, for all of these settings.
    Switch(&'static [&'static str]),
    /// One value, for all of these settings.
    Value(&'static [&'static str]),
    /// A value for the first setting, and optionally for the second.
    Pair(&'static str, &'static str),
    /// Any number of values, as a list.
    List(&'static str),
    /// Turns on the first setting. Values go to the others in turn, and the last takes the rest.
    Feature(&'static [&'static str]),
    /// Values name back ends, which are turned on or off.
    BackEnds(bool),
    Configs,
    Formats,
    Timers,
}
use Effect::*;

/// Long name, short name, effect and help. Those without help belong to missing features.
#[rustfmt::skip]
const SHORT_CUTS: &[(&str, Option<char>, Effect, &str)] = &[
    ("config", Some('c'), Configs, "Read these config files"),
    ("output", Some('o'), Pair("OUTPUT_PATH", "OUTPUT_PREFIX"), "The output folder, and a prefix for the names in it"),
    ("flat-profile", Some('F'), Switch(&["PROFILE", "FLAT_PROFILE"]), "Write a profile with one row for each function"),
    ("profile-format", None, Formats, "Any of text, json, console"),
    ("wait", Some('w'), Value(&["TRACE_DELAY", "SAMPLING_DELAY", "CAUSAL_DELAY"]), "Seconds before anything is collected"),
    ("duration", Some('d'), Value(&["TRACE_DURATION", "SAMPLING_DURATION", "CAUSAL_DURATION"]), "Seconds for which events are collected"),
    ("periods", None, List("TRACE_PERIODS"), "Windows, each as delay:duration[:repeat[:clock]]"),
    ("sample", Some('S'), Timers, "Sample call stacks, by cputime (the default), realtime or both"),
    ("host", Some('H'), Switch(&["USE_PROCESS_SAMPLING", "CPU_FREQ_ENABLED"]), "Sample the memory, CPU time and I/O of the process, and the CPUs' frequencies"),
    ("device", Some('D'), Switch(&["USE_PROCESS_SAMPLING", "USE_AMD_SMI"]), "Sample the load, temperature, power and memory of the GPUs"),
    ("include", Some('I'), BackEnds(true), "Record these libraries too"),
    ("exclude", Some('E'), BackEnds(false), "Do not record these"),
    ("profile-diff", None, Feature(&["DIFF_OUTPUT", "INPUT_PATH", "INPUT_PREFIX"]), ""),
    ("cputime", None, Feature(&["SAMPLING_CPUTIME", "SAMPLING_CPUTIME_FREQ", "SAMPLING_CPUTIME_DELAY", "SAMPLING_CPUTIME_TIDS"]), "Sample by CPU time: [HZ [DELAY [THREAD...]]]"),
    ("realtime", None, Feature(&["SAMPLING_REALTIME", "SAMPLING_REALTIME_FREQ", "SAMPLING_REALTIME_DELAY", "SAMPLING_REALTIME_TIDS"]), "Sample by real time: [HZ [DELAY [THREAD...]]]"),
    ("overflow", None, Feature(&["SAMPLING_OVERFLOW", "SAMPLING_OVERFLOW_EVENT", "SAMPLING_OVERFLOW_FREQ", "SAMPLING_OVERFLOW_TIDS"]), "Sample by a counter: [EVENT [PERIOD [THREAD...]]]"),
];

/// Each of these short cuts turns sampling on, and can be written with `sample-` before it.
const TRIGGERS: &[&str] = &["cputime", "realtime", "overflow"];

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

const BACK_ENDS: &[(&str, &str)] = &[
    ("kokkosp", "USE_KOKKOSP"),
    ("mpip", "USE_MPIP"),
    ("ompt", "USE_OMPT"),
    ("rcclp", "USE_RCCLP"),
    ("rocm", "USE_ROCM"),
    ("opencl", "USE_OPENCL"),
    ("amd-smi", "USE_AMD_SMI"),
    ("mutex-locks", "TRACE_THREAD_LOCKS"),
    ("rw-locks", "TRACE_THREAD_RW_LOCKS"),
    ("spin-locks", "TRACE_THREAD_SPIN_LOCKS"),
];
const FORMATS: &[(&str, &str)] = &[
    ("text", "TEXT_OUTPUT"),
    ("json", "JSON_OUTPUT"),
    ("json", "TREE_OUTPUT"),
    ("console", "COUT_OUTPUT"),
];

pub(crate) fn flag(long: String, values: impl Into<ValueRange>, value_name: &'static str) -> Arg {
    Arg::new(long.clone())
        .long(long)
        .num_args(values)
        .value_name(value_name)
        .allow_negative_numbers(true)
}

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

fn short_cut(&(long, short, effect, help): &(&str, Option<char>, Effect, &'static str)) -> Arg {
    let alias = TRIGGERS.contains(&long).then(|| format!("sample-{long}"));
    let long = long.to_owned();
    let flag = match effect {
        Switch(_) => flag(long, 0..=1, "BOOL").default_missing_value("true"),
        Value(_) => flag(long, 1, "N"),
        Pair(..) => flag(long, 1..=2, "").value_names(["PATH", "PREFIX"]),
        List(_) => flag(long, 1.., "WORD").action(ArgAction::Append),
        Feature(_) => flag(long, 0.., "VALUE"),
        BackEnds(_) => {
            let names: Vec<_> = BACK_ENDS.iter().map(|(name, _)| *name).chain(["all"]).collect();
            flag(long, 1.., "NAME").action(ArgAction::Append).value_parser(names)
        }
        Configs => flag(long, 0.., "FILE").action(ArgAction::Append),
        Formats => flag(long, 1..=3, "FORMAT")
            .value_parser(["text", "json", "console"])
            .hide_possible_values(true),
        Timers => flag(long, 0..=2, "TIMER").value_parser(["cputime", "realtime"]),
    };
    flag.short(short).aliases(alias).help(help).hide(help.is_empty())
}

pub(crate) fn definition(tool: Tool) -> Command {
    Command::new(tool.name())
        .version(env!("CARGO_PKG_VERSION"))
        .about(if tool == Tool::Run { EXAMPLES } else { SAMPLE_EXAMPLES })
        .override_usage(format!("{} [FLAGS] -- PROGRAM [ARGUMENTS]", tool.name()))
        .after_help("Every setting is also a flag, in lower case and with dashes: see --help.")
        .args_override_self(true)
        .args(SHORT_CUTS.iter().map(short_cut))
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

    let mut variables = Variables(Vec::new());
    if tool == Tool::Sample || TRIGGERS.iter().any(|trigger| matches.contains_id(trigger)) {
        variables.switch("USE_SAMPLING", true).map_err(Failure::usage)?;
    }
    for &(long, _, effect, _) in SHORT_CUTS {
        if let Some(values) = values_of(&matches, long) {
            variables
                .apply(effect, &values, directory)
                .map_err(|why| bad_value(long, &values, &why))?;
        }
    }
    // Sampling would turn the background thread's metrics on, which only `--device` still needs.
    let is_on = |long| values_of(&matches, long).map(|it| parse_boolean(it[0]) == Ok(true));
    if is_on("host") == Some(false) && is_on("device") != Some(true) {
        variables.switch("USE_PROCESS_SAMPLING", false).map_err(Failure::usage)?;
    }
    if is_on("host") == Some(true) && is_on("device").is_none() && !variables.has("USE_AMD_SMI") {
        variables.switch("USE_AMD_SMI", false).map_err(Failure::usage)?;
    }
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

/// Leaves our own name and flags.
pub(crate) fn split_off_command(arguments: &mut Vec<OsString>) -> Vec<OsString> {
    let has_flags = arguments.get(1).is_none_or(|word| word.as_encoded_bytes().starts_with(b"-"));
    match arguments.iter().position(|word| word == "--") {
        _ if !has_flags => arguments.split_off(1),
        Some(place) => arguments.drain(place..).skip(1).collect(),
        None => Vec::new(),
    }
}

/// A value for `CONFIG_FILE`, with relative names taken from `directory`.
pub(crate) fn config_list(names: &[&str], directory: &Path) -> String {
    let absolute = |name: &&str| match name.starts_with(['%', '$', '~']) {
        true => (*name).to_owned(),
        false => directory.join(name).to_string_lossy().into_owned(),
    };
    names.iter().map(absolute).collect::<Vec<_>>().join(":")
}

pub(crate) fn values_of<'a>(matches: &'a ArgMatches, long: &str) -> Option<Vec<&'a str>> {
    Some(matches.get_many::<String>(long)?.map(String::as_str).collect())
}

pub(crate) fn bad_value(long: &str, values: &[&str], why: &str) -> Failure {
    Failure::usage(format!("--{long} '{}': {why}", values.join(" ")))
}

struct Variables(Vec<(String, String)>);

impl Variables {
    fn set(&mut self, setting: &str, value: &str) -> Result<(), String> {
        Definition::named(setting).expect("flags name settings of the table").validate(value)?;
        let name = format!("{PREFIX}{setting}");
        self.0.retain(|(other, _)| *other != name);
        self.0.push((name, value.to_owned()));
        Ok(())
    }

    fn has(&self, setting: &str) -> bool {
        self.0.iter().any(|(name, _)| name.strip_prefix(PREFIX) == Some(setting))
    }

    fn switch(&mut self, setting: &str, is_on: bool) -> Result<(), String> {
        self.set(setting, if is_on { "true" } else { "false" })
    }

    fn apply(&mut self, effect: Effect, values: &[&str], directory: &Path) -> Result<(), String> {
        match effect {
            // Turning a feature off says nothing about what it depends on.
            Switch(settings) if !parse_boolean(values[0])? => {
                self.switch(settings[settings.len() - 1], false)
            }
            Switch(settings) | Value(settings) => {
                settings.iter().try_for_each(|name| self.set(name, values[0]))
            }
            Pair(first, second) => [first, second]
                .iter()
                .zip(values)
                .try_for_each(|(name, value)| self.set(name, value)),
            List(setting) => self.set(setting, &values.join(",")),
            Feature(settings) => {
                self.switch(settings[0], true)?;
                let (single, rest) = values.split_at(values.len().min(settings.len() - 2));
                let rest = rest.join(",");
                let values = single
                    .iter()
                    .copied()
                    .chain(Some(rest.as_str()).filter(|rest| !rest.is_empty()));
                settings[1..].iter().zip(values).try_for_each(|(name, value)| self.set(name, value))
            }
            BackEnds(is_on) => BACK_ENDS
                .iter()
                .filter(|(name, _)| values.contains(name) || values.contains(&"all"))
                .try_for_each(|(_, setting)| self.switch(setting, is_on)),
            Configs => self.set("CONFIG_FILE", &config_list(values, directory)),
            Formats => FORMATS
                .iter()
                .try_for_each(|(name, setting)| self.switch(setting, values.contains(name))),
            Timers => {
                self.switch("USE_SAMPLING", true)?;
                values.iter().try_for_each(|timer| {
                    self.switch(&format!("SAMPLING_{}", timer.to_uppercase()), true)
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(words: &str) -> Result<Request, Failure> {
        parse(
            Tool::Run,
            ["run"].into_iter().chain(words.split(' ')).map(OsString::from).collect(),
            Path::new("/job"),
        )
    }

    fn variables(flags: &str) -> String {
        let variables = request(&format!("{flags} -- app")).unwrap().variables;
        let words: Vec<_> =
            variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        words.join(" ").replace(PREFIX, "")
    }

    #[test]
    fn flags_set_upstreams_variables() {
        for (flags, expected) in [
            ("-o out pre", "OUTPUT_PATH=out OUTPUT_PREFIX=pre"),
            ("-c a.cfg /b.json", "CONFIG_FILE=/job/a.cfg:/b.json"),
            ("-T off -P -v -1", "TRACE=off PROFILE=true VERBOSE=-1"),
            ("-c", "CONFIG_FILE="),
            ("-PT", "TRACE=true PROFILE=true"),
            ("-TPD", "USE_PROCESS_SAMPLING=true USE_AMD_SMI=true TRACE=true PROFILE=true"),
            ("-PT off", "TRACE=off PROFILE=true"),
            ("-Toff", "TRACE=off"),
            ("-F", "PROFILE=true FLAT_PROFILE=true"),
            ("-F no", "FLAT_PROFILE=false"),
            (
                "--trace-wait 2 -w 1 -d 3",
                "SAMPLING_DELAY=1 CAUSAL_DELAY=1 TRACE_DURATION=3 SAMPLING_DURATION=3 CAUSAL_DURATION=3 TRACE_DELAY=2",
            ),
            ("--trace-periods 1:2 3:4:5", "TRACE_PERIODS=1:2,3:4:5"),
            ("--use-pid=false --use-pid", "USE_PID=true"),
            (
                "--profile-format console",
                "TEXT_OUTPUT=false JSON_OUTPUT=false TREE_OUTPUT=false COUT_OUTPUT=true",
            ),
            ("-S realtime", "USE_SAMPLING=true SAMPLING_REALTIME=true"),
            ("-H -D off", "USE_PROCESS_SAMPLING=true CPU_FREQ_ENABLED=true USE_AMD_SMI=false"),
            ("-H", "USE_PROCESS_SAMPLING=true CPU_FREQ_ENABLED=true USE_AMD_SMI=false"),
            ("-G A B[1]:device=0 --gpus 0 2", "ROCM_EVENTS=A,B[1]:device=0 SAMPLING_GPUS=0,2"),
            ("-H off", "CPU_FREQ_ENABLED=false USE_PROCESS_SAMPLING=false"),
            ("-H off -D", "CPU_FREQ_ENABLED=false USE_PROCESS_SAMPLING=true USE_AMD_SMI=true"),
            ("-I mpip ompt -E ompt", "USE_MPIP=true USE_OMPT=false"),
            ("--sample-cputime", "USE_SAMPLING=true SAMPLING_CPUTIME=true"),
            ("--realtime --freq 5", "USE_SAMPLING=true SAMPLING_REALTIME=true SAMPLING_FREQ=5"),
            (
                "--sample-realtime 9 1 0 2",
                "USE_SAMPLING=true SAMPLING_REALTIME=true SAMPLING_REALTIME_FREQ=9 SAMPLING_REALTIME_DELAY=1 SAMPLING_REALTIME_TIDS=0,2",
            ),
            (
                "--sample-overflow e 5",
                "USE_SAMPLING=true SAMPLING_OVERFLOW=true SAMPLING_OVERFLOW_EVENT=e SAMPLING_OVERFLOW_FREQ=5",
            ),
            ("--profile-diff old p", "DIFF_OUTPUT=true INPUT_PATH=old INPUT_PREFIX=p"),
            ("--hsa-interrupt 0", "HSA_ENABLE_INTERRUPT=0"),
        ] {
            assert_eq!(variables(flags), expected, "{flags}");
        }
    }

    #[test]
    fn the_command_keeps_its_own_flags_and_dashes() {
        assert_eq!(request("app -o -- x").unwrap().command, ["app", "-o", "--", "x"]);
        assert_eq!(request("-T -- app -o -- x").unwrap().command, ["app", "-o", "--", "x"]);
    }

    #[test]
    fn every_name_is_in_the_table_and_no_flag_is_taken_twice() {
        definition(Tool::Run).debug_assert();
        let names = OTHER_NAMES.iter().map(|(name, ..)| name).chain(COMMON);
        for name in names.chain(BACK_ENDS.iter().map(|(_, name)| name)) {
            assert!(Definition::named(name).is_some(), "{name}");
        }
    }
}
