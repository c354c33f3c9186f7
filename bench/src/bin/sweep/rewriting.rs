//! Finds the files, rewrites each with every function instrumented, and counts the outcomes.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rocprof_sys_harness::{Finished, Scratch, Status};

/// The ELF executables and shared objects under `roots`, each once however many names it has.
pub fn linked_files(roots: &[PathBuf], max_bytes: u64) -> Vec<PathBuf> {
    let mut pending = roots.to_vec();
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
        if metadata.is_dir() {
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()));
        } else if metadata.is_file()
            && metadata.len() <= max_bytes
            && is_linked(&path)
            && seen.insert((metadata.dev(), metadata.ino()))
        {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn is_linked(path: &Path) -> bool {
    let mut start = [0; 18];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && matches!(start, [0x7f, b'E', b'L', b'F', .., 2 | 3, 0])
}

#[derive(Default)]
pub struct Totals {
    files: usize,
    bytes: u64,
    cpu_time: Duration,
    instrumented: u64,
    functions: u64,
    skipped: BTreeMap<String, u64>,
    refused: BTreeMap<String, u64>,
    pub faults: usize,
}

impl Totals {
    /// Returns the output, which the next call overwrites.
    pub fn rewrite(&mut self, scratch: &Scratch, file: &Path, lint: bool) -> Option<PathBuf> {
        let output = scratch.path("output");
        let command = scratch.ours("instrument").words("-i 0 -o output --").arg(file);
        let finished = command.timeout(Duration::from_secs(1800)).run();
        if !finished.succeeded() {
            match refusal(&finished, file) {
                Some(cause) => *self.refused.entry(cause.to_owned()).or_default() += 1,
                None => self.fault(file, &finished.to_string()),
            }
            return None;
        }
        self.files += 1;
        self.bytes += fs::metadata(file).map_or(0, |metadata| metadata.len());
        self.cpu_time += finished.cpu_time;
        finished.stderr.lines().for_each(|line| _ = self.count_functions(line));
        if lint {
            let complaints_after = complaints(scratch, &output);
            if !complaints_after.is_empty() {
                let new = &complaints_after - &complaints(scratch, file);
                new.iter().for_each(|complaint| self.fault(file, complaint));
            }
        }
        Some(output)
    }

    /// Reads `instrumented N of M functions` and `skipped N: reason`, where a remark may follow N.
    fn count_functions(&mut self, line: &str) -> Option<()> {
        let number = |text: &str| text.replace(',', "").parse::<u64>().ok();
        if let Some((_, rest)) = line.split_once(": instrumented ") {
            let mut words = rest.split(' ');
            self.instrumented += number(words.next()?)?;
            self.functions += number(words.nth(1)?)?;
        } else {
            let (count, reason) = line.split_once("  skipped ")?.1.split_once(": ")?;
            let (count, remark) = count.split_at(count.find(' ').unwrap_or(count.len()));
            *self.skipped.entry(format!("{remark}: {reason}")).or_default() += number(count)?;
        }
        Some(())
    }

    fn fault(&mut self, file: &Path, what: &str) {
        self.faults += 1;
        println!("FAULT {}: {}", file.display(), what.trim_end());
    }
}

/// The cause, if the file was refused for being of a sort that cannot be rewritten.
fn refusal<'a>(finished: &'a Finished, file: &Path) -> Option<&'a str> {
    let (_, message) = finished.stderr.split_once(&format!("'{}' ", file.display()))?;
    let is_ours = message.contains("fault in rocprof-sys") || message.starts_with("is damaged");
    let cause = message.split([',', ';', '\n']).next();
    cause.filter(|_| finished.status == Status::Exited(1) && !is_ours)
}

/// `eu-elflint`'s complaints, without the words that are numbers.
fn complaints(scratch: &Scratch, file: &Path) -> BTreeSet<String> {
    let finished = scratch.tool("eu-elflint").words("--gnu-ld --quiet").arg(file).run();
    let without_numbers = |line: &str| {
        let words = line.split([' ', '[', ']', '(', ')']);
        let words = words.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()));
        words.collect::<Vec<_>>().join(" ")
    };
    // A stripped file gains a `.symtab` with the rows of `.dynsym`, and so with their flaws.
    finished.stdout.replace("'.symtab'", "'.dynsym'").lines().map(without_numbers).collect()
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (megabytes, seconds) = (self.bytes / 1_000_000, self.cpu_time.as_secs_f64());
        writeln!(f, "rewrote {} files ({megabytes} MB) in {seconds:.1} s of CPU time", self.files)?;
        let share = 100.0 * self.instrumented as f64 / self.functions.max(1) as f64;
        writeln!(
            f,
            "instrumented {} of {} functions ({share:.3}%)",
            self.instrumented, self.functions
        )?;
        for (reason, count) in &self.skipped {
            writeln!(f, "  skipped {count}{reason}")?;
        }
        for (cause, count) in &self.refused {
            writeln!(f, "refused {count}: {cause}")?;
        }
        writeln!(f, "faults: {}", self.faults)
    }
}
