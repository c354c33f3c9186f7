//! The lists of functions: files under `instrumentation/`, and listings on stdout.

mod listing;
mod read_back;
mod record;
mod table;
mod tree;

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::catalog::Catalog;
use crate::console::{Console, Level};
use crate::failure::{Failure, Result};
use crate::selection::Verdict;
pub use listing::Listing;
pub use read_back::function_names;
use record::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Available,
    Instrumented,
    Excluded,
    Overlapping,
    Coverage,
}

impl List {
    pub const ALL: [Self; 5] =
        [Self::Available, Self::Instrumented, Self::Excluded, Self::Overlapping, Self::Coverage];

    pub fn flag(self) -> &'static str {
        match self {
            Self::Available => "print-available",
            Self::Instrumented => "print-instrumented",
            Self::Excluded => "print-excluded",
            Self::Overlapping => "print-overlapping",
            Self::Coverage => "print-coverage",
        }
    }

    pub fn name(self) -> &'static str {
        self.flag().trim_start_matches("print-")
    }

    fn holds(self, record: &Record) -> bool {
        match self {
            Self::Available => true,
            Self::Instrumented => record.has_region,
            Self::Excluded => !record.has_region && !record.has_counters,
            Self::Overlapping => record.is_overlapping,
            Self::Coverage => record.has_counters,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Xml,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Text, Self::Json, Self::Xml];

    /// Also the files' extension.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Json => "json",
            Self::Xml => "xml",
        }
    }
}

pub struct ReportOptions {
    /// Where the files go, if they are wanted.
    pub folder: Option<PathBuf>,
    pub formats: Vec<Format>,
    pub with_instructions: bool,
    pub with_coverage: bool,
    pub listings: Vec<(List, Listing)>,
}

impl ReportOptions {
    pub fn is_wanted(&self) -> bool {
        self.folder.is_some() || !self.listings.is_empty()
    }
}

/// The functions of all binaries so far; none unless a report is wanted.
pub struct Reports<'o> {
    options: &'o ReportOptions,
    records: Vec<Record>,
}

impl<'o> Reports<'o> {
    pub fn new(options: &'o ReportOptions) -> Self {
        Self { options, records: Vec::new() }
    }

    pub fn add(&mut self, catalog: &Catalog, verdicts: &[Verdict]) {
        let options = self.options;
        if options.is_wanted() {
            let functions = catalog.entries().zip(verdicts);
            let records =
                functions.map(|(entry, verdict)| Record::of(catalog, &entry, verdict, options));
            self.records.par_extend(records);
        }
    }

    pub fn deliver(mut self, console: &Console) -> Result<()> {
        self.records.sort_by(|one, other| one.order().cmp(&other.order()));
        let members =
            |list: List| self.records.iter().filter(|it| list.holds(it)).collect::<Vec<_>>();
        for &(list, listing) in &self.options.listings {
            console.answer(listing.lines(list, &members(list)))?;
        }
        let Some(folder) = &self.options.folder else { return Ok(()) };
        for list in
            List::ALL.into_iter().filter(|&it| it != List::Coverage || self.options.with_coverage)
        {
            let records = members(list);
            for &format in &self.options.formats {
                let path = folder.join(list.name()).with_extension(format.name());
                write_whole(&path, |file| match format {
                    Format::Text => table::write(file, &records),
                    Format::Json => tree::write_json(file, list, &records),
                    Format::Xml => tree::write_xml(file, list, &records),
                })?;
            }
        }
        console.say(Level::Summary, format_args!("wrote the reports into '{}'", folder.display()));
        Ok(())
    }
}

/// Makes the file's folder, and gives the file its name only when all of it has been written.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let attempt = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let create = |name: &Path| fs::File::create_new(name);
        let mut draft = BufWriter::new(tempfile::Builder::new().make_in(folder, create)?);
        write(&mut draft)?;
        draft.into_inner()?.persist(path)?;
        Ok(())
    };
    attempt().map_err(|cause| Failure::unwritable(path, cause))
}
