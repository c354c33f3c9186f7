//! How the commands talk on stderr, and how they fail.

use std::fmt::Display;
use std::io::Write;

use rocprof_sys_settings::Message;

/// Prints one line, in one write: the ranks of a job share their stderr.
pub(crate) fn say(message: impl Display) {
    std::io::stderr().write_all(format!("[rocprof-sys] {message}\n").as_bytes()).ok();
}

/// Why a command stops.
#[derive(Debug)]
pub(crate) enum Failure {
    /// What the argument parser has to say, which includes `--help`.
    Arguments(clap::Error),
    /// One error a line, and the exit status.
    Errors(String, u8),
}

impl Failure {
    /// The user asked for something that makes no sense.
    pub fn usage(message: impl Display) -> Self {
        Self::Errors(message.to_string(), 2)
    }

    /// What the user asked for cannot be done.
    pub fn other(message: impl Display) -> Self {
        Self::Errors(message.to_string(), 1)
    }

    /// Fails with the errors among `messages`, if there are any.
    pub fn on_errors(messages: &[Message]) -> Result<(), Self> {
        let errors = messages.iter().filter_map(|message| match message {
            Message::Error(text) => Some(text.as_str()),
            Message::Warning(_) => None,
        });
        let errors: Vec<_> = errors.collect();
        if errors.is_empty() { Ok(()) } else { Err(Self::usage(errors.join("\n"))) }
    }

    /// Prints it, and gives the exit status.
    pub fn report(self) -> u8 {
        match self {
            Self::Arguments(error) if error.use_stderr() => {
                error.to_string().lines().filter(|line| !line.is_empty()).for_each(say);
                2
            }
            Self::Arguments(help) => {
                u8::from(help.print().and_then(|()| std::io::stdout().flush()).is_err())
            }
            Self::Errors(text, status) => {
                text.lines().for_each(|line| say(format_args!("error: {line}")));
                status
            }
        }
    }
}
