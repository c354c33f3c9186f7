//! The facts of one call, summed up.

use rocprof_sys_recording::Value;
use rocprof_sys_recording::devices::Correlation;
use rocprof_sys_recording::facts::{Access, CommunicatorId, Fact, UNKNOWN_COMMUNICATOR};

use super::names::{MOST_LISTED, Name, Single};
use crate::communicators::Communicators;
use crate::devices::shown_correlation;

/// The bytes that a fact moves from this rank to others, and from others to it.
#[inline]
pub fn bytes_moved(fact: &Fact) -> (u64, u64) {
    match *fact {
        Fact::Send { message, .. } => (message.bytes, 0),
        Fact::Receive { message, .. } => (0, message.bytes),
        Fact::Collective { sent, received, .. } => (sent, received),
        Fact::OneSided { access: Access::Put | Access::Accumulate, bytes, .. } => (bytes, 0),
        Fact::OneSided { access: Access::Get, bytes, .. } => (0, bytes),
        Fact::OneSided { access: Access::Fetch, bytes, .. } => (bytes, bytes),
        _ => (0, 0),
    }
}

/// A message, or an access to the memory of another rank.
#[derive(Clone, Copy)]
struct Transfer {
    communicator: CommunicatorId,
    peer: u32,
    tag: Option<u32>,
    bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    messages_sent: u64,
    messages_received: u64,
    bytes_sent: u64,
    bytes_received: u64,
    cancelled: u64,
    /// Its communicator and its root.
    collective: Option<(CommunicatorId, Option<u32>)>,
    file_bytes: Option<u64>,
    objects: [Option<u64>; 2],
    error: Option<i32>,
    region: Option<u64>,
    team_thread: Option<u32>,
    barrier: Option<u32>,
    /// The first of each.
    launched: Option<Correlation>,
    awaited: Option<Correlation>,
    follows: Option<Correlation>,
    /// The bytes that devices sent and received.
    exchanged: Option<(u64, u64)>,
}

/// What one call did, in a size that does not grow with it.
#[derive(Default)]
pub struct CallFacts {
    listed: Vec<Transfer>,
    sums: Sums,
}

impl CallFacts {
    pub fn clear(&mut self) {
        self.listed.clear();
        self.sums = Sums::default();
    }

    #[inline]
    pub fn add(&mut self, fact: Fact) {
        let (sums, (sent, received)) = (&mut self.sums, bytes_moved(&fact));
        sums.bytes_sent = sums.bytes_sent.saturating_add(sent);
        sums.bytes_received = sums.bytes_received.saturating_add(received);
        match fact {
            Fact::Send { message: m, .. } | Fact::Receive { message: m, .. } => {
                let is_send = matches!(fact, Fact::Send { .. });
                sums.messages_sent += u64::from(is_send);
                sums.messages_received += u64::from(!is_send);
                let (communicator, peer, bytes) = (m.communicator, m.peer, m.bytes);
                self.list(Transfer { communicator, peer, tag: Some(m.tag), bytes });
            }
            Fact::OneSided { communicator, target, bytes, .. } => {
                self.list(Transfer { communicator, peer: target, tag: None, bytes });
            }
            Fact::Collective { communicator, root, .. } => {
                sums.collective.get_or_insert((communicator, root));
            }
            Fact::FileRead { bytes } | Fact::FileWritten { bytes } => {
                sums.file_bytes = Some(sums.file_bytes.unwrap_or(0).saturating_add(bytes));
            }
            Fact::Cancelled { .. } => sums.cancelled += 1,
            Fact::Object { address } => {
                sums.objects[usize::from(sums.objects[0].is_some())].get_or_insert(address);
            }
            Fact::Failed { code } => sums.error = Some(code),
            Fact::Member { region, thread } => {
                (sums.region, sums.team_thread) = (Some(region), Some(thread));
            }
            Fact::Barrier { region, number } => {
                (sums.region, sums.barrier) = (Some(region), Some(number));
            }
            Fact::Launched { correlation } => _ = sums.launched.get_or_insert(correlation),
            Fact::Awaited { correlation } => _ = sums.awaited.get_or_insert(correlation),
            Fact::Follows { correlation } => _ = sums.follows.get_or_insert(correlation),
            Fact::Exchanged { sent, received } => {
                let sum = sums.exchanged.get_or_insert((0, 0));
                *sum = (sum.0.saturating_add(sent), sum.1.saturating_add(received));
            }
            Fact::Posted { .. }
            | Fact::Completed { .. }
            | Fact::Polled { .. }
            | Fact::Child { .. }
            | Fact::Spun { .. }
            | Fact::TaskCreated { .. }
            | Fact::TaskDepends { .. }
            | Fact::TaskRuns { .. }
            | Fact::AwaitedLane { .. }
            | Fact::AwaitedDevice { .. } => {}
        }
    }

    fn list(&mut self, transfer: Transfer) {
        if self.listed.len() < MOST_LISTED {
            self.listed.push(transfer);
        }
    }

    /// The correlation of what the call gave to a device.
    pub fn launched(&self) -> Option<Correlation> {
        self.sums.launched.filter(|&correlation| correlation != 0)
    }

    pub fn bytes_received(&self) -> u64 {
        self.sums.bytes_received
    }

    /// Gives each name once. `docs/trace.md` lists them.
    #[inline]
    pub fn values(
        &self,
        communicators: &Communicators,
        mut give: impl FnMut(Name, Value<'static>),
    ) {
        let sums = &self.sums;
        let mut number = |name, number: Option<u64>| {
            number.into_iter().for_each(|number| give(name, Value::Unsigned(number)));
        };
        let known = |id| (id != UNKNOWN_COMMUNICATOR).then_some(u64::from(id));
        for (place, it) in self.listed.iter().enumerate() {
            let [peer, world_peer, tag, communicator, bytes] = Name::of_message(place);
            let in_world = communicators.world_rank(it.communicator, it.peer);
            number(peer, Some(it.peer.into()));
            number(world_peer, in_world.filter(|&rank| rank != it.peer).map(u64::from));
            number(tag, it.tag.map(u64::from));
            number(communicator, known(it.communicator));
            number(bytes, Some(it.bytes));
        }
        if self.listed.is_empty() {
            let [.., communicator, bytes] = Name::of_message(0);
            number(communicator, sums.collective.and_then(|(id, _)| known(id)));
            number(bytes, sums.file_bytes);
        }
        let mut single = |name: Single, amount| number(name.into(), amount);
        single(Single::Root, sums.collective.and_then(|(_, root)| root.map(u64::from)));
        let unless_zero = |amount| Some(amount).filter(|&amount| amount > 0);
        if self.listed.len() > 1 || sums.collective.is_some() {
            single(Single::MessagesSent, unless_zero(sums.messages_sent));
            single(Single::MessagesReceived, unless_zero(sums.messages_received));
            single(Single::BytesSent, unless_zero(sums.bytes_sent));
            single(Single::BytesReceived, unless_zero(sums.bytes_received));
        } else if let Some((sent, received)) = sums.exchanged {
            single(Single::BytesSent, unless_zero(sent));
            single(Single::BytesReceived, unless_zero(received));
        }
        single(Single::Launched, self.launched().map(shown_correlation));
        single(Single::Awaited, sums.awaited.map(shown_correlation));
        single(Single::Follows, sums.follows.map(shown_correlation));
        single(Single::Cancelled, unless_zero(sums.cancelled));
        single(Single::Region, sums.region);
        single(Single::TeamThread, sums.team_thread.map(u64::from));
        single(Single::Barrier, sums.barrier.map(u64::from));
        for (name, object) in
            [Single::Object, Single::SecondObject].map(Name::from).into_iter().zip(sums.objects)
        {
            object.into_iter().for_each(|address| give(name, Value::Pointer(address)));
        }
        if let Some(code) = sums.error {
            give(Single::Error.into(), Value::Signed(code.into()));
        }
    }
}
