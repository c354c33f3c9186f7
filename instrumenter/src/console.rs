//! Messages on stderr, answers on stdout, and the log file.

use std::cell::{OnceCell, RefCell};
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;

use rocprof_sys_symbols::printable;

use crate::failure::{Failure, Result};

pub const PREFIX: &str = "[rocprof-sys]";

/// How much of the detail a message belongs to; `-v N` shows the levels up to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Summary = 0,
    /// Each function that was wanted and could not be rewritten.
    Obstacles = 1,
    /// Every function.
    Decisions = 2,
    /// How long each phase took.
    Timing = 3,
}

#[derive(Debug, Default)]
pub struct Manner {
    pub verbosity: i32,
    pub warnings_are_fatal: bool,
    /// Receives the messages of every level.
    pub log_file: Option<PathBuf>,
}

#[derive(Default)]
pub struct Console {
    manner: OnceCell<Manner>,
    log: RefCell<String>,
}

impl Console {
    /// Takes effect once, when the command line has been read.
    pub fn configure(&self, manner: Manner) {
        self.manner.get_or_init(|| manner);
    }

    /// Whether a message of this level would go anywhere.
    pub fn wants(&self, level: Level) -> bool {
        self.shows(level) || self.log_file().is_some()
    }

    pub fn shows_progress(&self) -> bool {
        self.shows(Level::Summary) && io::stderr().is_terminal()
    }

    pub fn say(&self, level: Level, message: impl Display) {
        self.emit(self.shows(level), &message.to_string());
    }

    pub fn note(&self, message: impl Display) {
        self.say(Level::Summary, format_args!("note: {message}"));
    }

    pub fn warn(&self, message: impl Display) -> Result<()> {
        if self.manner.get().is_some_and(|manner| manner.warnings_are_fatal) {
            return Err(Failure::Usage(format!("{message} (a warning, which -e makes fatal)")));
        }
        self.say(Level::Summary, format_args!("warning: {message}"));
        Ok(())
    }

    pub fn error(&self, failure: &Failure) {
        self.emit(true, &format!("error: {failure}"));
    }

    /// Prints what the user asked to see. A reader that stops early, like `head`, is no failure.
    pub fn answer(&self, lines: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        let mut stdout = io::BufWriter::new(io::stdout().lock());
        let written = (lines.into_iter())
            .try_for_each(|line| writeln!(stdout, "{}", printable(line.as_ref())))
            .and_then(|()| stdout.flush());
        match written {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::File(format!("standard output cannot be written: {cause}")))
            }
            _ => Ok(()),
        }
    }

    pub fn save_log(&self) -> Result<()> {
        let Some(path) = self.log_file() else { return Ok(()) };
        crate::reports::write_whole(path, |file| file.write_all(self.log.borrow().as_bytes()))
    }

    fn shows(&self, level: Level) -> bool {
        level as i32 <= self.manner.get().map_or(0, |manner| manner.verbosity)
    }

    fn log_file(&self) -> Option<&PathBuf> {
        self.manner.get()?.log_file.as_ref()
    }

    fn emit(&self, is_shown: bool, message: &str) {
        let text: String =
            message.lines().map(|line| format!("{PREFIX} {}\n", printable(line))).collect();
        if is_shown {
            // There is nowhere left to report a failure to.
            let _ = io::stderr().write_all(text.as_bytes());
        }
        if self.log_file().is_some() {
            self.log.borrow_mut().push_str(&text);
        }
    }
}

/// `1 loop`, `2 loops`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
