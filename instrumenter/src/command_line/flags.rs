//! Every flag, with its help. `-h` shows those marked as common and `--help` all.

use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValuesParser};
use clap::{Arg, ArgAction, Command, value_parser};
use rocprof_sys_patterns::{Linkage, Visibility};

use super::retired;
use crate::reports::{Format, List, Listing};

/// For the man page.
const SUMMARY: &str = "Rewrites a program or a library so that it records its own calls.";

const EXAMPLES: &str = "\
Examples:
  rocprof-sys-instrument -o app.inst -- ./app       rewrite; then run ./app.inst
  rocprof-sys-instrument -- ./app args              rewrite into a cache; run
  rocprof-sys-instrument -o app.inst -i 0 -- ./app  count every call exactly
  rocprof-sys-instrument --explain solve -- ./app   is 'solve' instrumented?";

const PATTERNS: &str = "\
A REGEX is in egrep syntax and matches anywhere in the demangled name, which has
no parameter list; '=NAME' matches one whole name. A module is a compiled source
file, or the binary if it has no debug information.";

/// Flags of several letters after one dash, which clap cannot parse.
pub const ONE_DASH_FLAGS: [(&str, &str); 3] =
    [("-MI", "--module-include"), ("-ME", "--module-exclude"), ("-MR", "--module-restrict")];

pub fn command() -> Command {
    let groups = [
        ("Output", output()),
        ("Selection", selection()),
        ("Regions and settings", regions()),
        ("Libraries", libraries()),
        ("Reports", reports()),
        ("Messages", messages()),
        ("Accepted for compatibility", retired::flags()),
    ];
    let command = Command::new("rocprof-sys-instrument")
        .version(env!("CARGO_PKG_VERSION"))
        .about(format!("{SUMMARY}\n\n{EXAMPLES}"))
        .help_template(format!("{EXAMPLES}\n\n{{all-args}}{{after-help}}"))
        .after_help("--help lists every flag.")
        .after_long_help(PATTERNS)
        .disable_help_flag(true)
        .disable_version_flag(true)
        .args_override_self(true);
    groups.into_iter().fold(command, |command, (heading, flags)| {
        command.args(flags.into_iter().map(|flag| flag.help_heading(heading)))
    })
}

fn output() -> Vec<Arg> {
    vec![
        common(path("output", "FILE", "Write this file; without -o, run"))
            .short('o')
            .num_args(0..=1),
        one("mode", "MODE", "Make regions, only load the runtime, or make only counters")
            .short('M')
            .value_parser(["trace", "sampling", "coverage"]),
        one("coverage", "UNIT", "Count how often each function or basic block runs")
            .num_args(0..=1)
            .default_missing_value("function")
            .value_parser(["none", "function", "basic_block"]),
        switch("simulate", "Write the reports, and no binary"),
        path("cache-dir", "DIR", "Where to rewrite without -o [default: ~/.cache/rocprof-sys]"),
        switch("force", "Run the target even if it looks like a library").short('f'),
        one("command", "WORDS", "The target and its arguments, if nothing follows --").short('c'),
    ]
}

fn selection() -> Vec<Arg> {
    let size = |name, help| one(name, "N", help).value_parser(value_parser!(u64));
    let files = |name, help| path(name, "FILE", help).num_args(1..).action(ArgAction::Append);
    vec![
        common(patterns("function-include", "Instrument these, and never mute them"))
            .short('I')
            .alias("include"),
        common(patterns("function-exclude", "Never instrument these")).short('E').alias("exclude"),
        common(patterns("function-restrict", "Instrument only these")).short('R').alias("restrict"),
        files("include-file", "As -I, with one pattern a line"),
        files("exclude-file", "As -E, with one pattern a line, or a run's list of muted functions"),
        patterns("module-include", "(-MI) Instrument these modules, whatever the size"),
        patterns("module-exclude", "(-ME) Never instrument these modules"),
        patterns("module-restrict", "(-MR) Instrument only these modules"),
        patterns("caller-include", "Instrument the functions that call these directly"),
        patterns("instruction-exclude", "Skip functions with such an instruction (Intel syntax)"),
        patterns("internal-function-include", "Lift the built-in exclusion of these functions"),
        patterns("internal-module-include", "Lift the built-in exclusions in these modules"),
        common(size("min-instructions", "Skip smaller functions, and mute none")).short('i'),
        size("min-address-range", "Skip functions of fewer bytes, and mute none").short('r'),
        size("min-instructions-loop", "As -i, for functions with a loop"),
        size("min-address-range-loop", "As -r, for functions with a loop"),
        choices("linkage", Linkage::ALL.map(Linkage::name), "Only these [default: all]"),
        choices("visibility", Visibility::ALL.map(Visibility::name), "Only these [default: all]"),
        switch("dynamic-callsites", "Instrument every function that calls through a pointer"),
        files("load-instr", "Instrument only the functions in these JSON or XML reports"),
        common(patterns("explain", "Say if these are instrumented, and why")).num_args(1..),
    ]
}

fn regions() -> Vec<Arg> {
    vec![
        switch("instrument-loops", "Make a region of each outermost loop").short('l'),
        choices("label", ["file", "line", "return", "args"], "Add these to the names of regions")
            .num_args(0..),
        many("env", "NAME=VALUE", "Embed defaults, which the environment of a run overrides"),
        path("config", "FILE", "Embed the settings of these config files; --env overrides them")
            .short('C')
            .num_args(1..)
            .action(ArgAction::Append),
    ]
}

fn libraries() -> Vec<Arg> {
    vec![
        common(patterns("with-libraries", "Also rewrite its libraries, or these")).num_args(0..=1),
        many("internal-library-append", "NAME", "Never rewrite these along with a program"),
        many("internal-library-remove", "NAME", "Take these off the list of such libraries"),
        switch("internal-library-deps", "Nor rewrite what the libraries on that list need"),
    ]
}

fn reports() -> Vec<Arg> {
    let listing = |list: List| {
        let help = format!("List the {} functions on stdout", list.name());
        (flag(list.flag()).help(help).value_name("FORM"))
            .value_parser(Listing::ALL.map(Listing::name))
    };
    let mut flags = vec![
        choices("print-format", Format::ALL.map(Format::name), "Write reports [default: txt json]"),
        path("print-dir", "DIR", "Write reports into DIR/instrumentation"),
        switch("print-instructions", "Add the disassembly to JSON and XML reports"),
    ];
    flags.extend(List::ALL.map(listing));
    flags
}

fn messages() -> Vec<Arg> {
    vec![
        one("verbose", "LEVEL", "-1: only errors; 1: what cannot be rewritten; 2: every function")
            .short('v')
            .num_args(0..=1)
            .default_missing_value("1")
            .allow_negative_numbers(true)
            .value_parser(value_parser!(i32)),
        switch("debug", "As -v 3, which adds the time of each phase"),
        switch("error", "Make warnings fatal").short('e'),
        one("log-file", "NAME", "Write the messages of all levels to instrumentation/NAME.log"),
        flag("help").short('h').action(ArgAction::Help).help("Print help; -h is the short form"),
        flag("version").action(ArgAction::Version).help("Print the version"),
    ]
}

fn flag(name: &'static str) -> Arg {
    Arg::new(name).long(name).hide_short_help(true)
}

fn common(flag: Arg) -> Arg {
    flag.hide_short_help(false)
}

pub(super) fn one(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    flag(name).value_name(value).help(help)
}

pub(super) fn many(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    one(name, value, help).num_args(0..).action(ArgAction::Append)
}

/// On when bare; it may also be followed by `true`, `off` and the like.
pub(super) fn switch(name: &'static str, help: &'static str) -> Arg {
    (one(name, "BOOL", help).num_args(0..=1).default_missing_value("true"))
        .value_parser(BoolishValueParser::new())
        .hide_possible_values(true)
}

fn path(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    one(name, value, help).value_parser(value_parser!(PathBuf))
}

fn patterns(name: &'static str, help: &'static str) -> Arg {
    many(name, "REGEX", help)
}

fn choices<const N: usize>(name: &'static str, all: [&'static str; N], help: &'static str) -> Arg {
    (many(name, "KIND", help).num_args(1..).value_delimiter(','))
        .value_parser(PossibleValuesParser::new(all))
}
