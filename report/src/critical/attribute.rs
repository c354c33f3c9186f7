//! The second pass: which functions ran on the path. It replays only the blocks that the path touches.

mod meter;

use rocprof_sys_recording::live;
use rustc_hash::FxHashMap;

use self::meter::{Meter, Tally};
use super::blame::{Blame, Mask};
use super::family::Party;
use super::graph::{Actor, Graph, Process};
use super::names::{Filler, NameId, Names};
use super::outline::Outline;
use super::read::BYTES_WORTH_A_THREAD;
use super::roles::Roles;
use super::sampled;
use super::walk::Segment;
use crate::error::Error;
use crate::job::Job;
use crate::parallel;

/// A thread's events are shared out in portions of about this size.
const PORTION_BYTES: u64 = 1 << 19;

/// A part of the outline, and the groups of waits that are going on.
pub type Tag = (u32, Mask);
pub type Times = FxHashMap<(Tag, NameId), u64>;

/// A part of a segment that has one tag.
#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    end: u64,
    tag: Tag,
}

pub fn all(
    job: &Job,
    parties: &[Party],
    graph: &Graph,
    (segments, outline, blame): (&[Segment], &Outline, &Blame),
    names: &Names,
) -> Result<Times, Error> {
    let mut times = Times::default();
    let mut pieces = Vec::from_iter(graph.iter().map(|it| vec![Vec::new(); it.threads.len()]));
    let (mut changes, mut mask, mut part) = (blame.changes.iter().peekable(), 0, 0);
    for &Segment { mut start, end: last, place, name } in segments {
        part += usize::from(outline.parts[part].end <= start);
        while start < last {
            while let Some(&(_, next)) = changes.next_if(|(time, _)| *time <= start) {
                mask = next;
            }
            let end = changes.peek().map_or(last, |(time, _)| last.min(*time));
            let tag = (part as u32, mask);
            match (name, place.actor) {
                (None, Actor::Thread(thread)) => {
                    pieces[place.process as usize][thread as usize].push(Piece { start, end, tag });
                }
                _ => *times.entry((tag, name.unwrap_or_default())).or_default() += end - start,
            }
            start = end;
        }
    }
    let touched = (0..graph.len()).filter(|&it| pieces[it].iter().any(|it| !it.is_empty()));
    let touched = Vec::from_iter(touched);
    let bytes = touched.iter().map(|&it| graph[it].event_bytes).sum();
    let workers = parallel::workers(bytes, BYTES_WORTH_A_THREAD);
    let each = workers.div_ceil(touched.len().max(1));
    let of_process =
        |&it: &usize| of_process(job, (&parties[it], &graph[it]), &pieces[it], names, each);
    for more in parallel::map(&touched, workers, of_process) {
        more?.into_iter().for_each(|(key, ns)| *times.entry(key).or_default() += ns);
    }
    Ok(times)
}

fn of_process(
    job: &Job,
    (party, process): (&Party, &Process),
    pieces: &[Vec<Piece>],
    names: &Names,
    workers: usize,
) -> Result<Times, Error> {
    let ((recording, _), timeline) = (live::open(&party.path)?, &party.timeline);
    let (roles, samples) = (Roles::new(&recording), sampled::read(&recording, job));
    let (mut portions, mut glimpses) = (Vec::new(), Vec::new());
    for (thread, (described, pieces)) in process.threads.iter().zip(pieces).enumerate() {
        let count = recording.event_bytes(described.index) / PORTION_BYTES + 1;
        let (first, last) = described.life.unwrap_or_default();
        let step = (last - first) / count + 1;
        let bound = |nth| match nth {
            0 => 0,
            _ if nth == count => u64::MAX,
            _ => first + nth * step,
        };
        for (from, to) in (0..count).map(|nth| (bound(nth), bound(nth + 1))) {
            let rest = &pieces[pieces.partition_point(|piece| piece.end <= from)..];
            let own = &rest[..rest.partition_point(|piece| piece.start < to)];
            if let Some((first, last)) = own.first().zip(own.last()) {
                portions.push((thread, own, first.start.max(from), last.end.min(to)));
            }
        }
        let of_thread = || sampled::of_thread(&recording, &samples, described.index, timeline);
        glimpses.push(if pieces.is_empty() { Vec::new() } else { of_thread() });
    }
    let tallies = parallel::fold(&portions, workers, Tally::default, |tally, _, portion| {
        let &(thread, pieces, from, to) = portion;
        let samples = (thread, &glimpses[thread][..], process.has_functions);
        let mut meter = Meter::new(&roles, timeline, (pieces, from, to), samples, tally);
        let (index, ticks) =
            (process.threads[thread].index, [from, to].map(|it| timeline.ticks(it)));
        recording.replay_stretch(&recording.stretch_between(index, ticks[0], ticks[1]), &mut meter);
        meter.finish();
    });

    let (mut times, mut all) = (Times::default(), Tally::default());
    tallies.into_iter().for_each(|tally| all.merge(tally));
    for (&(tag, site), ns) in &all.by_site {
        *times.entry((tag, process.name(site).unwrap_or(Filler::NoCall.into()))).or_default() += ns;
    }
    let labels = Vec::from_iter(samples.labels.all().iter().map(|label| names.find(&label.name)));
    all.share_out(|tag, label, ns| {
        let name = label.and_then(|label| labels[label as usize]);
        *times.entry((tag, name.unwrap_or(Filler::NoSample.into()))).or_default() += ns;
    });
    Ok(times)
}
