//! Ranks that wait for messages, for their receivers and for each other.

use crate::critical::graph::{Graph, Kind, Moment, Place, Wait};
use crate::job::{Call, Job, Ledgers, Share};

/// The standard lets a send or a collective return early, so a call that is still under way when
/// another rank comes may not have waited for it. It has if it has lasted this long by then.
pub const SHORTEST_HOLD_NS: u64 = 10_000;

struct Ranks<'a> {
    job: &'a Job<'a>,
    graph: &'a mut Graph,
}

impl Ranks<'_> {
    fn start_of(&self, rank: usize, call: Call) -> Option<Moment> {
        let thread = self.graph[rank].position_of(call.thread)?;
        Some(Place::thread(rank, thread).at(self.job.ranks[rank].timeline.ns(call.start)))
    }

    fn wait_of(&mut self, rank: usize, call: Call) -> Option<&mut Wait> {
        let thread = self.graph[rank].position_of(call.thread)?;
        self.graph[rank].threads[thread].wait_ending_at(self.job.ranks[rank].timeline.ns(call.end))
    }

    fn meet(&mut self, shares: &[(usize, Share)]) {
        let arrivals = shares.iter().map(|&(rank, it)| self.start_of(rank, it.begun));
        let Some(mut arrivals) = arrivals.collect::<Option<Vec<_>>>() else { return };
        let awaited = arrivals.iter().zip(shares).filter(|(_, (_, share))| share.is_awaited);
        let last_awaited = awaited.map(|(arrival, _)| *arrival).max_by_key(|it| it.time);
        arrivals.sort_by_key(|arrival| arrival.time);
        for &(rank, share) in shares {
            let Some(wait) = share.done.and_then(|call| self.wait_of(rank, call)) else { continue };
            wait.explain();
            last_awaited.filter(|_| share.waits).inspect(|&it| wait.after(it, Kind::Collective));
            hold(wait, &arrivals, Kind::Collective);
        }
    }
}

/// Makes the last of `arrivals` that came during the wait its cause, if it has held the wait up.
fn hold(wait: &mut Wait, arrivals: &[Moment], kind: Kind) {
    let last = arrivals[..arrivals.partition_point(|it| it.time <= wait.end)].last();
    if let Some(&last) = last.filter(|it| it.time >= wait.ready + SHORTEST_HOLD_NS) {
        wait.after(last, kind);
    }
}

pub fn link(job: &Job, graph: &mut Graph) {
    let (ledgers, mut ranks) = (Ledgers::whole(job), Ranks { job, graph });
    ledgers.messages(job, |message, posted, completed| {
        let (sender, receiver) = (message.sender as usize, message.receiver as usize);
        if let Some(sent) = ranks.start_of(sender, message.send)
            && let Some(wait) = ranks.wait_of(receiver, message.receive)
        {
            wait.after(sent, Kind::LateSender);
        }
        let (send, timebase) = (message.send, job.ranks[sender].timeline.timebase());
        if completed.is_none() && timebase.duration_ns(send.end - send.start) < SHORTEST_HOLD_NS {
            return;
        }
        // Many libraries move a message only while its receiver is in a call.
        let calls = [posted.unwrap_or(message.receive), message.receive];
        if let [Some(posted), Some(awaited)] = calls.map(|call| ranks.start_of(receiver, call))
            && let Some(wait) = ranks.wait_of(sender, completed.unwrap_or(message.send))
        {
            hold(wait, &[posted, awaited], Kind::LateReceiver);
        }
    });
    let mut shares = Vec::from_iter(ledgers.shares());
    drop(ledgers);
    shares.sort_by_key(|(_, share)| share.meeting);
    for meeting in shares.chunk_by(|(_, a), (_, b)| a.meeting == b.meeting) {
        // Whoever is missing may have come last.
        if meeting.len() as u64 == job.communicators[meeting[0].1.meeting.0 as usize].size() {
            ranks.meet(meeting);
        }
    }
    for bracket in 0..2 {
        let calls =
            (0..job.ranks.len()).filter_map(|it| Some((it, graph[it].mpi_brackets[bracket]?)));
        let calls = Vec::from_iter(calls);
        let arrival = |&(rank, (thread, wait)): &(usize, (usize, usize))| {
            Place::thread(rank, thread).at(graph[rank].threads[thread].waits[wait].start)
        };
        let mut arrivals = Vec::from_iter(calls.iter().map(arrival));
        arrivals.sort_by_key(|arrival| arrival.time);
        for (rank, (thread, wait)) in calls {
            hold(&mut graph[rank].threads[thread].waits[wait], &arrivals, Kind::Collective);
        }
    }
}
