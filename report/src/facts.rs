//! Whose a fact is, and the facts of a call as names and values.

use rocprof_sys_recording::devices::Correlation;
use rocprof_sys_recording::facts::{Access, CommunicatorId, Fact, UNKNOWN_COMMUNICATOR};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_recording::{Recording, Value};
use rocprof_sys_settings::Category;
use rustc_hash::FxHashMap;

use crate::communicators::Communicators;
use crate::devices::shown_correlation;

/// The messages of a call that are listed one by one. The others count only in its totals.
const MOST_LISTED: usize = 8;

macro_rules! names {
    ($($single:ident = $text:literal,)* [$($end:literal),*]) => {
        enum Single { $($single,)* FirstListed }

        const NAMES: [&str; Single::FirstListed as usize + 5 * MOST_LISTED] = [
            $($text,)*
            $(
                concat!("peer", $end),
                concat!("world_peer", $end),
                concat!("tag", $end),
                concat!("communicator", $end),
                concat!("bytes", $end),
            )*
        ];
    };
}

names! {
    Root = "root",
    MessagesSent = "messages_sent",
    MessagesReceived = "messages_received",
    BytesSent = "bytes_sent",
    BytesReceived = "bytes_received",
    Cancelled = "cancelled",
    Object = "object",
    SecondObject = "object_2",
    Error = "error",
    Region = "region",
    TeamThread = "team_thread",
    Barrier = "barrier",
    Launched = "corr_id",
    Awaited = "awaited_corr_id",
    Follows = "after_corr_id",
    // The ends of the names of the listed messages.
    ["", "_2", "_3", "_4", "_5", "_6", "_7", "_8"]
}

/// The name of one of a call's values.
#[derive(Clone, Copy)]
pub struct Name(u8);

impl Name {
    pub const COUNT: usize = NAMES.len();

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// Below [`Self::COUNT`].
    pub fn index(self) -> u8 {
        self.0
    }

    pub fn text(self) -> &'static str {
        NAMES[usize::from(self.0)]
    }

    fn of_message(place: usize) -> [Self; 5] {
        std::array::from_fn(|part| Self((Single::FirstListed as usize + 5 * place + part) as u8))
    }
}

impl From<Single> for Name {
    fn from(single: Single) -> Self {
        Self(single as u8)
    }
}

/// The sites of wrapped functions, each with whether it is MPI's.
#[derive(Default)]
pub struct Wrapped(FxHashMap<SiteId, bool>);

impl Wrapped {
    pub fn of(recording: &Recording) -> Self {
        let sites = recording.sites().filter(|site| site.kind == SiteKind::Wrapped);
        Self(sites.map(|site| (site.id, site.category == Category::MPI.name())).collect())
    }

    #[inline]
    pub fn is_mpi(&self, site: SiteId) -> bool {
        self.0.get(&site) == Some(&true)
    }

    pub fn mpi_sites(&self) -> impl Iterator<Item = SiteId> {
        self.0.iter().filter(|(_, is_mpi)| **is_mpi).map(|(&site, _)| site)
    }

    /// Whether a fact belongs to the innermost open call, which is one of `site`.
    #[inline]
    pub fn owns(&self, site: SiteId, fact: &Fact) -> bool {
        self.0.get(&site).is_some_and(|&is_mpi| match fact {
            Fact::Polled { .. }
            | Fact::Spun { .. }
            | Fact::TaskCreated { .. }
            | Fact::TaskDepends { .. } => false,
            Fact::Object { .. }
            | Fact::Failed { .. }
            | Fact::Member { .. }
            | Fact::Barrier { .. }
            | Fact::Launched { .. }
            | Fact::Awaited { .. }
            | Fact::Follows { .. }
            | Fact::AwaitedLane { .. }
            | Fact::AwaitedDevice { .. }
            | Fact::Child { .. }
            | Fact::TaskRuns { .. }
            | Fact::Exchanged { .. } => true,
            _ => is_mpi,
        })
    }
}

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

    /// Gives each name once. `docs/outputs.md` lists them.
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

/// The facts of the open calls of a thread. Most calls have none, and cost one comparison.
#[derive(Default)]
pub struct OpenFacts {
    /// The depth of the innermost call that has any; 0 if none has.
    depth: usize,
    /// The first `count` are in use, each with the depth of the one before it.
    calls: Vec<(CallFacts, usize)>,
    count: usize,
}

impl OpenFacts {
    /// Whether the innermost open call, at `depth`, has any. The outermost has depth 1 or more.
    #[inline(always)]
    pub fn has(&self, depth: usize) -> bool {
        self.depth == depth
    }

    /// Those of the innermost open call, which from now on [has](Self::has) some.
    #[inline]
    pub fn of(&mut self, depth: usize) -> &mut CallFacts {
        if !self.has(depth) {
            if self.count == self.calls.len() {
                self.calls.push(Default::default());
            }
            let (facts, outer) = &mut self.calls[self.count];
            facts.clear();
            *outer = std::mem::replace(&mut self.depth, depth);
            self.count += 1;
        }
        &mut self.calls[self.count - 1].0
    }

    /// Takes those of the innermost open call, as it ends.
    #[inline]
    pub fn take(&mut self, depth: usize) -> Option<&CallFacts> {
        self.count = self.count.checked_sub(1).filter(|_| self.has(depth))?;
        let (facts, outer) = &self.calls[self.count];
        self.depth = *outer;
        Some(facts)
    }
}
