//! The command lines of the form `FLAGS -- PROGRAM [ARGUMENTS]`.

use std::ffi::OsString;
use std::path::Path;

use clap::builder::ValueRange;
use clap::{Arg, ArgMatches};

use crate::failure::Failure;

pub(crate) fn flag(long: String, values: impl Into<ValueRange>, value_name: &'static str) -> Arg {
    Arg::new(long.clone())
        .long(long)
        .num_args(values)
        .value_name(value_name)
        .allow_negative_numbers(true)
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
