//! Finds the receive of each send.
//!
//! Between two ranks, on one communicator and with one tag, the nth message that is sent goes to the
//! nth receive that was posted for it. Where events are missing, the ends of a channel are counted
//! from its front up to the first gap, and from its back down to the last.

mod ledger;
mod order;
mod whole;

use std::ops::RangeInclusive;

use rocprof_sys_recording::live;

use self::ledger::{Channel, Ledger, Limits, Tally};
pub use self::ledger::{Part, Share};
pub use self::order::Call;
pub use self::whole::Ledgers;
use super::{Job, Rank};
use crate::parallel;

/// Bounds the memory. Of a job with more, one message in two is kept, or one in four, and so on.
const MOST_MESSAGES: usize = 2_000_000;
/// The same for the collectives of all ranks together.
const MOST_PARTS: usize = 1 << 20;
/// How many ranks each worker reads before the limits are applied.
const RANKS_IN_A_ROUND: usize = 4;

/// A message whose two calls were recorded. Ranks are places in [`Job::ranks`].
pub struct Message {
    pub sender: u32,
    pub receiver: u32,
    /// The message leaves as it starts.
    pub send: Call,
    /// The message has arrived as it ends.
    pub receive: Call,
}

#[derive(Default)]
pub struct Traffic {
    pub messages: Vec<Message>,
    /// The collectives of each rank.
    pub parts: Vec<Vec<Part>>,
    /// It holds one message in this many.
    pub stride: u64,
    /// The sends to ranks that were read, whose receives are missing or not certain.
    pub unmatched: u64,
}

impl Traffic {
    /// Reads the ranks to which `window` gives a range of ticks, and keeps what lies in that.
    pub fn read(
        job: &Job,
        has_collectives: bool,
        window: impl Fn(&Rank) -> Option<RangeInclusive<u64>> + Sync,
    ) -> Self {
        let ranks = job.ranks.len();
        let parts = if has_collectives { (MOST_PARTS / ranks).clamp(16, 1 << 14) } else { 0 };
        let read = |rank: &Rank| {
            let limits =
                Limits { window: window(rank)?, ends: MOST_MESSAGES / 2, parts, is_whole: false };
            let (recording, _) = live::open(&rank.path).ok()?;
            Some(Ledger::of(&recording, rank, &job.communicators, limits))
        };
        let (mut ledgers, mut thinning, mut held) = (Vec::with_capacity(ranks), 0, 0);
        let mut rest = &job.ranks[..];
        while !rest.is_empty() {
            // Large ranks come few at a time.
            let is_small = held > 0 && held / ledgers.len() < MOST_MESSAGES / 64;
            let count = job.workers * if is_small { RANKS_IN_A_ROUND } else { 1 };
            let round = rest.split_off(..count.min(rest.len())).unwrap_or_default();
            for mut ledger in parallel::map(round, job.workers, read) {
                let earlier = thinning;
                if let Some(ledger) = &mut ledger {
                    ledger.thin_out(thinning);
                    (thinning, held) = (ledger.thinning, held + ledger.ends.len());
                }
                ledgers.push(ledger);
                if thinning > earlier {
                    held = thin_out(&mut ledgers, thinning);
                }
                while held > 2 * MOST_MESSAGES {
                    thinning += 1;
                    held = thin_out(&mut ledgers, thinning);
                }
            }
        }
        let mut traffic = Self { stride: 1 << thinning, ..Self::default() };
        traffic.messages.reserve(held / 2);
        for sender in 0..ranks {
            traffic.unmatched += pair(job, &ledgers, sender, |it, _| traffic.messages.push(it));
        }
        let parts = |ledger: Option<Ledger>| ledger.map(|it| it.parts).unwrap_or_default();
        Self { parts: ledgers.into_iter().map(parts).collect(), ..traffic }
    }
}

/// Shows `visit` the messages of a sender, each with the other calls of its send and its receive.
/// Returns how many have no certain receive.
fn pair(
    job: &Job,
    ledgers: &[Option<Ledger>],
    sender: usize,
    mut visit: impl FnMut(Message, [Option<Call>; 2]),
) -> u64 {
    let (Some(from), mut unmatched) = (&ledgers[sender], 0) else { return 0 };
    for (channel, sent) in from.channels.iter().filter(|(channel, _)| channel.is_outgoing) {
        let Some(receiver) = job.place_of(channel.peer) else { continue };
        let Some(to) = &ledgers[receiver] else { continue };
        let back = Channel { is_outgoing: false, peer: job.ranks[sender].number, ..*channel };
        let sends = from.ends_of(sent);
        unmatched += sends.len() as u64;
        let Some(received) = to.channels.get(&back) else { continue };
        let mut receives = to.ends_of(received).iter().peekable();
        let (sender, receiver) = (sender as u32, receiver as u32);
        for send in sends {
            let Some(nth) = partner(send.nth, (sent, from), (received, to)) else { continue };
            while receives.next_if(|receive| receive.nth < nth).is_some() {}
            let Some(receive) = receives.next_if(|receive| receive.nth == nth) else { continue };
            let message = Message { sender, receiver, send: send.call, receive: receive.call };
            visit(message, [from.other_call(send), to.other_call(receive)]);
            unmatched -= 1;
        }
    }
    unmatched
}

/// Returns how many ends remain.
fn thin_out(ledgers: &mut [Option<Ledger>], thinning: u32) -> usize {
    let remaining = ledgers.iter_mut().flatten().map(|ledger| {
        ledger.thin_out(thinning);
        ledger.shrink();
        ledger.ends.len()
    });
    remaining.sum()
}

/// The number that the receiver has for the sender's `nth` message, if that is certain.
fn partner(
    nth: u32,
    (sent, from): (&Tally, &Ledger),
    (received, to): (&Tally, &Ledger),
) -> Option<u32> {
    // Some sends were not seen, as when a library calls `PMPI_Send`, and nothing says which.
    if from.is_finished && sent.uncertain.is_none() && received.count > sent.count {
        return None;
    }
    let is_before_gaps = |tally: &Tally| tally.uncertain.as_ref().is_none_or(|it| nth < it.start);
    if is_before_gaps(sent) && is_before_gaps(received) {
        return Some(nth);
    }
    let is_after_gaps =
        |tally: &Tally, nth| tally.uncertain.as_ref().is_none_or(|it| nth >= it.end);
    let other = received.count.checked_sub(sent.count.checked_sub(nth)?)?;
    let are_finished = from.is_finished && to.is_finished;
    (are_finished && is_after_gaps(sent, nth) && is_after_gaps(received, other)).then_some(other)
}
