//! Writes the locations of one process.

use std::io;
use std::sync::Mutex;

use rocprof_sys_recording::facts::{CommunicatorId, Fact};
use rocprof_sys_recording::metrics::Reading;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{self, Site, SiteKind};

use super::chunks::Events;
use super::communicators::Communicator;
use super::lookahead::Lookahead;
use super::markers::{Kind, Scope};
use super::pairing::Counter;
use super::records::Each;
use super::schema::{event, paradigm, role};
use super::system::{Group, Location, Recorded, location_of};
use super::teams::Teams;
use super::thread::Thread;
use super::{Archive, devices, locked, roles};
use crate::devices::note_on_crowding;
use crate::job::Rank;
use crate::labels::named;
use crate::parallel;
use crate::run::Run;
use crate::wording::counted;

/// Even in empty arguments, a command of this many bytes fits into one event.
const LONGEST_COMMAND: usize = 50_000;
/// Past this many periods, a function has one marker from its first to its last.
const MOST_MUTING_MARKERS: usize = 10_000;
const UNKNOWN_EXIT_STATUS: i64 = i64::MIN;

#[derive(Clone, Copy)]
pub struct Region {
    pub number: u32,
    /// Whether no other event goes with the two of a call, unless it has facts.
    pub is_plain: bool,
    pub is_parallel: bool,
    pub completes_accesses: bool,
    pub is_collective_io: bool,
}

pub struct Process<'a> {
    pub archive: &'a Archive<'a>,
    pub run: &'a Run,
    pub group: u32,
    pub teams: Teams,
    rank: &'a Rank,
    /// The parent's group, and how far the job's clock is ahead of the host's, if it is a forked child.
    forked: Option<(u32, u64)>,
    has_components: bool,
    counter: Mutex<Counter>,
}

/// What there is to say of a process once it is written.
pub struct Written {
    pub group: Group,
    pub accelerators: Vec<Group>,
    pub end: u64,
    pub bytes: u64,
    pub notes: Vec<String>,
    pub has_all_messages: bool,
}

struct WrittenThread {
    location: Location,
    end: u64,
    bytes: u64,
    undefined: u64,
}

impl<'a> Process<'a> {
    pub fn new(archive: &'a Archive, recorded: &Recorded<'a>, run: &'a Run) -> Self {
        let (&Recorded { group, rank, .. }, start) = (recorded, run.start_time());
        let lead =
            rank.timeline.ns(start).wrapping_sub(rank.timeline.timebase().monotonic_ns(start));
        let define_team = |threads: &[u32]| {
            let locations = threads.iter().map(|&thread| location_of(group, thread)).collect();
            locked(&archive.definitions).team(locations)
        };
        Self {
            archive,
            run,
            group,
            teams: Teams::of(&run.recording, define_team),
            rank,
            forked: recorded.forked.as_ref().map(|&(_, parent)| (parent, lead)),
            has_components: run.recording.sites().any(|site| site.kind == SiteKind::Component),
            counter: Mutex::default(),
        }
    }

    /// A moment on the job's clock.
    #[inline(always)]
    pub fn ns(&self, ticks: u64) -> u64 {
        match self.forked {
            None => self.rank.timeline.ns(ticks),
            // It may live far longer than its parent, and so knows the length of a tick better.
            Some((_, lead)) => self.run.timebase.monotonic_ns(ticks).wrapping_add(lead),
        }
    }

    #[cold]
    pub fn region(&self, id: SiteId) -> Region {
        let (label, site) = (self.run.labels.of(id), self.run.recording.site(id));
        let kind = site.map_or(SiteKind::Function, |site| site.kind);
        let symbol = site.filter(|_| kind == SiteKind::Function).map_or(&label.name, |it| &it.name);
        let (paradigm, role) = roles::paradigm_and_role(kind, &label.category, &label.name);
        let completes_accesses =
            kind == SiteKind::Wrapped && roles::completes_accesses(&label.name);
        Region {
            number: locked(&self.archive.definitions).region(label, symbol, (paradigm, role)),
            is_plain: !(self.has_components || role == role::PARALLEL || completes_accesses),
            is_parallel: role == role::PARALLEL,
            completes_accesses,
            is_collective_io: roles::is_collective_io(&label.name),
        }
    }

    pub fn component(&self, key: SiteId) -> Option<&'a Site> {
        self.run.recording.site(key).filter(|site| site.kind == SiteKind::Component)
    }

    /// A forked child is a member of none.
    pub fn communicator(&self, id: CommunicatorId) -> Option<Communicator> {
        self.archive
            .communicators
            .of(self.archive.job, self.rank, id)
            .filter(|_| self.forked.is_none())
    }

    /// Takes each fact in turn. False if it is an end of something whose other ends have no events.
    #[inline]
    pub fn is_whole(&self, fact: &Fact) -> bool {
        self.archive.pairing.as_ref().is_none_or(|pairing| {
            pairing.is_whole(self.archive.job, self.rank, &mut locked(&self.counter), fact)
        })
    }

    /// Replays its threads on so many `workers`.
    pub fn write(&self, workers: usize) -> io::Result<Written> {
        let (run, recording) = (self.run, &self.run.recording);
        let last_reading = recording.records().map(|Reading { time, .. }| time).max();
        let last = last_reading.max(recording.last_sample_time()).unwrap_or(0).max(run.end_time());
        let span = (self.ns(run.start_time()), self.ns(last));
        let has_data =
            |&index: &u32| recording.event_bytes(index) + recording.sample_blocks(index) as u64 > 0;
        let others = recording.threads().map(|thread| thread.index).filter(|&index| index != 0);
        let indices: Vec<_> = [0].into_iter().chain(others.filter(has_data)).collect();
        let threads = parallel::map(&indices, workers, |&index| self.write_thread(index, span));
        let threads = threads.into_iter().collect::<io::Result<Vec<_>>>()?;

        let undefined = threads.iter().map(|thread| thread.undefined).sum();
        let accelerators = devices::write(self, span.0)?;
        let mut notes = self.notes(undefined);
        notes.extend(note_on_crowding("The OTF2 archive", accelerators.crowded));
        self.mark(&notes, span);
        Ok(Written {
            end: threads
                .iter()
                .map(|thread| thread.end)
                .fold(span.1.max(accelerators.end), u64::max),
            bytes: threads.iter().map(|thread| thread.bytes).sum::<u64>() + accelerators.bytes,
            accelerators: accelerators.groups,
            notes,
            has_all_messages: self.forked.is_some()
                || undefined == 0
                    && run.census.gaps.is_empty()
                    && recording.damage().is_empty()
                    && recording.end().is_some_and(|end| end.cause == records::EndCause::Exit),
            group: Group {
                name: self.name(),
                host: recording.process().host.clone(),
                creator: self.forked.map(|(parent, _)| parent),
                is_accelerator: false,
                locations: threads.into_iter().map(|thread| thread.location).collect(),
            },
        })
    }

    fn write_thread(&self, index: u32, (start, end): (u64, u64)) -> io::Result<WrittenThread> {
        let id = location_of(self.group, index);
        let mut events = self.archive.begin_location(id, start)?;
        if index == 0 {
            self.begin_program(start, &mut events);
        }
        let mut thread = Thread::new(self, index, &mut events);
        self.run.recording.replay(index, &mut Lookahead::new(&mut thread, &self.run.wrapped));
        thread.catch_up(end);
        let undefined = thread.mpi.undefined;
        drop(thread);
        if index == 0 {
            events.add(end, event::PROGRAM_END, UNKNOWN_EXIT_STATUS);
        }
        let end = events.time();
        let (events, bytes) = events.finish()?;
        let location = Location { id, name: self.thread_name(index), events };
        Ok(WrittenThread { location, end, bytes, undefined })
    }

    fn begin_program(&self, start: u64, events: &mut Events<impl io::Write>) {
        let records::Process { executable, command_line, .. } = self.run.recording.process();
        let path = executable.to_string_lossy();
        let mut length = path.len();
        let fits = |word: &&String| {
            length += 1 + word.len();
            length <= LONGEST_COMMAND
        };
        let words: Vec<_> = command_line.iter().skip(1).take_while(fits).collect();
        let mut definitions = locked(&self.archive.definitions);
        // Scalasca looks for a region with these two names, as the root of all calls.
        let program = named(path.rsplit('/').next().unwrap_or_default().into());
        let command = words.iter().fold(path.to_string(), |text, word| text + " " + word);
        definitions.region(&program, &command, (paradigm::MEASUREMENT, role::ARTIFICIAL));
        let name = definitions.string(&path);
        let arguments: Vec<_> = words.iter().map(|word| definitions.string(word)).collect();
        let fields = (name, arguments.len() as u32, Each(arguments.iter().copied()));
        events.add(start, event::PROGRAM_BEGIN, fields);
    }

    pub fn name(&self) -> String {
        let process = self.run.recording.process();
        match process.rank {
            Some(rank) if self.group < self.archive.ranks => format!("MPI Rank {rank}"),
            Some(rank) => format!("Process {} of rank {rank}", process.pid),
            None => format!("Process {}", process.pid),
        }
    }

    fn thread_name(&self, index: u32) -> String {
        let name = |index| self.run.recording.thread(index).map_or("", |thread| &thread.name);
        // A thread inherits the program's name, unless it is given one.
        match name(index) {
            _ if index == 0 => "Master thread".into(),
            own if own.is_empty() || own == name(0) => format!("Thread {index}"),
            own => format!("Thread {index} ({own})"),
        }
    }

    /// What only this format leaves out.
    fn notes(&self, undefined: u64) -> Vec<String> {
        let unknown = (undefined > 0).then(|| {
            format!(
                "In the OTF2 archive, communicators whose members are unknown or in another job \
                 leave {} without events. The calls have their facts as attributes.",
                counted(undefined, "operation")
            )
        });
        let stacks = self.run.recording.sampled_threads().next().map(|_| {
            "The OTF2 archive has the metrics of the samples, but not their stacks.".to_owned()
        });
        unknown.into_iter().chain(stacks).collect()
    }

    fn mark(&self, notes: &[String], (start, end): (u64, u64)) {
        let mark = |kind, span, text| self.archive.mark(kind, Scope::Group(self.group), span, text);
        self.run.notes.iter().chain(notes).for_each(|note| mark(Kind::Note, (start, start), note));
        let periods: usize = self.run.labels.muted().map(|label| label.muted.len()).sum();
        let joined = if periods > MOST_MUTING_MARKERS { usize::MAX } else { 1 };
        for label in self.run.labels.muted() {
            for periods in label.muted.chunks(joined) {
                let (from, to) = (self.ns(periods[0].0), periods[periods.len() - 1].1);
                let to = to.map_or(end, |to| self.ns(to));
                mark(Kind::Muted, (from.max(start).min(end), to.min(end)), &label.name);
            }
        }
    }
}
