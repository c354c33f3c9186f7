//! The flags of `rocprof-sys-avail`.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command};
use rocprof_sys_settings::parse_boolean;

use crate::failure::{Failure, say};

const EXAMPLES: &str = "\
Lists the settings with their current values, and what else rocprof-sys offers.

Examples:
  rocprof-sys-avail -d                  # the settings that work, with descriptions
  rocprof-sys-avail -d output           # those that match a regex
  rocprof-sys-avail -C -d               # what can be measured for each region
  rocprof-sys-avail -H -c GPU           # the AMD GPUs and their counters
  rocprof-sys-avail -G my.cfg           # write a config file
  rocprof-sys-avail --install-user-api ~/.local";

/// Upstream's flags that have nothing to do here, each with the reason.
const NOT_NEEDED: &[(&str, &str)] = &[
    ("monochrome", "the tables have no colour"),
    ("highlight", "the tables have no colour"),
    ("debug", "there is nothing more to say"),
    ("verbose", "there is nothing more to say"),
];

pub(super) struct Options(ArgMatches);

fn switch(long: &'static str, short: impl Into<Option<char>>, help: &'static str) -> Arg {
    let flag = Arg::new(long).long(long).short(short.into()).help(help);
    flag.action(ArgAction::SetTrue)
        .value_parser(parse_boolean)
        .num_args(0..=1)
        .require_equals(true)
        .hide_default_value(true)
        .value_name("BOOL")
}

fn valued(
    long: &'static str,
    short: impl Into<Option<char>>,
    name: &'static str,
    help: &'static str,
) -> Arg {
    Arg::new(long).long(long).short(short.into()).value_name(name).help(help)
}

pub(super) fn definition() -> Command {
    let several = |flag: Arg| flag.num_args(1..).action(ArgAction::Append);
    let width = |flag: Arg| flag.value_parser(clap::value_parser!(usize));
    let common = [
        Arg::new("pattern")
            .value_name("REGEX")
            .help("Only what matches by name or category, in any case"),
        switch("settings", 'S', "List the settings (the default)").alias("print-settings"),
        switch("components", 'C', "List the components").alias("print-components"),
        switch("hw-counters", 'H', "List the hardware counters, and the AMD GPUs")
            .alias("print-hw-counters"),
        switch("list-categories", None, "List the categories of events and of settings"),
        switch("list-keys", None, "List the placeholders of paths"),
        switch(
            "advanced",
            None,
            "Also the lists of ROCm's operations, and what is not needed or not supported yet",
        ),
        switch("description", 'd', "Add descriptions"),
        valued("generate-config", 'G', "FILE", "Write the current settings as a config file")
            .num_args(0..=1)
            .default_missing_value("rocprof-sys-config"),
        valued(
            "install-user-api",
            None,
            "PREFIX",
            "Put the user API in PREFIX/include and PREFIX/lib",
        )
        .exclusive(true),
        valued(
            "install-extras",
            None,
            "PREFIX",
            "The same, with man pages, completions and a module file in PREFIX/share",
        )
        .exclusive(true),
        switch("check-gpu", None, "Try rocprof-sys on this machine's AMD GPU, and print a report")
            .exclusive(true),
    ];
    let others = [
        switch("all", 'a', "List settings, components and counters, with every column"),
        switch("expand-keys", None, "Fill in placeholders"),
        valued("tag", 't', "NAME", "The program's name for --expand-keys").requires("expand-keys"),
        switch("available", 'A', "Only what works here"),
        several(valued(
            "filter",
            'r',
            "REGEX",
            "Only names that match; a leading ~ leaves them out",
        )),
        several(valued("category-filter", 'R', "REGEX", "The same for categories")),
        switch("ignore-case", 'i', "Let these two match in any case"),
        switch("alphabetical", None, "Sort by name"),
        switch("brief", 'b', "Leave out the default columns"),
        switch("string", 's', "Add the other names of components"),
        switch("value", 'v', "Add data types"),
        switch("filename", 'f', "Add the names of the components' files"),
        several(valued("categories", 'c', "NAME", "Add categories; with names, list only those"))
            .num_args(0..),
        width(valued("column-width", 'w', "N", "The widest column"))
            .conflicts_with_all(["markdown", "csv"]),
        width(valued(
            "max-total-width",
            'W',
            "N",
            "The widest line (default: the terminal's; 0 is no limit)",
        ))
        .conflicts_with_all(["markdown", "csv"]),
        switch("markdown", 'M', "Write Markdown").conflicts_with_all(["csv", "csv-separator"]),
        switch("csv", None, "Write CSV"),
        valued("csv-separator", None, "TEXT", "Write CSV with this separator"),
        valued("output", 'O', "FILE", "Write the tables to a file")
            .conflicts_with("generate-config"),
        several(valued(
            "config-format",
            'F',
            "FORMAT",
            "Formats for -G, beside that of the extension",
        ))
        .value_parser(["txt", "json", "xml"])
        .requires("generate-config"),
        switch("force", None, "Let -G replace a file").requires("generate-config"),
        switch("manual", None, "Write the reference tables of the manual").hide(true),
    ];
    let not_needed = [
        switch("monochrome", None, ""),
        switch("highlight", 'p', "").alias("hl"),
        switch("debug", None, ""),
        valued("verbose", None, "N", "").num_args(0..=1).allow_negative_numbers(true),
    ];
    Command::new("rocprof-sys-avail")
        .version(env!("CARGO_PKG_VERSION"))
        .about(EXAMPLES)
        .args_override_self(true)
        .args(common)
        .args(others.map(|flag| flag.hide_short_help(true)))
        .args(not_needed.map(|flag| flag.hide(true)))
}

impl Options {
    pub fn parse(arguments: Vec<OsString>) -> Result<Self, Failure> {
        let options =
            Self(definition().try_get_matches_from(arguments).map_err(Failure::Arguments)?);
        for (long, reason) in NOT_NEEDED.iter().filter(|(long, _)| options.is_given(long)) {
            say(format_args!("--{long} is not needed: {reason}"));
        }
        Ok(options)
    }

    pub fn is_given(&self, long: &str) -> bool {
        self.0.value_source(long) == Some(clap::parser::ValueSource::CommandLine)
    }

    pub fn is_on(&self, long: &str) -> bool {
        self.0.get_flag(long)
    }

    pub fn text(&self, long: &str) -> Option<&str> {
        self.0.get_one::<String>(long).map(String::as_str)
    }

    pub fn texts(&self, long: &str) -> impl Iterator<Item = &str> {
        self.0.get_many::<String>(long).into_iter().flatten().map(String::as_str)
    }

    pub fn number(&self, long: &str) -> Option<usize> {
        self.0.get_one(long).copied()
    }
}
