//! The coverage of each function, over all ranks.

use rustc_hash::FxHashMap;

use super::document::fields;
use crate::coverage::Counts;
use crate::wording::grouped;

/// Its name, its file, and the address of its first point.
type Key = (String, String, u64);

#[derive(Default)]
pub struct Coverage {
    /// The line of each, and the count of each of its points.
    functions: FxHashMap<Key, (u32, Vec<u64>)>,
}

impl Coverage {
    pub fn of(counts: &Counts) -> Self {
        let mut this = Self::default();
        for points in counts.points.chunk_by(|a, b| a.function == b.function) {
            let first = &points[0];
            let name = counts.functions[first.function as usize].clone();
            let key = (name, counts.files[first.file as usize].clone(), first.address);
            this.count(key, (first.line, points.iter().map(|point| point.count).collect()));
        }
        this
    }

    pub fn add(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            other.functions.into_iter().for_each(|(key, function)| self.count(key, function));
        }
    }

    fn count(&mut self, key: Key, (line, counts): (u32, Vec<u64>)) {
        let (_, sums) = self.functions.entry(key).or_insert((line, Vec::new()));
        sums.resize(sums.len().max(counts.len()), 0);
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.saturating_add(count));
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// Also gives the facts for the heading.
    pub fn write(&self, out: &mut Vec<u8>) -> [(&'static str, String); 2] {
        let mut rows =
            Vec::from_iter(self.functions.iter().map(|((name, file, _), (line, counts))| {
                let covered = counts.iter().filter(|&&count| count > 0).count();
                let hits = counts.iter().fold(0, |sum: u64, &count| sum.saturating_add(count));
                (name, file, line, covered, counts.len(), hits)
            }));
        rows.sort_unstable();
        fields!(out, "coverage": rows);
        let (covered, points) = rows.iter().fold((0, 0), |sum, row| (sum.0 + row.3, sum.1 + row.4));
        let ran = rows.iter().filter(|row| row.3 > 0).count();
        let of = |part: usize, all: usize| {
            format!("{} of {}", grouped(part as u64), grouped(all as u64))
        };
        [("Points covered", of(covered, points)), ("Functions called", of(ran, rows.len()))]
    }
}
