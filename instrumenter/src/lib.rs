//! The `rocprof-sys-instrument` command.
//!
//! `command_line` turns the arguments into `Options`. A `Session` then takes each binary through
//! survey, selection and rewriting, and `actions` holds what is done around that: write a file,
//! only report, or fill the `cache` and run the program from there.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

mod actions;
mod cache;
mod catalog;
mod command_line;
mod console;
mod disassembly;
mod failure;
mod installation;
mod label;
mod libraries;
mod loop_names;
mod points;
mod progress;
mod reports;
mod sanitizers;
mod selection;
mod session;
mod sites;
mod summary;

use std::ffi::OsString;
use std::process::ExitCode;

use command_line::Options;
use console::Console;
use failure::Result;

/// Runs the command. `arguments` begins with the command's own name.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    let console = Console::default();
    let result = parse_and_act(arguments, &console);
    if let Err(failure) = &result {
        console.error(failure);
    }
    match result.and(console.save_log().inspect_err(|failure| console.error(failure))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.exit_code(),
    }
}

/// The command's flags, for its man page and completions.
pub fn definition() -> clap::Command {
    command_line::command().override_usage("rocprof-sys-instrument [FLAGS] -- PROGRAM [ARGUMENTS]")
}

fn parse_and_act(arguments: Vec<OsString>, console: &Console) -> Result<()> {
    let options = Options::parse(arguments, console)?;
    options.map_or(Ok(()), |options| actions::perform(&options, console))
}
