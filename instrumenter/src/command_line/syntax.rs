//! Splits the arguments into flags and the target's command, and words what is wrong with them.

use std::ffi::OsString;

use clap::ArgMatches;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::flags;
use crate::console::Console;
use crate::failure::{Failure, Result};

pub const NAME_A_TARGET: &str = "name the program after '--', as in `rocprof-sys-instrument -o \
                                 app.inst -- ./app`; -h gives more examples";

/// `None` if the user asked for help or the version, which has then been printed.
pub fn split(
    mut arguments: Vec<OsString>,
    console: &Console,
) -> Result<Option<(ArgMatches, Vec<OsString>)>> {
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    let mut command: Vec<_> = arguments.drain(end..).skip(1).collect();
    let matches =
        match flags::command().try_get_matches_from(arguments.into_iter().map(with_two_dashes)) {
            Ok(matches) => matches,
            Err(error) if error.use_stderr() => return Err(in_one_line(&error)),
            Err(help) => return console.answer(help.to_string().trim_end().lines()).map(|()| None),
        };
    match matches.get_one::<String>("command") {
        Some(words) if command.is_empty() => {
            command.extend(words.split_whitespace().map(Into::into))
        }
        Some(_) => console.note("-c is not used, because a command follows '--'"),
        None => {}
    }
    Ok(Some((matches, command)))
}

fn with_two_dashes(argument: OsString) -> OsString {
    let translate = |(short, long): (&str, &str)| {
        let rest = argument.to_str()?.strip_prefix(short)?;
        (rest.is_empty() || rest.starts_with('=')).then(|| format!("{long}{rest}").into())
    };
    flags::ONE_DASH_FLAGS.into_iter().find_map(translate).unwrap_or(argument)
}

fn in_one_line(error: &clap::Error) -> Failure {
    if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidArg)
        && error.kind() == ErrorKind::UnknownArgument
        && !word.starts_with('-')
    {
        return Failure::Usage(format!("unexpected argument '{word}'; {NAME_A_TARGET}"));
    }
    let text = error.to_string();
    let is_cause = |line: &&str| !line.starts_with("Usage:") && !line.starts_with("For more");
    let lines = text.trim_start_matches("error: ").lines().take_while(is_cause).map(str::trim);
    let cause = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ");
    Failure::Usage(format!("{cause}; see --help"))
}
