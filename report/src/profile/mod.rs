//! The profile: a text table and a JSON file for each component, in timemory's layout.

mod counted;
mod json;
mod number;
mod rows;
pub mod sampled;
mod table;
mod unit;

use std::io::{self, BufWriter, Write};

use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::Component;

use self::number::put_units;
use self::rows::Row;
use self::unit::Unit;
use crate::error::Error;
use crate::labels::{Label, Labels, named};
use crate::outputs::{Format, Outputs};
use crate::run::Run;
use crate::tree::{self, OTHER, Tree};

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

/// One component's profile, ready to be written.
struct Profile<'a> {
    run: &'a Run,
    subject: Subject,
    labels: &'a Labels,
    unit: Unit,
    /// Depth first.
    rows: Vec<Row>,
    /// What this profile leaves out.
    notes: Vec<String>,
    other_paths: Label,
    /// The digits of the highest index of a thread.
    thread_digits: usize,
}

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    if !run.settings.profile {
        return Ok(());
    }
    for &component in run.settings.timemory_components.iter() {
        if component == Component::Counters && !run.settings.papi_events.is_empty() {
            continue;
        }
        let name = component.name();
        let keys = run
            .recording
            .sites()
            .filter(|site| site.kind == SiteKind::Component && site.name == name);
        let keys: Vec<_> = keys.map(|site| site.id).collect();
        let profile = if !component.is_read_at_run_time() {
            Profile::new(run, component, &run.tree)
        } else if keys.is_empty() {
            outputs.notes.push(format!("The recording holds no readings of {name}."));
            continue;
        } else {
            Profile::new(run, component, &tree::fold_component(&run.recording, &keys, run.shape()))
        };
        profile.publish(outputs)?;
    }
    counted::export(run, outputs)
}

impl<'a> Profile<'a> {
    fn new(run: &'a Run, component: Component, tree: &Tree) -> Self {
        let (mut rows, notes) = rows::of(run, tree, |site| run.labels.id_of(site));
        if component == Component::TripCount {
            rows.iter_mut().for_each(Row::count_trips);
        }
        let subject = Subject {
            name: component.name(),
            names: component.names(),
            description: component.description(),
            has_only_sums: false,
        };
        Self::of_rows(run, subject, Unit::of(run, component), &run.labels, rows, notes)
    }

    fn of_rows(
        run: &'a Run,
        subject: Subject,
        unit: Unit,
        labels: &'a Labels,
        rows: Vec<Row>,
        notes: Vec<String>,
    ) -> Self {
        let last_thread = run.recording.threads().last().map_or(0, |thread| thread.index);
        Self {
            run,
            subject,
            labels,
            unit,
            rows,
            notes,
            other_paths: named(OTHER_PATHS.into()),
            thread_digits: last_thread.to_string().len(),
        }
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
        let (settings, name) = (&self.run.settings, self.subject.name);
        let mut pointers = Vec::new();
        if settings.file_output && settings.text_output {
            let path = self.run.names.file(name, "txt");
            outputs.write(Format::Text, name, &path, |sink| table::write(self, sink))?;
            pointers.push(format!("{} (read it with less -S)", path.display()));
        }
        if settings.file_output && (settings.json_output || settings.tree_output) {
            let path = self.run.names.file(name, "json");
            outputs.write(Format::Json, name, &path, |sink| json::write(self, sink))?;
            let shown =
                if pointers.is_empty() { path.display().to_string() } else { ".json".into() };
            pointers.push(shown + if settings.tree_output { " (for Hatchet)" } else { "" });
        }
        if !pointers.is_empty() {
            outputs.pointers.push(format!("profile: {}", pointers.join(" and ")));
        }
        if settings.cout_output {
            let mut stdout = BufWriter::new(io::stdout().lock());
            let printed = table::write(self, &mut stdout).and_then(|()| stdout.flush());
            if let Some(error) = printed.err().filter(|e| e.kind() != io::ErrorKind::BrokenPipe) {
                return Err(Error::Write("stdout".into(), error));
            }
        }
        Ok(())
    }

    fn label(&self, row: &Row) -> &Label {
        if row.label == OTHER { &self.other_paths } else { self.labels.get(row.label) }
    }

    /// What stands before a row's name: its rank and thread, and the indentation for its depth.
    fn decoration(&self, row: &Row, deepest_indent: u32, out: &mut Vec<u8>) {
        let mut index = |index: u32, digits: usize| {
            out.push(b'|');
            out.resize(out.len() + digits.max(index.max(1).ilog10() as usize + 1), b'0');
            put_units(index.into(), 0, out);
        };
        let process = self.run.recording.process();
        if let Some(rank) = process.rank {
            let digits = process.rank_count.unwrap_or(1).saturating_sub(1).max(1).ilog10() + 1;
            index(rank, digits as usize);
        }
        if !self.run.settings.collapse_threads {
            index(row.thread, self.thread_digits);
        }
        out.extend_from_slice(b">>> ");
        if row.depth > 0 {
            out.resize(out.len() + 2 * (row.depth.min(deepest_indent) as usize - 1), b' ');
            out.extend_from_slice(b"|_");
        }
    }

    /// The notes of the run, and then its own.
    fn all_notes(&self) -> impl Iterator<Item = &String> {
        self.run.notes.iter().chain(&self.notes)
    }
}
