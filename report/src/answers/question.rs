//! The flags that ask a question.

use clap::{Arg, ArgAction, ArgMatches, value_parser};
use regex_lite::Regex;
use rocprof_sys_settings::{Definition, Settings, ThreadList};

use crate::overview::{Source, takes_all};
use crate::run::Window;

pub struct Question {
    pub topic: Topic,
    pub filter: Filter,
    /// The functions to show.
    pub names: Option<Regex>,
    pub source: Option<Source>,
    pub format: Format,
    top: Option<usize>,
}

pub enum Topic {
    Summary,
    Tree,
    Callers(Regex),
}

impl Topic {
    pub fn is_summary(&self) -> bool {
        matches!(self, Self::Summary)
    }

    pub fn callees(&self) -> Option<&Regex> {
        if let Self::Callers(callees) = self { Some(callees) } else { None }
    }
}

/// The part of a run to look at.
pub struct Filter {
    pub ranks: ThreadList,
    pub threads: ThreadList,
    pub window: Option<Window>,
}

impl Filter {
    pub fn is_everything(&self) -> bool {
        takes_all(&self.ranks) && takes_all(&self.threads) && self.window.is_none()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Csv,
    Json,
}

/// The flags that choose a topic.
pub fn topics() -> [Arg; 3] {
    let flag = |name| Arg::new(name).long(name).action(ArgAction::SetTrue);
    [
        flag("summary").conflicts_with_all(["tree", "callers"]).help("Only print the summary"),
        flag("tree").conflicts_with("callers").help("Print the call tree"),
        regex("callers").help("Print the callers of the functions that match"),
    ]
}

/// The flags that every question takes, also `diff`.
pub fn options() -> [Arg; 6] {
    let option = |name, value| Arg::new(name).long(name).value_name(value);
    [
        regex("match").help("Only the functions whose names match"),
        option("rank", "LIST").value_parser(parse_list).help("Only these ranks: 0-3,8"),
        option("thread", "LIST")
            .value_parser(parse_list)
            .help("Only these threads, or all, with their idle time; main is 0"),
        option("top", "N").value_parser(value_parser!(usize)).help("So many rows; 0 is all"),
        option("source", "SOURCE")
            .value_parser(Source::ALL.map(Source::name))
            .help("Where the times come from"),
        option("format", "FORMAT").value_parser(["text", "csv", "json"]).help("What to print"),
    ]
}

fn regex(name: &'static str) -> Arg {
    Arg::new(name).long(name).value_name("REGEX").value_parser(Regex::new)
}

/// A list is written as in the settings.
fn parse_list(text: &str) -> Result<ThreadList, String> {
    let mut settings = Settings::default();
    let is_valid =
        Definition::named("SAMPLING_TIDS").is_some_and(|it| settings.set(it, text).is_ok());
    match is_valid && !settings.sampling_tids.is_all() {
        true => Ok(settings.sampling_tids),
        false => Err("expected numbers and ranges, as in 0-3,8".into()),
    }
}

impl Question {
    /// From [`options`].
    pub fn new(topic: Topic, matches: &ArgMatches, window: Option<Window>) -> Self {
        let word = |name| matches.get_one::<String>(name).map(String::as_str);
        let list = |name| matches.get_one::<ThreadList>(name).cloned().unwrap_or_default();
        Self {
            topic,
            filter: Filter { ranks: list("rank"), threads: list("thread"), window },
            names: matches.get_one("match").cloned(),
            source: Source::ALL.into_iter().find(|source| word("source") == Some(source.name())),
            format: match word("format") {
                Some("csv") => Format::Csv,
                Some("json") => Format::Json,
                _ => Format::Text,
            },
            top: matches.get_one("top").copied(),
        }
    }

    /// From [`topics`] too.
    pub fn with_topic(matches: &ArgMatches, window: Option<Window>) -> Self {
        let topic = match matches.get_one::<Regex>("callers") {
            Some(callees) => Topic::Callers(callees.clone()),
            None if matches.get_flag("tree") => Topic::Tree,
            None => Topic::Summary,
        };
        Self::new(topic, matches, window)
    }

    /// How many rows to print. Programs get all.
    pub fn rows(&self, on_a_screen: usize) -> usize {
        match self.top {
            None if self.format == Format::Text => on_a_screen,
            None | Some(0) => usize::MAX,
            Some(top) => top,
        }
    }
}
