//! Upstream's flags that stand for several settings, or take their values in a way of their own.

use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches};
use rocprof_sys_settings::parse_boolean;

use super::variables::Variables;
use crate::arguments::{bad_value, config_list, flag, values_of};
use crate::failure::Failure;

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

pub(super) const BACK_ENDS: &[(&str, &str)] = &[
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

pub(super) fn flags() -> impl Iterator<Item = Arg> {
    SHORT_CUTS.iter().map(short_cut)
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

/// Sets the variables of those that are given.
pub(super) fn apply(
    matches: &ArgMatches,
    directory: &Path,
    variables: &mut Variables,
) -> Result<(), Failure> {
    if TRIGGERS.iter().any(|trigger| matches.contains_id(trigger)) {
        variables.switch("USE_SAMPLING", true).map_err(Failure::usage)?;
    }
    for &(long, _, effect, _) in SHORT_CUTS {
        if let Some(values) = values_of(matches, long) {
            effect
                .apply(&values, directory, variables)
                .map_err(|why| bad_value(long, &values, &why))?;
        }
    }
    // Sampling would turn the background thread's metrics on, which only `--device` still needs.
    let is_on = |long| values_of(matches, long).map(|it| parse_boolean(it[0]) == Ok(true));
    if is_on("host") == Some(false) && is_on("device") != Some(true) {
        variables.switch("USE_PROCESS_SAMPLING", false).map_err(Failure::usage)?;
    }
    if is_on("host") == Some(true) && is_on("device").is_none() && !variables.has("USE_AMD_SMI") {
        variables.switch("USE_AMD_SMI", false).map_err(Failure::usage)?;
    }
    Ok(())
}

impl Effect {
    fn apply(
        self,
        values: &[&str],
        directory: &Path,
        variables: &mut Variables,
    ) -> Result<(), String> {
        match self {
            // Turning a feature off says nothing about what it depends on.
            Switch(settings) if !parse_boolean(values[0])? => {
                variables.switch(settings[settings.len() - 1], false)
            }
            Switch(settings) | Value(settings) => {
                settings.iter().try_for_each(|name| variables.set(name, values[0]))
            }
            Pair(first, second) => [first, second]
                .iter()
                .zip(values)
                .try_for_each(|(name, value)| variables.set(name, value)),
            List(setting) => variables.set(setting, &values.join(",")),
            Feature(settings) => {
                variables.switch(settings[0], true)?;
                let (single, rest) = values.split_at(values.len().min(settings.len() - 2));
                let rest = rest.join(",");
                let values = single
                    .iter()
                    .copied()
                    .chain(Some(rest.as_str()).filter(|rest| !rest.is_empty()));
                settings[1..]
                    .iter()
                    .zip(values)
                    .try_for_each(|(name, value)| variables.set(name, value))
            }
            BackEnds(is_on) => BACK_ENDS
                .iter()
                .filter(|(name, _)| values.contains(name) || values.contains(&"all"))
                .try_for_each(|(_, setting)| variables.switch(setting, is_on)),
            Configs => variables.set("CONFIG_FILE", &config_list(values, directory)),
            Formats => FORMATS
                .iter()
                .try_for_each(|(name, setting)| variables.switch(setting, values.contains(name))),
            Timers => {
                variables.switch("USE_SAMPLING", true)?;
                values.iter().try_for_each(|timer| {
                    variables.switch(&format!("SAMPLING_{}", timer.to_uppercase()), true)
                })
            }
        }
    }
}
