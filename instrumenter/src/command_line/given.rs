//! What the user gave: the parsed flags, and the environment variables that stand in for some.

use std::str::FromStr;

use clap::ArgMatches;
use rocprof_sys_settings::{Environment, PREFIX};

use crate::failure::{Failure, Result};

pub const PREFIXES: [&str; 2] = [PREFIX, "OMNITRACE_"];

pub struct Given<'a> {
    pub matches: &'a ArgMatches,
    pub environment: &'a Environment,
}

impl Given<'_> {
    pub fn has(&self, flag: &str) -> bool {
        self.matches.contains_id(flag)
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.value(switch) == Some(true)
    }

    pub fn value<T: Clone + Send + Sync + 'static>(&self, flag: &str) -> Option<T> {
        self.matches.get_one(flag).cloned()
    }

    pub fn values<T: Clone + Send + Sync + 'static>(&self, flag: &str) -> Vec<T> {
        self.matches.get_many(flag).into_iter().flatten().cloned().collect()
    }

    /// Those of `all` whose names follow `flag`.
    pub fn chosen<T: Copy>(&self, flag: &str, all: &[T], name: fn(T) -> &'static str) -> Vec<T> {
        let words: Vec<String> = self.values(flag);
        all.iter()
            .copied()
            .filter(|&choice| words.iter().any(|word| word == name(choice)))
            .collect()
    }

    /// The full name and the value of a variable that is set, under either prefix.
    pub fn variable(&self, name: &str) -> Option<(String, &str)> {
        PREFIXES.into_iter().find_map(|prefix| {
            let name = format!("{prefix}{name}");
            let value = self.environment.get(&name).filter(|value| !value.is_empty())?;
            Some((name, value))
        })
    }

    pub fn number_in<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |(name, value): (String, &str)| {
            let message = format!("{name} is '{value}'; set it to a whole number, or unset it");
            value.trim().parse().map_err(|_| Failure::Usage(message))
        };
        self.variable(name).map(parse).transpose()
    }
}
