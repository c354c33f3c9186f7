//! The flags of `rocprof-sys-causal`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rocprof_sys_settings::{Definition, Kind, parse_boolean};

use crate::arguments::{bad_value, config_list, flag, split_off_command, values_of};
use crate::failure::Failure;

const NAME: &str = "rocprof-sys-causal";
const EXAMPLES: &str = "\
Finds what to optimise: how much the program would gain if a function or a line were faster.

Examples:
  rocprof-sys-causal -n 5 -- ./app                       # it has a progress point
  rocprof-sys-causal -m line -F solve -- ./app           # the lines of one function; needs -g
  rocprof-sys-causal -e -n 3 -s 0 50 -F f g -- ./app     # whole runs; needs no progress point
  rocprof-sys-causal -l app -- mpirun -n 4 ./app
  rocprof-sys-causal --report rocprofsys-app-output      # the ranking of all runs so far";

/// Long name, short name, setting, and help. Those without help have that of their setting.
#[rustfmt::skip]
const FOR_ALL_RUNS: &[(&str, Option<char>, &str, &str)] = &[
    ("mode", Some('m'), "CAUSAL_MODE", "function or line"),
    ("end-to-end", Some('e'), "CAUSAL_END_TO_END", "Make one experiment of each run"),
    ("output-name", Some('o'), "CAUSAL_FILE", "The name of the results: experiments"),
    ("wait", Some('w'), "CAUSAL_DELAY", ""),
    ("duration", Some('d'), "CAUSAL_DURATION", ""),
    ("backend", Some('b'), "CAUSAL_BACKEND", ""),
    ("verbose", Some('v'), "VERBOSE", ""),
    ("debug", None, "DEBUG", ""),
    ("monochrome", None, "MONOCHROME", ""),
];

/// Each word of these is a run of its own. Those further down change more slowly from run to run.
#[rustfmt::skip]
const FOR_EACH_RUN: &[(&str, &str, &str, &str)] = &[
    ("binary-exclude", "-BE", "CAUSAL_BINARY_EXCLUDE", "(-BE) Leave out these binaries"),
    ("source-exclude", "-SE", "CAUSAL_SOURCE_EXCLUDE", "(-SE) Leave out these files or lines"),
    ("function-exclude", "-FE", "CAUSAL_FUNCTION_EXCLUDE", "(-FE) Leave out these functions"),
    ("binary-scope", "-B", "CAUSAL_BINARY_SCOPE", "Only these binaries; MAIN is the executable"),
    ("source-scope", "-S", "CAUSAL_SOURCE_SCOPE", "Only these source files, or FILE:LINE"),
    ("function-scope", "-F", "CAUSAL_FUNCTION_SCOPE", "Only these functions"),
    ("speedups", "-s", SPEEDUPS, "The speed-ups to choose from, as 0,10,20-60:20"),
];
pub(super) const SPEEDUPS: &str = "CAUSAL_FIXED_SPEEDUP";

/// A setting, by its name without the prefix, and a valid value.
pub(super) type Assignment = (&'static str, String);

pub(super) enum Request {
    Runs(Series),
    Ranking(Vec<PathBuf>),
}

pub(super) struct Series {
    pub for_all_runs: Vec<Assignment>,
    /// Settings, each with the values that it takes in turn.
    pub for_each_run: Vec<(&'static str, Vec<String>)>,
    pub iterations: u32,
    pub resets: bool,
    pub has_defaults: bool,
    pub config_folder: Option<PathBuf>,
    pub launcher: Option<String>,
    /// Never empty.
    pub command: Vec<OsString>,
}

fn setting(name: &str) -> &'static Definition {
    Definition::named(name).expect("flags name settings of the table")
}

fn switch(long: &str) -> Arg {
    flag(long.into(), 0..=1, "BOOL").default_missing_value("true")
}

pub(crate) fn definition() -> Command {
    let for_all = FOR_ALL_RUNS.iter().map(|&(long, short, name, help)| {
        let flag = match setting(name).kind {
            Kind::Boolean => switch(long),
            Kind::Integer | Kind::Number => flag(long.into(), 1, "N"),
            Kind::List | Kind::Text => flag(long.into(), 1, "NAME"),
        };
        let text = if help.is_empty() { setting(name).description } else { help };
        flag.short(short).help(text).hide_short_help(help.is_empty())
    });
    let for_each = FOR_EACH_RUN.iter().rev().map(|&(long, short, name, help)| {
        let flag = match name {
            SPEEDUPS => flag(long.into(), 1.., "LIST"),
            _ => flag(long.into(), 0.., "REGEX"),
        };
        (flag.short(short.chars().nth(1).filter(|_| short.len() == 2)).action(ArgAction::Append))
            .help(help)
            .help_heading("One run for each word, in every combination (a ; joins patterns)")
    });
    let iterations = flag("iterations".into(), 1, "N").value_parser(value_parser!(u32).range(1..));
    let paths = |long: &str, values: std::ops::RangeInclusive<usize>, name| {
        flag(long.into(), values, name).value_parser(value_parser!(PathBuf))
    };
    Command::new(NAME)
        .version(env!("CARGO_PKG_VERSION"))
        .about(EXAMPLES)
        .override_usage(format!("{NAME} [FLAGS] -- PROGRAM [ARGUMENTS]"))
        .args_override_self(true)
        .arg(iterations.short('n').help("Repeat all runs so many times"))
        .args(for_all)
        .args([
            switch("reset").short('r').help("Drop the earlier results"),
            flag("launcher".into(), 1, "REGEX").short('l').help("Under mpirun: the program's word"),
            paths("report", 1..=usize::MAX, "PATH").exclusive(true).help("Only print the ranking"),
        ])
        .args(
            [
                flag("config".into(), 0.., "FILE")
                    .short('c')
                    .action(ArgAction::Append)
                    .help("Read these config files"),
                paths("generate-configs", 0..=1, "FOLDER")
                    .short('g')
                    .default_missing_value("rocprof-sys-causal-config")
                    .help(
                        "Write the settings of each run to FOLDER/causal-N.cfg, and run with that",
                    ),
                switch("no-defaults").help(
                    "Do not turn TIME_OUTPUT and USE_PID off, nor USE_KOKKOSP and USE_OMPT on",
                ),
            ]
            .map(|flag| flag.hide_short_help(true)),
        )
        .args(for_each)
}

pub(super) fn parse(mut arguments: Vec<OsString>) -> Result<Request, Failure> {
    let command = split_off_command(&mut arguments);
    // To the parser, -FE would be -F with the value E.
    for word in &mut arguments {
        let mut long_ones = FOR_EACH_RUN.iter().filter(|(_, short, ..)| short.len() > 2);
        let rest_after = |short| {
            word.to_str()?
                .strip_prefix(short)
                .filter(|it: &&str| it.is_empty() || it.starts_with('='))
        };
        if let Some(long) =
            long_ones.find_map(|&(long, short, ..)| Some(format!("--{long}{}", rest_after(short)?)))
        {
            *word = long.into();
        }
    }
    let no_program =
        || Failure::usage(format!("no program; name it after --, as in: {NAME} -n 5 -- ./app"));
    let matches =
        definition().try_get_matches_from(arguments).map_err(|error| match error.kind() {
            clap::error::ErrorKind::UnknownArgument if command.is_empty() => no_program(),
            _ => Failure::Arguments(error),
        })?;
    match (matches.get_many("report"), command.is_empty()) {
        (Some(paths), true) => Ok(Request::Ranking(paths.cloned().collect())),
        (Some(_), false) => Err(Failure::usage("--report runs no program; leave out one of them")),
        (None, true) => Err(no_program()),
        (None, false) => series(&matches, command).map(Request::Runs),
    }
}

fn series(matches: &ArgMatches, command: Vec<OsString>) -> Result<Series, Failure> {
    let checked = |long, name| {
        let check = |value: &str| {
            setting(name).validate(value).map_err(|why| bad_value(long, &[value], &why))?;
            Ok(value.to_owned())
        };
        values_of(matches, long)
            .into_iter()
            .flatten()
            .map(check)
            .collect::<Result<Vec<_>, Failure>>()
    };
    let is_on = |long| {
        let parse = |it: Vec<&str>| parse_boolean(it[0]).map_err(|why| bad_value(long, &it, &why));
        values_of(matches, long).map_or(Ok(false), parse)
    };
    let (mut for_all_runs, mut for_each_run) = (Vec::new(), Vec::new());
    for &(long, _, name, _) in FOR_ALL_RUNS {
        for_all_runs.extend(checked(long, name)?.pop().map(|value| (name, value)));
    }
    for &(long, _, name, _) in FOR_EACH_RUN {
        for_each_run.extend(Some((name, checked(long, name)?)).filter(|(_, all)| !all.is_empty()));
    }
    if let Some(files) = values_of(matches, "config").filter(|files| !files.is_empty()) {
        let directory = std::env::current_dir().unwrap_or_default();
        for_all_runs.push(("CONFIG_FILE", config_list(&files, &directory)));
    }
    Ok(Series {
        for_all_runs,
        for_each_run,
        iterations: matches.get_one("iterations").copied().unwrap_or(1),
        resets: is_on("reset")?,
        has_defaults: !is_on("no-defaults")?,
        config_folder: matches.get_one("generate-configs").cloned(),
        launcher: matches.get_one("launcher").cloned(),
        command,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_flag_is_taken_twice() {
        super::definition().debug_assert();
    }
}
