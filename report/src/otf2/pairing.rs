//! Readers pair the nth send of a channel with its nth receive. So where trace windows cut a job, a
//! message gets events only if both of its ends are inside, and a collective only if all are.

use std::ops::Range;
use std::sync::Mutex;

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};
use rustc_hash::FxHashMap;

use super::locked;
use crate::error::Error;
use crate::facts::Wrapped;
use crate::job::{Job, Rank};
use crate::parallel;

/// Communicators and ranks are the job's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Channel {
    Messages { communicator: usize, from: u32, to: u32, tag: u32 },
    Collectives { communicator: usize },
}

/// Numbers of operations, in order.
type Spans = Vec<Range<u64>>;

/// Numbers the operations of one rank in each channel.
#[derive(Default)]
pub struct Counter(FxHashMap<(Channel, bool), u64>);

impl Counter {
    /// The channel of a fact, whether it is a send, and its number there.
    fn count(&mut self, job: &Job, rank: &Rank, fact: &Fact) -> Option<((Channel, bool), u64)> {
        let is_send = matches!(fact, Fact::Send { .. });
        let channel = match *fact {
            Fact::Send { message, .. } | Fact::Receive { message, .. } => {
                let (communicator, own) = (rank.communicator(message.communicator)?, rank.number);
                let peer = job.communicators[communicator].peer(own, message.peer)?;
                let (from, to) = if is_send { (own, peer) } else { (peer, own) };
                Channel::Messages { communicator, from, to, tag: message.tag }
            }
            Fact::Collective { communicator, .. } => {
                Channel::Collectives { communicator: rank.communicator(communicator)? }
            }
            _ => return None,
        };
        let count = self.0.entry((channel, is_send)).or_default();
        *count += 1;
        Some(((channel, is_send), *count - 1))
    }
}

/// For each channel, the operations that are inside the windows at every end.
pub struct Pairing(FxHashMap<Channel, Spans>);

impl Pairing {
    /// None if the job has no windows.
    pub fn of(job: &Job) -> Result<Option<Self>, Error> {
        if job.settings.periods().is_empty() {
            return Ok(None);
        }
        let ends = Mutex::new(FxHashMap::<Channel, (u32, Spans)>::default());
        let results = parallel::map(&job.ranks, job.workers, |rank| {
            let (recording, _) = rocprof_sys_recording::live::open(&rank.path)?;
            let inside = Survey::of(job, rank, &recording);
            let mut ends = locked(&ends);
            for ((channel, _), spans) in inside {
                let (count, common) = ends.entry(channel).or_insert((0, vec![0..u64::MAX; 1]));
                (*count, *common) = (*count + 1, intersection(common, &spans));
            }
            Ok(())
        });
        results.into_iter().collect::<Result<(), Error>>()?;
        let parties = |channel: &Channel| match *channel {
            Channel::Messages { .. } => 2,
            Channel::Collectives { communicator } => {
                let known = &job.communicators[communicator];
                known
                    .members
                    .iter()
                    .chain(&known.remote_members)
                    .map(|run| u64::from(run.count))
                    .sum()
            }
        };
        let ends = std::mem::take(&mut *locked(&ends)).into_iter();
        let whole = ends.filter(|(channel, (count, _))| u64::from(*count) == parties(channel));
        Ok(Some(Self(whole.map(|(channel, (_, spans))| (channel, spans)).collect())))
    }

    /// Takes each fact of a rank in turn, and says whether all that it depends on is in the archive.
    pub fn is_whole(&self, job: &Job, rank: &Rank, counter: &mut Counter, fact: &Fact) -> bool {
        counter.count(job, rank, fact).is_none_or(|((channel, _), number)| {
            let spans = self.0.get(&channel).map_or(&[][..], Vec::as_slice);
            let next = spans.get(spans.partition_point(|span| span.end <= number));
            next.is_some_and(|span| span.contains(&number))
        })
    }
}

fn intersection(mut a: &[Range<u64>], mut b: &[Range<u64>]) -> Spans {
    let mut common = Vec::new();
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        common.extend(Some(x.start.max(y.start)..x.end.min(y.end)).filter(|it| !it.is_empty()));
        if x.end < y.end { a = &a[1..] } else { b = &b[1..] }
    }
    common
}

/// Finds the operations of a rank whose calls were recorded.
struct Survey<'a> {
    job: &'a Job<'a>,
    rank: &'a Rank,
    wrapped: Wrapped,
    open: Vec<SiteId>,
    counter: Counter,
    inside: FxHashMap<(Channel, bool), Spans>,
}

impl<'a> Survey<'a> {
    fn of(
        job: &'a Job,
        rank: &'a Rank,
        recording: &Recording,
    ) -> FxHashMap<(Channel, bool), Spans> {
        let (wrapped, open, counter, inside) =
            (Wrapped::of(recording), Vec::new(), Counter::default(), FxHashMap::default());
        let mut survey = Self { job, rank, wrapped, open, counter, inside };
        recording.threads().for_each(|thread| _ = recording.replay(thread.index, &mut survey));
        survey.inside
    }
}

impl Observer for Survey<'_> {
    fn enter(&mut self, site: SiteId, _: u64, _: Entry) {
        self.open.push(site);
    }

    fn leave(&mut self, _: u64, _: Exit) {
        self.open.pop();
    }

    fn fact(&mut self, fact: Fact) {
        if let Some((end, number)) = self.counter.count(self.job, self.rank, &fact)
            && self.open.last().is_some_and(|&site| self.wrapped.owns(site, &fact))
        {
            let spans = self.inside.entry(end).or_default();
            match spans.last_mut() {
                Some(span) if span.end == number => span.end += 1,
                _ => spans.push(number..number + 1),
            }
        }
    }
}
