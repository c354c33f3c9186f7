//! Flags of AMD's tool that have nothing to do here. Each is accepted with a note, or refused with
//! the alternative.

use clap::Arg;

use super::flags::{many, one, switch};
use super::given::Given;
use crate::console::Console;
use crate::failure::{Failure, Result};

const DYNINST: &str = "it tuned Dyninst, which is not used";
const NO_TRAPS: &str = "no probe needs a trap";
const ALL_LISTED: &str = "every function is always found and listed";
const ONE_RUNTIME: &str = "there is one runtime, librocprof-sys.so.1";
const CLEAR_ERRORS: &str = "every error says its cause; see also --log-file";
const PRELOAD: &str = "put the library in LD_PRELOAD, and call its hooks from a constructor";
const NO_ATTACHING: &str = "a running process cannot be rewritten; start it under the profiler \
                            with `rocprof-sys-instrument -- COMMAND`, or rewrite it with -o";

fn not_needed() -> Vec<Arg> {
    vec![
        one("batch-size", "N", DYNINST).short('b'),
        many("dyninst-rt", "PATH", DYNINST),
        many("dyninst-options", "OPTION", DYNINST),
        switch("traps", NO_TRAPS),
        switch("loop-traps", NO_TRAPS),
        switch("allow-overlapping", "functions that share code are instrumented where it is safe"),
        switch("parse-all-modules", ALL_LISTED),
        switch("all-functions", ALL_LISTED),
        switch("mpi", "the runtime finds MPI by itself; see ROCPROFSYS_USE_MPIP"),
        one("main-function", "NAME", "the runtime starts when the file is loaded").short('m'),
        many("library", "NAME", ONE_RUNTIME).short('L'),
        one("prefer", "KIND", ONE_RUNTIME),
        one("log", "LINES", CLEAR_ERRORS).allow_negative_numbers(true),
    ]
}

fn refused() -> Vec<Arg> {
    vec![
        one("pid", "PID", NO_ATTACHING).short('p'),
        many("load", "NAME", PRELOAD),
        many("init-functions", "NAME", PRELOAD),
        many("fini-functions", "NAME", PRELOAD),
    ]
}

pub fn flags() -> Vec<Arg> {
    let headed = |heading: &'static str| {
        move |flag: Arg| {
            let help = format!("{heading}: {}", reason(&flag));
            flag.help(help)
        }
    };
    let refused = refused().into_iter().map(headed("Refused"));
    not_needed().into_iter().map(headed("Not needed")).chain(refused).collect()
}

pub fn answer(given: &Given, console: &Console) -> Result<()> {
    let is_given = |flag: &Arg| given.has(flag.get_id().as_str());
    if let Some(flag) = refused().into_iter().find(is_given) {
        let message = format!("{} is not supported: {}", spelling(&flag), reason(&flag));
        return Err(Failure::Usage(message));
    }
    for flag in not_needed().into_iter().filter(is_given) {
        console.note(format_args!("{} is not needed: {}", spelling(&flag), reason(&flag)));
    }
    if let Some((name, _)) = given.variable("LOG_COUNT") {
        console.note(format_args!("{name} is not needed: {CLEAR_ERRORS}"));
    }
    Ok(())
}

fn spelling(flag: &Arg) -> String {
    let short = flag.get_short().map(|letter| format!("-{letter}/")).unwrap_or_default();
    format!("{short}--{}", flag.get_id())
}

fn reason(flag: &Arg) -> String {
    flag.get_help().map(ToString::to_string).unwrap_or_default()
}
