//! The packets around the slices: those that describe tracks, and the tracks of notes and muting.

use rocprof_sys_recording::records::{Process, Thread};

use super::protobuf::Message;
use super::schema::{TRACE_PACKET, clock, defaults, event, packet, process, thread, track};
use crate::job::Seat;
use crate::labels::hash_of;
use crate::run::Run;

/// The sequence of the packets that belong to no thread.
pub const PROCESS_SEQUENCE: u64 = 1;
/// The category of the events that are ours and not the program's.
pub const OWN_CATEGORY: &str = "rocprof-sys";
/// Past this many changes, the muting track shows only when each function was first muted.
const MOST_MUTING_EVENTS: usize = 20_000;
/// The same, so that the track takes no more than a tenth of the budget.
const BUDGET_FOR_A_MUTING_EVENT: u64 = 1000;

#[derive(Clone, Copy)]
enum Track {
    Process,
    Notes,
    Muting,
    Thread(u32),
    JobNotes,
}

impl Track {
    /// Differs between processes, so that their traces can be joined with `cat`.
    fn uuid(self, run: &Run) -> u64 {
        self.uuid_in(run.recording.process())
    }

    fn uuid_in(self, process: &Process) -> u64 {
        let number = match self {
            Self::Process => 0,
            Self::Notes => 1,
            Self::Muting => 2,
            Self::Thread(index) => 3 + u64::from(index),
            Self::JobNotes => 1 << 33,
        };
        (hash_of(&format!("{} {} {}", process.host, process.pid, process.start)) >> 1) + number
    }
}

pub fn process_uuid(run: &Run) -> u64 {
    Track::Process.uuid(run)
}

pub fn thread_uuid(process: &Process, index: u32) -> u64 {
    Track::Thread(index).uuid_in(process)
}

fn describe(
    run: &Run,
    which: Track,
    sequence: u64,
    out: &mut Vec<u8>,
    fill: impl FnOnce(&mut Message),
) {
    Message(out).nested(TRACE_PACKET, |message| {
        // Or else it would count as late as the events of the ranks before it.
        if run.seat.is_some() {
            message.number(packet::TIMESTAMP, 0);
        }
        message.number(packet::SEQUENCE_ID, sequence).nested(
            packet::TRACK_DESCRIPTOR,
            |descriptor| {
                fill(descriptor.number(track::UUID, which.uuid(run)));
            },
        );
    });
}

/// Perfetto keeps id 0 for the idle task, and a damaged recording may lack its process.
fn pid(run: &Run) -> u64 {
    first_id(run).unwrap_or(run.recording.process().pid.max(1).into())
}

fn first_id(run: &Run) -> Option<u64> {
    run.seat?.first_id.map(u64::from)
}

fn process_name(run: &Run) -> String {
    match run.seat {
        Some(Seat { shows_host: true, .. }) => {
            format!("{} on {}", run.process_name(), run.recording.process().host)
        }
        _ => run.process_name(),
    }
}

/// Asks the viewer to show processes in the order that they give.
pub fn order_processes(out: &mut Vec<u8>) {
    Message(out).nested(TRACE_PACKET, |message| {
        message.number(packet::SEQUENCE_ID, PROCESS_SEQUENCE);
        message.nested(packet::TRACK_DESCRIPTOR, |root| {
            root.number(track::UUID, 0).number(track::PROCESS_ORDERING, track::EXPLICIT);
        });
    });
}

pub fn describe_process(run: &Run, out: &mut Vec<u8>) {
    Message(out).nested(TRACE_PACKET, |message| {
        message.number(packet::SEQUENCE_ID, PROCESS_SEQUENCE);
        message.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
    });
    // Viewers differ in which of the two hints they follow. To both, 0 is no place.
    let place = run.seat.and(run.recording.process().rank).map(|rank| u64::from(rank) + 1);
    describe(run, Track::Process, PROCESS_SEQUENCE, out, |descriptor| {
        if let Some(place) = place {
            descriptor.number(track::ORDER, place);
        }
        descriptor.nested(track::PROCESS, |message| {
            message.number(process::PID, pid(run)).text(process::NAME, &process_name(run));
            if let Some(place) = place {
                message.number(process::SORT_INDEX, place);
            }
            for word in &run.recording.process().command_line {
                message.text(process::COMMAND_LINE, word);
            }
        });
    });
}

/// Starts a thread's sequence of packets and returns its id. Its events go to the thread's track,
/// and each gives its time as the nanoseconds since the one before, the first since 0.
pub fn begin_thread(run: &Run, described: &Thread, out: &mut Vec<u8>) -> u64 {
    let sequence = PROCESS_SEQUENCE + 1 + u64::from(described.index);
    let which = Track::Thread(described.index);
    Message(out).nested(TRACE_PACKET, |message| {
        message.number(packet::SEQUENCE_ID, sequence);
        message.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
        message.nested(packet::DEFAULTS, |message| {
            message.number(defaults::CLOCK_ID, clock::SEQUENCE_CLOCK);
            message.nested(defaults::TRACK_EVENT, |message| {
                message.number(defaults::TRACK_UUID, which.uuid(run));
            });
        });
        message.nested(packet::CLOCK_SNAPSHOT, |snapshot| {
            for id in [clock::TRACE_CLOCK, clock::SEQUENCE_CLOCK] {
                snapshot.nested(clock::CLOCKS, |message| {
                    message.number(clock::ID, id).number(clock::TIMESTAMP, 0);
                    message.number(clock::IS_INCREMENTAL, (id == clock::SEQUENCE_CLOCK).into());
                });
            }
        });
    });
    // The kernel gives no id this high, so it can stand in for one that the recording lacks.
    let stand_in = (1 << 22) + u64::from(described.index);
    let tid = if described.tid == 0 { stand_in } else { described.tid.into() };
    let tid = first_id(run).map_or(tid, |first| first + u64::from(described.index));
    describe(run, which, PROCESS_SEQUENCE, out, |descriptor| {
        descriptor.nested(track::THREAD, |message| {
            message.number(thread::PID, pid(run)).number(thread::TID, tid);
            message.text(thread::NAME, &thread_name(run, described));
        });
    });
    sequence
}

fn thread_name(run: &Run, thread: &Thread) -> String {
    let Thread { index, name, .. } = thread;
    let program = run.process_name();
    // A thread inherits the program's name, cut to 15 bytes, unless it is given one.
    let is_inherited = |main: &Thread| main.name == *name;
    match index {
        0 => program,
        _ if name.is_empty() || run.recording.threads().next().is_some_and(is_inherited) => {
            format!("Thread {index}")
        }
        _ => format!("Thread {index} ({name})"),
    }
}

/// A track with an instant for each note, at the start of the trace.
pub fn notes<'a>(run: &Run, notes: impl Iterator<Item = &'a String>, out: &mut Vec<u8>) {
    let start = run.bounds().0.max(run.start_time());
    instants(
        run,
        Track::Notes,
        "Notes from rocprof-sys",
        notes.map(|note| (start, note.clone())),
        out,
    );
}

/// The same for the notes on a whole job, which stand with its first rank.
pub fn job_notes<'a>(run: &Run, notes: impl Iterator<Item = &'a String>, out: &mut Vec<u8>) {
    let start = run.bounds().0.max(run.start_time());
    instants(run, Track::JobNotes, "Notes on the job", notes.map(|it| (start, it.clone())), out);
}

/// A track with an instant for each time that a function was muted or recorded again.
pub fn muting(run: &Run, budget: u64, out: &mut Vec<u8>) {
    let (from, to) = run.bounds();
    let changes: usize = run.labels.muted().map(|label| 2 * label.muted.len()).sum();
    let affordable = if budget == 0 { u64::MAX } else { budget / BUDGET_FOR_A_MUTING_EVENT };
    let is_brief = changes > MOST_MUTING_EVENTS || changes as u64 > affordable;
    let periods = if is_brief { 1 } else { usize::MAX };
    let mut events = Vec::new();
    for label in run.labels.muted() {
        let is_in_view =
            |(start, end): &&(u64, Option<u64>)| *start <= to && end.is_none_or(|end| end >= from);
        for &(start, end) in label.muted.iter().filter(is_in_view).take(periods) {
            events.push((start.max(from), format!("muted: {}", label.name)));
            let end = end.filter(|&end| end <= to && periods > 1);
            events.extend(end.map(|end| (end, format!("recorded again: {}", label.name))));
        }
    }
    instants(run, Track::Muting, "Muting", events.into_iter(), out);
}

fn instants(
    run: &Run,
    which: Track,
    name: &str,
    events: impl Iterator<Item = (u64, String)>,
    out: &mut Vec<u8>,
) {
    let uuid = which.uuid(run);
    for (index, (time, text)) in events.enumerate() {
        if index == 0 {
            describe(run, which, PROCESS_SEQUENCE, out, |descriptor| {
                descriptor
                    .number(track::PARENT_UUID, Track::Process.uuid(run))
                    .text(track::NAME, name);
            });
        }
        Message(out).nested(TRACE_PACKET, |message| {
            message.number(packet::TIMESTAMP, run.timeline.ns(time));
            message.number(packet::SEQUENCE_ID, PROCESS_SEQUENCE).nested(
                packet::TRACK_EVENT,
                |message| {
                    message.number(event::TYPE, event::INSTANT).number(event::TRACK_UUID, uuid);
                    message.text(event::CATEGORY, OWN_CATEGORY).text(event::NAME, &text);
                },
            );
        });
    }
}
