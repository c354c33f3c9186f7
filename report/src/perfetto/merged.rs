//! One trace of all ranks of a job, with an arrow for each message.
//!
//! A first pass over the ranks writes all but their threads, and learns how long their calls are. That
//! gives the shortest slice that the budget has room for. A second pass writes the threads.

use std::io::{self, Write};
use std::sync::Arc;

use super::packets::{ARROW_BYTES, ArrowEnd};
use super::slices::Dropped;
use super::{NAME_FRAMING, THREAD_BYTES, budget_bytes, counters, critical, samples, tracks};
use crate::error::Error;
use crate::job::{Call, Job, Message, Rank};
use crate::outputs::{Format, Outputs, Sink, with_window};
use crate::progress::Progress;
use crate::run::Run;
use crate::tree::Census;
use crate::turns;
use crate::wording::{counted, duration, ranges, size};

pub fn export(job: &Job, outputs: &mut Outputs) -> Result<(), Error> {
    let is_traced = |rank: &&Rank| job.settings.trace_ranks.contains(rank.number);
    let ranks: Vec<_> = job.ranks.iter().filter(is_traced).filter(|it| it.is_in_window()).collect();
    if ranks.is_empty() {
        outputs.notes.push("ROCPROFSYS_TRACE_RANKS leaves no rank for a merged trace.".into());
        return Ok(());
    }
    let path = with_window(job.names.file("merged", "proto"), job.request.window);
    let merge = Merge { job, budget: budget_bytes(&job.settings), ranks };
    let (notes, arrows, bytes) = outputs.write(Format::Protobuf, "merged", &path, |sink| {
        merge.write(sink).map(|(notes, arrows)| (notes, arrows, sink.length()))
    })?;
    outputs.notes.extend(notes);
    outputs.pointers.push(format!(
        "trace of {}: {} ({}, {}; open it at https://ui.perfetto.dev)",
        counted(merge.ranks.len() as u64, "rank"),
        path.display(),
        size(bytes),
        counted(arrows, "arrow")
    ));
    Ok(())
}

struct Merge<'a> {
    job: &'a Job<'a>,
    /// Those in the trace.
    ranks: Vec<&'a Rank>,
    budget: u64,
}

/// What the first pass learns of a rank.
struct Survey {
    /// What its threads would take: the length of a call, and the bytes for all such.
    sizes: Vec<(u64, u64)>,
    fixed_bytes: u64,
    /// The ids of its threads' tracks.
    threads: Vec<u64>,
}

/// The messages that could have an arrow, and how many others there are.
struct Candidates {
    messages: Vec<Message>,
    stride: u64,
    unmatched: u64,
}

impl Merge<'_> {
    /// Returns the notes, and the number of arrows.
    fn write(&self, sink: &mut Sink) -> io::Result<(Vec<String>, u64)> {
        let progress =
            Progress::new("merging the ranks", 2 * self.ranks.len(), self.job.settings.verbose < 0);
        let mut head = Vec::new();
        tracks::order_processes(&mut head);
        sink.write_all(&head)?;
        // A rank that is written out of turn is held in memory, which only the budget bounds.
        let workers = if self.budget == 0 { 1 } else { self.job.workers };
        let dictionary = self.job.dictionary(&self.ranks);
        let surveys = turns::write(&self.ranks, workers, sink, |rank, out| {
            progress.advance();
            let run = unless_over(self.job.read_with_samples(rank, &dictionary))?;
            run.map(|run| self.write_all_but_threads(rank, &run, out)).transpose()
        })?;
        let present = self.ranks.iter().zip(&surveys).filter(|(_, survey)| survey.is_some());
        let present: Vec<&Rank> = present.map(|(rank, _)| *rank).collect();
        let Some(first) = present.first() else {
            return Err(io::Error::other(Error::WindowAfterTheJob(self.job.folder().into())));
        };

        let candidates = self.candidates(&present);
        let threads = surveys.iter().flatten().flat_map(|survey| survey.threads.iter().copied());
        let threads = rustc_hash::FxHashSet::from_iter(threads);
        let has_track =
            |process: &_, thread| threads.contains(&tracks::thread_uuid(process, thread));
        let path = self.job.critical_path.get();
        let mut tail = path.map(|path| critical::packets(path, has_track)).unwrap_or_default();
        let surveys = surveys.into_iter().flatten();
        let shortest =
            self.shortest(surveys, &candidates.messages, sink.length() + tail.len() as u64);
        let (ends, arrows) = self.arrow_ends(&candidates.messages, shortest);
        let dropped = turns::write(&present, workers, sink, |rank, out| {
            progress.advance();
            let run = self.job.read(rank).map_err(io::Error::other)?;
            let ends = self.job.place_of(rank.number).map_or(&[][..], |place| &ends[place]);
            super::write_threads(
                &run,
                (shortest as f64 / self.scale(rank)).ceil() as u64,
                ends,
                out,
            )
        })?;

        let dropped = dropped.into_iter().fold(Dropped::default(), |sum, it| sum + it);
        let notes = self.notes(shortest, dropped, &candidates, arrows);
        let run = self.job.read(first).map_err(io::Error::other)?;
        tracks::job_notes(&run, self.job.notes.iter().chain(&notes), &mut tail);
        sink.write_all(&tail).map(|()| (notes, arrows))
    }

    fn write_all_but_threads(
        &self,
        rank: &Rank,
        run: &Run,
        mut out: &mut dyn Write,
    ) -> io::Result<Survey> {
        let share = self.budget.div_ceil(self.ranks.len() as u64);
        let mut bytes = Vec::new();
        tracks::describe_process(run, &mut bytes);
        out.write_all(&bytes)?;
        let (counter_bytes, counter_note) = counters::write(run, share, &mut out)?;
        let (_, notes) = samples::write(run, share, counter_bytes, &mut out)?;
        bytes.clear();
        tracks::muting(run, share, &mut bytes);
        tracks::notes(run, run.notes.iter().chain(&notes).chain(&counter_note), &mut bytes);
        out.write_all(&bytes)?;

        // A thread names a function once, if its longest call stays.
        let mut longest = rustc_hash::FxHashMap::default();
        for node in run.tree.nodes.iter().filter(|node| node.is_call()) {
            let ticks: &mut i64 = longest.entry((node.thread, node.key)).or_default();
            *ticks = node.stats.max.max(*ticks);
        }
        let mut names = Census::default();
        for ((_, site), ticks) in longest {
            names.add_slice(ticks, run.labels.of(site).text.len() as u64 + NAME_FRAMING);
        }
        let sizes = run.census.slices().chain(names.slices());
        let scale = self.scale(rank);
        let of_devices =
            run.devices.labels.all().iter().map(|it| it.text.len() as u64 + NAME_FRAMING);
        let uuid = |index| tracks::thread_uuid(run.recording.process(), index);
        Ok(Survey {
            threads: run.recording.threads().map(|thread| uuid(thread.index)).collect(),
            sizes: sizes.map(|(ticks, bytes)| ((ticks as f64 * scale) as u64, bytes)).collect(),
            fixed_bytes: THREAD_BYTES * run.recording.threads().count() as u64
                + of_devices.sum::<u64>(),
        })
    }

    /// Lengths are compared in the ticks of the first rank. This is how many a tick of `rank` makes.
    fn scale(&self, rank: &Rank) -> f64 {
        let [own, first] = [rank, self.ranks[0]].map(|it| it.timeline.timebase().ns_per_tick());
        // Equal processors must not fall into different classes of length.
        if (own / first - 1.0).abs() < 0.001 { 1.0 } else { own / first }
    }

    /// An arrow stays as long as the slice at either of its ends does.
    fn length(&self, message: &Message) -> u64 {
        let length = |rank: u32, call: Call| {
            (call.end - call.start) as f64 * self.scale(&self.job.ranks[rank as usize])
        };
        length(message.sender, message.send).max(length(message.receiver, message.receive)) as u64
    }

    fn candidates(&self, present: &[&Rank]) -> Candidates {
        let is_present =
            |rank: &Rank| present.binary_search_by_key(&rank.number, |it| it.number).is_ok();
        let (traffic, ranks) = (self.job.traffic(is_present), &self.job.ranks);
        let are_present: Vec<_> = ranks.iter().map(is_present).collect();
        let (mut messages, mut unmatched) = (traffic.messages, traffic.unmatched);
        messages.retain(|message| {
            let [from, to] = [message.sender, message.receiver].map(|place| place as usize);
            let is_in_order = ranks[from].timeline.ns(message.send.start)
                < ranks[to].timeline.ns(message.receive.end);
            // Threads that share a channel can overtake each other between our clock and MPI.
            unmatched += u64::from(!is_in_order);
            is_in_order && are_present[from] && are_present[to]
        });
        Candidates { messages, stride: traffic.stride, unmatched }
    }

    fn shortest(
        &self,
        surveys: impl Iterator<Item = Survey>,
        messages: &[Message],
        mut fixed_bytes: u64,
    ) -> u64 {
        if self.budget == 0 {
            return 0;
        }
        let mut census = Census::default();
        for survey in surveys {
            fixed_bytes += survey.fixed_bytes;
            survey
                .sizes
                .into_iter()
                .for_each(|(ticks, bytes)| census.add_slice(ticks as i64, bytes));
        }
        messages.iter().for_each(|it| census.add_slice(self.length(it) as i64, ARROW_BYTES));
        census.shortest_within(self.budget.saturating_sub(fixed_bytes).max(self.budget / 4))
    }

    /// Those of each rank of the job in order, and the number of arrows.
    fn arrow_ends(&self, messages: &[Message], shortest: u64) -> (Vec<Vec<ArrowEnd>>, u64) {
        let (mut ends, mut arrow) = (vec![Vec::new(); self.job.ranks.len()], 0);
        for message in messages.iter().filter(|message| self.length(message) >= shortest) {
            let Message { sender, receiver, send, receive } = *message;
            arrow += 1;
            let end = |call: Call, time, sender| ArrowEnd {
                thread: call.thread,
                time,
                sender,
                is_launch: false,
                arrow,
            };
            ends[sender as usize].push(end(send, send.start, Some(send.site)));
            ends[receiver as usize].push(end(receive, receive.end, None));
        }
        // Each channel has left a run that is in order, which this sort makes use of.
        ends.iter_mut().for_each(|ends| ends.sort());
        (ends, arrow)
    }

    fn notes(&self, shortest: u64, dropped: Dropped, all: &Candidates, arrows: u64) -> Vec<String> {
        let (job, mut notes) = (self.job, Vec::new());
        let remedy = format!(
            "For all of a time window: rocprof-sys-report --job-only --from SECONDS --to SECONDS {}",
            job.folder().display()
        );
        if job.ranks.iter().any(|rank| !job.settings.trace_ranks.contains(rank.number)) {
            let ranks = ranges(self.ranks.iter().map(|rank| rank.number));
            notes.push(format!(
                "The merged trace has only these ranks (ROCPROFSYS_TRACE_RANKS): {ranks}."
            ));
        }
        let dropped_arrows = all.messages.len() as u64 - arrows;
        if dropped.short + dropped_arrows > 0 {
            notes.push(format!(
                "To stay within {} MB (ROCPROFSYS_TRACE_BUDGET_MB), the merged trace drops {} shorter \
                 than {}, and {} between two of them. {remedy}",
                job.settings.trace_budget_mb,
                counted(dropped.short, "slice"),
                duration(self.ranks[0].timeline.timebase().duration_ns(shortest).max(1)),
                counted(dropped_arrows, "arrow"),
            ));
        }
        if all.stride > 1 {
            let stride = all.stride;
            notes.push(format!(
                "The job has so many messages that only one in {stride} can have an arrow. {remedy}"
            ));
        }
        if all.unmatched > 0 {
            notes.push(format!(
                "Without an arrow, for want of a receive that is recorded and certain: {}.",
                counted(all.unmatched, "send")
            ));
        }
        notes.extend(super::notes_on_room(dropped));
        notes
    }
}

/// None for a rank that ended before the window.
fn unless_over(run: Result<Arc<Run>, Error>) -> io::Result<Option<Arc<Run>>> {
    match run {
        Err(Error::WindowAfterTheEnd { .. }) => Ok(None),
        run => run.map(Some).map_err(io::Error::other),
    }
}
