//! Numbers the sends, receives and collectives of one rank, in the order in which MPI matches them.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::facts::{Collective, Fact, Message, RequestId};
use rustc_hash::FxHashMap;

use super::order::{self, Call, Event};
use crate::job::{JobCommunicator, Rank};

/// A request that is still open after this many later ones no longer holds up their numbering.
const MOST_WAITING: usize = 1 << 16;
const NO_CALL: u32 = u32::MAX;

/// Messages that cannot overtake each other, as one of their ends sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub is_outgoing: bool,
    /// Its place in the job's list.
    pub communicator: u32,
    /// By its rank in the job.
    pub peer: u32,
    pub tag: u32,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub count: u32,
    /// The numbers that are not certain from the front, nor yet from the back. None without a gap.
    pub uncertain: Option<Range<u32>>,
    /// Its name in [`End::channel`].
    id: u32,
}

/// One end of a message.
#[derive(Clone, Copy)]
pub struct End {
    pub call: Call,
    pub nth: u32,
    channel: u32,
    /// Its place in [`Ledger::other_calls`], if it has one.
    other_call: u32,
}

/// What a rank did in any collective.
#[derive(Clone, Copy)]
pub struct Share {
    /// As that of a [`Part`]. Those that not all members need to take part in are counted apart.
    pub meeting: (u32, bool, u32),
    pub begun: Call,
    pub done: Option<Call>,
    pub is_awaited: bool,
    pub waits: bool,
}

/// What a rank did in a collective that orders its members.
#[derive(Clone, Copy)]
pub struct Part {
    /// The place of the communicator in the job's list, and the number of the collective there.
    pub meeting: (u32, u32),
    pub start: u64,
    pub end: u64,
    /// Whether those that wait cannot leave before this one has come.
    pub is_awaited: bool,
    pub waits: bool,
}

/// How much of a rank is kept.
pub struct Limits {
    /// The ticks at which a message must leave or arrive.
    pub window: RangeInclusive<u64>,
    pub ends: usize,
    pub parts: usize,
    /// Whether the shares are kept, and the other call of each request.
    pub is_whole: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub channels: FxHashMap<Channel, Tally>,
    /// By channel and number.
    pub ends: Vec<End>,
    pub parts: Vec<Part>,
    pub shares: Vec<Share>,
    /// Those that post a receive or complete a send.
    other_calls: Vec<Call>,
    /// One in 2 to this power of the messages is kept, the same ones at both ends.
    pub thinning: u32,
    /// Whether its last message is in the recording.
    pub is_finished: bool,
    /// The tag of each channel.
    tags: Vec<u32>,
}

impl Ledger {
    pub fn of(
        recording: &Recording,
        rank: &Rank,
        communicators: &[JobCommunicator],
        limits: Limits,
    ) -> Self {
        let mut keeper = Keeper {
            rank,
            communicators,
            limits,
            ledger: Self::default(),
            waiting: VecDeque::new(),
            requests: FxHashMap::default(),
            numbered: 0,
            has_gap: false,
            collectives: FxHashMap::default(),
            open_shares: FxHashMap::default(),
            thinning_of_parts: 0,
        };
        let is_finished = order::replay(recording, |event| keeper.take(event));
        keeper.number_all();
        let mut ledger = Self { is_finished, ..keeper.ledger };
        ledger.ends.sort_by_key(|end| end.channel);
        ledger.shrink();
        ledger
    }

    /// Those that are kept, in order.
    pub fn ends_of(&self, tally: &Tally) -> &[End] {
        let rest = &self.ends[self.ends.partition_point(|end| end.channel < tally.id)..];
        &rest[..rest.partition_point(|end| end.channel == tally.id)]
    }

    pub fn other_call(&self, end: &End) -> Option<Call> {
        self.other_calls.get(end.other_call as usize).copied()
    }

    pub fn thin_out(&mut self, thinning: u32) {
        if thinning > self.thinning {
            self.thinning = thinning;
            self.ends.retain(|end| survives(self.tags[end.channel as usize], end.nth, thinning));
        }
    }

    /// Frees what thinning has left unused.
    pub fn shrink(&mut self) {
        let mut is_used = vec![false; self.tags.len()];
        self.ends.iter().for_each(|end| is_used[end.channel as usize] = true);
        self.channels.retain(|_, tally| is_used[tally.id as usize]);
        self.channels.shrink_to_fit();
        self.ends.shrink_to_fit();
    }
}

/// A hash, because every second message of a loop is often of one kind.
fn survives(tag: u32, nth: u32, thinning: u32) -> bool {
    let mix = |bits: u64| (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(u64::from(tag) << 32 | u64::from(nth)) ^ 1).leading_zeros() >= thinning
}

/// A send or receive that has its place in the order, but no number yet.
struct Waiting {
    /// A receive does not know its channel before it is complete, and both may yet be cancelled.
    open_request: Option<RequestId>,
    end: Option<(Channel, Option<Call>)>,
    other_call: u32,
}

struct Keeper<'a> {
    rank: &'a Rank,
    communicators: &'a [JobCommunicator],
    limits: Limits,
    ledger: Ledger,
    waiting: VecDeque<Waiting>,
    /// The place of each open request, counted from the first that ever waited.
    requests: FxHashMap<RequestId, usize>,
    numbered: usize,
    has_gap: bool,
    collectives: FxHashMap<(u32, bool), u32>,
    open_shares: FxHashMap<RequestId, usize>,
    thinning_of_parts: u32,
}

impl Keeper<'_> {
    #[inline]
    fn take(&mut self, event: Event) {
        let Event::Fact(fact, call) = event else { return self.note_gap() };
        match fact {
            Fact::Send { message, request } => self.wait(request, self.end(true, message, call)),
            Fact::Posted { request } => {
                let other_call = self.keep(call);
                self.wait(request, None);
                self.waiting.back_mut().into_iter().for_each(|it| it.other_call = other_call);
            }
            Fact::Receive { message, request } => {
                let (end, has_gap) = (self.end(false, message, call), self.has_gap);
                match self.close(request) {
                    Some(posted) => posted.end = end,
                    // It was posted in the gap, and so is before all that can be counted.
                    None if request != 0 && has_gap => {}
                    None => self.wait(0, end),
                }
            }
            Fact::Completed { request } => {
                let other_call = self.keep(call);
                self.close(request).into_iter().for_each(|open| open.other_call = other_call);
                if let Some(share) = self.open_shares.remove(&request) {
                    self.ledger.shares[share].done = call;
                }
            }
            Fact::Cancelled { request } => _ = self.close(request).map(|open| open.end = None),
            _ => return self.add_collective(fact, call),
        }
        while self.waiting.front().is_some_and(|first| first.open_request.is_none())
            || self.waiting.len() > MOST_WAITING
        {
            self.number_first();
        }
    }

    /// Gives its place among the other calls.
    fn keep(&mut self, call: Option<Call>) -> u32 {
        let Some(call) = call.filter(|_| self.limits.is_whole) else { return NO_CALL };
        self.ledger.other_calls.push(call);
        self.ledger.other_calls.len() as u32 - 1
    }

    fn end(
        &self,
        is_outgoing: bool,
        Message { communicator, peer, tag, .. }: Message,
        call: Option<Call>,
    ) -> Option<(Channel, Option<Call>)> {
        let communicator = self.rank.communicator(communicator)?;
        let peer = self.communicators[communicator].peer(self.rank.number, peer)?;
        Some((Channel { is_outgoing, communicator: communicator as u32, peer, tag }, call))
    }

    fn wait(&mut self, request: RequestId, end: Option<(Channel, Option<Call>)>) {
        let open_request = (request != 0).then_some(request);
        if open_request.is_some() {
            self.close(request);
            self.requests.insert(request, self.numbered + self.waiting.len());
        }
        self.waiting.push_back(Waiting { open_request, end, other_call: NO_CALL });
    }

    fn close(&mut self, request: RequestId) -> Option<&mut Waiting> {
        let open = &mut self.waiting[self.requests.remove(&request)? - self.numbered];
        open.open_request = None;
        Some(open)
    }

    fn number_all(&mut self) {
        while !self.waiting.is_empty() {
            self.number_first();
        }
    }

    fn number_first(&mut self) {
        let Some(Waiting { open_request, end, other_call }) = self.waiting.pop_front() else {
            return;
        };
        self.numbered += 1;
        if let Some(request) = open_request {
            self.requests.remove(&request);
        }
        let (Some((channel, call)), ledger) = (end, &mut self.ledger) else { return };
        let tally = ledger.channels.entry(channel).or_insert_with(|| {
            ledger.tags.push(channel.tag);
            let id = ledger.tags.len() as u32 - 1;
            Tally { count: 0, uncertain: self.has_gap.then_some(0..0), id }
        });
        let nth = tally.count;
        tally.count = nth.wrapping_add(1);
        if let Some(call) = call
            && self.limits.window.contains(if channel.is_outgoing {
                &call.start
            } else {
                &call.end
            })
            && survives(channel.tag, nth, ledger.thinning)
        {
            ledger.ends.push(End { call, nth, channel: tally.id, other_call });
            if ledger.ends.len() > self.limits.ends {
                ledger.thin_out(ledger.thinning + 1);
            }
        }
    }

    fn note_gap(&mut self) {
        self.number_all();
        self.has_gap = true;
        for tally in self.ledger.channels.values_mut() {
            tally.uncertain.get_or_insert(tally.count..0).end = tally.count;
        }
    }

    fn add_collective(&mut self, fact: Fact, call: Option<Call>) {
        use Collective::*;
        let Fact::Collective { communicator, operation, root, sent, received, request } = fact
        else {
            return;
        };
        // Not all members of a communicator need to take part in these.
        let is_of_all = !matches!(operation, Other | Create | Free);
        let Some(place) = self.rank.communicator(communicator) else { return };
        let count = self.collectives.entry((place as u32, is_of_all)).or_default();
        let meeting = (place as u32, std::mem::replace(count, count.wrapping_add(1)));
        let (own, members) = (self.rank.number, &self.communicators[place]);
        let is_root = root.and_then(|root| members.peer(own, root)) == Some(own);
        // With no data to move, a library may return at once.
        let has_data = sent > 0 || received > 0;
        let (is_awaited, waits) = match operation {
            Barrier => (true, true),
            Allreduce | Allgather | Alltoall | ReduceScatterBlock if has_data => (true, true),
            Broadcast | Scatter | Scatterv if has_data => (is_root, !is_root),
            Reduce | Gather | Gatherv if has_data => (!is_root, is_root),
            _ => (false, false),
        };
        let [is_awaited, waits] =
            [is_awaited, waits].map(|it| it && members.remote_members.is_empty());
        if let Some(begun) = call.filter(|_| self.limits.is_whole && !self.has_gap) {
            let (meeting, done) =
                ((meeting.0, is_of_all, meeting.1), call.filter(|_| request == 0));
            self.open_shares.extend((request != 0).then_some((request, self.ledger.shares.len())));
            self.ledger.shares.push(Share { meeting, begun, done, is_awaited, waits });
        }
        if let Some(Call { start, end, .. }) = call
            && request == 0
            && (is_awaited || waits)
            && !self.has_gap
            && self.limits.parts > 0
            && survives(meeting.0, meeting.1, self.thinning_of_parts)
        {
            let parts = &mut self.ledger.parts;
            parts.push(Part { meeting, start, end, is_awaited, waits });
            if parts.len() > self.limits.parts {
                self.thinning_of_parts += 1;
                parts.retain(|it| survives(it.meeting.0, it.meeting.1, self.thinning_of_parts));
            }
        }
    }
}
