//! The profile: a text table and a JSON file for each component, in timemory's layout.

pub mod devices;
pub mod job;
mod json;
mod measured;
mod number;
mod rows;
pub mod sampled;
mod table;
mod unit;

use std::io::{self, BufWriter, StdoutLock, Write};

use rocprof_sys_settings::{OutputNames, Settings};

use self::measured::Measured;
use self::number::put_units;
use self::rows::Row;
use self::unit::Unit;
use crate::error::Error;
use crate::labels::{Label, Labels, named};
use crate::outputs::{Format, Outputs};
use crate::run::Run;
use crate::tree::OTHER;

/// The name of the row that holds the paths that were left out.
const OTHER_PATHS: &str = "[other call paths]";

/// What a profile measures.
#[derive(Clone, Copy)]
struct Subject {
    name: &'static str,
    /// With those that it also goes by.
    names: &'static [&'static str],
    description: &'static str,
    /// Whether the table stops at the sum.
    has_only_sums: bool,
}

/// Whose calls a profile has: those of one process, or of several ranks.
#[derive(Clone, Copy)]
struct Owner<'a> {
    /// None for several, whose times are nanoseconds since their starts.
    run: Option<&'a Run>,
    settings: &'a Settings,
    names: &'a OutputNames,
    notes: &'a [String],
    /// The first and the last.
    ranks: Option<(u32, u32)>,
    job_size: u32,
    processes: usize,
    pid: u32,
    threads: usize,
    last_thread: u32,
}

impl<'a> Owner<'a> {
    fn of(run: &'a Run) -> Self {
        let process = run.recording.process();
        Self {
            run: Some(run),
            settings: &run.settings,
            names: &run.names,
            notes: &run.notes,
            ranks: process.rank.map(|rank| (rank, rank)),
            job_size: process.rank_count.unwrap_or(1),
            processes: 1,
            pid: process.pid,
            threads: run.recording.threads().count(),
            last_thread: run.recording.threads().last().map_or(0, |thread| thread.index),
        }
    }
}

/// One component's profile, ready to be written.
struct Profile<'a> {
    owner: Owner<'a>,
    subject: Subject,
    labels: &'a Labels,
    unit: Unit,
    /// Depth first.
    rows: Vec<Row>,
    /// What this profile leaves out.
    notes: Vec<String>,
    other_paths: Label,
}

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    if !run.settings.profile {
        return Ok(());
    }
    for measured in Measured::all(run, &mut outputs.notes) {
        let tree = measured.fold(run);
        let rows = measured
            .rows(&run.settings, tree.as_ref().unwrap_or(&run.tree), |site| run.labels.id_of(site));
        let unit = Unit::of(&run.settings, measured.component, run.timebase.ns_per_tick());
        Profile::new(Owner::of(run), measured.subject, unit, &run.labels, rows).publish(outputs)?;
    }
    Ok(())
}

/// A reader that has seen enough is no error.
pub fn print(fill: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<(), Error> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match fill(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write("stdout".into(), error))
        }
        _ => Ok(()),
    }
}

impl<'a> Profile<'a> {
    fn new(
        owner: Owner<'a>,
        subject: Subject,
        unit: Unit,
        labels: &'a Labels,
        (rows, notes): (Vec<Row>, Vec<String>),
    ) -> Self {
        Self { owner, subject, labels, unit, rows, notes, other_paths: named(OTHER_PATHS.into()) }
    }

    /// Writes it, and passes its notes on.
    fn publish(self, outputs: &mut Outputs) -> Result<(), Error> {
        self.write(outputs)?;
        let new_notes: Vec<_> =
            self.notes.into_iter().filter(|note| !outputs.notes.contains(note)).collect();
        outputs.notes.extend(new_notes);
        Ok(())
    }

    fn write(&self, outputs: &mut Outputs) -> Result<(), Error> {
        let (settings, name) = (self.owner.settings, self.subject.name);
        let mut pointers = Vec::new();
        if settings.file_output && settings.text_output {
            let path = self.owner.names.file(name, "txt");
            outputs.write(Format::Text, name, &path, |sink| table::write(self, sink))?;
            pointers.push(format!("{} (read it with less -S)", path.display()));
        }
        if settings.file_output && (settings.json_output || settings.tree_output) {
            let path = self.owner.names.file(name, "json");
            outputs.write(Format::Json, name, &path, |sink| json::write(self, sink))?;
            let shown =
                if pointers.is_empty() { path.display().to_string() } else { ".json".into() };
            pointers.push(shown + if settings.tree_output { " (for Hatchet)" } else { "" });
        }
        if !pointers.is_empty() {
            outputs.pointers.push(format!("profile: {}", pointers.join(" and ")));
        }
        if settings.cout_output {
            print(|stdout| table::write(self, stdout))?;
        }
        Ok(())
    }

    fn label(&self, row: &Row) -> &Label {
        if row.label == OTHER { &self.other_paths } else { self.labels.get(row.label) }
    }

    /// What stands before a row's name: its rank and thread, and the indentation for its depth.
    fn decoration(&self, row: &Row, deepest_indent: u32, out: &mut Vec<u8>) {
        let mut index = |sign: u8, index: u32, highest: u32| {
            out.push(sign);
            out.resize(out.len() + highest.max(index).max(1).ilog10() as usize + 1, b'0');
            put_units(index.into(), 0, out);
        };
        let owner = &self.owner;
        if let Some((first, last)) = owner.ranks {
            index(b'|', first, owner.job_size.saturating_sub(1));
            if last > first {
                index(b':', last, owner.job_size.saturating_sub(1));
            }
        }
        if !owner.settings.collapse_threads {
            index(b'|', row.thread, owner.last_thread);
        }
        out.extend_from_slice(b">>> ");
        if row.depth > 0 {
            out.resize(out.len() + 2 * (row.depth.min(deepest_indent) as usize - 1), b' ');
            out.extend_from_slice(b"|_");
        }
    }

    /// The notes of the run, and then its own.
    fn all_notes(&self) -> impl Iterator<Item = &String> {
        self.owner.notes.iter().chain(&self.notes)
    }
}
