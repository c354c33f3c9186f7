//! The counters of all modules of a process, each with its function and source line.

use std::cmp::Reverse;

use rocprof_sys_recording::coverage::{EntryHeader, Table};
use rocprof_sys_symbols::demangle;

#[derive(Default)]
pub struct Counts {
    pub files: Vec<String>,
    /// Their names, demangled.
    pub functions: Vec<String>,
    pub points: Vec<Point>,
    pub is_damaged: bool,
    pub is_of_a_later_release: bool,
}

pub struct Point {
    pub count: u64,
    pub address: u64,
    pub line: u32,
    pub file: u32,
    pub function: u32,
}

/// What some points touch. Each list is sorted, and has no value twice.
pub struct Touched<'a> {
    pub points: usize,
    pub addresses: Vec<u64>,
    pub files: Vec<&'a str>,
    pub functions: Vec<&'a str>,
}

pub struct Summary<'a> {
    pub covered: Touched<'a>,
    pub possible: Touched<'a>,
}

impl Summary<'_> {
    pub fn share(&self, size: impl Fn(&Touched) -> usize) -> f64 {
        size(&self.covered) as f64 / size(&self.possible) as f64
    }
}

impl Counts {
    /// Reads every entry that is whole.
    pub fn parse(mut bytes: &[u8]) -> Self {
        let mut counts = Self::default();
        while let Some(header) = EntryHeader::parse(bytes) {
            let Some(entry) = bytes.split_off(..header.entry_length() as usize) else { break };
            counts.is_damaged |= counts.add(header, entry).is_none();
        }
        counts.is_damaged |= !bytes.is_empty();
        counts.is_of_a_later_release = EntryHeader::is_later(bytes);
        counts
    }

    fn add(&mut self, header: EntryHeader, entry: &[u8]) -> Option<()> {
        let encoded = &entry[EntryHeader::LENGTH..][..header.table_length as usize];
        let table = Table::decode(encoded)?;
        if EntryHeader::of(encoded, table.points.0.len() as u32) != header {
            return None;
        }
        let (counters, _) = entry[header.counters_offset() as usize..].as_chunks();
        let mut points = table.points.0.iter().zip(counters);
        self.points.reserve(points.len());
        for function in &table.functions {
            let own = points.by_ref().take(function.point_count as usize);
            self.points.extend(own.map(|(point, &counter)| Point {
                count: u64::from_le_bytes(counter),
                address: point.address,
                line: point.line,
                file: self.files.len() as u32 + point.file,
                function: self.functions.len() as u32,
            }));
            self.functions.push(demangle(&function.name).into_owned());
        }
        self.files.extend(table.files);
        Some(())
    }

    /// The points by falling count, and otherwise by module and function.
    pub fn highest_first(&self) -> Vec<&Point> {
        let mut order: Vec<&Point> = self.points.iter().filter(|point| point.count > 0).collect();
        order.sort_by_key(|point| Reverse(point.count));
        order.extend(self.points.iter().filter(|point| point.count == 0));
        order
    }

    pub fn summary(&self) -> Summary<'_> {
        Summary { covered: self.touched(|point| point.count > 0), possible: self.touched(|_| true) }
    }

    fn touched(&self, is_included: impl Fn(&Point) -> bool) -> Touched<'_> {
        let (mut files, mut functions) =
            (vec![false; self.files.len()], vec![false; self.functions.len()]);
        let mut addresses = Vec::new();
        for point in self.points.iter().filter(|point| is_included(point)) {
            (files[point.file as usize], functions[point.function as usize]) = (true, true);
            addresses.push(point.address);
        }
        Touched {
            points: addresses.len(),
            addresses: as_set(addresses),
            files: marked(&self.files, &files),
            functions: marked(&self.functions, &functions),
        }
    }
}

fn marked<'a>(names: &'a [String], marks: &[bool]) -> Vec<&'a str> {
    as_set(names.iter().zip(marks).filter(|(_, mark)| **mark).map(|(name, _)| &**name).collect())
}

fn as_set<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort();
    values.dedup();
    values
}
