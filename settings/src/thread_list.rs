//! A choice of threads by index, or of ranks.

use std::ops::RangeInclusive;

use crate::value::{Kind, Value, words};

/// Indices in the order of creation, where the main thread is 0. An empty list means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadList(Vec<RangeInclusive<u32>>);

impl ThreadList {
    /// Whether the list names no thread in particular.
    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the thread with this index is chosen.
    pub fn contains(&self, index: u32) -> bool {
        self.is_all() || self.0.iter().any(|range| range.contains(&index))
    }
}

impl Value for ThreadList {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        let range = |word: &str| {
            if word.eq_ignore_ascii_case("all") {
                return Some(0..=u32::MAX);
            }
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
        };
        let ranges = words(text).map(range).collect::<Option<_>>();
        ranges.map(Self).ok_or_else(|| "expected thread indices and ranges, as in 0,2-4".to_owned())
    }
}

/// Ranks of a job. An empty list means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankList(ThreadList);

impl RankList {
    /// Whether this rank is chosen.
    pub fn contains(&self, rank: u32) -> bool {
        self.0.contains(rank)
    }
}

impl Value for RankList {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Self, String> {
        let ranks = ThreadList::parse(text, warnings);
        ranks.map(Self).map_err(|_| "expected ranks and ranges, as in 0-15,64".to_owned())
    }
}
