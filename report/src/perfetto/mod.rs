//! The trace, in Perfetto's protobuf format. It is streamed, so memory does not grow with it.

mod counters;
mod critical;
mod devices;
mod launches;
pub mod merged;
mod packets;
pub mod protobuf;
mod samples;
mod schema;
mod sieve;
mod slices;
mod tracks;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rocprof_sys_recording::records::Process;
use rocprof_sys_settings::Settings;

use self::packets::{ArrowEnd, Packets};
use self::sieve::Sieved;
use self::slices::{DEEPEST_SLICE, Dropped, Slices};
use crate::devices::note_on_crowding;
use crate::error::Error;
use crate::outputs::{Format, Outputs, Sink, with_window};
use crate::parallel;
use crate::run::Run;
use crate::wording::{counted, duration, size};

/// How many stretches each worker sieves before the writer has its turn.
const STRETCHES_IN_A_ROUND: usize = 8;
/// What passes the sieve is handled twice, so it pays only if it takes out most of the calls.
const SIEVED_PAST_BUDGETS: u64 = 8;
/// What a name takes in the trace besides its text, and what a thread's track takes.
const NAME_FRAMING: u64 = 16;
const THREAD_BYTES: u64 = 128;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let is_chosen = |rank| run.settings.trace_ranks.contains(rank);
    if !run.settings.trace || !run.recording.process().rank.is_none_or(is_chosen) {
        return Ok(());
    }
    let mut identity = Vec::new();
    tracks::describe_process(run, &mut identity);
    // The usual name is this run's alone. One that the user chose may be that of any other file.
    let is_usual = run.settings.perfetto_file == Settings::default().perfetto_file;
    let is_own = |path: &Path| is_usual || starts_with(path, &identity);
    let fill = |sink: &mut Sink| {
        let (mut head, budget) = (identity.clone(), budget_bytes(&run.settings));
        tracks::muting(run, budget, &mut head);
        sink.write_all(&head)?;
        let (counter_bytes, counter_note) = counters::write(run, budget, sink)?;
        let (sample_bytes, sample_notes) = samples::write(run, budget, counter_bytes, sink)?;
        let has_track = |process: &Process, thread| {
            let own = run.recording.process();
            (process.pid, process.start) == (own.pid, own.start)
                && run.recording.thread(thread).is_some()
        };
        let path = run.critical_path.as_ref();
        let mut tail = path.map(|path| critical::packets(path, has_track)).unwrap_or_default();
        let fixed_bytes = (head.len() + tail.len()) as u64 + sample_bytes + counter_bytes;
        let shortest = shortest_slice(run, fixed_bytes);
        let mut notes = notes(run, shortest, write_threads(run, shortest, &[], sink)?);
        notes.extend(sample_notes.into_iter().chain(counter_note));
        tracks::notes(run, run.notes.iter().chain(&notes), &mut tail);
        sink.write_all(&tail)?;
        Ok((notes, sink.length()))
    };
    let path = with_window(run.names.trace(&run.settings), run.window);
    let ((notes, bytes), path) =
        outputs.write_beside_others(Format::Protobuf, "perfetto", &path, is_own, fill)?;
    outputs.notes.extend(notes);
    let (path, size) = (path.display(), size(bytes));
    outputs.pointers.push(format!("trace: {path} ({size}; open it at https://ui.perfetto.dev)"));
    Ok(())
}

fn starts_with(path: &Path, expected: &[u8]) -> bool {
    let mut found = vec![0; expected.len()];
    // Opening a pipe would wait for a writer.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut found)).is_ok()
        && found == expected
}

fn budget_bytes(settings: &Settings) -> u64 {
    u64::from(settings.trace_budget_mb) * 1_000_000
}

/// The ticks that a slice must last for the trace to stay within its budget.
fn shortest_slice(run: &Run, bytes_written: u64) -> u64 {
    let budget = budget_bytes(&run.settings);
    let labels = run.labels.all().iter().chain(run.devices.labels.all());
    let names: u64 = labels.map(|label| label.text.len() as u64 + NAME_FRAMING).sum();
    let fixed = bytes_written + names + THREAD_BYTES * run.recording.threads().count() as u64;
    if budget == 0 {
        0
    } else {
        run.census.shortest_within(budget.saturating_sub(fixed).max(budget / 2))
    }
}

fn write_threads(
    run: &Run,
    shortest: u64,
    arrows: &[ArrowEnd],
    sink: &mut dyn Write,
) -> io::Result<Dropped> {
    let mut with_launches = launches::dropped(run, shortest);
    if !with_launches.is_empty() {
        with_launches.extend_from_slice(arrows);
        with_launches.sort();
    }
    let arrows = if with_launches.is_empty() { arrows } else { &with_launches };
    let mut slices = Slices::new(run, Packets::new(run, arrows, sink), shortest);
    let progress = run.progress("writing the trace");
    // The sieve does not know the window, and holds a whole stretch in memory.
    let is_sieved = shortest > 0
        && run.is_finely_divided()
        && run.census.trace_bytes() > SIEVED_PAST_BUDGETS * budget_bytes(&run.settings);
    let (mut current, mut time) = (None, 0);
    for round in run.stretches.chunks(run.workers * STRETCHES_IN_A_ROUND) {
        let to_sieve = if is_sieved { round } else { &[] };
        let sieved = parallel::map(to_sieve, run.workers, |(_, stretch)| {
            Sieved::new(&run.recording, stretch, shortest)
        });
        for (place, (thread, stretch)) in round.iter().enumerate() {
            if current.replace(thread) != Some(thread) {
                slices.end_thread(time);
                let described =
                    run.recording.thread(*thread).expect("stretches are of its threads");
                slices.packets.begin_thread(described);
            }
            if let Some(sieved) = sieved.get(place) {
                sieved.replay(&mut slices);
                slices.dropped.short += sieved.dropped;
            } else {
                time = run.recording.replay_stretch(stretch, &mut slices);
            }
            progress.advance();
        }
        if slices.packets.has_failed() {
            break;
        }
    }
    slices.end_thread(time);
    let dropped = slices.dropped;
    slices.packets.finish()?;
    Ok(dropped + devices::write(run, shortest, sink)?)
}

fn notes(run: &Run, shortest: u64, dropped: Dropped) -> Vec<String> {
    let mut notes = Vec::new();
    if dropped.short > 0 {
        notes.push(format!(
            "To stay within {} MB (ROCPROFSYS_TRACE_BUDGET_MB), the trace drops {} shorter than {}. \
             The profile is not affected. For every slice of a time window: rocprof-sys-report \
             --from SECONDS --to SECONDS {}",
            run.settings.trace_budget_mb,
            counted(dropped.short, "slice"),
            duration(run.timebase.duration_ns(shortest).max(1)),
            run.path.display()
        ));
    }
    notes.extend(notes_on_room(dropped));
    notes
}

fn notes_on_room(dropped: Dropped) -> impl Iterator<Item = String> {
    let depth = (dropped.deep > 0).then(|| {
        format!(
            "Perfetto nests no deeper than 512 levels, so the trace folds {} into the slices at \
             level {DEEPEST_SLICE}. The profile is not affected.",
            counted(dropped.deep, "deeper call")
        )
    });
    depth.into_iter().chain(note_on_crowding("The trace", dropped.crowded))
}
