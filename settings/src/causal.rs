//! The settings of causal profiling.

use regex_lite::Regex;

use crate::value::{Kind, Value, choice, words};

choice! {
    /// What an experiment speeds up.
    CausalMode {
        /// A function.
        Function = "function" | "func",
        /// A line of source.
        Line = "line",
    }
}

choice! {
    /// What takes the samples of causal profiling.
    CausalBackend {
        /// The best that the machine allows.
        Auto = "auto",
        /// The kernel's perf events.
        Perf = "perf",
        /// A timer of each thread's CPU time.
        Timer = "timer",
    }
}

/// The virtual speed-ups to choose from. One that is listed twice is chosen twice as often.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Speedups(Vec<u32>);

impl Speedups {
    const STEP: u32 = 5;

    /// Reads percentages and ranges of them, such as `0,10,20-60:20`.
    pub fn read(text: &str) -> Result<Self, String> {
        let mut percents = Vec::new();
        for word in words(text) {
            percents.extend(Self::range(word).ok_or_else(|| {
                format!("'{word}' is neither a percentage from 0 to 100 nor a range, as 20-60:10")
            })?);
        }
        Ok(Self(percents))
    }

    fn range(word: &str) -> Option<impl Iterator<Item = u32>> {
        let number = |text: &str| text.trim_end_matches('%').parse().ok().filter(|&it| it <= 100);
        let (range, step) = match word.split_once(':') {
            Some((range, step)) => (range, number(step).filter(|_| range.contains('-'))?),
            None => (word, Self::STEP),
        };
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u32, u32) = (number(first)?, number(last)?);
        (first <= last && step > 0).then(|| (first..=last).step_by(step as usize))
    }

    /// In percent; empty if the choice is left to the runtime.
    pub fn percents(&self) -> &[u32] {
        &self.0
    }
}

impl Value for Speedups {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        Self::read(text)
    }
}

/// The regular expressions of a scope or an exclusion. Blanks and commas belong to them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScopePatterns(Vec<String>);

impl ScopePatterns {
    /// Each is a valid regular expression.
    pub fn texts(&self) -> &[String] {
        &self.0
    }
}

impl Value for ScopePatterns {
    const KIND: Kind = Kind::Text;

    fn parse(text: &str, remarks: &mut Vec<String>) -> Result<Self, String> {
        let parts = text.split(['\t', ';', '"', '\'']).map(str::trim).filter(|it| !it.is_empty());
        let checked = parts.map(|part| match Regex::new(part) {
            Ok(_) => String::parse(part, remarks),
            Err(error) => Err(format!("'{part}' is no regular expression: {error}")),
        });
        checked.collect::<Result<_, _>>().map(Self)
    }
}

/// The name of the results in their folder, without an extension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultName(String);

impl ResultName {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Value for ResultName {
    const KIND: Kind = Kind::Text;

    fn parse(text: &str, remarks: &mut Vec<String>) -> Result<Self, String> {
        let mut extensions = [".json", ".coz", ".txt", ".xml"].into_iter();
        let name = extensions.find_map(|extension| text.strip_suffix(extension)).unwrap_or(text);
        if name.is_empty() || name.contains('/') {
            return Err("expected a file name; OUTPUT_PATH sets the folder".to_owned());
        }
        String::parse(name, remarks).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speedups_are_numbers_and_ranges() {
        let read = |text| Speedups::read(text).map(|it| it.0);
        assert_eq!(read("0, 0 10-20 50%-100%:25"), Ok(vec![0, 0, 10, 15, 20, 50, 75, 100]));
        for bad in ["101", "-5", "20-10", "0-50:0", "5:5", "0.5", "fast"] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn patterns_keep_their_blanks_and_commas() {
        let read = |text| ScopePatterns::parse(text, &mut Vec::new()).map(|it| it.0.join("|"));
        assert_eq!(read("\"f<int, long>\" 'g'; a{1,2}\tb"), Ok("f<int, long>|g|a{1,2}|b".into()));
        assert!(read("f(").is_err());
    }
}
