//! One OTF2 archive for a job, with its forked children.
//!
//! The events are streamed, a file for each thread. Only the definitions are held in memory, and are
//! written last.

mod anchor;
mod attributes;
mod chunks;
mod communicators;
mod definitions;
mod devices;
mod family;
mod folder;
mod lookahead;
mod markers;
mod metrics;
mod mpi;
mod pairing;
mod process;
mod records;
mod roles;
mod schema;
mod system;
mod teams;
mod thread;

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rocprof_sys_recording::Recording;
use rocprof_sys_settings::{Category, OutputNames};

use self::anchor::Anchor;
use self::chunks::{Chunks, Events, LARGEST_CHUNK, SMALLEST_CHUNK};
use self::communicators::Communicators;
use self::definitions::{ANNOTATION_BYTES, Definitions, Table};
use self::family::Birth;
use self::folder::Folder;
use self::markers::{Kind, Markers, Scope};
use self::pairing::Pairing;
use self::process::{Process, Written};
use self::schema::{paradigm, role};
use self::system::{Group, Location, Recorded, location_of};
use crate::error::Error;
use crate::job::Job;
use crate::labels::{hash_of, named};
use crate::outputs::Outputs;
use crate::parallel;
use crate::progress::Progress;
use crate::run::Run;
use crate::wording::{counted, size};

/// A list of locations is one record, and so one chunk. This is room for 100 threads of each rank.
const CHUNK_BYTES_OF_A_RANK: usize = 1024;
/// What a rank takes in the list of all ranks.
const LISTED_RANK_BYTES: usize = 4;
/// The description of the archive has the first notes. The markers have all.
const NOTES_DESCRIBED: usize = 100;
/// Of the processes' notes on this format, so many are printed.
const NOTES_SAID: usize = 4;
const NS_IN_A_SECOND: u64 = 1_000_000_000;

/// What the writers of all locations share.
struct Archive<'a> {
    job: &'a Job<'a>,
    /// How many of the groups are ranks.
    ranks: u32,
    folder: Folder,
    definition_chunk: usize,
    definitions: Mutex<Definitions>,
    markers: Mutex<Markers>,
    communicators: Communicators,
    pairing: Option<Pairing>,
    /// Each note of a process, with the name of the first that has it and the number of the others.
    notes: Mutex<Vec<(String, String, u64)>>,
}

pub fn export(job: &Job, outputs: &mut Outputs) -> Result<(), Error> {
    let child = Birth::of(&job.ranks[0].path).filter(|it| job.ranks.len() == 1 && it.is_forked());
    if child.as_ref().is_some_and(|child| is_left_to_its_ancestor(child, job)) {
        return Ok(());
    }
    let path = job.names.file("otf2", "folder").with_extension("");
    let failed = |error| Error::Write(path.clone(), error);
    let ranks = if child.is_some() { 0 } else { job.size };
    let archive = Archive::create(job, ranks, Pairing::of(job)?, path.clone()).map_err(failed)?;

    let processes = system::processes(job, ranks);
    let workers = parallel::workers(processes.len() as u64, 1);
    let progress = Progress::new("writing OTF2", processes.len(), job.settings.verbose < 0);
    let has_failed = AtomicBool::new(false);
    let written = parallel::map(&processes, workers, |recorded| {
        let write = || {
            let run = read(job, recorded)?;
            // The pairing counts a rank's operations thread after thread.
            let is_alone = processes.len() == 1 && archive.pairing.is_none();
            let process = Process::new(&archive, recorded, &run);
            let written = process.write(if is_alone { run.workers } else { 1 }).map_err(failed)?;
            archive.describe(&written.group.name, run.notes.iter().chain(&written.notes));
            progress.advance();
            Ok((recorded.group, written))
        };
        (!has_failed.load(Relaxed))
            .then(|| write().inspect_err(|_| has_failed.store(true, Relaxed)))
    });
    let written = written.into_iter().flatten().collect::<Result<Vec<_>, Error>>()?;
    archive.finish(written, outputs).map_err(failed)
}

/// Whether the archive of the process that a forked one descends from is still to come, and takes it in.
fn is_left_to_its_ancestor(child: &Birth, job: &Job) -> bool {
    child.ancestor().is_some_and(|ancestor| match job.request.is_at_exit {
        true => !OutputNames::of_recording(&ancestor).file("metadata", "json").exists(),
        false => job.request.paths.iter().any(|given| ancestor.starts_with(given)),
    })
}

fn read(job: &Job, recorded: &Recorded) -> Result<Arc<Run>, Error> {
    match &recorded.forked {
        Some((path, _)) => Run::read(path, job.request).map(Arc::new),
        None => job.read(recorded.rank),
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Archive<'a> {
    fn create(
        job: &'a Job,
        ranks: u32,
        pairing: Option<Pairing>,
        path: PathBuf,
    ) -> io::Result<Self> {
        let most_ranks = (LARGEST_CHUNK - SMALLEST_CHUNK) / LISTED_RANK_BYTES;
        if ranks as usize > most_ranks {
            let most = counted(most_ranks as u64, "rank");
            return Err(io::Error::other(format!("an OTF2 archive holds at most {most}")));
        }
        let wanted = (ranks as usize * CHUNK_BYTES_OF_A_RANK).next_power_of_two();
        let definition_chunk = wanted.clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
        let folder = Folder::create(&path)?;
        let mut definitions = Definitions::default();
        let communicators = match ranks > 0 && uses_mpi(job) {
            true => Communicators::define(job, &mut definitions),
            false => Communicators::default(),
        };
        Ok(Self {
            job,
            ranks,
            markers: Markers::new(folder.file("marker")?, definition_chunk).into(),
            folder,
            definition_chunk,
            definitions: definitions.into(),
            communicators,
            pairing,
            notes: Mutex::default(),
        })
    }

    /// Events refer to the global definitions, but readers look for a location's own all the same.
    fn begin_location(&self, location: u64, start: u64) -> io::Result<Events<File>> {
        Chunks::new(self.folder.file_of_location(location, "def")?, self.definition_chunk)
            .finish()?;
        Ok(Events::new(self.folder.file_of_location(location, "evt")?, start))
    }

    fn mark(&self, kind: Kind, scope: Scope, span: (u64, u64), text: &str) {
        locked(&self.markers).add(kind, scope, span, text);
    }

    /// Scalasca shows the time between `OFF` and `ON` as a region, and needs it by this name.
    fn define_pause(&self) {
        let label = named("MEASUREMENT OFF".into());
        locked(&self.definitions).region(&label, &label.name, (paradigm::USER, role::ARTIFICIAL));
    }

    fn describe<'n>(&self, process: &str, new: impl Iterator<Item = &'n String>) {
        let mut notes = locked(&self.notes);
        for text in new {
            if let Some((.., others)) = notes.iter_mut().find(|(known, ..)| known == text) {
                *others += 1;
            } else if notes.len() < NOTES_DESCRIBED {
                notes.push((text.clone(), process.to_owned(), 0));
            }
        }
    }

    /// A communicator can name only ranks that have a location.
    fn missing_rank(&self, rank: u32) -> io::Result<Group> {
        let id = location_of(rank, 0);
        let (events, _) = self.begin_location(id, self.job.start_ns)?.finish()?;
        Ok(Group {
            name: format!("MPI Rank {rank} (not recorded)"),
            host: "unknown".into(),
            creator: None,
            is_accelerator: false,
            locations: vec![Location { id, name: "Master thread".into(), events }],
        })
    }

    fn define_groups(&self, written: &[(u32, Written)]) -> io::Result<()> {
        let count = written.last().map_or(0, |(group, _)| group + 1).max(self.ranks);
        let accelerators = written.iter().flat_map(|(_, process)| &process.accelerators);
        let mut written = written.iter().peekable();
        for number in 0..count {
            match written.next_if(|(group, _)| *group == number) {
                Some((_, process)) => process.group.define(&mut locked(&self.definitions)),
                None => self.missing_rank(number)?.define(&mut locked(&self.definitions)),
            }
        }
        accelerators.for_each(|group| group.define(&mut locked(&self.definitions)));
        Ok(())
    }

    fn finish(self, written: Vec<(u32, Written)>, outputs: &mut Outputs) -> io::Result<()> {
        self.define_groups(&written)?;
        let (job, start) = (self.job, self.job.start_ns);
        let processes = || written.iter().map(|(_, process)| process);
        let mut notes = self.own_notes();
        outputs.notes.extend(notes.iter().cloned());
        let mut own: Vec<_> = processes().flat_map(|process| process.notes.clone()).collect();
        own.dedup();
        outputs.notes.extend(own.into_iter().take(NOTES_SAID));
        notes.extend(job.notes.iter().filter(|_| self.ranks > 0).cloned());
        notes.iter().for_each(|note| self.mark(Kind::Note, Scope::Job, (start, start), note));
        notes.extend(locked(&self.notes).iter().map(|(text, first, others)| match others {
            0 => format!("{first}: {text}"),
            _ => format!("{first} and {others} more: {text}"),
        }));

        let definitions = std::mem::take(&mut *locked(&self.definitions));
        let locations = definitions.count(Table::Locations).into();
        let length = processes().map(|process| process.end).fold(start, u64::max) - start;
        let clock = (NS_IN_A_SECOND, start, length, job.start_realtime_ns);
        let mut file = Chunks::new(self.folder.file("def")?, self.definition_chunk);
        let anchor = Anchor {
            definition_chunk: self.definition_chunk,
            locations,
            definitions: definitions.write(clock, &mut file),
            description: &notes.join("\n"),
            has_all_messages: job.ranks.len() == job.size as usize
                && self.pairing.is_none()
                && processes().all(|process| process.has_all_messages),
            id: hash_of(&format!("{} {start} {}", job.ranks[0].host, job.start_realtime_ns)),
        };
        let markers = self.markers.into_inner().unwrap_or_else(PoisonError::into_inner);
        let events: u64 = processes().map(|process| process.bytes).sum();
        let bytes = events + file.finish()? + markers.finish()?;
        self.folder.file("otf2")?.write_all(&anchor.bytes())?;
        let path = self.folder.publish()?;
        let (bytes, locations) = (size(bytes), counted(locations, "location"));
        outputs.pointers.push(format!("OTF2 archive: {} ({bytes}, {locations})", path.display()));
        Ok(())
    }

    /// What this format leaves out of the whole job.
    fn own_notes(&self) -> Vec<String> {
        let cut = self.pairing.as_ref().filter(|_| self.ranks > 1).map(|_| {
            "The OTF2 archive has events only for the messages and collectives that are within the \
             trace windows on all of their ranks."
                .to_owned()
        });
        let texts = Some(locked(&self.definitions).texts_left_out).filter(|&count| count > 0);
        let texts = texts.map(|count| {
            format!(
                "The OTF2 archive keeps {} of different texts in annotations, and leaves out {}.",
                size(ANNOTATION_BYTES as u64),
                counted(count, "later one")
            )
        });
        cut.into_iter().chain(texts).collect()
    }
}

fn uses_mpi(job: &Job) -> bool {
    let calls_mpi = || {
        let recording = Recording::open(&job.ranks[0].path);
        recording.is_ok_and(|it| it.sites().any(|site| site.category == Category::MPI.name()))
    };
    job.size > 1 || calls_mpi()
}
