//! Patterns that are ORed, and that remember which of them have matched.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use regex::{RegexSet, RegexSetBuilder};

use crate::{Error, egrep};

const LARGEST_AUTOMATON: usize = 64 << 20;

/// Where a pattern was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// After this flag, or in this environment variable.
    Flag(String),
    /// In this file, on this line.
    File(Arc<Path>, usize),
}

/// A regular expression in egrep syntax, or `=` and one whole name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// As it was written.
    pub text: String,
    /// Where it was written.
    pub origin: Origin,
}

impl Pattern {
    /// A pattern that followed `flag`.
    pub fn from_flag(flag: &str, text: &str) -> Self {
        Self { text: text.to_owned(), origin: Origin::Flag(flag.to_owned()) }
    }

    /// The one name that this pattern matches, if that is plain to see.
    fn whole_name(&self) -> Option<&str> {
        // `==` and `=$` stay regular expressions, for operators.
        if let Some(name) = self.text.strip_prefix('=').map(str::trim_start) {
            return (!name.is_empty() && !name.starts_with(['=', '$'])).then_some(name);
        }
        let name = self.text.strip_prefix('^')?.strip_suffix('$')?;
        name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c)).then_some(name)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text.replace(char::is_control, " ");
        match &self.origin {
            Origin::Flag(flag) => write!(f, "{flag} '{text}'"),
            Origin::File(path, line) => write!(f, "'{text}' ({}, line {line})", path.display()),
        }
    }
}

/// All the patterns of one kind. It can be shared between threads.
#[derive(Debug, Default)]
pub struct PatternSet {
    patterns: Vec<Pattern>,
    has_matched: Vec<AtomicBool>,
    /// Lists of thousands of names cost one look-up.
    by_whole_name: HashMap<String, Vec<usize>>,
    /// Spares hashing the long symbols of C++.
    longest_whole_name: usize,
    regexes: RegexSet,
    pattern_of_regex: Vec<usize>,
}

impl PatternSet {
    /// Compiles `patterns`, or names the first that is wrong.
    pub fn new(patterns: Vec<Pattern>) -> Result<Self, Error> {
        let mut set = Self::default();
        for (index, pattern) in patterns.iter().enumerate() {
            match pattern.whole_name() {
                Some(name) => set.by_whole_name.entry(name.to_owned()).or_default().push(index),
                None => set.pattern_of_regex.push(index),
            }
        }
        set.longest_whole_name = set.by_whole_name.keys().map(String::len).max().unwrap_or(0);
        let regexes = || set.pattern_of_regex.iter().map(|&index| &patterns[index]);
        let built = RegexSetBuilder::new(regexes().map(|pattern| egrep::translate(&pattern.text)))
            .size_limit(LARGEST_AUTOMATON)
            .dfa_size_limit(LARGEST_AUTOMATON)
            .build();
        set.regexes = built.map_err(|_| {
            let culprit = regexes().find_map(|pattern| egrep::compile(pattern).err());
            culprit.unwrap_or(Error::TooMany(set.pattern_of_regex.len()))
        })?;
        set.has_matched = patterns.iter().map(|_| AtomicBool::new(false)).collect();
        set.patterns = patterns;
        Ok(set)
    }

    /// Whether it holds no pattern.
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// The patterns, in the order in which they were given.
    pub fn patterns(&self) -> &[Pattern] {
        &self.patterns
    }

    /// The first pattern that matches one of the texts. `texts` is not called if there is no
    /// pattern, which spares demangling or disassembling.
    pub fn find<I>(&self, texts: impl FnOnce() -> I) -> Option<&Pattern>
    where
        I: IntoIterator<Item: AsRef<str>>,
    {
        if self.is_empty() {
            return None;
        }
        let first = texts().into_iter().filter_map(|text| self.first_match(text.as_ref())).min();
        first.map(|index| &self.patterns[index])
    }

    /// The patterns that have matched nothing so far.
    pub fn unmatched(&self) -> impl Iterator<Item = &Pattern> {
        let all = self.patterns.iter().zip(&self.has_matched);
        all.filter(|(_, has_matched)| !has_matched.load(Relaxed)).map(|(pattern, _)| pattern)
    }

    fn first_match(&self, text: &str) -> Option<usize> {
        let may_be_listed = text.len() <= self.longest_whole_name;
        let by_name = may_be_listed.then(|| self.by_whole_name.get(text)).flatten();
        let by_name = by_name.into_iter().flatten().copied();
        // Asking whether any matches is much quicker than asking which do.
        let by_regex = self.regexes.is_match(text).then(|| self.regexes.matches(text));
        let by_regex = by_regex.into_iter().flatten().map(|regex| self.pattern_of_regex[regex]);
        by_name.chain(by_regex).inspect(|&index| self.has_matched[index].store(true, Relaxed)).min()
    }
}

#[cfg(test)]
pub(crate) fn set_of(texts: &[&str]) -> PatternSet {
    PatternSet::new(texts.iter().map(|text| Pattern::from_flag("-I", text)).collect()).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_pattern_is_named_and_all_are_remembered() {
        let set = set_of(&["never", "lve$", "^solve$", "=solve", "=olv"]);
        assert_eq!(set.find(|| ["step", "solve"]).unwrap().text, "lve$");
        assert_eq!(set.unmatched().map(|p| &p.text).collect::<Vec<_>>(), ["never", "=olv"]);
    }

    #[test]
    fn a_whole_name_needs_no_escapes() {
        let set = set_of(&["=vec<int*>::operator[]", "=="]);
        assert_eq!(set.find(|| ["vec<int*>::operator[]"]), Some(&set.patterns()[0]));
        assert_eq!(set.find(|| ["vec::operator=="]), Some(&set.patterns()[1]));
        assert_eq!(set.find(|| ["ns::vec<int*>::operator[]"]), None);
    }

    #[test]
    fn the_wrong_pattern_is_named() {
        let patterns = ["good", "bad("].map(|text| Pattern::from_flag("-E", text));
        let message = PatternSet::new(patterns.into()).unwrap_err().to_string();
        assert!(message.starts_with("-E 'bad(' is not a valid regular expression: unclosed group"));
    }
}
